#include <algorithm>
#include <set>

#include "core/analysis/regions/region_timer.hpp"
#include "core/analysis/regions/regions.hpp"
#include "core/tables/columns.hpp"

namespace mpitap::regions {
namespace {

constexpr std::size_t cells_per_table = 1U << 16;

/// Numbers the possible columns, in the order in which an instance holds its values.
std::size_t slot_of(const NamedValue& value) {
    return 2 * static_cast<std::size_t>(value.name) + (value.is_parameter ? 1 : 0);
}

/// Adds the parameters, then the counters, under keys that are not yet taken.
void add_values(const Job& job, const std::vector<bool>& used, Columns<TimedRegion>& columns) {
    std::set<std::string> keys;
    for (const Column& column : columns.table({}, {}).columns) {
        keys.insert(column.key);
    }
    for (const bool counters : {false, true}) {
        for (std::size_t slot = counters ? 0 : 1; slot < used.size(); slot += 2) {
            if (!used[slot]) {
                continue;
            }
            std::string key = job.names[slot / 2];
            while (!keys.insert(key).second) {
                key.insert(0, counters ? "counter_" : "parameter_");
            }
            columns.plain(key, key, [slot](const TimedRegion& row) {
                const auto value =
                    std::partition_point(row.values.begin(), row.values.end(),
                                         [&](auto& each) { return slot_of(each) < slot; });
                return value != row.values.end() && slot_of(*value) == slot ? Cell(value->value)
                                                                            : Cell();
            });
        }
    }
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

    RegionTimer timer(job, uncut, survey.stacks().misnamed_ends());
    Columns<TimedRegion> columns;
    const auto add = [&](const char* key, auto get) { columns.plain(key, key, get); };
    add("name", [&](auto& row) { return timer.stacks().name(row.instance.region); });
    add("path", [&](auto& row) { return timer.stacks().path(row.instance.region); });
    add("rank", &TimedRegion::rank);
    add("thread", &TimedRegion::thread);
    add("start_ns", [](auto& row) { return row.instance.begin_ns; });
    add("time_ns", &TimedRegion::time_ns);
    add("exclusive_ns", [](auto& row) { return row.time_ns - row.children_ns; });
    add("mpi_ns", [&](auto& row) { return known_if(job.level != Level::regions, row.mpi_ns); });
    add("ended", [](auto& row) { return row.instance.ended; });
    add_values(job, used, columns);
    Table table = columns.table({}, {.key = "samples", .title = "Samples"});
    timer.run(trace, [&](const TimedRegion& timed) {
        if (!is_wanted(timed)) {
            return;
        }
        if (table.rows.size() * table.columns.size() >= cells_per_table) {
            visit(table);
            table.rows.clear();
        }
        table.rows.push_back(columns.cells(timed));
    });
    visit(table);
    return timer.notices();
}

}  // namespace mpitap::regions
