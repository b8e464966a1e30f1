// What was begun and never finished, as tables.
#pragma once

#include "core/analysis/diagnose/pending_operations.hpp"
#include "core/analysis/diagnose/states.hpp"
#include "core/model/selection.hpp"
#include "core/tables/table.hpp"

namespace mpitap::diagnose {

struct PendingTables {
    const Job& job;
    const Selection& selection;
    const LastCalls& last_calls;
    const PendingOperations& pending;
    const States& states;

    [[nodiscard]] Table collective_mismatches() const;
    [[nodiscard]] Table unreceived_sends() const;
    [[nodiscard]] Table open_requests() const;
};

}  // namespace mpitap::diagnose
