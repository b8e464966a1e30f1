#include "core/analysis/waits/blame.hpp"

#include <algorithm>

#include "core/support/sums.hpp"

namespace mpitap::waits {
namespace {

/// A wait that spans more of its partner's legs than this looks them up in an index.
constexpr std::uint32_t few_legs = 16;

std::uint32_t lowest_bit(std::uint32_t number) { return number & (~number + 1); }

/// A Fenwick tree: for each leg, the longest of the lowest_bit() legs that end with it.
[[gnu::noinline]] std::vector<std::uint32_t> index_of(const std::vector<Leg>& legs) {
    const auto length = [&](std::uint32_t leg) {
        return std::max(legs[leg].start - legs[leg - 1].end, legs[leg].end - legs[leg].start);
    };
    std::vector<std::uint32_t> longest(legs.size());
    for (std::uint32_t leg = 1; leg < legs.size(); ++leg) {
        std::uint32_t& best = longest[leg] = leg;
        for (std::uint32_t back = 1; back < lowest_bit(leg); back *= 2) {
            best = length(longest[leg - back]) > length(best) ? longest[leg - back] : best;
        }
    }
    return longest;
}

struct Longest {
    Extent extent;
    std::uint32_t leg = 0;
    bool in_call = false;
};

/// `index` is made when it is first needed.
Longest longest_within(Thread& thread, Window time, std::vector<std::uint32_t>& index) {
    const std::vector<Leg>& legs = thread.legs;
    const std::uint32_t last = std::max(thread.leg_before(time.to_ns), 1U);
    Longest found{{0, legs[last].start}, last, false};
    const auto offer = [&](std::int64_t from, std::int64_t to, std::uint32_t leg, bool in_call) {
        const std::int64_t length = std::min(to, time.to_ns) - std::max(from, time.from_ns);
        if (length > found.extent.length_ns) {
            found = {{length, to}, leg, in_call};
        }
    };
    for (std::uint32_t next = last; next > 0 && legs[next].end > time.from_ns;) {
        std::uint32_t leg = next;
        if (last - next >= few_legs && legs[next - lowest_bit(next)].end >= time.from_ns) {
            if (index.empty()) {
                index = index_of(legs);
            }
            leg = index[next];
            next -= lowest_bit(next);
        } else {
            --next;
        }
        offer(legs[leg].start, legs[leg].end, leg, true);
        offer(legs[leg - 1].end, legs[leg].start, leg, false);
    }
    return found;
}

class Blamer {
public:
    Blamer(Graph& graph, const index::Outline& outline, Window window, WaitTotals& totals)
        : graph_(graph),
          outline_(outline),
          window_(window),
          totals_(totals),
          indexes_(graph.threads.size()) {
        std::uint32_t waits = 0;
        for (const Thread& thread : graph.threads) {
            first_links_.push_back(std::exchange(waits, waits + thread.waits.size()));
        }
        links_.reserve(waits);
    }

    Unsettled run() {
        for (const Thread& thread : graph_.threads) {
            for (const Wait& wait : thread.waits) {
                find_cause(thread.id, wait);
            }
        }
        for (const Chained& chained : chained_) {
            find_origin(chained);
        }
        std::sort(unsettled_.waits.begin(), unsettled_.waits.end(),
                  [](const CutWait& one, const CutWait& other) { return one.id < other.id; });
        return std::move(unsettled_);
    }

private:
    /// One for each wait.
    struct Link {
        Culprit cause;
        std::uint32_t via = none;  // the link of the wait that its partner was mostly in
        std::uint32_t cut = none;  // its place among the unsettled
    };
    struct Chained {
        const Wait* wait;
        std::int32_t rank;
        std::uint32_t link;
    };

    static WaitKey key_of(const Wait& wait, std::int32_t rank, const Culprit& cause) {
        return {wait.place, rank, cause, cause, length_class_of(wait.time_ns)};
    }

    [[nodiscard]] std::int64_t since(const Wait& wait) const {
        return std::max(wait.start, window_.from_ns);
    }

    Extent look_at(Thread& partner, const Wait& wait, Link& link) {
        const std::size_t place = &partner - graph_.threads.data();
        const Window time{std::max(since(wait), outline_.ranks[partner.id.rank].work_from_ns),
                          wait.until_ns};
        const Longest longest = longest_within(partner, time, indexes_[place]);
        const Leg& leg = partner.legs[longest.leg];
        link.cause.code =
            longest.in_call ? Code::of_call(leg.point()) : partner.stretch_of(longest.leg);
        // A call that had soon stopped waiting is itself the delay.
        if (longest.in_call && leg.wait != none) {
            const std::int64_t ready_ns = partner.waits[leg.wait].ready_ns;
            if (ready_ns < wait.ready_ns &&
                std::min(ready_ns, time.to_ns) - std::max(leg.start, time.from_ns) >=
                    longest.extent.length_ns / 2) {
                link.via = first_links_[place] + leg.wait;
            }
        }
        return longest.extent;
    }

