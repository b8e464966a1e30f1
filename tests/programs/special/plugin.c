// Loads only if the system's older libraries have not taken the place of the ones it brings.
int only_in_newer_cxx(void);
int only_in_newer_boost(void);

int newer_libraries(void) { return only_in_newer_cxx() + only_in_newer_boost(); }
