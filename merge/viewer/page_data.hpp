#pragma once

#include <span>
#include <string>

#include "core/analysis/traffic/messages.hpp"
#include "core/analysis/waits/path.hpp"
#include "merge/render/buffer.hpp"
#include "merge/render/vocabulary.hpp"
#include "merge/viewer/detail.hpp"
#include "merge/viewer/overview.hpp"

namespace mpitap::viewer {

/// Writes the JSON object that page/types.d.ts describes, one member at a time.
class PageData {
public:
    explicit PageData(const Axes& axes);

    void add_text(std::string_view name, std::string_view text);
    void add_texts(std::string_view name, std::span<const std::string> texts);
    void add_tables(std::string_view name, std::span<const Table> tables);
    void add_matrix(const std::vector<traffic::PairVolume>& pairs);
    void add_axes(Window work, std::span<const waits::PathSegment> path);
    void add_detail(const Detail& detail);
    /// With no calls, the detail is complete and the overview is null.
    void add_overview(const CallOverview* calls, const WaitOverview& waits);

    std::string finish();

private:
    render::Buffer& member(std::string_view name);
    template <typename Items, typename Write>
    void list(const Items& items, const Write& write);
    template <typename... Numbers>
    void row(Numbers... numbers);

    void table(const Table& table);
    void marks(const Marks& marks, const timeline::RegionStacks& regions);
    void call(const CallMark& call);
    std::size_t string(const std::string& text);
    std::size_t place(std::uint32_t site);

    const Axes& axes_;
    render::Vocabulary words_;
    render::Buffer out_;
    render::Buffer details_;
    std::map<std::string, std::size_t, std::less<>> string_numbers_;
    std::vector<std::string> strings_;
};

}  // namespace mpitap::viewer
