#include "core/timeline/views.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/support/error.hpp"
#include "core/support/text.hpp"

namespace mpitap::timeline {
namespace {

bool ends_with_names(const std::string& path, const std::string& names) {
    return path == names || path.ends_with("/" + names);
}

/// A trace whose events are changed on their way to the visitor.
class View : public Trace {
public:
    explicit View(std::unique_ptr<Trace> source) : source_(std::move(source)) {}

    [[nodiscard]] const Job& job() const final { return source_->job(); }

protected:
    /// Shows `change(event, copy of its records)` all of `read`, and `visit` those in `window`.
    template <typename Change>
    void read_changed(Window read, Window window, const Visitor& visit,
                      const Change& change) const {
        Batch copy;
        source_->read(read, [&](std::span<const Event> events) {
            std::size_t records = 0;
            for (const Event& event : events) {
                records += event.records().size();
            }
            copy.records.resize(std::max(records, copy.records.size()));
            copy.events.clear();
            Record* next = copy.records.data();
            for (const Event& event : events) {
                const std::span<Record> own(next, event.records().size());
                next = std::copy(event.records().begin(), event.records().end(), next);
                change(event, own);
                if (window.overlaps(own.front())) {
                    copy.events.push_back({own.data(), event.part_count, event.rank, event.thread});
                }
            }
            if (!copy.events.empty()) {
                visit(copy.events);
            }
        });
    }

private:
    std::unique_ptr<Trace> source_;
};

class RegionView final : public View {
public:
    RegionView(std::unique_ptr<Trace> source, std::string region)
        : View(std::move(source)), region_(std::move(region)) {}

    void read(Window window, const Visitor& visit) const override {
        RegionFilter filter(job(), region_);
        read_changed({0, window.to_ns}, window, visit,
                     [&](const Event& event, std::span<Record> records) {
                         if (!filter.feed(event)) {
                             records.front().flags |= flags::outside_region;
                         }
                     });
    }

private:
    std::string region_;
};

class CallerView final : public View {
public:
    CallerView(std::unique_ptr<Trace> source, std::size_t frames)
        : View(std::move(source)), groups_(site_groups(job(), frames)) {}

    void read(Window window, const Visitor& visit) const override {
        read_changed(window, window, visit, [&](const Event&, std::span<Record> records) {
            for (Record& record : records) {
                record.site = groups_[record.site];
            }
        });
    }

private:
    std::vector<std::uint32_t> groups_;
};

}  // namespace

RegionFilter::RegionFilter(const Job& job, const std::string& region)
    : job_(job), stacks_(job), wanted_(region) {
    if (!can_match()) {
        exact_ = false;
        wanted_ = comparable(region);
        wanted_.erase(wanted_.find_last_not_of('/') + 1);
        wanted_.erase(0, wanted_.find_first_not_of('/'));
    }
}

std::string RegionFilter::comparable(const std::string& text) const {
    return exact_ ? text : normalized(text);
}

bool RegionFilter::can_match() const {
    // Whether the text up to each place could be the end of a path.
    std::vector<bool> fits(wanted_.size() + 1);
    for (std::size_t end = 0; end <= wanted_.size(); ++end) {
        const std::string head = wanted_.substr(0, end);
        const auto is_last_name = [&](const std::string& given) {
            const std::string name = comparable(given);
            return ends_with_names(name, head) ||
                   (head.ends_with("/" + name) && fits[end - name.size() - 1]);
        };
        fits[end] = (end == wanted_.size() || wanted_[end] == '/') &&
                    std::any_of(job_.names.begin(), job_.names.end(), is_last_name);
    }
    return fits.back();
}

bool RegionFilter::feed(const Event& event) {
    const bool was_inside = is_inside(event.rank, event.thread);
    if (!event->is_annotation()) {
        return was_inside;
    }
    stacks_.feed(event);
    for (auto region = static_cast<RegionId>(inside_.size()); region < stacks_.size(); ++region) {
        inside_.push_back(inside_[stacks_.parent(region)] ||
                          ends_with_names(comparable(stacks_.path(region)), wanted_));
    }
    return was_inside || is_inside(event.rank, event.thread);
}

std::unique_ptr<Trace> narrowed_to_region(std::unique_ptr<Trace> trace, const std::string& region) {
    if (!RegionFilter(trace->job(), region).can_match()) {
        throw Error(
            ErrorKind::usage,
            fmt::format("it has no region '{}'; 'mpitap regions' lists those it has", region));
    }
    return std::make_unique<RegionView>(std::move(trace), region);
}

std::vector<std::uint32_t> site_groups(const Job& job, std::size_t frames) {
    std::map<std::string_view, std::uint32_t> first_at;
    std::vector<std::uint32_t> groups;
    groups.reserve(job.sites.size());
    for (std::uint32_t index = 0; index < job.sites.size(); ++index) {
        first_at.try_emplace(job.sites[index].location, index);
        std::uint32_t site = index;
        for (std::size_t frame = 0; frame < frames && job.sites[site].caller != no_site; ++frame) {
            site = job.sites[site].caller;
        }
        groups.push_back(first_at.at(job.sites[site].location));  // a caller has a smaller index
    }
    return groups;
}

std::unique_ptr<Trace> grouped_by_caller(std::unique_ptr<Trace> trace, std::size_t frames) {
    const std::vector<Site>& sites = trace->job().sites;
    if (std::all_of(sites.begin(), sites.end(),
                    [](const Site& site) { return site.caller == no_site; })) {
        throw Error(ErrorKind::usage,
                    fmt::format("it has no callers; record them with 'mpitap run --callers {}'",
                                frames + 1));
    }
    return std::make_unique<CallerView>(std::move(trace), frames);
}

}  // namespace mpitap::timeline
