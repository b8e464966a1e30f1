// The JSON that Interpol's viewer reads. It knows few calls, and fails on any other.
#include <fmt/core.h>

#include <deque>

#include "core/analysis/analysis.hpp"
#include "core/support/text.hpp"
#include "core/support/units.hpp"
#include "merge/export/by_slot.hpp"
#include "merge/export/exports.hpp"
#include "merge/render/buffer.hpp"

namespace mpitap::exports {
namespace {

/// A receive's size and source are known at its wait, so what follows it is held back, up to this.
constexpr std::size_t most_held = 1U << 18;

constexpr std::size_t export_buffer_bytes = 1U << 18;

enum class Shape : std::uint8_t { clock, wait, barrier, message, rooted, two_sizes };

struct Type {
    std::string_view name;
    Shape shape;
};

constexpr Type init{"MpiInit", Shape::clock};
constexpr Type finalize{"MpiFinalize", Shape::clock};
constexpr Type wait{"MpiWait", Shape::wait};

const Type* type_of(const matching::Operation& operation) {
    struct Counterpart {
        Type blocking;
        Type nonblocking;
    };
    static constexpr Counterpart send{{"MpiSend", Shape::message}, {"MpiIsend", Shape::message}};
    static constexpr Counterpart receive{{"MpiRecv", Shape::message}, {"MpiIrecv", Shape::message}};
    static constexpr Counterpart barrier{{"MpiBarrier", Shape::barrier},
                                         {"MpiIbarrier", Shape::barrier}};
    static constexpr Type broadcast{"MpiIbcast", Shape::rooted};
    static constexpr Type reduce{"MpiIreduce", Shape::rooted};
    static constexpr Type gather{"MpiIgather", Shape::two_sizes};
    static constexpr Type scatter{"MpiIscatter", Shape::two_sizes};

    const bool blocks = operation.request == no_request;
    const auto either = [&](const Counterpart& both) {
        return blocks ? &both.blocking : &both.nonblocking;
    };
    if (operation.side == matching::Side::send || operation.side == matching::Side::receive) {
        return either(operation.side == matching::Side::send ? send : receive);
    }
    const Kind kind = info(operation.call).kind;
    if (kind == Kind::barrier) {
        return either(barrier);
    }
    return blocks                    ? nullptr
           : kind == Kind::broadcast ? &broadcast
           : kind == Kind::reduce    ? &reduce
           : kind == Kind::gather    ? &gather
           : kind == Kind::scatter   ? &scatter
                                     : nullptr;
}

struct Entry {
    const Type* type = nullptr;
    std::int32_t rank = 0;
    std::int64_t start = 0;
    std::int64_t duration = 0;
    std::uint64_t request = no_request;
    std::int64_t bytes = 0;
    std::int64_t received_bytes = 0;
    std::int32_t peer = absent;
    std::int32_t tag = absent;
    std::uint32_t comm = 0;
    Op op = Op::none;
    bool awaits_its_wait = false;
};

/// "Sum" for MPI_SUM.
std::string op_type(Op op) {
    if (op < Op::first_predefined) {
        return "Opnull";
    }
    const std::string_view name = name_of(op).substr(std::string_view("MPI_").size());
    return name.front() + normalized(name.substr(1));
}

class InterpolExport final : public analysis::Analysis {
public:
    InterpolExport(const Job& job, const Selection& selection, const render::Write& write)
        : job_(job), selection_(selection), write_(write) {}

    [[nodiscard]] unsigned wants() const override { return matching::hears::steps; }
    [[nodiscard]] bool needs_time_order() const override { return true; }

    void on_step(const matching::Step& step) override {
        const Event& event = step.event;
        const bool selected = selection_.has(event) && event->returned();
        const std::uint64_t before = written_ + held_.size();
        // The viewer divides by durations.
        const Entry call{nullptr, event.rank, event->start,
                         std::max<std::int64_t>(1, event->end - event->start)};
        const Kind kind = info(event->call).kind;
        if (selected && (kind == Kind::init || kind == Kind::finalize)) {
            hold(call, kind == Kind::init ? init : finalize);
        }
        std::size_t next_part = 0;
        for (const matching::Operation* operation : step.posted) {
            const Type* type = selected ? type_of(*operation) : nullptr;
            places_[*operation] = type == nullptr ? unwritten : written_ + held_.size();
            if (type != nullptr) {
                post(hold(call, *type), *operation, posting_of(*operation, event, next_part));
            }
        }
        for (const matching::Operation* operation : step.completed) {
            complete(call, *operation, selected);
        }
        const bool counts = info(event->call).is_mpi() && written_ + held_.size() == before;
        left_out_ += counts && selection_.has(event) ? 1 : 0;
        release(most_held);
    }

    void finish(const matching::MatchCounts& /*counts*/) override {
        release(0);
        if (written_ == 0 || last_.type != &finalize) {
            append({&finalize, last_.rank,
                    last_.start + std::max<std::int64_t>(1000, last_.duration)});
            added_bounds_ = true;
        }
        write_((out_ << "\n]\n").view());
    }

