#include "merge/engine/numbering.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/storage/job_checks.hpp"
#include "merge/symbols/site_numbering.hpp"

namespace mpitap::engine {
namespace {

/// Takes the last definition of each id, in order of id. Ids are dense unless definitions were
/// lost, so one far beyond their count is not worth a table that reaches it.
template <typename Definition>
std::vector<Definition> take_latest(std::vector<Definition>& all) {
    std::vector<Definition> latest = std::exchange(all, {});
    const std::size_t beyond = latest.size() + (1U << 18);
    std::erase_if(latest, [&](const Definition& each) { return each.id >= beyond; });
    std::reverse(latest.begin(), latest.end());
    std::stable_sort(latest.begin(), latest.end(),
                     [](const auto& left, const auto& right) { return left.id < right.id; });
    latest.erase(
        std::unique(latest.begin(), latest.end(),
                    [](const auto& left, const auto& right) { return left.id == right.id; }),
        latest.end());
    return latest;
}

class NameNumbering {
public:
    explicit NameNumbering(Job& job) : names_(job.names) { names_ = {lost_name_text}; }

    void add(Definitions& definitions, Translation& translation) {
        for (NameDefinition& name : take_latest(definitions.names)) {
            const auto [place, is_new] = numbers_.try_emplace(name.text, names_.size());
            if (is_new) {
                names_.push_back(std::move(name.text));
            }
            translation.names.resize(name.id, lost_name);
            translation.names.push_back(place->second);
        }
    }

private:
    std::vector<std::string>& names_;
    std::unordered_map<std::string, std::int32_t> numbers_;
};

class CommNumbering {
public:
    CommNumbering(Job& job, Plan& plan) : job_(job), groups_(plan.groups) {
        job.comms.emplace_back().members = RankList::first(std::ssize(job.ranks));
        groups_.resize(2);
    }

    void add(Definitions& definitions, Translation& translation) {
        translation.comms = {{world_comm}};
        for (CommDefinition& local : take_latest(definitions.comms)) {
            const std::optional<LocalComm> comm =
                local.id == world_comm ? LocalComm{world_comm} : number(local, translation);
            if (!comm) {
                continue;
            }
            translation.comms.resize(local.id + 1);
            translation.comms.back() = *comm;
            if (std::string& name = job_.comms[comm->comm].name; name.empty()) {
                name = std::move(local.name);
            }
        }
    }

private:
    /// Communicator N has groups 2N and 2N + 1. None for a definition that makes no sense.
    std::optional<LocalComm> number(const CommDefinition& local, const Translation& translation) {
        if (local.kind > CommKind::file || !storage::fits_world(local.members, job_.ranks.size()) ||
            !storage::fits_world(local.remote, job_.ranks.size())) {
            return std::nullopt;
        }
        const auto [place, is_new] = numbers_.try_emplace(local.identity, job_.comms.size());
        const std::uint32_t comm = place->second;
        if (is_new) {
            const bool knows_parent = local.parent < translation.comms.size();
            job_.comms.push_back({local.kind,
                                  knows_parent ? translation.comms[local.parent].comm : no_comm,
                                  local.members,
                                  local.remote,
                                  {}});
            groups_.push_back(local.members);
            groups_.push_back(local.remote);
        }
        const RankList& peers = local.remote.empty() ? local.members : local.remote;
        for (const std::uint32_t group : {2 * comm, 2 * comm + 1}) {
            if (groups_[group] == peers) {
                return LocalComm{comm, group};
            }
        }
        return std::nullopt;
    }

    Job& job_;
    std::vector<RankList>& groups_;
    std::unordered_map<std::uint64_t, std::uint32_t> numbers_;  // by identity
};

}  // namespace

bool number_definitions(std::span<discover::ScannedProcess> ranks, Job& job, Plan& plan) {
    NameNumbering names(job);
    CommNumbering comms(job, plan);
    symbols::SiteNumbering sites;
    for (discover::ScannedProcess& rank : ranks) {
        Translation& translation = plan.ranks[rank.membership().rank].translation;
        names.add(rank.definitions, translation);
        comms.add(rank.definitions, translation);
        translation.sites =
            sites.add(take_latest(rank.definitions.modules), take_latest(rank.definitions.sites));
    }
    const std::size_t troubles = job.troubles.size();
    const std::vector<std::uint32_t> numbers = sites.finish(job);
    for (RankPlan& rank : plan.ranks) {
        for (std::uint32_t& site : rank.translation.sites) {
            site = numbers[site];
        }
    }
    return job.troubles.size() == troubles;
}

}  // namespace mpitap::engine
