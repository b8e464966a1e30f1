#pragma once

#include "core/analysis/diagnose/diagnose.hpp"
#include "merge/render/render.hpp"
#include "tests/support/trace_builder.hpp"

namespace mpitap {

using Texts = std::vector<std::string>;

struct Diagnosed {
    explicit Diagnosed(const TraceBuilder& job, const Selection& selection = {})
        : Diagnosed(*job.build(), selection) {}
    explicit Diagnosed(const Trace& trace, const Selection& selection = {})
        : result(diagnose::diagnose(trace, selection)) {}

    [[nodiscard]] Texts column(std::string_view table_key, std::string_view key) const {
        Texts texts;
        for (const Table& table : result.tables) {
            for (std::size_t index = 0; index < table.columns.size(); ++index) {
                if (table.key == table_key && table.columns[index].key == key) {
                    for (const std::vector<Cell>& row : table.rows) {
                        texts.push_back(render::readable(row[index], Unit::plain));
                    }
                    return texts;
                }
            }
        }
        return {"no such column"};
    }
    [[nodiscard]] std::string sentences(std::string_view table_key) const {
        std::string text;
        for (const std::string& sentence : column(table_key, "sentence")) {
            text += sentence + " ";
        }
        return text;
    }
    [[nodiscard]] Texts states() const { return column("ranks", "state"); }
    [[nodiscard]] Texts waits_for() const { return column("ranks", "waits_for"); }
    [[nodiscard]] Texts deadlocks() const { return column("deadlocks", "ranks"); }
    [[nodiscard]] Texts suspects() const { return column("possible_deadlocks", "ranks"); }

    Result result;
};

/// A job that has started MPI on all its ranks.
struct Started : TraceBuilder {
    explicit Started(std::int32_t ranks) : TraceBuilder(ranks) { init(0, 10); }

    void ends_at(std::int64_t time) { job().launch = Launch{{}, 1, time}; }
};

}  // namespace mpitap
