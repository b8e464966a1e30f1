// The symbol that each entry point stands for.
#pragma once

#include <array>
#include <cstring>

#include "interpose/front/contract.hpp"

namespace mpitap::front {

inline constexpr std::size_t symbol_count = (call_count - first_mpi_call) * MPITAP_BINDINGS;

inline Call call_of(std::size_t symbol) {
    return static_cast<Call>(first_mpi_call + symbol / MPITAP_BINDINGS);
}

inline bool is_fortran(std::size_t symbol) {
    return symbol % MPITAP_BINDINGS >= MPITAP_BINDING_FORTRAN;
}

inline std::array<char, 64> name_of_symbol(std::size_t symbol) {
    // Not pointers, which every process would have to relocate as it starts.
    static constexpr char names[][2][40] = {
#define MPITAP_CALL(name, fortran, kind, arguments) {#name, #fortran},
#include "core/model/calls.def"
#undef MPITAP_CALL
    };
    static constexpr char affixes[MPITAP_BINDINGS][2][16] = {{"MPI_", ""},
                                                             {"PMPI_", ""},
                                                             {"mpi_", "_"},
                                                             {"mpi_", "_f08_"},
                                                             {"mpi_", "_f08ts_"},
                                                             {"mpi_", "_f08_large_"},
                                                             {"mpi_", "_f08ts_large_"}};
    const auto& [prefix, suffix] = affixes[symbol % MPITAP_BINDINGS];
    std::array<char, 64> name{};
    stpcpy(stpcpy(stpcpy(name.data(), prefix),
                  names[symbol / MPITAP_BINDINGS][is_fortran(symbol) ? 1 : 0]),
           suffix);
    return name;
}

}  // namespace mpitap::front
