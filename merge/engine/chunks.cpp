#include "merge/engine/chunks.hpp"

#include <deque>

#include "core/index/block.hpp"
#include "core/timeline/occupancy.hpp"
#include "merge/engine/cursor.hpp"
#include "merge/engine/levels.hpp"
#include "merge/engine/links.hpp"

namespace mpitap::engine {
namespace {

using timeline::Operation;
using timeline::Step;

constexpr std::size_t group_read_ahead_bytes = 1U << 22U;

/// What the ranks of a group write to, one after another.
struct ChunkDraft {
    index::BlockEncoder encoder;
    index::RankHead head;
    std::string bytes;
    index::ChunkEntry entry;
    timeline::Occupancy occupancy;
};

/// Whether `diagnose` must see the call, wherever it is.
constexpr std::array<bool, call_count> orders_others = [] {
    std::array<bool, call_count> all{};
    for (std::size_t number = 0; number < call_count; ++number) {
        const CallInfo& call = info(static_cast<Call>(number));
        all[number] = call.kind == Kind::pause || call.kind == Kind::resume ||
                      call.kind == Kind::finalize || call.creates_or_frees() ||
                      call.is_one_sided() || call.is_file_access();
    }
    return all;
}();

class RankWriter {
public:
    RankWriter(const Chunking& all, std::int32_t rank, Reading& reading, ChunkDraft& draft)
        : all_(all),
          rank_(rank),
          about_(all.job.ranks[rank]),
          notes_(all.notes[rank]),
          convert_(all.plan.conversions[about_.host]),
          draft_(draft),
          cursor_(rank, reading),
          nesting_(
              rank, all.plan.ranks[rank].gaps,
              [&](auto parent, auto name) { return all.regions.find(parent, name); },
              notes_.misnamed_ends),
          timeline_(all.job, all.outline.regions,
                    {[this](const timeline::RegionInstance& instance) {
                         reach_back(instance.open.begin_ns);
                     },
                     [this](const Operation& request) {
                         reach_back(request.posting.start);
                         draft_.entry.has_loose_ends = 1;
                     }}) {
        timeline::RankState blank;
        timeline_.begin(rank, {0, 0}, blank);
    }

    void write(Window slice, RankLinks& links) {
        index::RankHead& head = draft_.head;
        head.rank = rank_;
        head.begins = true;
        timeline_.advance(
            slice, [&](std::uint32_t thread) { return cursor_.goes_on(thread); }, head.state);
        timeline_.supply(links.links);
        unrecorded_.begin(timeline_);
        links_written_ = 0;
        write_events(slice, links);
        timeline_.end();
        unrecorded_.end(timeline_, about_, add_unrecorded_);
        for (const timeline::ThreadState& thread : timeline_.state().threads) {
            if (index::NextCall next = cursor_.next_call(thread.number); next.start_ns != never) {
                next.start_ns = convert_(next.start_ns);
                head.next_calls.push_back(next);
            }
        }
        end_head(slice, links, true);
        links.first += timeline_.links_taken();
    }

    void finish(GroupOutline& outline) {
        if (entry_.work_to_ns < 0) {
            end_work_at_last_sign();
        }
        entry_.work_from_ns = init_ns_.value_or(about_.first_ns);
        entry_.work_to_ns = about_.selected ? entry_.work_to_ns : -1;
        entry_.paused_ns = timeline_.state().paused_by(about_.last_ns);
        outline.ranks.push_back(entry_);
        for (index::MisuseEntry misuse :
             nesting_.finish(about_.termination.ending == Ending::finalized)) {
            misuse.first_ns = misuse.first_ns == never ? never : convert_(misuse.first_ns);
            outline.misuses.push_back(misuse);
        }
    }

private:
    void write_events(Window slice, RankLinks& links) {
        const std::size_t full_block = 2 * all_.plan.sizes.block;
        for (std::span<const Event> events; !(events = cursor_.events()).empty();) {
            std::size_t taken = 0;
            for (; taken < events.size(); ++taken) {
                const std::int64_t start_ns = convert_(events[taken]->start);
                if (start_ns >= slice.to_ns) {
                    break;
                }
                if (draft_.encoder.records() + events[taken].part_count >= full_block &&
                    draft_.encoder.records() != 0) [[unlikely]] {
                    end_head(slice, links, false);
                    draft_.encoder.finish(draft_.bytes);
                }
                write_event(events[taken], start_ns);
            }
            if (taken != 0) {
                cursor_.skip(taken);
            }
            if (taken < events.size()) {
                return;
            }
        }
    }

