#include "merge/engine/passes.hpp"

#include <algorithm>

#include "merge/engine/messages.hpp"
#include "merge/workers/parallel.hpp"

namespace mpitap::engine {
namespace {

bool fits_at_once(std::span<const Source> sources, const Sizes& sizes) {
    std::uint64_t resident = 0;
    for (const Source& source : sources) {
        resident += resident_records(source);
    }
    return resident <= sizes.resident || sources.size() <= 2;
}

/// Of neighbours, so that ties still break by rank and thread; at least two, to get anywhere.
std::vector<std::span<const Source>> cut_groups(std::span<const Source> sources,
                                                const Sizes& sizes) {
    std::vector<std::span<const Source>> groups;
    while (!sources.empty()) {
        std::size_t count = 0;
        for (std::uint64_t resident = 0; count < sources.size(); ++count) {
            if ((resident += resident_records(sources[count])) > sizes.group && count >= 2) {
                break;
            }
        }
        groups.push_back(sources.first(count));
        sources = sources.subspan(count);
    }
    return groups;
}

discover::Block block_of(const storage::ChunkEntry& chunk, std::uint32_t file) {
    return {.offset = chunk.offset,
            .bytes = chunk.bytes,
            .file = file,
            .events = chunk.events,
            .records = chunk.records,
            .first_ns = chunk.first_start,
            .last_ns = chunk.last_start};
}

class Passes {
public:
    Passes(const MergeWork& work, Window window, workers::Workers& workers)
        : work_(work), window_(window), workers_(workers), sources_(work.plan.sources) {
        written_.latest_ns.resize(work.plan.translations.size());
    }

    /// Merges groups into runs until one thread can merge all that are left.
    Slice reduce() {
        for (std::uint32_t pass = 0; !fits_at_once(sources_, work_.sizes); ++pass) {
            const std::vector<std::span<const Source>> groups = cut_groups(sources_, work_.sizes);
            std::vector<Slice> slices;
            std::vector<std::size_t> group_of_slice;
            for (std::size_t group = 0; group < groups.size(); ++group) {
                const std::vector<Slice> more = cut_slices({groups[group], window_}, work_.sizes);
                slices.insert(slices.end(), more.begin(), more.end());
                group_of_slice.resize(slices.size(), group);
            }
            const std::uint32_t file = work_.run_files[pass % 2];
            if (workers_.worker() == 0) {
                const File emptied(work_.plan.files[file], O_WRONLY | O_CREAT | O_TRUNC);
            }
            workers_.share({});  // now it exists
            std::vector<Source> runs(groups.size());
            write("merging groups of ranks", slices, work_.sizes.run_chunk, work_.plan.files[file],
                  0, [&](std::size_t slice, const storage::ChunkEntry& chunk) {
                      runs[group_of_slice[slice]].blocks.push_back(block_of(chunk, file));
                  });
            sources_ = runs_ = std::move(runs);
        }
        return {sources_, window_};
    }

    Written write_output() && {
        write("merging", cut_slices(reduce(), work_.sizes), work_.sizes.chunk, work_.output,
              work_.output_offset, [&](std::size_t, const storage::ChunkEntry& chunk) {
                  written_.chunks.push_back(chunk);
              });
        return std::move(written_);
    }

private:
    using ChunkVisitor = std::function<void(std::size_t slice, const storage::ChunkEntry&)>;

    /// In each round every worker merges one slice, and they tell each other how large it came out.
    void write(std::string_view task, std::span<const Slice> slices, std::size_t chunk_records,
               const std::string& path, std::uint64_t offset, const ChunkVisitor& visit) {
        workers_.open(path);
        written_.end_offset = offset;
        const std::size_t rounds = (slices.size() + workers_.size() - 1) / workers_.size();
        workers::in_parallel_then_in_order(
            workers_.worker() == 0 ? task : "", rounds, [&](std::size_t round) {
                const std::size_t first = round * workers_.size();
                std::string bytes;
                SliceReport report;
                if (const std::size_t own = first + workers_.worker(); own < slices.size()) {
                    storage::Encoder encoder;
                    report.notes =
                        merge_slice(work_.plan, slices[own], chunk_records, [&](auto events) {
                            report.chunks.push_back(storage::append_chunk(bytes, encoder, events));
                        });
                }
                return [&, first, bytes = std::move(bytes), message = to_message(report)] {
                    finish_round(first, bytes, workers_.share(message), visit);
                };
            });
        workers_.close();
    }

    void finish_round(std::size_t first_slice, std::string_view own_bytes,
                      const std::vector<std::string>& messages, const ChunkVisitor& visit) {
        for (std::size_t worker = 0; worker < messages.size(); ++worker) {
            if (worker == workers_.worker()) {
                workers_.write(written_.end_offset, own_bytes);
            }
            SliceReport report = report_from(messages[worker]);
            for (storage::ChunkEntry& chunk : report.chunks) {
                chunk.offset = written_.end_offset;
                written_.end_offset += chunk.bytes;
                visit(first_slice + worker, chunk);
            }
            for (const LatestTime& seen : report.notes.latest_times) {
                std::int64_t& latest = written_.latest_ns[seen.rank];
                latest = std::max(latest, seen.latest_ns);
            }
            written_.bad_blocks.insert(written_.bad_blocks.end(), report.notes.bad_blocks.begin(),
                                       report.notes.bad_blocks.end());
        }
    }

    const MergeWork& work_;
    Window window_;
    workers::Workers& workers_;
    std::span<const Source> sources_;  // the plan's, or `runs_`
    std::vector<Source> runs_;
    Written written_;
};

}  // namespace

Written merge_together(MergeWork work, workers::Workers& workers) {
    if (workers.size() > 1) {
        std::string message = to_message(work);
        workers.broadcast(message);
        work = work_from(message);
    }
    return Passes(work, {}, workers).write_output();
}

void merge_window(const MergeWork& work, Window window, const Trace::Visitor& visit) {
    const std::unique_ptr<workers::Workers> workers = workers::work_alone();
    Passes passes(work, window, *workers);
    merge_slice(work.plan, passes.reduce(), work.sizes.chunk, visit);
}

}  // namespace mpitap::engine
