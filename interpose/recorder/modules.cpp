#include "interpose/recorder/modules.hpp"

#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "interpose/buffer/identity.hpp"
#include "interpose/front/loaded_object.hpp"

namespace mpitap::recorder {
namespace {

std::string build_id_in(const char* notes, std::size_t bytes, std::size_t alignment) {
    const auto padded = [&](std::size_t size) {
        return (size + alignment - 1) / alignment * alignment;
    };
    for (std::size_t offset = 0; offset + sizeof(ElfW(Nhdr)) <= bytes;) {
        ElfW(Nhdr) note;
        std::memcpy(&note, notes + offset, sizeof note);
        const char* owner = notes + offset + sizeof note;
        const std::size_t contents = offset + padded(sizeof note + note.n_namesz);
        offset = contents + padded(note.n_descsz);
        if (offset <= bytes && note.n_type == NT_GNU_BUILD_ID &&
            note.n_namesz == sizeof ELF_NOTE_GNU &&
            std::string_view(owner, note.n_namesz - 1) == ELF_NOTE_GNU) {
            return {notes + contents, note.n_descsz};
        }
    }
    return {};
}

/// The loader's name may be relative to a directory that the program has since left.
std::string mapped_path(const LoadedModule& module) {
    const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
    const std::string link = module.name.empty()
                                 ? "/proc/self/exe"
                                 : "/proc/self/map_files/" +
                                       buffer::hexadecimal(module.begin / page * page) + "-" +
                                       buffer::hexadecimal((module.end + page - 1) / page * page);
    std::error_code failure;
    const std::string path = std::filesystem::read_symlink(link, failure);
    return failure ? std::filesystem::absolute(module.name, failure).string() : path;
}

}  // namespace

ModuleDefinition LoadedModule::definition() const {
    ModuleDefinition module{0, name.starts_with('/') ? name : mapped_path(*this), build_id};
    struct stat status {};
    if (stat(module.path.c_str(), &status) == 0) {
        module.file_bytes = status.st_size;
        module.modified_ns = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
    }
    return module;
}

std::optional<LoadedModule> module_at(std::uintptr_t address) {
    std::optional<LoadedModule> module;
    front::find_object([&](const front::LoadedObject& object) {
        const Elf64_Phdr* code = object.segment_at(address);
        if (code == nullptr) {
            return false;
        }
        const std::uintptr_t begin = object.bias + code->p_vaddr;
        module = {object.name, {}, object.bias, begin, begin + code->p_memsz};
        for (const Elf64_Phdr& segment : object.segments) {
            if (module->build_id.empty() && segment.p_type == PT_NOTE) {
                module->build_id =
                    build_id_in(reinterpret_cast<const char*>(object.bias + segment.p_vaddr),
                                segment.p_memsz, std::max<std::size_t>(segment.p_align, 4));
            }
        }
        return true;
    });
    return module;
}

}  // namespace mpitap::recorder
