#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/model/definitions.hpp"

namespace mpitap::recorder {

/// The executable or a shared library, as it is loaded now.
struct LoadedModule {
    std::string name;  // as the loader has it; empty for the executable
    std::string build_id;
    std::uintptr_t bias = 0;
    // The segment that the address was found in.
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;

    [[nodiscard]] bool holds(std::uintptr_t address) const {
        return address >= begin && address < end;
    }
    /// All but the id.
    [[nodiscard]] ModuleDefinition definition() const;
};

std::optional<LoadedModule> module_at(std::uintptr_t address);

}  // namespace mpitap::recorder
