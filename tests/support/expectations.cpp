#include "tests/support/expectations.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace mpitap::test {
namespace {

/// An event's keys, where those of a list's second object are like "completed[1].peer".
using Fields = std::map<std::string, std::string>;

constexpr std::string_view anything_else = "...";

/// Compared only where an expectation names them.
bool is_optional(const std::string& key) {
    static const std::set<std::string> keys{"rank",        "thread",      "start_ns", "end_ns",
                                            "inside_ns",   "comm_name",   "call",     "site",
                                            "partners_in", "partners_out"};
    return keys.contains(key.substr(key.rfind('.') + 1));
}

Fields flatten(const Row& event) {
    Fields fields;
    for (const auto& [key, value] : event.cells) {
        if (key != "completed" && key != "started") {
            fields[key] = key == "site" ? short_site(value) : value;
            continue;
        }
        int index = 0;
        for (const Row& item : event.list(key)) {
            const std::string prefix = key + "[" + std::to_string(index++) + "].";
            for (const auto& [inner_key, inner_value] : item.cells) {
                fields[prefix + inner_key] = inner_value;
            }
        }
    }
    return fields;
}

Fields parse(const std::string& line) {
    Fields fields;
    std::string prefix;
    int items = 0;
    for (std::size_t begin = 0; begin < line.size();) {
        const std::size_t end = std::min(line.find_first_of(" {}", begin), line.size());
        const std::string word = line.substr(begin, end - begin);
        if (line[end] == '{') {
            prefix = word + "[" + std::to_string(items++) + "].";
        } else if (!word.empty()) {
            fields[prefix + word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
        }
        if (line[end] == '}') {
            prefix.clear();
        }
        begin = end + 1;
    }
    return fields;
}

/// The numbers that the names in expectations have turned out to stand for.
class Names {
public:
    void start_rank() {
        requests_.clear();
        used_requests_.clear();
    }

    bool fits(const std::string& expected, const std::string& actual) {
        if (expected.starts_with('@')) {
            const auto [comm, is_new] = comms_.emplace(expected, actual);
            return is_new ? used_comms_.insert(actual).second : comm->second == actual;
        }
        if (expected.starts_with('+')) {
            requests_["$" + expected.substr(1)] = actual;
            return used_requests_.insert(actual).second;
        }
        return expected == "*" || with_requests(expected) == actual;
    }

private:
    std::string with_requests(std::string text) {
        for (auto at = text.find('$'); at != std::string::npos; at = text.find('$')) {
            const std::string name = text.substr(at, text.find_first_of(",]", at) - at);
            text.replace(at, name.size(), requests_[name]);
        }
        return text;
    }

    Fields comms_;
    Fields requests_;
    std::set<std::string> used_comms_{"0"};
    std::set<std::string> used_requests_;
};

/// The first key that is wrong, if any is.
std::string wrong_key(Fields expected, const Fields& actual, Names& names) {
    const bool takes_any = expected.erase(std::string(anything_else)) > 0;
    for (const auto& [key, value] : expected) {
        if (!actual.contains(key) || !names.fits(value, actual.at(key))) {
            return key;
        }
    }
    for (const auto& [key, value] : actual) {
        if (value == "null" || (!takes_any && !is_optional(key) && !expected.contains(key))) {
            return key;
        }
    }
    return "";
}

std::string text_of(const Fields& fields) {
    std::string text;
    for (const auto& [key, value] : fields) {
        text.append(" ").append(key).append("=").append(value);
    }
    return text;
}

std::string first_difference(const Words& expected, const Rows& events, Names& names) {
    names.start_rank();
    for (std::size_t i = 0; i < std::max(expected.size(), events.size()); ++i) {
        const std::string line = i < expected.size() ? expected[i] : "call=(none)";
        const Fields actual = i < events.size() ? flatten(events[i]) : Fields{};
        if (std::string key = wrong_key(parse(line), actual, names); !key.empty()) {
            return key.append(" of event " + std::to_string(i) + "\n  expected ")
                .append(line + "\n  but got" + text_of(actual) + "\n");
        }
    }
    return "";
}

std::string text_of(const Outcome& outcome) {
    return "status " + std::to_string(outcome.status) + "\n" + outcome.out + outcome.err;
}

}  // namespace

std::string differences_from_expected(const MpiJob& job, const std::vector<int>& ranks) {
    const Rows events = job.events();
    Names names;
    std::string differences;
    for (const int number : ranks) {
        const std::string rank = std::to_string(number);
        const std::string difference =
            first_difference(lines_of(read_file(job.folder() / ("expected-" + rank))),
                             where(events, "rank", rank), names);
        if (!difference.empty()) {
            differences.append("rank " + rank + ": ").append(difference);
        }
    }
    return differences;
}

std::string surprises_in(JobSpec spec) {
    std::vector<int> ranks(spec.ranks);
    std::iota(ranks.begin(), ranks.end(), 0);
    const Outcome plain = run_untraced(spec);
    const MpiJob job(std::move(spec));
    const Outcome traced = job.run();
    if (plain.status != 0 || traced.status != 0 ||
        sorted_lines(plain.out + plain.err) != sorted_lines(traced.out + traced.err)) {
        return "untraced: " + text_of(plain) + "traced: " + text_of(traced);
    }
    return differences_from_expected(job, ranks);
}

Outcome run_untraced(JobSpec spec) {
    spec.traced = false;
    return MpiJob(std::move(spec)).run();
}

Words sorted_lines(std::string_view text) {
    Words lines = lines_of(text);
    std::sort(lines.begin(), lines.end());
    return lines;
}

std::string short_site(const std::string& site) { return site.substr(site.rfind('/') + 1); }

Words outline(const Rows& events, const Words& keys) {
    Words lines;
    for (const Row& event : events) {
        std::string& line = lines.emplace_back();
        for (const std::string& key : keys) {
            if (event.has(key)) {
                line.append(line.empty() ? "" : " ")
                    .append(key == "site" ? short_site(event[key]) : event[key]);
            }
        }
    }
    return lines;
}

}  // namespace mpitap::test
