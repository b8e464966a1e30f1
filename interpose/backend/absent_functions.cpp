#include "interpose/backend/absent_functions.hpp"

#include <dlfcn.h>

#include <string>
#include <string_view>
#include <vector>

#include "interpose/backend/families.hpp"
#include "interpose/front/contract.hpp"
#include "interpose/front/loaded_object.hpp"

namespace mpitap::backend {
namespace {

bool is_mpi_function(std::string_view name) {
    return name.starts_with("MPI_") || name.starts_with("PMPI_");
}

/// The loader passes over a symbol whose value is 0. Returns whether there were any.
bool undefine_exports(const front::LoadedObject& front) {
    const front::Symbols symbols(front);
    const front::Writable writable(front, std::as_bytes(symbols.all()));
    bool has_changed = false;
    for (Elf64_Sym& symbol : symbols.all()) {
        const char* name = symbols.name_of(symbol);
        if (writable && is_mpi_function(name) && find_function(name) == nullptr) {
            symbol.st_value = 0;
            has_changed = true;
        }
    }
    return has_changed;
}

void unbind_weak_references(const std::string& path, const front::LoadedObject& object,
                            const front::LoadedObject& front) {
    void* const library = dlopen(path.empty() ? nullptr : path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) {
        return;
    }
    const front::Symbols symbols(object);
    symbols.each_reference([&](const Elf64_Sym& symbol, std::uintptr_t& reference) {
        const char* name = symbols.name_of(symbol);
        if (ELF64_ST_BIND(symbol.st_info) == STB_WEAK && is_mpi_function(name) &&
            front.holds(reference) && dlsym(RTLD_DEFAULT, name) == nullptr &&
            dlsym(library, name) == nullptr) {
            front::rebind(object, reference, 0);
        }
    });
    dlclose(library);
}

}  // namespace

void withdraw_absent_functions() {
    const front::LoadedObject front =
        front::object_at(reinterpret_cast<std::uintptr_t>(&mpitap_find_next)).value();
    if (undefine_exports(front)) {
        std::vector<std::pair<std::string, front::LoadedObject>> objects;
        front::each_object(
            [&](const front::LoadedObject& object) { objects.emplace_back(object.name, object); });
        for (const auto& [path, object] : objects) {
            unbind_weak_references(path, object, front);
        }
    }
}

}  // namespace mpitap::backend
