#include "interpose/backend/wrapper.hpp"

namespace mpitap::backend::MPITAP_FAMILY {
namespace {

void* wrapper_of(Call call) {
    using namespace roles;
    switch (call) {
#define MPITAP_CALL(name, fortran, kind, arguments)                      \
    case Call::name:                                                     \
        return reinterpret_cast<void*>(                                  \
            wrapper_like<Form<Kind::kind MPITAP_AFTER_COMMA arguments>>( \
                static_cast<decltype(PMPI_##name)*>(nullptr)));
#define MPITAP_AFTER_COMMA(...) __VA_OPT__(, ) __VA_ARGS__
#include "core/model/calls.def"
        default:
            return nullptr;
    }
}

}  // namespace

Wrappers bind() {
    mpi = new Api;
    return wrapper_of;
}

}  // namespace mpitap::backend::MPITAP_FAMILY
