// Debian's static Boost is built for executables, and so expects this flag of libc's to be near.
// A copy that never says "single-threaded" is always right.
extern "C" {
[[gnu::visibility("hidden")]] char __libc_single_threaded = 0;
}
