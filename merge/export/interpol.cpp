// The JSON that Interpol's viewer reads. It knows few calls, and fails on any other.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/support/text.hpp"
#include "core/support/units.hpp"
#include "merge/export/exports.hpp"
#include "merge/export/formatter.hpp"
#include "merge/render/time_order.hpp"

namespace mpitap::exports {
namespace {

/// A receive's size and source are known at its wait, so this many entries after it are held back.
constexpr std::ptrdiff_t most_held = 1U << 18;

enum class Shape : std::uint8_t { clock, wait, barrier, message, rooted, two_sizes };

struct Type {
    std::string_view name;
    Shape shape;
};

constexpr Type init{"MpiInit", Shape::clock};
constexpr Type finalize{"MpiFinalize", Shape::clock};
constexpr Type wait{"MpiWait", Shape::wait};

const Type* type_of(const Operation& operation) {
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
    if (operation.side == Side::send || operation.side == Side::receive) {
        return either(operation.side == Side::send ? send : receive);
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
    std::int64_t start = 0;
    std::int32_t rank = 0;
    std::int32_t peer = absent;
    std::int64_t duration = 0;
    std::uint64_t request = no_request;
    std::int64_t bytes = 0;
    std::int64_t received_bytes = 0;
    std::int32_t tag = absent;
    std::uint32_t comm = 0;
    Op op = Op::none;
    bool awaits_its_wait = false;
};

struct Place {
    std::int64_t start = 0;
    std::size_t place = 0;
};

/// "Sum" for MPI_SUM.
std::string op_type(Op op) {
    if (op < Op::first_predefined) {
        return "Opnull";
    }
    const std::string_view name = name_of(op).substr(std::string_view("MPI_").size());
    return name.front() + normalized(name.substr(1));
}

class InterpolExport final : public timeline::Listener {
public:
    InterpolExport(const Trace& trace, const Selection& selection, const render::Write& write)
        : trace_(trace), scope_(trace, selection), write_(write), formatter_(write) {}

    Notices run() {
        timeline::read_in_order(trace_, scope_, *this);
        release(0);
        if (last_.type != &finalize) {
            const Entry end{&finalize, last_.start + std::max<std::int64_t>(1000, last_.duration),
                            last_.rank};
            write_entries({&end, 1});
            added_bounds_ = true;
        }
        write_("\n]\n");
        return notices();
    }

    [[nodiscard]] bool needs_links() const override { return false; }

    void begin_rank(const timeline::RankTimeline& rank) override {
        if (std::exchange(slice_ns_, rank.slice().from_ns) != rank.slice().from_ns) {
            release(most_held);
        }
        rank_first_ = recent_.size();
    }

    void on_step(const timeline::Step& step) override {
        const std::size_t before = recent_.size();
        const CallInfo& call = info(step.call.call);
        if (step.selected && call.starts_or_ends()) {
            hold(step, call.kind == Kind::init ? init : finalize);
        }
        for (const Operation* operation : step.posted) {
            if (const Type* type = step.selected ? type_of(*operation) : nullptr) {
                post(hold(step, *type), *operation);
            }
        }
        for (const Operation* operation : step.completed) {
            if (operation->request != no_request && scope_.has_posting(*operation) &&
                type_of(*operation) != nullptr) {
                complete(step, *operation);
            }
        }
        left_out_ += step.selected && call.is_mpi() && recent_.size() == before ? 1 : 0;
    }

private:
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

    Entry& hold(const timeline::Step& step, const Type& type) {
        // The viewer divides by durations.
        return recent_.emplace_back(
            Entry{.type = &type,
                  .start = step.call.start,
                  .rank = step.event.rank,
                  .duration = std::max<std::int64_t>(1, step.call.end - step.call.start)});
    }

    static void describe(Entry& entry, const Operation& operation) {
        entry.bytes = std::max<std::int64_t>(0, operation.bytes());
        entry.peer = operation.peer;
        entry.tag = operation.tag;
    }

    static void post(Entry& entry, const Operation& operation) {
        describe(entry, operation);
        entry.request = operation.request;
        entry.comm = operation.comm;
        entry.op = operation.op;
        entry.awaits_its_wait = operation.side == Side::receive && entry.request != no_request;
        if (entry.type->shape == Shape::two_sizes) {
            entry.bytes = std::max<std::int64_t>(0, operation.sent_bytes);
            entry.received_bytes = std::max<std::int64_t>(0, operation.received_bytes);
        }
    }

    void complete(const timeline::Step& step, const Operation& operation) {
        if (Entry* entry = operation.side == Side::receive ? posting_of(operation) : nullptr) {
            describe(*entry, operation);
            entry->awaits_its_wait = operation.is_blocked();
        }
        if (step.selected && operation.closing != timeline::Closing::freed) {
            hold(step, wait).request = operation.request;
        }
    }

    /// Null if it is no longer held.
    Entry* posting_of(const Operation& receive) {
        const auto place = [](const Entry& entry) { return std::pair(entry.start, entry.rank); };
        const std::pair wanted(receive.posting.start, receive.rank);
        const std::span<Entry> entries = receive.posting.start >= slice_ns_
                                             ? std::span(recent_).subspan(rank_first_)
                                             : std::span(held_);
        auto entry = std::partition_point(entries.begin(), entries.end(),
                                          [&](const Entry& one) { return place(one) < wanted; });
        for (; entry != entries.end() && place(*entry) == wanted; ++entry) {
            if (entry->awaits_its_wait && entry->request == receive.request) {
                return &*entry;
            }
        }
        return nullptr;
    }

    /// At the end of a slice, whose entries have come rank by rank.
    void release(std::ptrdiff_t keep_at_most) {
        places_.resize(recent_.size());
        for (std::size_t place = 0; place < recent_.size(); ++place) {
            places_[place] = {recent_[place].start, place};
        }
        render::sort_by_start(places_, spare_);
        for (const Place& place : places_) {
            held_.push_back(recent_[place.place]);
        }
        recent_.clear();
        const auto awaits = std::mem_fn(&Entry::awaits_its_wait);
        const auto overdue = held_.end() - std::min(keep_at_most, std::ssize(held_));
        const auto kept = std::find_if(overdue, held_.end(), awaits);
        unsized_ += std::count_if(held_.begin(), overdue, awaits);
        write_entries({held_.begin(), kept});
        held_.erase(held_.begin(), kept);
    }

    void write_entries(std::span<const Entry> entries) {
        if (entries.empty()) {
            return;
        }
        const Entry last = entries.back();
        if (last_.type == nullptr) {
            const Entry& first = entries.front();
            const Entry added{&init, std::max<std::int64_t>(0, first.start - 1000), first.rank};
            added_bounds_ = first.type != &init;
            render::Buffer out;
            format(added_bounds_ ? added : first, out << "[\n");
            write_(out.view());
            entries = entries.subspan(added_bounds_ ? 0 : 1);
        }
        formatter_.write(entries, [this](const Entry& entry, render::Buffer& out) {
            format(entry, out << ",\n");
        });
        last_ = last;
    }

    [[gnu::flatten]] void format(const Entry& entry, render::Buffer& out) const {
        out << R"({"type":")" << entry.type->name << R"(","current_rank":)" << entry.rank
            << ",\"tsc\":" << entry.start;
        if (entry.type->shape == Shape::clock) {
            out << ",\"time\":";
            out.decimal<9>(std::max<std::int64_t>(0, trace_.job().start_wall_ns) + entry.start);
        } else {
            format_fields(entry, entry.type->shape, out);
        }
        out << '}';
    }

    static void format_fields(const Entry& entry, Shape shape, render::Buffer& out) {
        out << ",\"duration\":" << entry.duration;
        if (shape >= Shape::barrier) {
            out << ",\"comm\":" << entry.comm;
        }
        if (shape >= Shape::message) {
            out << ",\"partner_rank\":" << std::max(entry.peer, absent);
            out << (shape == Shape::two_sizes ? ",\"nb_bytes_send\":" : ",\"nb_bytes\":")
                << entry.bytes;
        }
        if (shape == Shape::message) {
            out << ",\"tag\":" << std::max(entry.tag, absent);
        } else if (shape == Shape::two_sizes) {
            out << ",\"nb_bytes_recv\":" << entry.received_bytes;
        }
        if (entry.type->name == "MpiIreduce") {
            out << R"(,"op_type":")" << op_type(entry.op) << '"';
        }
        if (entry.request != no_request) {
            out << ",\"req\":" << entry.request;
        }
    }

    const Trace& trace_;
    timeline::Scope scope_;
    const render::Write& write_;
    Formatter formatter_;
    std::vector<Entry> held_;     // of earlier slices, in order
    std::vector<Entry> recent_;   // of this slice
    std::size_t rank_first_ = 0;  // where those of the rank at hand begin
    std::vector<Place> places_;
    std::vector<Place> spare_;
    std::int64_t slice_ns_ = 0;
    Entry last_;  // that was written
    std::int64_t left_out_ = 0;
    std::int64_t unsized_ = 0;
    bool added_bounds_ = false;
};

}  // namespace

Notices export_interpol(const Trace& trace, const Selection& selection,
                        const render::Write& write) {
    return InterpolExport(trace, selection, write).run();
}

}  // namespace mpitap::exports
