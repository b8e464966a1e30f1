#include "merge/discover/discovery.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <tuple>

#include "core/storage/rank_file.hpp"
#include "core/storage/vector_file.hpp"
#include "core/support/error.hpp"
#include "core/support/pipeline.hpp"

namespace mpitap::discover {
namespace {

namespace fs = std::filesystem;

/// What one file says about its owner.
struct FileStart {
    fs::path path;
    std::optional<Process> owner;
    bool described = false;
    std::string trouble;  // if it has no owner

    [[nodiscard]] bool is_vector() const {
        return path.extension() == storage::vector_file_extension;
    }
    [[nodiscard]] std::string stem() const { return path.parent_path() / path.stem(); }
};

void list_files(const fs::path& folder, bool is_named, std::set<fs::path>& seen,
                std::vector<FileStart>& files) {
    std::error_code failure;
    if (!seen.insert(fs::canonical(folder, failure)).second && !failure) {
        return;
    }
    std::error_code ignored;
    for (fs::directory_iterator entry(folder, failure); !failure && entry != fs::end(entry);
         entry.increment(failure)) {
        const fs::path extension = entry->path().extension();
        if (is_named && entry->is_directory(ignored)) {
            list_files(entry->path(), false, seen, files);
        } else if ((extension == storage::rank_file_extension ||
                    extension == storage::vector_file_extension) &&
                   entry->is_regular_file(ignored)) {
            files.emplace_back().path = entry->path();
        }
    }
    if (failure && is_named) {
        throw Error(ErrorKind::foreign,
                    fmt::format("cannot read the folder {}: {}; give the folder that a traced job "
                                "wrote, by default mpitap-traces",
                                folder.string(), failure.message()));
    }
}

Process process_known_only_by(std::uint64_t id, const Anchor& start) {
    Process process;
    process.id = id;
    process.start = start;
    return process;
}

void find_owner(const File& file, FileStart& start) {
    if (start.is_vector()) {
        const storage::VectorHeader header = storage::read_vector_header(file);
        start.owner = process_known_only_by(header.process, header.start);
        return;
    }
    storage::scan_rank_file(file, {.process =
                                       [&](Process&& process) {
                                           start.owner = std::move(process);
                                           start.described = true;
                                       },
                                   .definitions = [](Definitions&&) {},
                                   .events =
                                       [&](const BlockInfo& block, storage::Extent) {
                                           start.owner =
                                               process_known_only_by(block.process, block.anchor);
                                       },
                                   .damage = [](storage::Extent, bool) {},
                                   .has_enough = [&] { return start.owner.has_value(); }});
}

void read_start(FileStart& start) {
    try {
        const File file(start.path);
        start.trouble =
            start.path.string() + (file.size() == 0 ? " is empty." : " holds nothing intact.");
        find_owner(file, start);
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::too_new) {
            throw;
        }
        if (std::error_code ignored; error.kind() == ErrorKind::system) {
            // A rank that finishes meanwhile removes its vector.
            start.trouble = fs::exists(start.path, ignored) || ignored
                                ? fmt::format("The merge {}.", error.what())
                                : "";
        }
    }
}

/// Leaves in `files` those that belong to no known process.
std::vector<FoundProcess> group_by_process(std::vector<FileStart>& files) {
    std::map<std::string, std::uint64_t> owner_of_stem;
    for (const FileStart& file : files) {
        if (file.owner) {
            owner_of_stem.emplace(file.stem(), file.owner->id);
        }
    }
    std::map<std::uint64_t, FoundProcess> processes;
    std::vector<FileStart> strays;
    for (FileStart& file : files) {
        const auto sibling = owner_of_stem.find(file.stem());
        if (sibling == owner_of_stem.end()) {
            strays.push_back(std::move(file));
            continue;
        }
        FoundProcess& found = processes[file.owner ? file.owner->id : sibling->second];
        (file.is_vector() ? found.vector_files : found.rank_files).push_back(file.path);
        // A vector knows the true start, while a block only knows its own time.
        if (file.owner && !found.described) {
            found.process = std::move(*file.owner);
            found.described = file.described;
            found.folder = file.path.parent_path();
        }
    }
    files = std::move(strays);
    std::vector<FoundProcess> list;
    list.reserve(processes.size());
    for (auto& [id, found] : processes) {
        list.push_back(std::move(found));
    }
    return list;
}

/// A process whose description is lost goes with the one in its folder that started last before
/// it. `processes` are by start.
void adopt_undescribed(std::vector<FoundProcess>& processes) {
    std::map<std::string, const Process*> model_in_folder;
    for (const FoundProcess& found : processes) {
        if (found.described) {
            model_in_folder.emplace(found.folder, &found.process);
        }
    }
    for (FoundProcess& found : processes) {
        const Process*& model = model_in_folder[found.folder];
        if (found.described) {
            model = &found.process;
        } else if (model != nullptr) {
            found.process.job_key = model->job_key;
            found.process.spawned = model->spawned;
        } else {
            found.process.job_key = fs::absolute(found.folder).filename();
        }
    }
}

std::vector<KeyGroup> group_by_key(std::vector<FoundProcess> processes,
                                   const std::vector<FileStart>& strays) {
    std::stable_sort(processes.begin(), processes.end(), [](const auto& left, const auto& right) {
        return left.process.start.wall_ns < right.process.start.wall_ns;
    });
    adopt_undescribed(processes);
    std::map<std::pair<std::string, bool>, KeyGroup> by_key;
    std::map<std::string, std::set<KeyGroup*>> in_folder;
    for (FoundProcess& found : processes) {
        KeyGroup& group = by_key[{found.process.job_key, found.process.spawned}];
        group.spawned = found.process.spawned;
        in_folder[found.folder].insert(&group);
        group.processes.push_back(std::move(found));
    }
    for (const FileStart& stray : strays) {
        for (KeyGroup* group : in_folder[stray.path.parent_path()]) {
            group->troubles.push_back(stray.trouble);
        }
    }
    std::vector<KeyGroup> groups;
    groups.reserve(by_key.size());
    for (auto& [key, group] : by_key) {
        groups.push_back(std::move(group));
    }
    const auto precedence = [](const KeyGroup& group) {
        return std::tuple(!group.spawned, group.processes.back().process.start.wall_ns);
    };
    std::stable_sort(groups.begin(), groups.end(), [&](const auto& left, const auto& right) {
        return precedence(left) > precedence(right);
    });
    return groups;
}

}  // namespace

std::vector<KeyGroup> find_processes(const std::vector<std::string>& folders) {
    std::vector<FileStart> files;
    std::set<fs::path> seen;
    std::string named;
    for (const std::string& folder : folders) {
        list_files(folder, true, seen, files);
        named += (named.empty() ? "" : ", ") + folder;
    }
    std::sort(files.begin(), files.end(), [](const FileStart& left, const FileStart& right) {
        return left.path.native() < right.path.native();
    });
    pipeline("finding ranks", files.size(), [&](std::size_t file) {
        read_start(files[file]);
        return Sequel();
    });
    std::vector<FoundProcess> processes = group_by_process(files);
    std::erase_if(files, [](const FileStart& stray) { return stray.trouble.empty(); });
    if (processes.empty()) {
        throw Error(
            ErrorKind::foreign,
            files.empty()
                ? fmt::format("no traced job in {}; trace one with 'mpitap run -- COMMAND', "
                              "or give the folder that MPITAP_DIR named",
                              named)
                : fmt::format("no rank file in {} can be used. {} Trace the job again.", named,
                              files.front().trouble));
    }
    return group_by_key(std::move(processes), files);
}

}  // namespace mpitap::discover
