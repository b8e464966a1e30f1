#include "merge/symbols/symbolizer.hpp"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>
#include <set>

namespace mpitap::symbols {
namespace {

template <typename Value>
using Allocated = std::unique_ptr<Value, decltype(&std::free)>;

std::string demangled(const char* name) {
    const bool is_mangled = std::string_view(name).starts_with("_Z");
    const Allocated<char> plain(
        is_mangled ? abi::__cxa_demangle(name, nullptr, nullptr, nullptr) : nullptr, std::free);
    return plain ? plain.get() : name;
}

std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

/// A header that only passes the user's call on.
bool is_binding(const std::string& file) {
    const std::string name = base_name(file);
    return name == "mpicxx.h" || name == "mpitap.h" ||
           file.find("/mpi/cxx/") != std::string::npos ||
           file.find("/boost/mpi/") != std::string::npos;
}

const char* text_attribute(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

Dwarf_Word number_attribute(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(&die, name, &attribute), &number);
    return number;
}

std::string function_name(Dwarf_Die& function) {
    // Fortran's linkage names are less readable than its plain ones.
    const char* linkage = text_attribute(function, DW_AT_linkage_name);
    if (linkage != nullptr && std::string_view(linkage).starts_with("_Z")) {
        return demangled(linkage);
    }
    const char* name = text_attribute(function, DW_AT_name);
    return name != nullptr ? name : "";
}

/// The functions that hold an address, from the outermost to the most deeply inlined.
bool find_frames(Dwarf_Die& scope, Dwarf_Addr address, std::vector<Dwarf_Die>& frames) {
    Dwarf_Die child;
    for (int status = dwarf_child(&scope, &child); status == 0;
         status = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        const bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        const bool holds =
            (is_function || tag == DW_TAG_lexical_block) && dwarf_haspc(&child, address) == 1;
        if (holds && is_function) {
            frames.push_back(child);
        }
        // Lambdas and Fortran's contained procedures lie outside the code of their parents.
        const bool may_nest =
            frames.empty() && (tag == DW_TAG_namespace || tag == DW_TAG_module ||
                               tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
                               tag == DW_TAG_structure_type || tag == DW_TAG_class_type);
        if (((holds || may_nest) && find_frames(child, address, frames)) || holds) {
            return true;
        }
    }
    return false;
}

class Module {
public:
    explicit Module(const ModuleDefinition& definition) : name_(base_name(definition.path)) {
        struct stat status {};
        if (stat(definition.path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
            fault_ = "is not there";
            return;
        }
        // With this set, libdw would ask servers for what it does not find on the disk.
        // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread reads the environment
        unsetenv("DEBUGINFOD_URLS");
        static const Dwfl_Callbacks callbacks{nullptr, dwfl_standard_find_debuginfo,
                                              dwfl_offline_section_address, nullptr};
        session_.reset(dwfl_begin(&callbacks));
        Dwfl_Module* module =
            dwfl_report_elf(session_.get(), name_.c_str(), definition.path.c_str(), -1, 0, true);
        dwfl_report_end(session_.get(), nullptr, nullptr);
        if (module == nullptr) {
            fault_ = "cannot be read";
        } else if (!is_unchanged(module, status, definition)) {
            fault_ = "has changed since the run";
        } else {
            module_ = module;
            index_units();
        }
    }

    [[nodiscard]] std::string_view fault() const { return fault_; }

    Site resolve(std::uint64_t return_address) {
        Site site;
        const Dwarf_Addr call = return_address - 1;
        if (module_ != nullptr) {
            find_line(call, site);
        }
        if (module_ != nullptr && (site.function.empty() || site.file.empty())) {
            find_symbol(call, site);
        }
        if (site.file.empty() && site.location.empty()) {
            site.location = fmt::format("{}+{:#x}", name_, return_address);
        }
        return site;
    }

private:
    struct UnitRange {
        Dwarf_Addr end;
        Dwarf_Die unit;
    };

    static bool is_unchanged(Dwfl_Module* module, const struct stat& status,
                             const ModuleDefinition& definition) {
        if (definition.build_id.empty()) {
            return status.st_size == definition.file_bytes &&
                   status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec ==
                       definition.modified_ns;
        }
        const unsigned char* bits = nullptr;
        GElf_Addr address = 0;
        const int bytes = dwfl_module_build_id(module, &bits, &address);
        return bytes > 0 &&
               definition.build_id == std::string_view(reinterpret_cast<const char*>(bits), bytes);
    }

    /// libdw's own lookup needs .debug_aranges, which Clang leaves out.
    void index_units() {
        for (Dwarf_Die* unit = nullptr;
             (unit = dwfl_module_nextcu(module_, unit, &bias_)) != nullptr;) {
            Dwarf_Addr base = 0;
            Dwarf_Addr begin = 0;
            Dwarf_Addr end = 0;
            for (std::ptrdiff_t next = 0;
                 (next = dwarf_ranges(unit, next, &base, &begin, &end)) > 0;) {
                if (begin != 0 && begin < end) {  // the linker puts what it discards at 0
                    units_.emplace(begin, UnitRange{end, *unit});
                }
            }
        }
    }

    void find_line(Dwarf_Addr call, Site& site) {
        call -= bias_;
        auto range = units_.upper_bound(call);
        if (range == units_.begin() || call >= (--range)->second.end) {
            return;
        }
        Dwarf_Die& unit = range->second.unit;
        Dwarf_Line* line = dwarf_getsrc_die(&unit, call);
        const char* file = dwarf_linesrc(line, nullptr, nullptr);
        int number = 0;
        dwarf_lineno(line, &number);

        std::vector<Dwarf_Die> frames;
        find_frames(unit, call, frames);
        Dwarf_Files* files = nullptr;
        dwarf_getsrcfiles(&unit, &files, nullptr);
        for (; frames.size() > 1 && file != nullptr && is_binding(file); frames.pop_back()) {
            file = dwarf_filesrc(files, number_attribute(frames.back(), DW_AT_call_file), nullptr,
                                 nullptr);
            number = static_cast<int>(number_attribute(frames.back(), DW_AT_call_line));
        }
        if (file != nullptr && number > 0) {
            const char* folder = text_attribute(unit, DW_AT_comp_dir);
            site.file =
                (std::filesystem::path(folder != nullptr ? folder : "") / file).lexically_normal();
            site.line = static_cast<std::uint32_t>(number);
        }
        site.function = frames.empty() ? "" : function_name(frames.back());
    }

    void find_symbol(Dwarf_Addr call, Site& site) const {
        GElf_Off offset = 0;
        GElf_Sym symbol{};
        const char* name =
            dwfl_module_addrinfo(module_, call, &offset, &symbol, nullptr, nullptr, nullptr);
        // In a stripped file the nearest symbol is usually some other function's.
        if (name != nullptr && offset < symbol.st_size) {
            site.function = demangled(name);
            site.location =
                site.file.empty() ? fmt::format("{}+{:#x}", site.function, offset + 1) : "";
        }
    }

    std::string name_;
    std::string_view fault_;
    std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_{nullptr, dwfl_end};
    Dwfl_Module* module_ = nullptr;
    Dwarf_Addr bias_ = 0;
    std::map<Dwarf_Addr, UnitRange> units_;  // by their first address
};

/// The shortest tail of whole components that ends none of the other paths.
std::string distinct_tail(const std::string& path, const std::set<std::string>& namesakes) {
    for (std::size_t slash = path.rfind('/'); slash != std::string::npos && slash != 0;
         slash = path.rfind('/', slash - 1)) {
        const std::string_view tail = std::string_view(path).substr(slash);
        if (std::none_of(namesakes.begin(), namesakes.end(), [&](const std::string& other) {
                return other != path && (other.ends_with(tail) || other == tail.substr(1));
            })) {
            return std::string(tail.substr(1));
        }
    }
    return path;
}

}  // namespace

ResolvedSites resolve_sites(const ModuleDefinition& definition,
                            std::span<const std::uint64_t> return_addresses) {
    Module module(definition);
    ResolvedSites resolved;
    for (const std::uint64_t address : return_addresses) {
        resolved.sites.push_back(module.resolve(address));
        resolved.sites.back().module = definition.path;
    }
    if (!module.fault().empty()) {
        resolved.trouble = fmt::format(
            "{} {}, so its call sites are offsets. Merge where the file is as it was when it ran.",
            definition.path, module.fault());
    }
    return resolved;
}

void locate_by_file(std::vector<Site>& sites) {
    std::map<std::string, std::set<std::string>> files_by_name;
    for (const Site& site : sites) {
        files_by_name[base_name(site.file)].insert(site.file);
    }
    for (Site& site : sites) {
        if (!site.file.empty()) {
            site.location = fmt::format(
                "{}:{}", distinct_tail(site.file, files_by_name[base_name(site.file)]), site.line);
        }
    }
}

}  // namespace mpitap::symbols
