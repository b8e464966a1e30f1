// Stands in for a newer libstdc++ or Boost.Serialization: the same name, with one more symbol.
int NEW_SYMBOL(void) { return 1; }
