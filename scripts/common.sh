# shellcheck shell=bash
# Sourced by the other scripts, which then run at the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Where `scripts/setup conda` puts the newer MPIs.
conda_root=$PWD/.conda

# configure [CMAKE ARGUMENT...]
configure() {
    if command -v ninja >/dev/null; then
        export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
    fi
    cmake -S . -B build --log-level=NOTICE "$@"
}

configure_with_tests() {
    local newer=()
    if [[ -d $conda_root/mpich5 && -d $conda_root/openmpi5 ]]; then
        newer=(-DMPITAP_MPICH5="$conda_root/mpich5" -DMPITAP_OPENMPI5="$conda_root/openmpi5"
            -DMPITAP_ABI_HEADER="$conda_root/mpich5/include/mpi_abi.h")
    fi
    configure -DMPITAP_TESTS=ON "${newer[@]}"
}

# build TARGET...
build() {
    cmake --build build --parallel "$(nproc)" --target "$@"
}
