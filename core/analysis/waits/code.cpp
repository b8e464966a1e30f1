#include "core/analysis/waits/code.hpp"

#include <fmt/core.h>

namespace mpitap::waits {
namespace {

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

std::string place(std::uint32_t site, Call call, const Job& job) {
    return site == no_site ? std::string(info(call).name) : abridged(job.sites[site].location);
}

}  // namespace

std::string label_of(const Code& code, const index::Trace& trace) {
    std::string from = place(code.from_site, code.from_call, trace.job());
    std::string to = place(code.to_site, code.to_call, trace.job());
    switch (code.activity) {
        case Activity::unknown:
            return "";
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
    const std::string region = trace.region_path(code.region);
    if (code.region == index::no_region) {
        return fmt::format("{} -> {}", from, to);
    }
    return code.is_whole_region() ? region : fmt::format("{}: {} -> {}", region, from, to);
}

std::string phrase_of(const Code& code, const index::Trace& trace) {
    const std::string region = trace.region_path(code.region);
    if (code.is_whole_region()) {
        return "running the region " + region;
    }
    const std::string to = place(code.to_site, code.to_call, trace.job());
    const std::string within = code.region == index::no_region ? "" : ", in the region " + region;
    switch (code.activity) {
        case Activity::computing:
            if (code.from_site == code.to_site && code.to_site != no_site) {
                return fmt::format("running the code between its calls at {}{}", to, within);
            }
            return fmt::format("running the code between {} and {}{}",
                               place(code.from_site, code.from_call, trace.job()), to, within);
        case Activity::beginning:
            return fmt::format("running the code before {}{}", to, within);
        default:
            return label_of(code, trace);
    }
}

}  // namespace mpitap::waits
