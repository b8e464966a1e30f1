// The first half of matching, which needs only one rank's own events: it follows each posting to
// its outcome, and hands them to Ordinals in the order of posting.
#pragma once

#include <map>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "core/matching/ordinals.hpp"
#include "core/matching/request_table.hpp"

namespace mpitap::matching {

/// Postings wait in memory for the outcomes of earlier ones, but not without bound. A posting that
/// is given up on and ends after all is noted here, by its position, and the rank is read again.
struct Hindsight {
    tsl::robin_map<std::uint64_t, Outcome, IntegerHash> outcomes;
    bool is_news = false;  // so what was written is void
};

class Outcomes {
public:
    /// `gaps` are in the events' own time. About `patience` postings may wait for an earlier one.
    Outcomes(std::int32_t rank, const std::vector<bool>& recorded, bool threaded,
             std::span<const Gap> gaps, EndpointWriter& out, Hindsight& hindsight,
             std::size_t patience);

    /// In order of start.
    void feed(const Event& event);
    [[nodiscard]] std::size_t open_requests() const { return requests_.size(); }

    /// `leaked` gets the requests, sorted, that are too many to keep open until the trace ends.
    Visibility finish(std::vector<std::uint64_t>& leaked);

private:
    struct Request {
        std::uint64_t position = 0;
        std::uint32_t operations = 0;
    };

    /// A posting whose call has not returned, so that another thread's may overlap it.
    struct UnderWay {
        std::uint64_t position;
        std::int64_t returned;
        Side side;
        Envelope envelope;
    };

    struct FailedProbes {
        std::int64_t start;
        std::uint64_t number;
    };

    using PartitionedKey = std::tuple<Kind, std::uint32_t, std::int32_t, std::int32_t>;

    Posting& push();
    void push_note(Posting::Type type, Side side, Envelope envelope);
    Posting& post(const Event& event, const Record& record, Call call, Side side);
    void post_call(const Event& event);
    void post_failed_probes(const Event& event);
    void note_parts(const Event& event);
    void open_request(std::uint64_t request, std::uint64_t first);
    void follow_requests(const Event& event);
    void follow_rare(const Event& event);
    void skip(const Event& event, const Record& part);
    void pass_gaps(std::int64_t now);
    void overlap(Side side, const Envelope& envelope, Posting* posting);
    template <typename Change>
    void change(Request request, const Change& change);
    void drain(std::int64_t now);

    Visibility visibility_;
    Ordinals ordinals_;
    Hindsight& hindsight_;
    const decltype(Hindsight::outcomes) known_;  // from the reading before
    bool threaded_;
    std::size_t patience_;

    std::vector<Posting> ring_ = std::vector<Posting>(16);
    std::uint64_t mask_ = ring_.size() - 1;
    std::uint64_t first_ = 0;  // the position of the oldest posting in the ring
    std::uint64_t end_ = 0;
    std::uint64_t operations_ = 0;
    RequestTable<Request> requests_;
    std::size_t most_open_ = 0;

    std::span<const Gap> gaps_;
    std::int64_t next_gap_;
    std::int64_t gaps_end_ = std::numeric_limits<std::int64_t>::min();  // of those that have begun

    std::vector<UnderWay> under_way_;
    std::uint64_t event_first_ = 0;  // the position of the first posting of the event at hand
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<FailedProbes>> failed_probes_;
    std::set<PartitionedKey> unstarted_;
    std::set<PartitionedKey> twinned_;
    std::map<std::uint32_t, std::vector<std::int32_t>> topologies_;
};

}  // namespace mpitap::matching
