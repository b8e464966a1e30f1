// The clocks of one job. While scanning, give each process's anchors to an Anchors; then
//
//   ClockDomains domains;
//   rank.host = domains.add(process, anchors);    // for each process, in order of rank
//   Clocks clocks(domains);
//   start_ns = clocks.conversion(rank.host)(start_ticks);
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/model/job.hpp"
#include "merge/clocks/conversion.hpp"
#include "merge/discover/anchors.hpp"

namespace mpitap::clocks {

/// Numbers the clock domains as they turn up, and pools the anchors of each.
class ClockDomains {
public:
    /// Returns the process's index into Job::hosts. Process::start counts as an anchor.
    /// `ready_ticks` is about when its MPI_Init returned, if it did.
    std::uint32_t add(const Process& process, const discover::Anchors& anchors,
                      std::optional<std::int64_t> ready_ticks = {});

private:
    friend class Clocks;

    struct Domain {
        std::string host;
        discover::Anchors anchors;
        std::optional<std::int64_t> ready_ticks;
    };

    std::map<std::string, std::uint32_t> numbers_;
    std::vector<Domain> domains_;
};

/// Where one domain's local time lies on the common clock.
struct ClockSetting {
    std::int64_t wall_ns = 0;  // at local time 0
    Correction correction{};   // 0 there
};

/// The job starts at the earliest anchor of any domain.
class Clocks {
public:
    /// Lays the domains side by side by their wall clocks.
    explicit Clocks(const ClockDomains& domains);

    [[nodiscard]] const Conversion& conversion(std::uint32_t host) const {
        return conversions_[host];
    }

    /// As the wall clocks have it, and as if all hosts had left MPI_Init at once.
    [[nodiscard]] std::vector<ClockSetting> by_wall_clock() const;
    [[nodiscard]] std::vector<ClockSetting> by_mpi_init() const;
    void set(std::vector<ClockSetting> settings);

    /// For Job::hosts and Job::start_wall_ns, and to add to Job::troubles.
    [[nodiscard]] const std::vector<Host>& hosts() const { return hosts_; }
    std::vector<Host>& hosts() { return hosts_; }
    [[nodiscard]] std::int64_t start_wall_ns() const { return start_wall_ns_; }
    [[nodiscard]] std::vector<std::string> troubles() const;

    /// The job time of a late reading of the wall clock, such as the end of the launcher. It goes
    /// by the first host's clock as last seen, which may have been set during the run.
    [[nodiscard]] std::int64_t from_wall(std::int64_t wall_ns) const;

private:
    std::vector<discover::TickLine> lines_;
    std::vector<std::optional<std::int64_t>> ready_ns_;  // in local time
    std::vector<Conversion> conversions_;
    std::vector<Host> hosts_;
    std::int64_t start_wall_ns_ = 0;
};

}  // namespace mpitap::clocks
