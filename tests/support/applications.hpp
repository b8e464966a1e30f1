// Debian's own MPI programs, unmodified, with inputs that take a moment on two ranks.
#pragma once

#include "tests/support/mpi_job.hpp"

namespace mpitap::test {

JobSpec netpipe();
JobSpec scalapack_lu(Mpi mpi);
JobSpec lammps_melt(int steps = 250);
JobSpec hpcc();

/// Writes the input files of ScaLAPACK, LAMMPS and HPCC. `hpcc_order` is the side of HPCC's matrix.
void write_application_inputs(const Scratch& folder, int hpcc_order = 200);

}  // namespace mpitap::test
