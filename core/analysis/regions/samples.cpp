#include <algorithm>
#include <set>

#include "core/analysis/analysis.hpp"
#include "core/analysis/regions/misuse.hpp"
#include "core/analysis/regions/regions.hpp"
#include "core/tables/columns.hpp"

namespace mpitap::regions {
namespace {

using index::NamedValue;
using index::Trace;
using timeline::RegionInstance;
using timeline::Scope;

constexpr std::size_t cells_per_table = 1U << 14;

/// A sample is a whole instance, also where the window cuts it.
bool is_wanted(const Scope& scope, const RegionInstance& instance) {
    return scope.has_region(instance.open.region) &&
           scope.window().overlaps({instance.open.begin_ns, instance.end_ns});
}

/// Numbers the possible columns, in the order in which an instance holds its values.
std::size_t slot_of(const NamedValue& value) {
    return 2 * static_cast<std::size_t>(value.name) + (value.is_parameter ? 1 : 0);
}

struct Found {
    std::vector<std::int64_t> uses;  // by slot
    IgnoredValues ignored;

    auto fields() { return std::tie(uses, ignored); }
};

/// The first pass, which finds the columns.
class Survey final : public analysis::Summing<Found> {
public:
    Survey(const Trace& trace, const Scope& scope) : trace_(trace), scope_(scope) {
        sums_.uses.resize(2 * trace.job().names.size());
    }

    std::unique_ptr<Analysis> clone() override { return std::make_unique<Survey>(trace_, scope_); }
    [[nodiscard]] bool needs_links() const override { return false; }
    void on_step(const timeline::Step& step) override {
        sums_.ignored.on_step(step, scope_.window());
    }
    void on_region(const RegionInstance& instance) override {
        for (const NamedValue& value : instance.open.values) {
            sums_.uses[slot_of(value)] += is_wanted(scope_, instance) ? 1 : 0;
        }
    }

    [[nodiscard]] const Found& found() const { return sums_; }

private:
    const Trace& trace_;
    const Scope& scope_;
};

struct Sample {
    std::int64_t closed_ns = never;  // the start of the event that ended it
    std::int32_t rank = 0;
    std::uint32_t thread = 0;
    index::RegionId region = index::no_region;
    bool ended = true;
    std::int64_t start_ns = 0;
    std::int64_t time_ns = 0;
    std::int64_t exclusive_ns = 0;
    std::int64_t mpi_ns = 0;
    std::vector<NamedValue> values;
};

/// The second pass, for one thread.
class Sampler final : public timeline::Listener {
public:
    Sampler(const Trace& trace, const Scope& scope)
        : scope_(scope), reader_(trace, scope, {this}) {}

    /// In order. They are valid until the next.
    std::vector<std::reference_wrapper<const Sample>> read(const timeline::Slice& slice) {
        samples_.clear();
        reader_.read(slice);
        std::vector<std::reference_wrapper<const Sample>> sorted(samples_.begin(), samples_.end());
        std::stable_sort(sorted.begin(), sorted.end(), [](const Sample& a, const Sample& b) {
            return std::tie(a.closed_ns, a.rank, a.thread) <
                   std::tie(b.closed_ns, b.rank, b.thread);
        });
        return sorted;
    }

    [[nodiscard]] bool needs_links() const override { return false; }
    void begin_rank(const timeline::RankTimeline& rank) override {
        rank_ = rank.rank();
        dated_ = samples_.size();
    }
    void on_step(const timeline::Step& step) override {
        for (; dated_ < samples_.size(); ++dated_) {
            samples_[dated_].closed_ns = step.call.start;
        }
    }
    void on_region(const RegionInstance& instance) override {
        if (is_wanted(scope_, instance)) {
            const index::OpenRegion& open = instance.open;
            samples_.push_back({never, rank_, instance.thread.number, open.region, instance.ended,
                                open.begin_ns, instance.time_ns,
                                instance.time_ns - open.children_ns, instance.mpi_ns, open.values});
        }
    }

private:
    const Scope& scope_;
    timeline::SliceReader reader_;
    std::int32_t rank_ = 0;
    std::vector<Sample> samples_;
    std::size_t dated_ = 0;
};

/// Adds the parameters, then the counters, under keys that are not yet taken.
void add_values(const Job& job, const std::vector<std::int64_t>& uses, Columns<Sample>& columns) {
    std::set<std::string> keys;
    for (const Column& column : columns.table({}, {}).columns) {
        keys.insert(column.key);
    }
    for (const bool counters : {false, true}) {
        for (std::size_t slot = counters ? 0 : 1; slot < uses.size(); slot += 2) {
            if (uses[slot] == 0) {
                continue;
            }
            std::string key = job.names[slot / 2];
            while (!keys.insert(key).second) {
                key.insert(0, counters ? "counter_" : "parameter_");
            }
            columns.plain(key, key, [slot](const Sample& row) {
                const auto value =
                    std::partition_point(row.values.begin(), row.values.end(),
                                         [&](auto& each) { return slot_of(each) < slot; });
                return value != row.values.end() && slot_of(*value) == slot ? Cell(value->value)
                                                                            : Cell();
            });
        }
    }
}

Columns<Sample> columns_of(const Trace& trace, const Found& found) {
    const Job& job = trace.job();
    const index::RegionNodes& nodes = trace.outline().regions;
    Columns<Sample> columns;
    const auto add = [&](const char* key, auto get) { columns.plain(key, key, get); };
    add("name", [&](auto& row) { return job.names[nodes[row.region].name]; });
    add("path", [&](auto& row) { return trace.region_path(row.region); });
    add("rank", &Sample::rank);
    add("thread", &Sample::thread);
    add("start_ns", &Sample::start_ns);
    add("time_ns", &Sample::time_ns);
    add("exclusive_ns", &Sample::exclusive_ns);
    add("mpi_ns", [&](auto& row) { return known_if(job.level != Level::regions, row.mpi_ns); });
    add("ended", &Sample::ended);
    add_values(job, found.uses, columns);
    return columns;
}

}  // namespace

std::vector<std::string> region_samples(const Trace& trace, const Selection& selection,
                                        const std::function<Sequel(const Table&)>& visit) {
    const Scope scope(trace, selection);
    const std::vector<timeline::Slice> slices = has_annotations(trace)
                                                    ? timeline::slices_of(trace, scope, false)
                                                    : std::vector<timeline::Slice>();
    Survey survey(trace, scope);
    analysis::analyse(trace, scope, std::array<analysis::Analysis*, 1>{&survey}, slices);

    const Columns<Sample> columns = columns_of(trace, survey.found());
    const Table blank{.key = "samples", .title = "Samples"};
    const Table heading = columns.table({}, blank);
    visit(heading)();
    const std::size_t rows = 1 + cells_per_table / heading.columns.size();
    ThreadLocal<Sampler> samplers;
    pipeline("", slices.size(), [&](std::size_t slice) -> Sequel {
        const auto samples = samplers.own(trace, scope).read(slices[slice]);
        std::vector<Sequel> sequels;
        for (std::size_t first = 0; first < samples.size(); first += rows) {
            const std::size_t count = std::min(rows, samples.size() - first);
            sequels.push_back(
                visit(columns.table(std::span(samples).subspan(first, count), blank)));
        }
        return [sequels = std::move(sequels)] {
            for (const Sequel& sequel : sequels) {
                sequel();
            }
        };
    });
    return survey.found().ignored.notices(trace, scope);
}

}  // namespace mpitap::regions
