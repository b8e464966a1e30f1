#include "core/matching/postings.hpp"

#include <array>
#include <string_view>

namespace mpitap::matching {
namespace {

/// MPI refuses these before it does anything.
bool is_bad_argument(Failure failure) {
    constexpr std::array<std::string_view, 13> classes{
        "MPI_ERR_BUFFER", "MPI_ERR_COUNT",    "MPI_ERR_TYPE", "MPI_ERR_TAG",   "MPI_ERR_COMM",
        "MPI_ERR_RANK",   "MPI_ERR_REQUEST",  "MPI_ERR_ROOT", "MPI_ERR_GROUP", "MPI_ERR_OP",
        "MPI_ERR_DIMS",   "MPI_ERR_TOPOLOGY", "MPI_ERR_ARG"};
    return std::find(classes.begin(), classes.end(), name_of(failure)) != classes.end();
}

}  // namespace

void apply_late_outcome(Tracked& op, std::span<const LateOutcome> outcomes) {
    const auto found =
        std::partition_point(outcomes.begin(), outcomes.end(),
                             [&](const LateOutcome& each) { return each.request < op.request; });
    if (found == outcomes.end() || found->request != op.request) {
        return;
    }
    if (found->peer == absent) {
        op.match = Match::needless;
    } else {
        op.peer = found->peer;
        op.tag = found->tag;
    }
}

bool survives_failure(const Event& event, Visibility& visibility, std::uint64_t order) {
    const Side side = side_of(event->call);
    if (is_bad_argument(event->failure) || side == Side::local || side == Side::probe) {
        return false;
    }
    if (side == Side::collective || name_of(event->failure) == "MPI_ERR_TRUNCATE") {
        return true;
    }
    for (const Record& record : event.records()) {
        if (record.comm != no_comm) {
            const bool receives = record.part == Part::receive_half;
            visibility.lose_count(event.rank, receives ? Side::receive : side, Envelope::of(record),
                                  order);
        }
    }
    return false;
}

}  // namespace mpitap::matching
