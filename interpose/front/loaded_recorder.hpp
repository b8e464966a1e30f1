#pragma once

#include "interpose/front/contract.hpp"

namespace mpitap::front {

/// Loads the recorder library from beside the front, the first time. If that fails, every member
/// does nothing.
const RecorderInterface& load_recorder();

/// Null until then.
const RecorderInterface* loaded_recorder();

}  // namespace mpitap::front
