// The executable and its libraries, read as the dynamic loader left them. None of this touches the
// state of dlerror() or allocates.
#pragma once

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace mpitap::front {

inline std::uintptr_t address_of(const void* pointer) {
    return reinterpret_cast<std::uintptr_t>(pointer);
}

struct LoadedObject {
    const char* name;  // empty for the executable
    std::uintptr_t bias;
    std::span<const Elf64_Phdr> segments;
    void* thread_locals;  // this thread's

    [[nodiscard]] const Elf64_Phdr* segment_at(std::uintptr_t address) const {
        for (const Elf64_Phdr& segment : segments) {
            if (segment.p_type == PT_LOAD && address - bias - segment.p_vaddr < segment.p_memsz) {
                return &segment;
            }
        }
        return nullptr;
    }

    [[nodiscard]] bool holds(std::uintptr_t address) const {
        return segment_at(address) != nullptr;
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
        return reinterpret_cast<Element*>(address != 0 && address < bias ? address + bias
                                                                         : address);
    }
};

/// An object's dynamic symbols.
class Symbols {
public:
    explicit Symbols(const LoadedObject& object)
        : object_(object),
          symbols_(object.table<Elf64_Sym>(DT_SYMTAB)),
          names_(object.table<const char>(DT_STRTAB)),
          gnu_hash_(object.table<const std::uint32_t>(DT_GNU_HASH)),
          hash_(object.table<const std::uint32_t>(DT_HASH)) {}

    [[nodiscard]] const char* name_of(const Elf64_Sym& symbol) const {
        return names_ + symbol.st_name;
    }

    /// Its definition of that name, or null.
    [[nodiscard]] Elf64_Sym* find(std::string_view name) const {
        if (gnu_hash_ == nullptr) {
            return find_among(0, count(), name);
        }
        std::uint32_t hash = 5381;
        for (const unsigned char letter : name) {
            hash = hash * 33 + letter;
        }
        const std::uint32_t first = gnu_buckets()[hash % gnu_hash_[0]];
        return find_among(first, end_of_chain(first), name);
    }

    [[nodiscard]] std::span<Elf64_Sym> all() const { return {symbols_, count()}; }

    /// Calls visit(name) for each symbol that it needs from another object.
    template <typename Visit>
    void each_import(Visit visit) const {
        each_reference([&](const Elf64_Sym& symbol, std::uintptr_t& /*word*/) {
            if (symbol.st_shndx == SHN_UNDEF) {
                visit(name_of(symbol));
            }
        });
    }

    /// Calls visit(symbol, word) for each word that the loader fills in from a symbol.
    template <typename Visit>
    void each_reference(Visit visit) const {
        // The first ones name no symbol.
        for (const auto relocations :
             {table(DT_RELA, DT_RELASZ).subspan(object_.dynamic(DT_RELACOUNT)),
              table(DT_JMPREL, DT_PLTRELSZ)}) {
            for (const Elf64_Rela& relocation : relocations) {
                visit(symbols_[ELF64_R_SYM(relocation.r_info)],
                      *reinterpret_cast<std::uintptr_t*>(object_.bias + relocation.r_offset));
            }
        }
    }

private:
    [[nodiscard]] std::span<const Elf64_Rela> table(Elf64_Sxword tag, Elf64_Sxword size) const {
        return {object_.table<const Elf64_Rela>(tag), object_.dynamic(size) / sizeof(Elf64_Rela)};
    }

    // A GNU hash table: the number of buckets, the first symbol in it, the words of its filter and
    // a shift; the filter; the buckets; a word for each symbol, odd at the end of a bucket's chain.
    [[nodiscard]] std::span<const std::uint32_t> gnu_buckets() const {
        return {gnu_hash_ + 4 + std::size_t{gnu_hash_[2]} * 2, gnu_hash_[0]};
    }

    [[nodiscard]] std::uint32_t end_of_chain(std::uint32_t index) const {
        const std::uint32_t* words = gnu_buckets().data() + gnu_hash_[0];
        while (index != 0 && (words[index++ - gnu_hash_[1]] & 1U) == 0) {
        }
        return index;
    }

    [[nodiscard]] std::uint32_t count() const {
        if (gnu_hash_ == nullptr) {
            return hash_ != nullptr ? hash_[1] : 0;
        }
        return end_of_chain(std::ranges::max(gnu_buckets()));
    }

    [[nodiscard]] Elf64_Sym* find_among(std::uint32_t first, std::uint32_t end,
                                        std::string_view name) const {
        for (Elf64_Sym& symbol : std::span(symbols_ + first, symbols_ + end)) {
            if (symbol.st_shndx != SHN_UNDEF && name == name_of(symbol)) {
                return &symbol;
            }
        }
        return nullptr;
    }

    const LoadedObject& object_;
    Elf64_Sym* symbols_;
    const char* names_;
    const std::uint32_t* gnu_hash_;
    const std::uint32_t* hash_;
};

/// Lets some of an object's memory, within one segment, be changed while this lives.
class Writable {
public:
    Writable(const LoadedObject& object, std::span<const std::byte> bytes)
        : begin_(page_of(address_of(bytes.data()))),
          bytes_(address_of(bytes.data()) + bytes.size() - begin_),
          protection_(protection_at(object, address_of(bytes.data()))),
          is_granted_(protect(protection_ | PROT_WRITE)) {}
    Writable(const Writable&) = delete;
    Writable& operator=(const Writable&) = delete;
    ~Writable() { static_cast<void>(protect(protection_)); }

    explicit operator bool() const { return is_granted_; }

private:
    static std::uintptr_t page_of(std::uintptr_t address) {
        return address - address % getauxval(AT_PAGESZ);
    }

    static int protection_at(const LoadedObject& object, std::uintptr_t address) {
        for (const Elf64_Phdr& segment : object.segments) {
            const std::uintptr_t begin = object.bias + segment.p_vaddr;
            if (segment.p_type == PT_GNU_RELRO && address >= begin &&
                address < page_of(begin + segment.p_memsz)) {
                return PROT_READ;
            }
        }
        const Elf64_Word flags = object.segment_at(address)->p_flags;
        return PROT_READ | ((flags & PF_W) != 0 ? PROT_WRITE : 0) |
               ((flags & PF_X) != 0 ? PROT_EXEC : 0);
    }

    [[nodiscard]] bool protect(int protection) const {
        return mprotect(reinterpret_cast<void*>(begin_), bytes_, protection) == 0;
    }

    std::uintptr_t begin_;
    std::size_t bytes_;
    int protection_;
    bool is_granted_;
};

/// Changes what the loader filled in. Returns whether the system allowed it.
inline bool rebind(const LoadedObject& object, std::uintptr_t& reference, std::uintptr_t target) {
    const Writable writable(object, std::as_bytes(std::span(&reference, 1)));
    if (writable) {
        reference = target;
    }
    return static_cast<bool>(writable);
}

/// The first object, in order of loading, that `test` accepts. `test` must call no dl* function.
template <typename Test>
std::optional<LoadedObject> find_object(Test test) {
    struct Search {
        Test& test;
        std::optional<LoadedObject> found;
    } search{test, {}};
    const auto visit = [](dl_phdr_info* info, std::size_t /*size*/, void* data) {
        Search& state = *static_cast<Search*>(data);
        const LoadedObject object{info->dlpi_name,
                                  info->dlpi_addr,
                                  {info->dlpi_phdr, info->dlpi_phnum},
                                  info->dlpi_tls_data};
        if (state.test(object)) {
            state.found = object;
        }
        return state.found ? 1 : 0;
    };
    dl_iterate_phdr(visit, &search);
    return search.found;
}

template <typename Visit>
void each_object(Visit visit) {
    find_object([&](const LoadedObject& object) { return visit(object), false; });
}

inline std::optional<LoadedObject> object_at(std::uintptr_t address) {
    return find_object([address](const LoadedObject& object) { return object.holds(address); });
}

}  // namespace mpitap::front
