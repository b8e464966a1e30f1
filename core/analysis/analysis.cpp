#include "core/analysis/analysis.hpp"

#include <algorithm>
#include <functional>

namespace mpitap::analysis {
namespace {

class MatchCounter final : public Summing<MatchCounts> {
public:
    std::unique_ptr<Analysis> clone() override { return std::make_unique<MatchCounter>(); }

    void on_step(const timeline::Step& step) override {
        for (const timeline::Operation* op : step.posted) {
            if (op->match > timeline::Match::matched && step.selected) [[unlikely]] {
                sums_.add(*op);
            }
        }
    }

    [[nodiscard]] const MatchCounts& counts() const { return sums_; }
};

/// What one thread has.
class Clones {
public:
    Clones(const Trace& trace, const Scope& scope, std::span<Analysis* const> originals)
        : reader_(trace, scope, make_clones(originals)) {}

    TaskResult read(const timeline::Slice& slice) {
        for (const std::unique_ptr<Analysis>& clone : clones_) {
            clone->begin_slice(slice.number);
        }
        reader_.read(slice);
        std::vector<std::string> notes;
        std::vector<Sequel> sequels;
        for (const std::unique_ptr<Analysis>& clone : clones_) {
            TaskResult own = clone->end_slice();
            notes.push_back(std::move(own.message));
            if (own.sequel) {
                sequels.push_back(std::move(own.sequel));
            }
        }
        return {packed(notes), [sequels = std::move(sequels)] {
                    for (const Sequel& sequel : sequels) {
                        sequel();
                    }
                }};
    }

    void give_sums_to(std::span<Analysis* const> originals) {
        for (std::size_t place = 0; place < originals.size(); ++place) {
            originals[place]->add_sums(clones_[place]->take_sums());
        }
    }

private:
    std::vector<timeline::Listener*> make_clones(std::span<Analysis* const> originals) {
        std::vector<timeline::Listener*> listeners;
        for (Analysis* original : originals) {
            listeners.push_back(clones_.emplace_back(original->clone()).get());
        }
        return listeners;
    }

    std::vector<std::unique_ptr<Analysis>> clones_;
    timeline::SliceReader reader_;
};

}  // namespace

bool analyse(const Trace& trace, const Scope& scope, std::span<Analysis* const> analyses,
             std::span<const timeline::Slice> slices) {
    std::vector<Analysis*> originals(analyses.begin(), analyses.end());
    MatchCounter counter;
    if (std::any_of(analyses.begin(), analyses.end(), std::mem_fn(&Analysis::needs_links))) {
        originals.push_back(&counter);
    }
    Workers& workers = trace.workers();
    ThreadLocal<Clones> threads;
    // The critical path is found from its end.
    const auto slice_of = [&](std::size_t task) -> auto& { return slices.rbegin()[task]; };
    deal_tasks(
        workers, "analysing", slices.size(),
        [&](std::size_t task) { return threads.own(trace, scope, originals).read(slice_of(task)); },
        [&](std::size_t task, std::string_view message) {
            const auto notes = unpacked<std::vector<std::string>>(message);
            for (std::size_t place = 0; place < originals.size(); ++place) {
                originals[place]->read_note(slice_of(task).number, notes[place]);
            }
        });
    threads.drain([&](Clones& clones) { clones.give_sums_to(originals); });
    for (Analysis* original : originals) {
        workers.gather(workers.leads() ? "" : original->take_sums(),
                       [&](std::string_view sums) { original->add_sums(sums); });
    }
    if (workers.leads()) {
        for (Analysis* analysis : analyses) {
            analysis->finish(counter.counts());
        }
    }
    return workers.leads();
}

bool analyse(const Trace& trace, const Scope& scope, std::span<Analysis* const> analyses) {
    const bool all_ranks =
        std::any_of(analyses.begin(), analyses.end(), std::mem_fn(&Analysis::needs_all_ranks));
    std::vector<timeline::Slice> slices = timeline::slices_of(trace, scope, all_ranks);
    const std::size_t last = trace.outline().slice_at(scope.window().to_ns);
    std::size_t ahead = last;
    for (const Analysis* analysis : analyses) {
        ahead = std::max(ahead, last + analysis->slices_ahead());
    }
    const auto is_ahead = [&](std::size_t slice) { return slice > last && slice <= ahead; };
    if (ahead > last) {
        std::erase_if(slices, [&](const timeline::Slice& slice) { return is_ahead(slice.number); });
        const std::vector<timeline::Slice> more = timeline::slices_where(
            trace, [&](const index::ChunkEntry& chunk) { return is_ahead(chunk.slice); });
        const auto is_earlier = [&](const timeline::Slice& slice) { return slice.number <= last; };
        slices.insert(std::partition_point(slices.begin(), slices.end(), is_earlier), more.begin(),
                      more.end());
    }
    return analyse(trace, scope, analyses, slices);
}

}  // namespace mpitap::analysis
