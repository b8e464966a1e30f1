#include "tests/support/applications.hpp"

namespace mpitap::test {

JobSpec netpipe() {
    return {.program = "/usr/bin/NPmpich2",
            .arguments = {"-i", "-u", "1024", "-n", "20", "-p", "0", "-o", "np.out"}};
}

JobSpec scalapack_lu(Mpi mpi) {
    const std::string machine = lines_of(run_successfully({{"cc", "-print-multiarch"}}).out).at(0);
    return {.program = "/usr/lib/" + machine + "/scalapack/" + name_of(mpi) + "-tests/xdlu",
            .mpi = mpi};
}

JobSpec lammps_melt(int steps) {
    return {.program = "/usr/bin/lmp",
            .arguments = {"-in", "in.melt", "-var", "steps", std::to_string(steps), "-log", "none"},
            .mpi = Mpi::openmpi};
}

JobSpec hpcc() { return {.program = "/usr/bin/hpcc", .mpi = Mpi::openmpi}; }

void write_application_inputs(const Scratch& folder, int hpcc_order) {
    // Three sizes, two blockings, one right-hand side; on grids of 1 x 2 and 2 x 1.
    // With sizes 10 and 17 in blocks of 2 and 3, the tester can deadlock by itself.
    write_file(folder / "LU.dat",
               "'LU'\n'MPI'\n'LU.out'\n6\n3\n19 40 64\n19 40 64\n2\n3 8\n1\n3\n1\n3\n"
               "2\n1 2\n2 1\n1.0\nT\n");

    // Debian's example, with its last command replaced.
    const std::string melt = read_file("/usr/share/lammps/examples/melt/in.melt");
    write_file(folder / "in.melt", melt.substr(0, melt.rfind("\nrun")) + "\nrun ${steps}\n");

    // HPL's input: the sizes, then one choice for each of its algorithms.
    write_file(folder / "hpccinf.txt", "HPL\n\nHPL.out\n8\n1\n" + std::to_string(hpcc_order) +
                                           "\n1\n80\n0\n1\n1\n2\n16.0\n1\n2\n1\n4\n1\n2\n1\n1\n"
                                           "1\n1\n1\n1\n2\n64\n0\n0\n1\n8\n\n0\n0\n0\n0\n");
}

}  // namespace mpitap::test
