#include "core/matching/postings.hpp"

#include <algorithm>

namespace mpitap::matching {

std::string_view plain_name(Call call) {
    const std::string_view name = info(call).name;
    return name.ends_with("_c") ? name.substr(0, name.size() - 2) : name;
}

Place place_after_failure(const Record& head) {
    // MPI refuses these before it does anything.
    constexpr std::array<std::string_view, 13> bad_arguments{
        "MPI_ERR_BUFFER", "MPI_ERR_COUNT",    "MPI_ERR_TYPE", "MPI_ERR_TAG",   "MPI_ERR_COMM",
        "MPI_ERR_RANK",   "MPI_ERR_REQUEST",  "MPI_ERR_ROOT", "MPI_ERR_GROUP", "MPI_ERR_OP",
        "MPI_ERR_DIMS",   "MPI_ERR_TOPOLOGY", "MPI_ERR_ARG"};
    const Side side = effect_of(head.call).side;
    const std::string_view failure = name_of(head.failure);
    if (side == Side::local || side == Side::probe ||
        std::find(bad_arguments.begin(), bad_arguments.end(), failure) != bad_arguments.end()) {
        return Place::none;
    }
    return side == Side::collective || failure == "MPI_ERR_TRUNCATE" ? Place::kept : Place::unknown;
}

}  // namespace mpitap::matching
