#include "core/analysis/waits/code.hpp"

#include <fmt/core.h>

namespace mpitap::waits {
namespace {

bool is_region_edge(Call call) { return call == Call::region_begin || call == Call::region_end; }

/// A stretch that a region's begin or end bounds is known by its region alone.
bool is_whole_region(const Code& code) {
    return code.region != timeline::no_region &&
           (is_region_edge(code.from_call) || is_region_edge(code.to_call));
}

/// "ns::Brick::exchange(int)+0x2b" becomes "Brick::exchange+0x2b", so that two fit in a column.
std::string abridged(const std::string& location) {
    const std::size_t offset = location.rfind("+0x");
    const std::size_t parameters = location.find('(');
    if (offset == std::string::npos || parameters == 0 || parameters > offset ||
        location.find('<') < parameters) {
        return location;
    }
    const std::size_t member = location.rfind("::", parameters);
    const std::size_t scope = member == std::string::npos || member == 0
                                  ? std::string::npos
                                  : location.rfind("::", member - 1);
    const std::size_t first = scope == std::string::npos ? 0 : scope + 2;
    return location.substr(first, parameters - first) + location.substr(offset);
}

}  // namespace

CodeBook::Ids CodeBook::add(const Code& stretch) {
    Code named = stretch;
    if (stretch.activity == Activity::paused || stretch.activity == Activity::lost) {
        named = {.activity = stretch.activity};
    } else if (is_whole_region(stretch)) {
        named = {.from_call = Call::region_begin, .region = stretch.region};
    }
    const Ids ids{id_of({.from_site = stretch.from_site,
                         .from_call = stretch.from_call,
                         .activity = Activity::in_call}),
                  id_of(named)};
    known_.emplace(stretch, ids);
    return ids;
}

CodeId CodeBook::id_of(const Code& code) {
    const auto [entry, added] = ids_.emplace(code, codes_.size());
    if (added) {
        codes_.push_back(code);
    }
    return entry->second;
}

std::string CodeBook::place(std::uint32_t site, Call call) const {
    return site == no_site ? std::string(info(call).name) : abridged(job_.sites[site].location);
}

std::string CodeBook::label(CodeId id) const {
    const Code& code = codes_[id];
    std::string from = place(code.from_site, code.from_call);
    std::string to = place(code.to_site, code.to_call);
    switch (code.activity) {
        case Activity::paused:
            return "paused";
        case Activity::lost:
            return "not recorded";
        case Activity::in_call:
            return fmt::format("in {}{}", info(code.from_call).name,
                               code.from_site == no_site ? "" : " at " + from);
        case Activity::beginning:
            from = "start";
            break;
        case Activity::ending:
            to = "end";
            break;
        case Activity::computing:
            break;
    }
    if (code.region == timeline::no_region) {
        return fmt::format("{} -> {}", from, to);
    }
    return is_whole_region(code) ? region(id) : fmt::format("{}: {} -> {}", region(id), from, to);
}

std::string CodeBook::phrase(CodeId id) const {
    const Code& code = codes_[id];
    if (is_whole_region(code)) {
        return "running the region " + region(id);
    }
    const std::string to = place(code.to_site, code.to_call);
    const std::string within =
        code.region == timeline::no_region ? "" : ", in the region " + region(id);
    switch (code.activity) {
        case Activity::computing:
            if (code.from_site == code.to_site && code.to_site != no_site) {
                return fmt::format("running the code between its calls at {}{}", to, within);
            }
            return fmt::format("running the code between {} and {}{}",
                               place(code.from_site, code.from_call), to, within);
        case Activity::beginning:
            return fmt::format("running the code before {}{}", to, within);
        default:
            return label(id);
    }
}

}  // namespace mpitap::waits