    /// `source` is in ticks.
    void write_event(const Event& source, std::int64_t start_ns) {
        Record& head = *draft_.encoder.add(source);
        head.start = start_ns;
        head.end = head.returned() ? convert_(head.end) : never;
        if (head.is(flags::folded)) [[unlikely]] {
            head.sent_bytes = std::max<std::int64_t>(head.repeats(), 0);
            head.received_bytes = std::min(convert_.duration(head.inside()), head.end - head.start);
        }
        if (index::changes_regions(head)) [[unlikely]] {
            index::RegionChange& change = draft_.head.changes.emplace_back(nesting_.feed(source));
            change.unseen_ns = change.unseen_ns == never ? never : convert_(change.unseen_ns);
            timeline_.supply({&change, 1});
        }
        const Step& step = timeline_.feed({&head, source.part_count, source.rank, source.thread});
        ++draft_.head.events;
        draft_.entry.latest_ns = std::max(draft_.entry.latest_ns, head.end);
        note_operations(step);

        const CallInfo& call = info(head.call);
        if (call.is_mpi() || head.call == Call::flush) [[likely]] {
            draft_.occupancy.add(rank_ - draft_.entry.first_rank, step.call,
                                 timeline::awaited_in(step));
        } else if (!head.is_annotation()) {
            unrecorded_.follow(timeline_, step, add_unrecorded_);
        }
        if (draft_.entry.has_loose_ends == 0 &&
            (orders_others[static_cast<std::size_t>(head.call)] ||
             (source->start >= notes_.last_calls[source.thread] && call.is_mpi()))) [[unlikely]] {
            draft_.entry.has_loose_ends = 1;
        }
        if (call.starts_or_ends() || entry_.work_to_ns >= 0) [[unlikely]] {
            follow_work(step);
        }
    }

    void note_operations(const Step& step) {
        for (const Operation* op : step.completed) {
            reach_back(op->posting.start);
            draft_.entry.has_loose_ends |=
                op->is(matching::Link::loose_end) || op->is_blocked() ? 1 : 0;
            if (op->side == timeline::Side::send && op->completion.end < op->partner.ready_ns &&
                op->partner.is_known() && op->is_completed()) {
                entry_.largest_buffered = std::max(entry_.largest_buffered, op->sent_bytes);
            }
        }
        if (!notes_.leaked.empty()) [[unlikely]] {
            std::size_t link = timeline_.links_taken() - step.posted.size();
            for (const Operation* op : step.posted) {
                if (std::binary_search(notes_.leaked.begin(), notes_.leaked.end(), op->request)) {
                    timeline::RankTimeline::mark_leaked(*op);
                    leaked_links_.push_back(link);
                }
                ++link;
            }
        }
    }

    void reach_back(std::int64_t time_ns) {
        draft_.entry.earliest_ns = std::min(draft_.entry.earliest_ns, time_ns);
    }

    void follow_work(const Step& step) {
        const CallInfo& call = info(step.call.call);
        if (!step.divides_time) {
            return;
        }
        if (call.kind == Kind::init && !init_ns_) {
            init_ns_ = step.call.returned ? step.call.end : step.call.start;
        } else if (call.kind == Kind::finalize) {
            entry_.work_to_ns = step.before.to_ns;
            entry_.last_thread = step.call.thread;
        } else if (call.is_mpi() && call.kind != Kind::local) {
            entry_.work_to_ns = -1;  // a session ended, but not MPI
        }
    }

    /// Of a rank that did not finalize. A thread that is stuck in a call worked until it began.
    void end_work_at_last_sign() {
        std::int64_t latest_ns = -1;
        for (const timeline::ThreadState& thread : timeline_.state().threads) {
            const bool is_stuck = !thread.last.returned;
            const std::int64_t own_ns = is_stuck ? thread.busy_from_ns : thread.busy_until_ns;
            if (thread.has_called && own_ns > latest_ns) {
                latest_ns = own_ns;
                entry_.last_thread = thread.number;
                entry_.work_to_ns = is_stuck ? own_ns : timeline_.last_sign_of(thread);
            }
        }
    }

