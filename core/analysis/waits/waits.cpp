#include "core/analysis/waits/waits.hpp"

#include <fmt/core.h>

#include <mutex>
#include <utility>

#include "core/analysis/waits/blame.hpp"
#include "core/analysis/waits/graph_builder.hpp"
#include "core/analysis/waits/report.hpp"
#include "core/analysis/waits/walk.hpp"
#include "core/support/units.hpp"

namespace mpitap::waits {
namespace {

struct Sums {
    WaitTotals totals;
    Path path;

    auto fields() { return std::tie(totals, path); }
};

struct Note {
    std::vector<Passage> passages;
    Unsettled unsettled;

    auto fields() { return std::tie(passages, unsettled); }
};

/// A slice whose part of the path is still to be added, by whichever thread is free first.
struct Entered {
    std::shared_ptr<Graph> graph;
    ThreadId entry;
};

}  // namespace

struct Waits::State {
    State(const index::Trace& trace, const timeline::Scope& scope)
        : trace(trace),
          scope(scope),
          lines(timeline::site_groups(trace.job())),
          finder(trace.outline(), scope.window()),
          first_slice(trace.outline().slice_at(scope.window().from_ns)),
          last_slice(trace.outline().slice_at(scope.window().to_ns)) {}

    [[nodiscard]] bool is_needed(std::uint32_t slice) const {
        return slice >= first_slice && slice <= finder.last_slice();
    }
    [[nodiscard]] Outcome outcome() const {
        return {trace, scope, entries, sums.totals.margins(), sums.path};
    }

    const index::Trace& trace;
    const timeline::Scope& scope;
    std::vector<std::uint32_t> lines;
    PathFinder finder;
    std::uint32_t first_slice;  // of the window
    std::uint32_t last_slice;

    std::mutex mutex;
    std::vector<Entered> entered;

    OpenWaits open_waits;
    Sums sums;
    // After finish().
    std::vector<WaitEntry> entries;
    std::vector<std::string> notices;
};

class Waits::Clone final : public analysis::Summing<Sums> {
public:
    explicit Clone(State& shared)
        : shared_(shared), builder_(shared.trace, shared.scope, shared.lines) {
        sums_.path = Path(shared.scope.window().clip({0, shared.finder.end().time_ns}),
                          shared.trace.job().ranks.size());
    }

    [[nodiscard]] bool needs_all_ranks() const override { return true; }
    std::unique_ptr<Analysis> clone() override { return std::make_unique<Clone>(shared_); }

    void begin_slice(std::uint32_t number) override {
        add_paths();
        slice_ = number;
        is_needed_ = shared_.is_needed(number);
        if (is_needed_) {
            builder_.begin(number);
        }
    }
    void begin_rank(const timeline::RankTimeline& rank) override {
        if (is_needed_) {
            builder_.begin_rank(rank);
        }
    }
    void on_step(const timeline::Step& step) override {
        if (is_needed_) {
            builder_.add(step);
        }
    }
    void end_rank(const timeline::RankTimeline& rank,
                  std::span<const index::NextCall> next_calls) override {
        if (is_needed_) {
            builder_.end_rank(rank, next_calls);
        }
    }

    TaskResult end_slice() override {
        if (!is_needed_) {
            return {};
        }
        const auto graph = std::make_shared<Graph>(builder_.take());
        Note note;
        if (slice_ <= shared_.last_slice) {
            note.unsettled =
                blame(*graph, shared_.trace.outline(), shared_.scope.window(), sums_.totals);
        }
        if (graph->slice.from_ns > shared_.finder.end().time_ns) {
            return {packed(note)};
        }
        note.passages = passages_of(*graph, shared_.finder.end());
        for (Thread& thread : graph->threads) {
            thread.waits = std::vector<Wait>();
        }
        return {packed(note), [&shared = shared_, graph] {
                    if (const ThreadId entry = shared.finder.entry(); entry.rank != absent) {
                        const std::scoped_lock lock(shared.mutex);
                        shared.entered.push_back({graph, entry});
                    }
                }};
    }

    std::string take_sums() override {
        add_paths();
        return Summing::take_sums();
    }

private:
    void add_paths() {
        std::vector<Entered> entered;
        {
            const std::scoped_lock lock(shared_.mutex);
            entered.swap(shared_.entered);
        }
        for (const auto& [graph, entry] : entered) {
            add_path(*graph, entry, shared_.finder.end(), shared_.trace.outline(), shared_.scope,
                     sums_.path);
        }
    }

    State& shared_;
    GraphBuilder builder_;
    std::uint32_t slice_ = 0;
    bool is_needed_ = false;
};

Waits::Waits(const index::Trace& trace, const timeline::Scope& scope)
    : state_(std::make_unique<State>(trace, scope)) {}

Waits::~Waits() = default;

std::uint32_t Waits::slices_ahead() const {
    return state_->finder.last_slice() - state_->last_slice;
}

std::unique_ptr<analysis::Analysis> Waits::clone() { return std::make_unique<Clone>(*state_); }

void Waits::read_note(std::uint32_t slice, std::string_view note) {
    if (state_->is_needed(slice)) {
        std::vector<Passage> passages;
        unpack(passages, note);
        state_->finder.pass(slice, passages);
        if (state_->trace.workers().leads()) {
            state_->open_waits.read(unpacked<Unsettled>(note), state_->sums.totals);
        }
    }
}

std::string Waits::take_sums() { return packed(std::exchange(state_->sums, {})); }

void Waits::add_sums(std::string_view sums) { add_to(state_->sums, unpacked<Sums>(sums)); }

void Waits::finish(const analysis::MatchCounts& counts) {
    WaitTotals& totals = state_->sums.totals;
    state_->open_waits.finish(totals);
    state_->entries = totals.finish();
    segments_ = state_->sums.path.segments();
    state_->notices = counts.notices();
    if (totals.least_detailed_ns() > 1) {
        state_->notices.push_back(fmt::format(
            "There are too many pairs of ranks to list, so waits shorter than {} have no cause in "
            "the table 'waits'. The other tables are complete.",
            readable_duration(static_cast<double>(totals.least_detailed_ns()))));
    }
    if (state_->finder.is_guess()) {
        state_->notices.emplace_back(
            "The critical path within this window depends on much later calls, which were not "
            "read. A likely one is shown; without --to it is exact.");
    }
}

std::vector<Finding> Waits::findings() const { return findings_of(state_->outcome()); }

Result Waits::result() const { return {tables_of(state_->outcome(), segments_), state_->notices}; }

}  // namespace mpitap::waits
