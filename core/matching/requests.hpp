// One rank's open requests, and the failed polls that were spent on them.
#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <cstdint>
#include <vector>

#include "core/matching/ledger.hpp"
#include "core/support/hash.hpp"

namespace mpitap::matching {

class Requests {
public:
    /// The operations of a request are linked by `sibling`. Returns those that it displaced, which
    /// only a damaged trace has.
    Tracked* add(Tracked& first) {
        const auto [entry, added] = open_.emplace(first.request, &first);
        return added ? nullptr : std::exchange(entry.value(), &first);
    }
    [[nodiscard]] Tracked* find(std::uint64_t request) const {
        const auto found = open_.find(request);
        return found != open_.end() ? found->second : nullptr;
    }
    Tracked* take(std::uint64_t request) {
        const auto found = open_.find(request);
        if (found == open_.end()) {
            return nullptr;
        }
        Tracked* first = found->second;
        open_.erase(found);
        return first;
    }
    /// The first operation of each, in the order of their postings.
    [[nodiscard]] std::vector<Tracked*> all() const;

    /// Adds a run of failed polls to one of the operations that it was for.
    void note_polls(Ledger& ledger, Tracked& op, const CallSpan& call, const Record& run) const;
    /// A run of polls for several requests goes to the first call that completes any of them.
    void spend_polls(Ledger& ledger, std::span<Tracked* const> completed);

    void note_failed_probes(const CallSpan& call, const Record& run);
    /// Gives a probe the failed ones that its thread made at the same site.
    void claim_failed_probes(Ledger& ledger, Tracked& probe);

private:
    [[nodiscard]] bool is_spent(const Polls& polls) const;

    tsl::robin_map<std::uint64_t, Tracked*, IntegerHash> open_;
    std::vector<Polls> failed_probes_;
    std::array<std::int64_t, 4> spent_runs_{never, never, never, never};  // by start
};

}  // namespace mpitap::matching
