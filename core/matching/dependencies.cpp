#include "core/matching/dependencies.hpp"

#include <array>
#include <string_view>

namespace mpitap::matching {
namespace {

/// The last to enter among some members, unless one of them was not seen.
class Latest {
public:
    void add(Tracked* op) {
        if (op == nullptr) {
            complete_ = false;
        } else if (latest_ == nullptr || op->posting.start > latest_->posting.start) {
            latest_ = op;
        }
    }
    [[nodiscard]] Tracked* get() const { return complete_ ? latest_ : nullptr; }

private:
    Tracked* latest_ = nullptr;
    bool complete_ = true;
};

bool is_root(const Member& member) {
    return member.op != nullptr && member.op->peer == member.rank;
}

void await_root(std::span<Member> members) {
    Tracked* root = nullptr;
    for (const Member& member : members) {
        root = is_root(member) ? member.op : root;
    }
    for (Member& member : members) {
        if (member.op != nullptr && member.op->peer >= 0 && !is_root(member)) {
            member.awaited = root;
        }
    }
}

/// On an inter-communicator each group needs only the other.
void await_all(std::span<Member> members, bool only_root) {
    const bool inter = members.back().remote;
    std::array<Latest, 2> groups;
    for (const Member& member : members) {
        if (!only_root || !is_root(member)) {
            groups[member.remote ? 1 : 0].add(member.op);
        }
    }
    for (Member& member : members) {
        if (!only_root || is_root(member)) {
            member.awaited = groups[inter && !member.remote ? 1 : 0].get();
        }
    }
}

void await_lower_ranks(std::span<Member> members) {
    Latest lower;
    for (Member& member : members) {
        member.awaited = lower.get();
        lower.add(member.op);
    }
}

void await_neighbors(std::span<Member> members, std::span<const Member> topology) {
    for (std::size_t position = 0; position < members.size(); ++position) {
        Latest sources;
        for (const std::uint32_t source : topology[position].sources) {
            sources.add(members[source].op);
        }
        members[position].awaited = sources.get();
    }
}

}  // namespace

std::string_view plain_name(Call call) {
    const std::string_view name = info(call).name;
    return name.ends_with("_c") ? name.substr(0, name.size() - 2) : name;
}

bool members_agree(const Tracked& first) {
    const bool rooted = info(first.call).has(roles::root);
    std::int32_t root = absent;
    for (const Tracked* op = &first; op != nullptr; op = op->next) {
        if (op->call != first.call && plain_name(op->call) != plain_name(first.call)) {
            return false;
        }
        if (rooted && op->peer >= 0) {
            if (root != absent && root != op->peer) {
                return false;
            }
            root = op->peer;
        }
    }
    return true;
}

void find_awaited(std::span<Member> members, Kind kind, std::span<const Member> topology) {
    switch (kind) {
        case Kind::broadcast:
        case Kind::scatter:
            return await_root(members);
        case Kind::gather:
        case Kind::reduce:
            return await_all(members, true);
        case Kind::scan:
        case Kind::exclusive_scan:
            return await_lower_ranks(members);
        case Kind::neighbor_gather:
        case Kind::neighbor_all_to_all:
            return await_neighbors(members, topology);
        default:
            return await_all(members, false);
    }
}

}  // namespace mpitap::matching
