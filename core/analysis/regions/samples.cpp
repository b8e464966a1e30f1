#include <algorithm>
#include <set>

#include "core/analysis/regions/region_timer.hpp"
#include "core/analysis/regions/regions.hpp"

namespace mpitap::regions {
namespace {

constexpr std::size_t cells_per_table = 1U << 16;

/// Where a name's column is noted: its parameter's, then its counter's.
std::size_t slot_of(const NamedValue& value) {
    return 2 * static_cast<std::size_t>(value.name) + (value.is_parameter ? 0 : 1);
}

/// Adds the parameters, then the counters. Returns the position of each slot's column.
std::vector<std::size_t> add_columns(const Job& job, const std::vector<bool>& used, Table& table) {
    std::set<std::string> keys;
    for (const Column& column : table.columns) {
        keys.insert(column.key);
    }
    std::vector<std::size_t> positions(used.size());
    for (const bool counters : {false, true}) {
        for (std::size_t slot = counters ? 1 : 0; slot < used.size(); slot += 2) {
            if (!used[slot]) {
                continue;
            }
            std::string key = job.names[slot / 2];
            while (!keys.insert(key).second) {
                key.insert(0, counters ? "counter_" : "parameter_");
            }
            positions[slot] = table.columns.size();
            table.columns.push_back({key, key});
        }
    }
    return positions;
}

}  // namespace

std::vector<std::string> region_samples(const Trace& trace, const Selection& selection,
                                        const std::function<void(const Table&)>& visit) {
    const Job& job = trace.job();
    std::vector<bool> used(2 * job.names.size());
    // A sample is a whole instance, also where the window cuts it.
    const Selection uncut{{}, selection.ranks, selection.region};
    const auto is_wanted = [&](const TimedRegion& timed) {
        return selection.window.overlaps({timed.instance.begin_ns, timed.instance.end_ns});
    };
    RegionTimer survey(job, uncut);
    survey.run(trace, [&](const TimedRegion& timed) {
        for (const NamedValue& value : timed.values) {
            used[slot_of(value)] = used[slot_of(value)] || is_wanted(timed);
        }
    });

    Table table{.key = "samples", .title = "Samples", .columns = {}};
    for (const char* key : {"name", "path", "rank", "thread", "start_ns", "time_ns", "exclusive_ns",
                            "mpi_ns", "ended"}) {
        table.columns.push_back({key, key});
    }
    const std::vector<std::size_t> positions = add_columns(job, used, table);
    RegionTimer timer(job, uncut, survey.stacks().misnamed_ends());
    timer.run(trace, [&](const TimedRegion& timed) {
        if (!is_wanted(timed)) {
            return;
        }
        if (table.rows.size() * table.columns.size() >= cells_per_table) {
            visit(table);
            table.rows.clear();
        }
        const timeline::RegionInstance& instance = timed.instance;
        std::vector<Cell>& row = table.rows.emplace_back();
        row.reserve(table.columns.size());
        row = {timer.stacks().name(instance.region),
               timer.stacks().path(instance.region),
               std::int64_t{timed.rank},
               std::int64_t{timed.thread},
               instance.begin_ns,
               timed.time_ns,
               timed.time_ns - timed.children_ns,
               job.level == Level::regions ? Cell() : Cell(timed.mpi_ns),
               instance.ended};
        row.resize(table.columns.size());
        for (const NamedValue& value : timed.values) {
            if (used[slot_of(value)]) {
                row[positions[slot_of(value)]] = value.value;
            }
        }
    });
    visit(table);
    return timer.notices();
}

}  // namespace mpitap::regions