    void end_head(Window slice, RankLinks& links, bool ends) {
        index::RankHead& head = draft_.head;
        head.ends = ends;
        head.links = timeline_.links_taken() - links_written_;
        links.links.resize(std::max(links.links.size(), timeline_.links_taken()));
        timeline_.supply(links.links, timeline_.links_taken());
        for (const std::size_t leaked : leaked_links_) {
            links.links[leaked].flags |= matching::Link::leaked;
        }
        draft_.encoder.add(std::span(links.links).subspan(links_written_, head.links));
        links_written_ += head.links;
        leaked_links_.clear();
        draft_.encoder.add(head, slice);
        draft_.entry.events += std::exchange(head.events, 0);
        head.begins = false;
        head.changes.clear();
        head.next_calls.clear();
    }

    const Chunking& all_;
    std::int32_t rank_;
    const RankInfo& about_;
    const RankNotes& notes_;
    const clocks::Conversion& convert_;
    ChunkDraft& draft_;
    RankCursor cursor_;
    index::Nesting nesting_;
    timeline::RankTimeline timeline_;
    timeline::Unrecorded unrecorded_;
    timeline::Unrecorded::Visitor add_unrecorded_ = [this](std::uint32_t thread, Window stretch) {
        const bool is_all = thread == timeline::Unrecorded::all_threads;
        draft_.occupancy.add_unrecorded(rank_ - draft_.entry.first_rank, stretch,
                                        is_all ? std::max(about_.threads, 1U) : 1);
    };

    std::size_t links_written_ = 0;
    std::vector<std::size_t> leaked_links_;
    std::optional<std::int64_t> init_ns_;
    index::RankEntry entry_;
};

}  // namespace

GroupOutline Chunking::write(std::uint32_t number) const {
    const RankGroup group = tiling.groups()[number];
    const auto ranks = static_cast<std::uint16_t>(group.end - group.first);
    std::size_t streams = 16;
    for (std::int32_t rank = group.first; rank < group.end; ++rank) {
        streams += plan.ranks[rank].streams.size();
    }
    Reading reading{plan, group_read_ahead_bytes / streams};
    const FinestLevel finest(job, group);
    ChunkDraft draft;
    draft.occupancy = finest.occupancy();
    std::deque<RankWriter> writers;
    for (std::int32_t rank = group.first; rank < group.end; ++rank) {
        writers.emplace_back(*this, rank, reading, draft);
    }

    GroupOutline written;
    std::vector<RankLinks> rank_links(ranks);
    for (std::uint32_t slice = 0; slice < outline.slices.size(); ++slice) {
        const Window time = outline.slice(slice);
        read_links(links, number, slice, group.first, rank_links, reading.buffer);
        draft.bytes.clear();
        draft.entry = {.earliest_ns = never,
                       .latest_ns = -1,
                       .slice = slice,
                       .first_rank = group.first,
                       .ranks = ranks,
                       .has_loose_ends = time.to_ns == never};
        try {
            for (std::size_t place = 0; place < ranks; ++place) {
                if (job.ranks[group.first + place].present) {
                    writers[place].write(time, rank_links[place]);
                }
            }
        } catch (const BadBlock&) {
            throw changed_files();
        }
        draft.encoder.finish(draft.bytes);
        draft.entry.bytes = draft.bytes.size();
        draft.entry.offset = output.append(draft.bytes);
        written.chunks.push_back(draft.entry);
        written.chunk_checksums.push_back(hash_bytes(draft.bytes));
    }
    for (RankWriter& writer : writers) {
        writer.finish(written);
    }
    finest.encode(draft.occupancy, [&](index::LevelEntry entry, std::string_view frame) {
        entry.offset = output.append(frame);
        written.levels.push_back(entry);
        written.level_checksums.push_back(hash_bytes(frame));
    });
    return written;
}

}  // namespace mpitap::engine
