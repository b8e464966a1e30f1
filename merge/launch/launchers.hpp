// What it takes for ranks on other hosts to get the preload and the settings.
#pragma once

#include "merge/launch/child.hpp"

namespace mpitap::launch {

bool is_launcher(const std::string& word);

/// Has Hydra, Open MPI and srun pass on the invocation's variables. That is done through the
/// environment, so that it works inside scripts too; the command changes only where one of the
/// launcher's own options would override it. A preload that the command sets gains `library`.
void forward_variables(Invocation& invocation, const std::string& library);

}  // namespace mpitap::launch
