// The program may call MPI from its exit handlers and static destructors, and the trace is closed
// after those. So the recorder's own statics, Boost's singletons among them, are never destroyed:
// the linker sends their registration here.
extern "C" int __wrap___cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/, void* /*owner*/) {
    return 0;
}
