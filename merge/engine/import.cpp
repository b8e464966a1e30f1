#include "merge/engine/import.hpp"

#include "core/storage/version_1.hpp"

namespace mpitap::engine {
namespace {

constexpr std::size_t imported_block_records = 1U << 12U;
constexpr std::size_t most_pending_records = 1U << 21U;

}  // namespace

Import::Import(const discover::Workspace& workspace, Sizes sizes) : blocks_(workspace.tails()) {
    work_.output = workspace.output();
    work_.plan.files = {workspace.tails()};
    work_.plan.is_translated = true;
    work_.plan.sizes = sizes;
    work_.plan.workspace = workspace.file("");
}

void Import::write(Pending& pending) {
    if (pending.records.empty()) {
        return;
    }
    BlockInfo block;
    const std::string_view frame = encoder_.events(block, pending.records);
    pending.stream.blocks.push_back({.offset = blocks_.append(frame),
                                     .bytes = static_cast<std::uint32_t>(frame.size()),
                                     .events = block.events,
                                     .records = block.records,
                                     .first_ticks = block.first_start,
                                     .last_ticks = block.last_start});
    pending_records_ -= pending.records.size();
    pending.records = std::vector<Record>();
}

void Import::add(std::span<const Event> events) {
    for (const Event& event : events) {
        Pending& pending = threads_[{event.rank, event.thread}];
        if (pending.records.size() + event.part_count >= imported_block_records) {
            write(pending);
        }
        pending.records.insert(pending.records.end(), event.records().begin(),
                               event.records().end());
        pending_records_ += event.records().size();
    }
    if (pending_records_ >= most_pending_records) {
        for (auto& [thread, pending] : threads_) {
            write(pending);
        }
    }
}

MergeWork Import::finish(Job job) {
    Plan& plan = work_.plan;
    plan.ranks.resize(job.ranks.size());
    plan.conversions.resize(std::max<std::size_t>(job.hosts.size(), 1));
    for (auto& [thread, pending] : threads_) {
        write(pending);
        pending.stream.thread = thread.second;
        plan.ranks[thread.first].streams.push_back(std::move(pending.stream));
    }
    for (std::size_t rank = 0; rank < job.ranks.size(); ++rank) {
        plan.ranks[rank].gaps = job.ranks[rank].gaps;
    }
    work_.job = std::move(job);
    return std::move(work_);
}

MergeWork import_version_1(const File& file, const discover::Workspace& workspace) {
    storage::Version1File old(file);
    Import import(workspace);
    old.read([&](std::span<const Event> events) { import.add(events); });
    return import.finish(old.job());
}

}  // namespace mpitap::engine
