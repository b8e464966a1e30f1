// Who this process is and which job it belongs to, without asking MPI or any other process.
#pragma once

#include "core/model/definitions.hpp"

namespace mpitap::buffer {

Process describe_process(Level level);

/// What the launcher put in the environment, which is all that a rank stuck in MPI_Init has.
Membership launcher_membership(const Process& process);

/// The job's folder within MPITAP_DIR.
std::string job_folder_name(const Process& process);

std::string hexadecimal(std::uint64_t number);

}  // namespace mpitap::buffer
