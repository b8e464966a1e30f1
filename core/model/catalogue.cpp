#include "core/model/catalogue.hpp"

#include <strings.h>

#include <string>

namespace mpitap::inline model {
namespace {

#define MPITAP_QUOTE(name) std::string_view(#name),
constexpr std::array op_names{std::string_view(), std::string_view("user"),
                              MPITAP_OPS(MPITAP_QUOTE)};
constexpr std::array failure_names{std::string_view(), std::string_view("exception"),
                                   MPITAP_ERROR_CLASSES(MPITAP_QUOTE)};
#undef MPITAP_QUOTE

template <typename Names, typename Number>
std::string_view name_in(const Names& names, Number number) {
    const auto position = static_cast<std::size_t>(number);
    return position < names.size() ? names[position] : "unknown";
}

}  // namespace

std::optional<Call> find_call(std::string_view name) {
    const std::string bare(name);
    const std::string prefixed = "MPI_" + bare;
    for (std::size_t number = 0; number < call_count; ++number) {
        const char* candidate = info(static_cast<Call>(number)).name.data();
        if (strcasecmp(candidate, bare.c_str()) == 0 ||
            strcasecmp(candidate, prefixed.c_str()) == 0) {
            return static_cast<Call>(number);
        }
    }
    return std::nullopt;
}

std::string_view name_of(Op op) { return name_in(op_names, op); }

std::string_view name_of(Failure failure) { return name_in(failure_names, failure); }

}  // namespace mpitap::inline model
