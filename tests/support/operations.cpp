#include "tests/support/operations.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <tuple>

#include "core/timeline/reader.hpp"

namespace mpitap::test {
namespace {

using timeline::Operation;
using timeline::Side;

struct OperationCollector final : timeline::Listener {
    void on_step(const timeline::Step& step) override {
        for (const Operation* op : step.completed) {
            on_unfinished(*op);
        }
    }
    void on_unfinished(const Operation& op) override {
        all.push_back(op);
        all.back().partner = op.partner.is_known() ? op.partner : index::Partner();
    }

    std::vector<Operation> all;
};

index::Partner as_partner(const Operation& op) {
    return {op.posting.start, op.rank, op.posting.thread, op.posting.site};
}

}  // namespace

std::vector<Operation> operations_of(const index::Trace& trace) {
    OperationCollector collector;
    timeline::read_in_order(trace, timeline::Scope(trace, {}), collector);
    const auto order = [](const Operation& op) {
        return std::tuple(op.rank, op.posting.start, op.posting.thread, op.request, op.side);
    };
    std::stable_sort(collector.all.begin(), collector.all.end(),
                     [&](auto& one, auto& other) { return order(one) < order(other); });
    return std::move(collector.all);
}

std::vector<Message> messages_of(const std::vector<Operation>& operations) {
    const auto key = [](const index::Partner& send, const index::Partner& receive,
                        const Operation& either) {
        return std::tuple(send.rank, send.ready_ns, receive.rank, receive.ready_ns, either.comm,
                          either.ordinal);
    };
    std::multimap<decltype(key({}, {}, {})), const Operation*> sends;
    for (const Operation& op : operations) {
        if (op.side == Side::send && op.match == timeline::Match::matched) {
            sends.emplace(key(as_partner(op), op.partner, op), &op);
        }
    }
    std::vector<Message> messages;
    for (const Operation& op : operations) {
        if (op.side == Side::receive && op.match == timeline::Match::matched) {
            const auto send = sends.find(key(op.partner, as_partner(op), op));
            if (send == sends.end()) {
                throw std::logic_error("a receive's partner does not point back at it");
            }
            messages.push_back({*send->second, op});
            sends.erase(send);
        }
    }
    if (!sends.empty()) {
        throw std::logic_error("a send's partner does not point back at it");
    }
    return messages;
}

}  // namespace mpitap::test
