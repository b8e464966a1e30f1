#include "core/matching/collectives.hpp"

#include <algorithm>
#include <utility>

namespace mpitap::matching {
namespace {

constexpr std::size_t kept_series = 256;

auto first_from(std::deque<Instance*>& open, std::uint64_t ordinal) {
    return std::partition_point(open.begin(), open.end(),
                                [&](const Instance* each) { return each->ordinal < ordinal; });
}

}  // namespace

Collectives::Collectives(const Job& job, Ledger& ledger, const Visibility& visibility)
    : job_(job), ledger_(ledger), visibility_(visibility) {}

Collectives::Series& Collectives::series_of(std::uint32_t comm, std::int32_t tag) {
    const auto found = series_.find(pair_key(comm, tag));
    if (found != series_.end()) {
        return *found->second;
    }
    if (series_.size() >= tidy_at_) {
        forget_idle_series();
    }
    Series& series = *series_.emplace(pair_key(comm, tag), make_series(comm)).first->second;
    series.disposable = tag != absent;
    return series;
}

std::unique_ptr<Collectives::Series> Collectives::make_series(std::uint32_t comm) const {
    auto series = std::make_unique<Series>();
    series->comm = comm;
    for (const bool remote : {false, true}) {
        const RankList& group = remote ? job_.comms[comm].remote : job_.comms[comm].members;
        for (const std::int32_t rank : group.expanded()) {
            const bool known = rank >= 0 && static_cast<std::size_t>(rank) < job_.ranks.size();
            if (known && series->positions.emplace(rank, series->members.size()).second &&
                visibility_.is_recorded(rank)) {
                ++series->recorded;
            }
            Member& member = series->members.emplace_back();
            member.rank = known ? rank : unknown_peer;
            member.remote = remote;
        }
    }
    return series;
}

/// Where all members have made as many calls, counting can start again from nothing.
void Collectives::forget_idle_series() {
    for (auto entry = series_.begin(); entry != series_.end();) {
        const Series& series = *entry->second;
        const bool idle =
            series.disposable && series.open.empty() &&
            std::none_of(series.members.begin(), series.members.end(), [&](const Member& member) {
                return visibility_.is_recorded(member.rank) && member.calls < series.skipped_below;
            });
        entry = idle ? series_.erase(entry) : std::next(entry);
    }
    tidy_at_ = std::max(kept_series, 2 * series_.size());
}

void Collectives::note_free(std::uint32_t comm) {
    const auto found = series_.find(pair_key(comm, absent));
    if (found != series_.end()) {
        found->second->disposable = true;
    }
}

void Collectives::note_creation(const Event& event, std::uint32_t comm) {
    for (const Record& part : event.parts()) {
        if (part.part == Part::partner_in) {
            Series& series = series_of(comm, absent);
            const auto own = series.positions.find(event.rank);
            const auto source = series.positions.find(part.peer);
            if (own != series.positions.end() && source != series.positions.end()) {
                series.members[own->second].sources.push_back(source->second);
            }
        }
    }
}

Instance& Collectives::instance_of(Series& series, std::uint64_t ordinal) {
    if (!series.open.empty() && series.open.front()->ordinal == ordinal) {
        return *series.open.front();
    }
    const auto place = first_from(series.open, ordinal);
    if (place != series.open.end() && (*place)->ordinal == ordinal) {
        return **place;
    }
    Instance& instance = *instances_.make();
    instance.ordinal = ordinal;
    instance.comm = series.comm;
    instance.missing = series.recorded;
    if (series.recorded < series.members.size()) {
        instance.match = Match::unrecorded;
    }
    if (ordinal < series.skipped_below) {
        for (const Member& member : series.members) {
            if (member.calls > ordinal) {
                --instance.missing;
                instance.match = series.skip_reason;
            }
        }
    }
    if (place == series.open.end()) {
        series.open.push_back(&instance);
    } else {
        series.open.insert(place, &instance);
    }
    return instance;
}

void Collectives::enter(Tracked& op) {
    if (op.comm == no_comm) {
        ledger_.decide(op, Match::unrecorded);
        return;
    }
    Series& series = series_of(op.comm, info(op.call).is_persistent() ? op.tag : absent);
    const auto position = series.positions.find(op.rank);
    if (position == series.positions.end() || !visibility_.is_recorded(op.rank)) {
        ledger_.decide(op, Match::unrecorded);
        return;
    }
    Member& member = series.members[position->second];
    if (member.calls == last_order || visibility_.lost_count(op.rank, op.side, {op.comm})) {
        pass(series, member, last_order, Match::ambiguous);
        ledger_.decide(op, Match::ambiguous);
        return;
    }
    Instance& instance = instance_of(series, member.calls);
    ++member.calls;
    op.member = position->second;
    op.instance = &instance;
    Ledger::hold(op);
    (instance.last != nullptr ? instance.last->next : instance.first) = &op;
    instance.last = &op;
    instance.open += op.closed ? 0 : 1;
    if (--instance.missing == 0) {
        decide_complete(series);
    }
}

void Collectives::close(Tracked& op) {
    Instance& instance = *op.instance;
    if (--instance.open == 0 && instance.decided) {
        report(instance);
    }
}

void Collectives::skip(std::int32_t rank, std::uint32_t comm, std::int32_t tag,
                       std::uint64_t count) {
    Series& series = series_of(comm, tag);
    const auto position = series.positions.find(rank);
    if (position != series.positions.end() && visibility_.is_recorded(rank)) {
        Member& member = series.members[position->second];
        pass(series, member, member.calls + std::min(count, last_order - member.calls),
             Match::unrecorded);
    }
}

/// The member will not be seen in the instances below `to`.
void Collectives::pass(Series& series, Member& member, std::uint64_t to, Match reason) {
    for (auto each = first_from(series.open, member.calls);
         each != series.open.end() && (*each)->ordinal < to; ++each) {
        --(*each)->missing;
        (*each)->match = reason;
    }
    member.calls = to;
    if (to >= series.skipped_below) {
        series.skipped_below = to;
        series.skip_reason = reason;
    }
    decide_complete(series);
}

void Collectives::decide_complete(Series& series) {
    while (!series.open.empty() && series.open.front()->missing == 0) {
        Instance& instance = *series.open.front();
        series.open.pop_front();
        decide(series, instance);
    }
}

void Collectives::decide(Series& series, Instance& instance) {
    const CallInfo& call = info(instance.first->call);
    for (Tracked* op = instance.first; op != nullptr; op = op->next) {
        series.members[op->member].op = op;
        series.members[op->member].awaited = nullptr;
    }
    if (members_agree(*instance.first)) {
        const auto ordinary =
            call.is_persistent() ? series_.find(pair_key(series.comm, absent)) : series_.end();
        find_awaited(series.members, call.kind,
                     ordinary != series_.end() ? ordinary->second->members : series.members);
    } else {
        instance.match = Match::mismatched;
    }
    for (Tracked* op = instance.first; op != nullptr; op = op->next) {
        Member& member = series.members[op->member];
        member.op = nullptr;
        ledger_.decide(*op, instance.match, member.awaited);
    }
    instance.decided = true;
    if (instance.open == 0) {
        report(instance);
    }
}

void Collectives::report(Instance& instance) {
    members_.clear();
    for (Tracked* op = instance.first; op != nullptr; op = op->next) {
        members_.push_back(op);
    }
    ledger_.tell(Collective{instance.comm, instance.ordinal, instance.match, members_});
    for (Tracked* op = instance.first; op != nullptr;) {
        op->instance = nullptr;
        ledger_.release(*std::exchange(op, op->next));
    }
    instances_.free(&instance);
}

void Collectives::evict() {
    for (const auto& [key, series] : series_) {
        std::deque<Instance*> kept;
        for (Instance* instance : series->open) {
            if (!instance->doomed) {
                kept.push_back(instance);
                continue;
            }
            if (instance->ordinal >= series->skipped_below) {
                series->skipped_below = instance->ordinal + 1;
                series->skip_reason = Match::overflow;
            }
            instance->match = Match::overflow;
            decide(*series, *instance);
        }
        series->open.swap(kept);
    }
}

void Collectives::finish() {
    for (const auto& [key, series] : series_) {
        // The first ordinal that a member in plain sight never entered.
        std::uint64_t shunned = last_order;
        Match excuse = Match::unrecorded;
        for (const Member& member : series->members) {
            if (!visibility_.is_recorded(member.rank) || visibility_.is_paused(member.rank)) {
                continue;
            }
            if (visibility_.lost_count(member.rank, Side::collective, {series->comm})) {
                excuse = Match::ambiguous;
            } else {
                shunned = std::min(shunned, member.calls);
            }
        }
        for (Instance* instance : std::exchange(series->open, {})) {
            instance->match = instance->ordinal >= shunned ? Match::unmatched : excuse;
            decide(*series, *instance);
        }
    }
}

}  // namespace mpitap::matching
