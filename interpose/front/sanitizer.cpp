/// AddressSanitizer stops a program in which any library is loaded before its runtime, lest that
/// library hide malloc. Ours does not. ASAN_OPTIONS still applies on top of these defaults.
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
    return "verify_asan_link_order=0";
}
