#pragma once

#include <string_view>

#include "interpose/front/contract.hpp"

namespace mpitap::recorder {

/// Records a call of mpitap.h as it was made; the analyses deal with bad use. Returns a copy of
/// the name that stays valid, or null.
const char* annotate(front::Annotation what, std::string_view name, double amount,
                     const void* return_address);

}  // namespace mpitap::recorder
