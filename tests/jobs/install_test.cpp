// The installed tree and the package, used from outside the checkout.
#include <catch2/catch.hpp>
#include <filesystem>

#include "tests/support/mpi_job.hpp"

namespace mpitap::test {
namespace {

using Catch::Matchers::Contains;

/// Runs a script in the scratch folder, with the build folder as $1 and the example as $2.
std::string shell(const Scratch& scratch, const std::string& script) {
    const Outcome outcome = run({.words = {"bash", "-ec", script, "bash", build_path(""),
                                           source_path("docs/examples/stencil.c")},
                                 .directory = scratch.path()});
    INFO(outcome.out << outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome.out;
}

TEST_CASE("an installed tree works after it is moved") {
    const Scratch scratch;
    write_file(scratch / "CMakeLists.txt", R"(
        cmake_minimum_required(VERSION 3.16)
        project(user C)
        find_package(mpitap 0.1 REQUIRED)
        add_executable(stencil stencil.c)
        target_link_libraries(stencil mpitap::mpitap m))");
    const std::string output = shell(scratch, R"sh(
        cmake --install "$1" --prefix "$PWD/first" >/dev/null
        mv first moved
        cp "$2" .
        CC=mpicc.mpich cmake -S . -B out -DCMAKE_PREFIX_PATH="$PWD/moved" >/dev/null
        cmake --build out >/dev/null
        mpicc.mpich -fsyntax-only $(PKG_CONFIG_PATH=moved/share/pkgconfig pkg-config --cflags mpitap) stencil.c
        PYTHONPATH=moved/lib/python3/dist-packages python3 -B -c 'import mpitap; mpitap.pause()'
        gfortran -fsyntax-only moved/include/mpitap.f90
        moved/bin/mpitap run -o job.mpitap -- mpiexec.mpich -n 1 out/stencil fast >/dev/null
        moved/bin/mpitap dump --call Finalize job.mpitap
        readelf -d moved/bin/mpitap moved/lib/*.so moved/lib/mpitap/*.so)sh");
    CHECK_THAT(output, Contains("MPI_Finalize"));
    CHECK_THAT(output, !Contains(build_path("lib")));
    CHECK(std::filesystem::exists(scratch / "moved/share/man/man1/mpitap.1"));
    CHECK(std::filesystem::exists(scratch / "moved/share/bash-completion/completions/mpitap"));
}

TEST_CASE("the Debian package traces a job and depends on no MPI") {
    const Scratch scratch;
    const std::string output = shell(scratch, R"sh(
        cpack --config "$1/CPackConfig.cmake" -B "$PWD" >/dev/null
        dpkg-deb --extract mpitap_*.deb root
        mpicc.mpich -I root/usr/include "$2" -lm -o stencil
        root/usr/bin/mpitap run -- mpiexec.mpich -n 1 ./stencil fast >/dev/null
        root/usr/bin/mpitap dump --call Finalize stencil.mpitap)sh");
    CHECK_THAT(output, Contains("MPI_Finalize"));
    const std::string depends = shell(scratch, "dpkg-deb --field mpitap_*.deb Depends");
    CHECK_THAT(depends, Contains("libc6") && Contains("libdw") && Contains("libtbb"));
    CHECK_THAT(depends, !Contains("mpi"));
}

}  // namespace
}  // namespace mpitap::test
