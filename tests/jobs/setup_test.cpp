// scripts/setup on a pretended machine: the real update-alternatives, below a scratch root.
#include <catch2/catch.hpp>

#include "tests/jobs/under_run.hpp"

namespace mpitap::test {

TEST_CASE("setup: a build gets Open MPI and OTF2, and the default MPI stays") {
    const Scratch root;
    std::filesystem::create_directories(root / "etc/alternatives");
    write_script(root / "sudo", R"("$@")");
    write_script(root / "dpkg-query", "exit 1");
    write_script(root / "add-mpi", R"(touch "$DPKG_ROOT/$1"
for group in mpi mpirun mpi-x86_64-linux-gnu; do
    update-alternatives --quiet --install "/$group" "$group" "/$1" "$2"
done)");
    write_script(root / "apt-get", R"([[ $1 == install ]] || exit 0
echo "$@"; add-mpi openmpi 50; exit "$APT_STATUS")");
    const int status = GENERATE(0, 100);
    const Environment machine{{"PATH", root.path() + ":/usr/bin:/bin"},
                              {"DPKG_ROOT", root.path()},
                              {"APT_STATUS", std::to_string(status)}};
    run_successfully({{root / "add-mpi", "mpich", "40"}, machine});

    const Outcome outcome = run({{source_path("scripts/setup"), "build"}, machine});
    CHECK(outcome.status == status);
    CHECK_THAT(outcome.out,
               Catch::Contains("libopenmpi-dev") && Catch::Contains("libotf2-trace-dev"));
    CHECK(occurrences(run_successfully({{"update-alternatives", "--get-selections"}, machine}).out,
                      "/mpich\n") == 3);
}

}  // namespace mpitap::test
