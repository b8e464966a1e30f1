// What mpitap.h, mpitap.f90 and mpitap.py call.
#include <cstring>

#include "interpose/front/loaded_recorder.hpp"

namespace mpitap::front {
namespace {

[[gnu::always_inline]] inline const char* annotate(Annotation what, const char* name,
                                                   double amount) {
    constexpr std::size_t longer_than_any_name = 1024;
    name = name != nullptr ? name : "(null)";
    return load_recorder().annotate(what, {name, strnlen(name, longer_than_any_name)}, amount,
                                    __builtin_return_address(0));
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void mpitap_fortran(Annotation what, const char* name, int length, double amount) {
    auto size = static_cast<std::size_t>(length);
    while (size > 0 && name[size - 1] == ' ') {
        --size;
    }
    load_recorder().annotate(what, {name, size}, amount, __builtin_return_address(0));
}

// For dlsym: Python, and programs that were built with the header of mpitap 0.1.
void mpitap_region_begin(const char* name) { annotate(Annotation::region_begin, name, 0); }
void mpitap_scope_begin(const char* name, const char** lasting_name) {
    *lasting_name = annotate(Annotation::region_begin, name, 0);
}
void mpitap_region_end(const char* name) { annotate(Annotation::region_end, name, 0); }
void mpitap_count(const char* name, double amount) { annotate(Annotation::counter, name, amount); }
void mpitap_parameter(const char* name, double value) {
    annotate(Annotation::parameter, name, value);
}
void mpitap_pause() { annotate(Annotation::pause, "", 0); }
void mpitap_resume() { annotate(Annotation::resume, "", 0); }
}
#pragma GCC visibility pop

/// dlsym would clear the program's dlerror(), so mpitap.h and mpitap.f90 look for this table with
/// dl_iterate_phdr. As our only initialized thread-local variable, it starts the TLS segment.
[[gnu::used]] __thread struct {
    char signature[8];
    decltype(&annotate) for_c;
    decltype(&mpitap_fortran) for_fortran;
} annotation_api{"mpitap1", annotate, mpitap_fortran};

}  // namespace mpitap::front