    [[gnu::flatten]] void find_cause(ThreadId thread, const Wait& wait) {
        Link link{{wait.partner.rank}};
        Thread* const partner = graph_.find(wait.partner);
        const Extent extent = partner != nullptr ? look_at(*partner, wait, link) : Extent();
        if (link.via != none && (wait.is_cut || wait.time_ns > 0)) {
            chained_.push_back({&wait, thread.rank, std::uint32_t(links_.size())});
        }
        if (wait.is_cut) [[unlikely]] {
            link.cut = unsettled_.waits.size();
            unsettled_.waits.push_back({{wait.ready_ns, wait.start, thread},
                                        key_of(wait, thread.rank, link.cause),
                                        {},
                                        extent,
                                        wait.time_ns,
                                        since(wait),
                                        since(wait) >= graph_.slice.from_ns});
        } else if (link.via == none && wait.time_ns > 0) {
            totals_.add(key_of(wait, thread.rank, link.cause),
                        WaitTotal::of(wait.time_ns, since(wait)));
        }
        links_.emplace_back() = link;
    }

    /// The first of the chain that is cut, or else its last.
    const Link& head_of(std::uint32_t first) {
        std::uint32_t head = first;
        while (links_[head].cut == none && links_[head].via != none) {
            head = links_[head].via;
        }
        while (first != head) {
            first = std::exchange(links_[first].via, head);
        }
        return links_[head];
    }

    void find_origin(const Chained& chained) {
        const Link& link = links_[chained.link];
        const Link& head = head_of(link.via);
        const WaitId via = head.cut != none ? unsettled_.waits[head.cut].id : WaitId();
        WaitKey key = key_of(*chained.wait, chained.rank, link.cause);
        key.origin = via.is_known() ? key.cause : head.cause;
        const WaitTotal total = WaitTotal::of(chained.wait->time_ns, since(*chained.wait));
        if (link.cut != none) {
            unsettled_.waits[link.cut].key = key;
            unsettled_.waits[link.cut].via = via;
        } else if (via.is_known()) {
            unsettled_.followers[{via, key}].merge(total);
        } else {
            totals_.add(key, total);
        }
    }

    Graph& graph_;
    const index::Outline& outline_;
    Window window_;
    WaitTotals& totals_;
    // By thread.
    std::vector<std::vector<std::uint32_t>> indexes_;
    std::vector<std::uint32_t> first_links_;

    std::vector<Link> links_;
    std::vector<Chained> chained_;
    Unsettled unsettled_;
};

}  // namespace

Unsettled blame(Graph& graph, const index::Outline& outline, Window window, WaitTotals& totals) {
    return Blamer(graph, outline, window, totals).run();
}

void OpenWaits::read(const Unsettled& slice, WaitTotals& totals) {
    for (const auto& [follower, total] : slice.followers) {
        open_[follower.via].followers[follower.key].merge(total);
    }
    for (const CutWait& part : slice.waits) {
        Open& open = open_[part.id];
        CutWait& wait = open.wait;
        if (part.extent >= wait.extent) {
            wait = part;
        }
        wait.begins_here = part.begins_here;
        if (const auto via = wait.via.is_known() ? open_.find(wait.via) : open_.end();
            via != open_.end() && via->second.wait.begins_here) {
            wait.key.origin = via->second.wait.key.origin;
            wait.via = via->second.wait.via;
        }
        if (wait.begins_here) {
            // Two runs of polls may have one id.
            wait.key = {part.key.place, part.key.rank, wait.key.cause, wait.key.origin,
                        part.key.length_class};
            wait.time_ns = part.time_ns;
            settle(open, totals);
        }
    }
    for (const CutWait& part : slice.waits) {
        if (part.begins_here) {
            open_.erase(part.id);
        }
    }
}

void OpenWaits::settle(Open& open, WaitTotals& totals) {
    const CutWait& wait = open.wait;
    const WaitTotal own = WaitTotal::of(wait.time_ns, wait.moment_ns);
    if (wait.via.is_known()) {
        ValueMap<WaitKey, WaitTotal>& followers = open_[wait.via].followers;
        if (followers.size() < open.followers.size()) {
            followers.swap(open.followers);
        }
        add_to(followers, open.followers);
        if (own.time_ns > 0) {
            followers[wait.key].merge(own);
        }
    } else {
        for (auto [key, total] : open.followers) {
            key.origin = wait.id.is_known() ? wait.key.origin : key.origin;
            totals.add(key, total);
        }
        if (own.time_ns > 0) {
            totals.add(wait.key, own);
        }
    }
    open.followers.clear();
}

void OpenWaits::finish(WaitTotals& totals) {
    for (auto& [id, open] : open_) {
        open.wait.via = {};
        settle(open, totals);
    }
    open_.clear();
}

}  // namespace mpitap::waits
