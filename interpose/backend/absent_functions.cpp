#include "interpose/backend/absent_functions.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "interpose/backend/families.hpp"
#include "interpose/front/contract.hpp"

namespace mpitap::families {
namespace {

const auto page_bytes = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));

std::uintptr_t page_of(std::uintptr_t address) { return address / page_bytes * page_bytes; }

struct Object {
    std::string name;
    std::uintptr_t bias;
    std::span<const Elf64_Phdr> segments;

    /// What the loader left at that address; none outside the object.
    [[nodiscard]] int protection_at(std::uintptr_t address) const {
        int protection = PROT_NONE;
        for (const Elf64_Phdr& segment : segments) {
            const std::uintptr_t begin = bias + segment.p_vaddr;
            if (segment.p_type == PT_GNU_RELRO && address >= begin &&
                address < page_of(begin + segment.p_memsz)) {
                return PROT_READ;
            }
            if (segment.p_type == PT_LOAD && address - begin < segment.p_memsz) {
                protection = PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                             ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
            }
        }
        return protection;
    }

    /// An entry of its dynamic section, or 0.
    [[nodiscard]] std::uintptr_t dynamic(Elf64_Sxword tag) const {
        for (const Elf64_Phdr& segment : segments) {
            for (const auto* entry = reinterpret_cast<const Elf64_Dyn*>(bias + segment.p_vaddr);
                 segment.p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; ++entry) {
                if (entry->d_tag == tag) {
                    return entry->d_un.d_val;
                }
            }
        }
        return 0;
    }

    template <typename Element>
    [[nodiscard]] Element* table(Elf64_Sxword tag) const {
        // The loader has added the bias only where the dynamic section is writable.
        const std::uintptr_t address = dynamic(tag);
        return reinterpret_cast<Element*>(address < bias ? address + bias : address);
    }

    /// The words are in order of address, and in one segment.
    void zero(const std::vector<std::uint64_t*>& words) const {
        const auto first = reinterpret_cast<std::uintptr_t>(words.front());
        void* const begin = reinterpret_cast<void*>(page_of(first));
        const std::size_t bytes =
            reinterpret_cast<std::uintptr_t>(words.back() + 1) - page_of(first);
        const int protection = protection_at(first);
        if (mprotect(begin, bytes, protection | PROT_WRITE) == 0) {
            for (std::uint64_t* word : words) {
                *word = 0;
            }
            mprotect(begin, bytes, protection);
        }
    }
};

std::vector<Object> loaded_objects() {
    std::vector<Object> objects;
    const auto add = [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
        static_cast<std::vector<Object>*>(list)->push_back(
            {object->dlpi_name, object->dlpi_addr, {object->dlpi_phdr, object->dlpi_phnum}});
        return 0;
    };
    dl_iterate_phdr(add, &objects);
    return objects;
}

bool is_mpi_function(std::string_view name) {
    return name.starts_with("MPI_") || name.starts_with("PMPI_");
}

/// The loader passes over a symbol whose value is 0. Returns whether there were any.
bool undefine_exports(const Object& front) {
    const char* names = front.table<const char>(DT_STRTAB);
    const std::uint32_t count = front.table<const std::uint32_t>(DT_HASH)[1];
    std::vector<std::uint64_t*> values;
    for (Elf64_Sym& symbol : std::span(front.table<Elf64_Sym>(DT_SYMTAB), count)) {
        if (is_mpi_function(names + symbol.st_name) &&
            find_function(names + symbol.st_name) == nullptr) {
            values.push_back(&symbol.st_value);
        }
    }
    if (!values.empty()) {
        front.zero(values);
    }
    return !values.empty();
}

void unbind_weak_references(const Object& object, const Object& front) {
    void* const library =
        dlopen(object.name.empty() ? nullptr : object.name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) {
        return;
    }
    const char* names = object.table<const char>(DT_STRTAB);
    const auto* symbols = object.table<const Elf64_Sym>(DT_SYMTAB);
    const std::span relocations(object.table<const Elf64_Rela>(DT_RELA),
                                object.dynamic(DT_RELASZ) / sizeof(Elf64_Rela));
    // The first ones name no symbol.
    for (const Elf64_Rela& relocation : relocations.subspan(object.dynamic(DT_RELACOUNT))) {
        const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
        const char* name = names + symbol.st_name;
        auto* const reference = reinterpret_cast<std::uint64_t*>(object.bias + relocation.r_offset);
        if (ELF64_ST_BIND(symbol.st_info) == STB_WEAK && is_mpi_function(name) &&
            front.protection_at(*reference) != PROT_NONE && dlsym(RTLD_DEFAULT, name) == nullptr &&
            dlsym(library, name) == nullptr) {
            object.zero({reference});
        }
    }
    dlclose(library);
}

}  // namespace

void withdraw_absent_functions() {
    const std::vector<Object> objects = loaded_objects();
    const Object& front = *std::find_if(objects.begin(), objects.end(), [](const Object& object) {
        return object.protection_at(reinterpret_cast<std::uintptr_t>(&mpitap_find_next)) !=
               PROT_NONE;
    });
    if (undefine_exports(front)) {
        for (const Object& object : objects) {
            unbind_weak_references(object, front);
        }
    }
}

}  // namespace mpitap::families
