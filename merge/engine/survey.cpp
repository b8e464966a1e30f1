#include "merge/engine/survey.hpp"

#include "core/matching/outcomes.hpp"
#include "merge/engine/cursor.hpp"

namespace mpitap::engine {
namespace {

constexpr std::size_t survey_read_ahead_bytes = 1U << 18U;

/// One attempt at a group. It is void if hindsight shows that a rank must be read again.
class Attempt {
public:
    Attempt(const Surveying& all, GroupSurvey& survey)
        : all_(all),
          survey_(survey),
          reading_{all.plan, survey_read_ahead_bytes},
          writer_(all.buckets, all.endpoints) {
        survey.samples.clear();
        survey.visibilities.clear();
    }

    /// Returns whether it stands.
    bool read(std::int32_t rank, RankSurvey& found, matching::Hindsight& hindsight) {
        try {
            return read_events(rank, found, hindsight);
        } catch (const BadBlock&) {
            drop_bad_blocks(all_.plan.ranks[rank], found);
            hindsight = {};
            return false;
        }
    }

    void finish() {
        survey_.endpoints = writer_.finish();
        survey_.regions = regions_.nodes();
    }

private:
    /// All at once, so that there is only one more attempt.
    void drop_bad_blocks(RankPlan& plan, RankSurvey& found) {
        const std::size_t known = found.bad_blocks.size();
        for (Stream& stream : plan.streams) {
            std::erase_if(stream.blocks, [&](const discover::Block& block) {
                try {
                    const Stream alone{stream.thread, {block}};
                    StreamCursor(0, alone, reading_).load();
                    return false;
                } catch (const BadBlock&) {
                    found.bad_blocks.push_back({stream.thread, block.first_ticks, block.last_ticks,
                                                block.events - block.repeated});
                    plan.gaps.push_back(found.bad_blocks.back());
                    return true;
                }
            });
        }
        if (found.bad_blocks.size() == known) {
            throw changed_files();
        }
    }

    bool read_events(std::int32_t rank, RankSurvey& found, matching::Hindsight& hindsight) {
        const RankInfo& about = all_.job.ranks[rank];
        const std::vector<Gap>& gaps = all_.plan.ranks[rank].gaps;
        RankNotes& notes = all_.notes[rank];
        notes.last_calls.assign(about.threads, std::numeric_limits<std::int64_t>::min());
        notes.leaked.clear();
        hindsight.is_news = false;
        matching::Outcomes outcomes(rank, all_.recorded, about.threads > 1, gaps, writer_,
                                    hindsight, all_.plan.sizes.patience);
        index::Nesting nesting(
            rank, gaps, [&](auto parent, auto name) { return regions_.add(parent, name); },
            notes.misnamed_ends);

        RankCursor cursor(rank, reading_);
        std::int64_t latest = found.latest_ticks;
        std::int64_t until_sample = all_.tiling.first_sample(rank);
        for (std::span<const Event> events; !(events = cursor.events()).empty();
             cursor.skip(events.size())) {
            for (const Event& event : events) {
                // While one rank ends its requests, those of the others are still open.
                const std::size_t were_open = outcomes.open_requests();
                outcomes.feed(event);
                const CallInfo& call = info(event->call);
                if (index::changes_regions(*event.head)) [[unlikely]] {
                    nesting.feed(event);
                } else if (call.is_mpi() && call.kind != Kind::local && event->returned() &&
                           !event->is(flags::folded | flags::nested)) [[likely]] {
                    notes.last_calls[event.thread] = event->start;
                }
                latest = std::max(latest, event->returned() ? event->end : event->start);
                for (until_sample -= event.part_count + 1; until_sample <= 0;
                     until_sample += all_.tiling.sample_interval())
                    [[unlikely]] {
                        survey_.samples.push_back({event->start, rank,
                                                   all_.tiling.sample_weight(std::max(
                                                       were_open, outcomes.open_requests()))});
                    }
            }
        }
        found.latest_ticks = latest;
        survey_.visibilities.push_back(outcomes.finish(notes.leaked));
        nesting.finish(about.termination.ending == Ending::finalized);
        // Once is enough: what a second reading finds would only be guesses upon guesses.
        if (notes.misnamed_ends.empty() && !nesting.misnamed_ends().empty()) {
            notes.misnamed_ends = nesting.misnamed_ends();
            return false;
        }
        return !hindsight.is_news;
    }

    const Surveying& all_;
    GroupSurvey& survey_;
    Reading reading_;
    matching::EndpointWriter writer_;
    index::RegionTree regions_;
};

}  // namespace

GroupSurvey Surveying::survey(RankGroup group) const {
    GroupSurvey survey;
    survey.ranks.resize(group.end - group.first);
    std::vector<matching::Hindsight> hindsights(survey.ranks.size());
    while (true) {
        Attempt attempt(*this, survey);
        bool stands = true;
        for (std::int32_t rank = group.first; rank < group.end; ++rank) {
            stands &= attempt.read(rank, survey.ranks[rank - group.first],
                                   hindsights[rank - group.first]);
        }
        if (stands) {
            attempt.finish();
            return survey;
        }
    }
}

}  // namespace mpitap::engine
