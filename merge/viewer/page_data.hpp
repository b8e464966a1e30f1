#pragma once

#include <tsl/robin_map.h>

#include <deque>
#include <optional>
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
    /// Null if the detail is complete.
    void add_overview(const Overview* overview);

    std::string finish();

private:
    render::Buffer& member(std::string_view name);
    template <typename Items, typename Write>
    void list(const Items& items, const Write& write);
    template <typename... Numbers>
    void row(Numbers... numbers);

    void table(const Table& table);
    void marks(const Marks& marks);
    void call(const CallMark& mark);
    void wait(const CallMark& mark);
    std::size_t string(std::string_view text);
    std::size_t place(std::uint32_t site);

    const Axes& axes_;
    render::Vocabulary words_;
    render::Buffer out_;
    render::Buffer details_;
    std::deque<std::string> strings_;
    tsl::robin_map<std::string_view, std::size_t> string_numbers_;
    std::vector<std::optional<std::size_t>> places_;  // by site
};

}  // namespace mpitap::viewer
