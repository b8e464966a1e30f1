#include "core/analysis/diagnose/excerpts.hpp"

#include "core/timeline/reader.hpp"

namespace mpitap::diagnose {
namespace {

/// For one thread.
class ExcerptReader final : public timeline::Listener {
public:
    ExcerptReader(const index::Trace& trace, const timeline::Scope& scope, Window window)
        : trace_(trace), window_(window), reader_(trace, scope, {this}) {}

    std::vector<Excerpt> read(const timeline::Slice& slice) {
        for (const std::uint32_t number : slice.chunks) {
            const std::size_t first = excerpts_.size();
            has_steps_ = false;
            reader_.read({slice.number, {number}});
            if (!has_steps_ && trace_.outline().chunks[number].events != 0) {
                mark_lost(std::span(excerpts_).subspan(first),
                          trace_.outline().slices[slice.number]);
            }
        }
        return std::exchange(excerpts_, {});
    }

    void begin_rank(const timeline::RankTimeline& rank) override {
        own_ = &excerpts_.emplace_back();
        own_->calls.rank = rank.rank();
    }

    void on_step(const timeline::Step& step) override {
        has_steps_ = true;
        if (!own_->calls.regions.empty()) [[unlikely]] {
            own_->calls.regions.clear();  // this step closed them, not the trace's end
        }
        if (info(step.call.call).is_mpi()) {
            own_->calls.feed(step.event);
        }
        for (const timeline::Operation* operation : step.completed) {
            own_->loose_ends.add(*operation, trace_.job(), window_);
        }
    }

    void on_region(const timeline::RegionInstance& instance) override {
        if (!instance.ended) {
            own_->calls.regions.try_emplace(instance.thread.number, instance.open.region);
        }
    }

    void on_unfinished(const timeline::Operation& request) override {
        own_->loose_ends.add(request, trace_.job(), window_);
    }

    void end_rank(const timeline::RankTimeline& rank,
                  std::span<const index::NextCall> /*next_calls*/) override {
        own_->calls.is_paused = rank.state().is_paused();
        own_->calls.has_paused = rank.state().pause_edges != 0;
    }

private:
    void mark_lost(std::span<Excerpt> excerpts, std::int64_t from_ns) const {
        for (Excerpt& excerpt : excerpts) {
            excerpt.calls.is_lost = trace_.job().ranks[excerpt.calls.rank].last_ns >= from_ns;
        }
    }

    const index::Trace& trace_;
    Window window_;
    timeline::SliceReader reader_;
    std::vector<Excerpt> excerpts_;
    Excerpt* own_ = nullptr;  // of the rank at hand
    bool has_steps_ = false;
};

/// A wide job may have all its loose ends in one slice, so tasks are smaller than that.
std::vector<timeline::Slice> tasks_of(const index::Trace& trace) {
    constexpr std::uint64_t bytes_per_task = 1U << 17U;
    const auto has_loose_ends = [](const index::ChunkEntry& chunk) {
        return chunk.has_loose_ends != 0;
    };
    std::vector<timeline::Slice> tasks;
    for (const timeline::Slice& slice : timeline::slices_where(trace, has_loose_ends)) {
        std::uint64_t bytes = bytes_per_task;
        for (const std::uint32_t chunk : slice.chunks) {
            if (bytes >= bytes_per_task) {
                tasks.push_back({slice.number, {}});
                bytes = 0;
            }
            tasks.back().chunks.push_back(chunk);
            bytes += trace.outline().chunks[chunk].bytes;
        }
    }
    return tasks;
}

}  // namespace

void read_excerpts(const index::Trace& trace, Window window,
                   const std::function<void(Excerpt)>& visit) {
    const std::vector<timeline::Slice> tasks = tasks_of(trace);
    const timeline::Scope everything(trace, {});
    ThreadLocal<ExcerptReader> readers;
    deal_tasks(
        trace.workers(), "analysing", tasks.size(),
        [&](std::size_t task) {
            return TaskResult{packed(readers.own(trace, everything, window).read(tasks[task]))};
        },
        [&](std::size_t /*task*/, std::string_view message) {
            if (trace.workers().leads()) {
                for (Excerpt& excerpt : unpacked<std::vector<Excerpt>>(message)) {
                    visit(std::move(excerpt));
                }
            }
        });
}

}  // namespace mpitap::diagnose