    [[nodiscard]] Notices notices() const {
        Notices notices;
        if (left_out_ > 0) {
            notices.push_back(fmt::format("Left out {} with no counterpart in Interpol's format.",
                                          counted(left_out_, "call")));
        }
        if (added_bounds_) {
            notices.emplace_back(
                "Added an MpiInit at the start or an MpiFinalize at the end: the viewer needs "
                "both.");
        }
        if (unsized_ > 0) {
            notices.push_back(
                fmt::format("nb_bytes is 0 for {} whose completion came too late or never.",
                            counted(unsized_, "receive")));
        }
        return notices;
    }

private:
    static constexpr std::uint64_t unwritten = std::numeric_limits<std::uint64_t>::max();

    Entry& hold(const Entry& call, const Type& type) {
        held_.push_back(call);
        held_.back().type = &type;
        return held_.back();
    }

    static void describe(Entry& entry, const matching::Operation& operation) {
        entry.bytes = std::max<std::int64_t>(0, operation.bytes);
        entry.peer = operation.peer;
        entry.tag = operation.tag;
    }

    static void post(Entry& entry, const matching::Operation& operation, const Record& posting) {
        describe(entry, operation);
        entry.request = operation.request;
        entry.comm = operation.comm;
        entry.op = posting.op;
        entry.awaits_its_wait =
            operation.side == matching::Side::receive && entry.request != no_request;
        if (entry.type->shape == Shape::two_sizes) {
            entry.bytes = std::max<std::int64_t>(0, posting.sent_bytes);
            entry.received_bytes = std::max<std::int64_t>(0, posting.received_bytes);
        }
    }

    void complete(const Entry& call, const matching::Operation& operation, bool selected) {
        const std::uint64_t place = places_[operation];
        if (place == unwritten || operation.request == no_request) {
            return;
        }
        if (place >= written_ && held_[place - written_].awaits_its_wait) {
            describe(held_[place - written_], operation);
            held_[place - written_].awaits_its_wait = operation.is_blocked();
        }
        if (selected && operation.closing != matching::Closing::freed) {
            hold(call, wait).request = operation.request;
        }
    }

    void release(std::size_t keep_at_most) {
        while (!held_.empty() && (!held_.front().awaits_its_wait || held_.size() > keep_at_most)) {
            unsized_ += held_.front().awaits_its_wait ? 1 : 0;
            append(held_.front());
            held_.pop_front();
            ++written_;
        }
        if (out_.size() >= export_buffer_bytes) {
            write_(out_.view());
            out_.clear();
        }
    }

    void append(const Entry& entry) {
        if (last_.type == nullptr && entry.type != &init) {
            append({&init, entry.rank, std::max<std::int64_t>(0, entry.start - 1000)});
            added_bounds_ = true;
        }
        out_ << (last_.type == nullptr ? "[\n" : ",\n") << R"({"type":")" << entry.type->name
             << R"(","current_rank":)" << entry.rank << ",\"tsc\":" << entry.start;
        if (entry.type->shape == Shape::clock) {
            out_ << ",\"time\":";
            out_.decimal<9>(std::max<std::int64_t>(0, job_.start_wall_ns) + entry.start);
        } else {
            append_fields(entry, entry.type->shape);
        }
        out_ << '}';
        last_ = entry;
    }

    void append_fields(const Entry& entry, Shape shape) {
        out_ << ",\"duration\":" << entry.duration;
        if (shape >= Shape::barrier) {
            out_ << ",\"comm\":" << entry.comm;
        }
        if (shape >= Shape::message) {
            out_ << ",\"partner_rank\":" << std::max(entry.peer, absent);
            out_ << (shape == Shape::two_sizes ? ",\"nb_bytes_send\":" : ",\"nb_bytes\":")
                 << entry.bytes;
        }
        if (shape == Shape::message) {
            out_ << ",\"tag\":" << std::max(entry.tag, absent);
        } else if (shape == Shape::two_sizes) {
            out_ << ",\"nb_bytes_recv\":" << entry.received_bytes;
        }
        if (entry.type->name == "MpiIreduce") {
            out_ << R"(,"op_type":")" << op_type(entry.op) << '"';
        }
        if (entry.request != no_request) {
            out_ << ",\"req\":" << entry.request;
        }
    }

    const Job& job_;
    Selection selection_;
    const render::Write& write_;
    std::deque<Entry> held_;
    std::uint64_t written_ = 0;     // entries that have left `held_`
    BySlot<std::uint64_t> places_;  // of postings, among all entries
    Entry last_;
    render::Buffer out_;
    std::int64_t left_out_ = 0;
    std::int64_t unsized_ = 0;
    bool added_bounds_ = false;
};

}  // namespace

Notices export_interpol(const Trace& trace, const Selection& selection,
                        const render::Write& write) {
    InterpolExport exporter(trace.job(), selection, write);
    analysis::analyse(trace, selection, exporter);
    return exporter.notices();
}

}  // namespace mpitap::exports
