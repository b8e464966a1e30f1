#include "interpose/front/redirection.hpp"

#include <atomic>
#include <cerrno>
#include <utility>

#include "interpose/front/loaded_object.hpp"
#include "interpose/front/symbol_names.hpp"

/// In entry_points.S.
extern "C" const char mpitap_direct_entry_points[][MPITAP_DIRECT_ENTRY_BYTES];

namespace mpitap::front {
namespace {

/// An MPI's libraries for C, `mpif.h` and `mpi_f08` define these, and tools do not.
constexpr char marks[][24] = {"PMPI_Get_version", "pmpi_get_version_", "pmpi_get_version_f08_"};

void* originals[symbol_count];
std::atomic<bool> has_bypass = false;

std::uintptr_t entry_point(std::size_t symbol) {
    return address_of(mpitap_direct_entry_points[symbol]);
}

/// At least `symbol_count` if the address is no direct entry point.
std::size_t symbol_at(std::uintptr_t address) {
    return (address - entry_point(0)) / MPITAP_DIRECT_ENTRY_BYTES;
}

/// Objects that were loaded together with the library are bound to it already.
void rebind_references(const LoadedObject& library) {
    const Symbols definitions(library);
    each_object([&](const LoadedObject& object) {
        const Symbols symbols(object);
        symbols.each_reference([&](const Elf64_Sym& symbol, std::uintptr_t& reference) {
            if (symbol.st_shndx != SHN_UNDEF || !library.holds(reference)) {
                return;
            }
            const Elf64_Sym* definition = definitions.find(symbols.name_of(symbol));
            const std::size_t number = definition != nullptr
                                           ? symbol_at(library.bias + definition->st_value)
                                           : symbol_count;
            if (number < symbol_count && reference == address_of(originals[number]) &&
                !rebind(object, reference, entry_point(number))) {
                has_bypass = true;
            }
        });
    });
}

/// Returns whether that changed anything.
bool redirect_symbols(const LoadedObject& library) {
    const Symbols symbols(library);
    const Writable writable(library, std::as_bytes(symbols.all()));
    if (!writable) {
        has_bypass = true;
        return false;
    }
    bool has_changed = false;
    for (std::size_t number = 0; number < symbol_count; ++number) {
        Elf64_Sym* symbol = symbols.find(name_of_symbol(number).data());
        if (symbol != nullptr && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
            library.holds(library.bias + symbol->st_value)) {
            originals[number] = reinterpret_cast<void*>(library.bias + symbol->st_value);
            symbol->st_value = entry_point(number) - library.bias;
            has_changed = true;
        }
    }
    return has_changed;
}

/// Only the first library with a mark after ours: another MPI would need another back end.
void redirect_library_with(const char* mark) {
    bool is_after_us = false;
    bool is_first = true;
    each_object([&](const LoadedObject& object) {
        if (is_after_us && Symbols(object).find(mark) != nullptr) {
            if (!std::exchange(is_first, false)) {
                has_bypass = true;
            } else if (redirect_symbols(object)) {
                rebind_references(object);
            }
        }
        is_after_us = is_after_us || object.holds(entry_point(0));
    });
}

}  // namespace

void redirect_mpi_libraries() {
    for (const char* mark : marks) {
        redirect_library_with(mark);
    }
}

void* original_of_symbol(std::size_t symbol) { return originals[symbol]; }

void* without_redirection(void* address) {
    const std::size_t symbol = symbol_at(address_of(address));
    return symbol < symbol_count ? originals[symbol] : address;
}

bool can_be_bypassed() { return has_bypass; }

/// The start-up code of every object calls this, if it is defined, after the loader has bound the
/// object and before its constructors run. Unlike a wrapper of dlopen, it changes no search path.
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
    const int saved_errno = errno;
    const auto caller = object_at(address_of(__builtin_return_address(0)));
    for (const char* mark : marks) {
        if (caller && Symbols(*caller).find(mark) != nullptr) {
            redirect_library_with(mark);
        }
    }
    errno = saved_errno;
}

}  // namespace mpitap::front
