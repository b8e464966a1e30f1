#include "interpose/buffer/rank_writer.hpp"

#include <algorithm>

#include "core/support/error.hpp"
#include "interpose/buffer/clock.hpp"
#include "interpose/buffer/identity.hpp"
#include "interpose/buffer/warning.hpp"

namespace mpitap::buffer {
namespace {

template <typename Value>
void extend(std::vector<Value>& list, const std::vector<Value>& more) {
    list.insert(list.end(), more.begin(), more.end());
}

}  // namespace

RankWriter::RankWriter(Process process, const Membership& membership, const Settings& settings)
    : directory_(std::filesystem::absolute(settings.directory)),
      reserve_bytes_(settings.reserve_bytes) {
    reopen(std::move(process), membership);
}

void RankWriter::reopen(Process process, const Membership& membership) {
    process_ = std::move(process);
    stem_ =
        directory_ / job_folder_name(process_) /
        ("rank-" + std::to_string(std::max(membership.rank, 0)) + "-" + hexadecimal(process_.id));
    files_started_ = 0;
    kept_.membership = membership;
    start_file();
    catch_up();
}

void RankWriter::start_file() {
    const std::string repeat = files_started_ == 0 ? "" : "-" + std::to_string(files_started_);
    auto file =
        std::make_unique<JobFile>(stem_ + repeat + std::string(storage::rank_file_extension));
    try {
        file->append(encoder_.start(process_));
    } catch (const Error&) {
        file->remove();
        throw;
    }
    file_ = std::move(file);
    ++files_started_;
    behind_ = true;
}

void RankWriter::define(Definitions definitions) {
    const bool ready = catch_up();
    extend(kept_.modules, definitions.modules);
    extend(kept_.sites, definitions.sites);
    extend(kept_.names, definitions.names);
    for (const CommDefinition& comm : definitions.comms) {
        live_comms_[comm.id] = comm;
    }
    if (definitions.membership) {
        kept_.membership = definitions.membership;
    }
    if (definitions.termination) {
        kept_.termination = definitions.termination;
    }
    definitions.anchor = clock::anchor();
    if (!ready || !append(encoder_.definitions(definitions), true)) {
        behind_ = true;
    }
}

void RankWriter::report(const std::string& topic, const std::string& sentence) {
    if (!reported_topics_.insert(topic).second) {
        return;
    }
    // One cause often shows as several troubles, and the user needs only the first.
    if (reported_topics_.size() == 1) {
        warn_once(job_folder_name(process_), "trouble", sentence);
    }
    note(sentence);
}

void RankWriter::note(const std::string& sentence) {
    if (std::ranges::count(kept_.troubles, sentence) > 0) {
        return;
    }
    kept_.troubles.push_back(sentence);
    Definitions added;
    added.anchor = clock::anchor();
    added.troubles = {sentence};
    if (is_closed() || !file_->is_intact() || !append(encoder_.definitions(added), true)) {
        behind_ = true;
    }
}

bool RankWriter::write(BlockInfo info, std::span<const Record> records, bool last) {
    info.process = process_.id;
    info.rank = membership().rank;
    info.world_size = membership().world_size;
    info.anchor = clock::anchor();
    return catch_up() && append(encoder_.events(info, records), last);
}

bool RankWriter::catch_up() {
    if (is_closed()) {
        return false;
    }
    if (!file_->is_intact()) {
        report("lost file", file_->file().path() +
                                " was deleted, cut or closed while the job ran; events before "
                                "that may be lost");
        try {
            start_file();
        } catch (const Error&) {
            return false;
        }
    }
    if (behind_) {
        Definitions all = kept_;
        all.anchor = clock::anchor();
        for (const auto& [id, comm] : live_comms_) {
            all.comms.push_back(comm);
        }
        behind_ = !append(encoder_.definitions(all), true);
    }
    return !behind_;
}

bool RankWriter::append(std::string_view bytes, bool may_use_reserve) {
    constexpr std::uint64_t bytes_between_checks = 1U << 18;
    if (unchecked_bytes_ < bytes.size() && file_->has_room(bytes.size(), reserve_bytes_)) {
        unchecked_bytes_ = bytes.size() + bytes_between_checks;
    }
    std::uint64_t& budget =
        unchecked_bytes_ < bytes.size() && may_use_reserve ? grace_bytes_ : unchecked_bytes_;
    const std::string outcome = "; the trace keeps only the newest events from here on";
    if (budget < bytes.size()) {
        report("write",
               "the disk that holds " + file_->file().path() + " is nearly full" + outcome);
        return false;
    }
    try {
        file_->append(bytes);
    } catch (const Error& error) {
        report("write", error.what() + outcome);
        return false;
    }
    budget -= bytes.size();
    return true;
}

}  // namespace mpitap::buffer
