#include "tests/support/synthetic_calls.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace mpitap::test {
namespace {

constexpr std::size_t block_records = 4095;
/// Longer than a call that does not wait and the gap after it, whatever their jitter.
constexpr std::int64_t slot_ns = 256;
constexpr std::int64_t steps_between_collectives = 10;
/// Ranks leave MPI_Init within this time of each other.
constexpr std::int64_t init_spread_ns = 200'000;
constexpr std::int64_t first_step_ns = synthetic_init_end_ns + init_spread_ns + 1000;

enum SiteId : std::uint32_t {
    init_site = 1,
    finalize_site,
    send_site,
    receive_site,
    wait_site,
    exchange_site,
    tenth_step_site,
    first_halo_site,  // of 8
};

std::uint64_t mixed(std::uint64_t value) {
    value = (value ^ value >> 31U) * 0xbf58476d1ce4e5b9ULL;
    value = (value ^ value >> 29U) * 0x94d049bb133111ebULL;
    return value ^ value >> 32U;
}

/// From 0 to 61 ns, and mostly small, as on a real machine.
std::int64_t jitter(std::uint64_t bits) {
    return static_cast<std::int64_t>((bits & 15U) + (bits >> 4U & 15U) * (bits >> 8U & 15U) / 5);
}

std::int64_t period_of(const SyntheticOptions& options) {
    const std::int64_t hop = options.latency_ns + slot_ns;
    switch (options.pattern) {
        case Pattern::stencil:
            return options.compute_ns + 11 * slot_ns + 2 * hop;
        case Pattern::all_pairs:
        case Pattern::master_workers:
            return options.compute_ns + 2 * slot_ns * options.ranks + 2 * hop;
        default:
            return options.compute_ns + slot_ns + 2 * hop;
    }
}

/// Each step starts on a common schedule, so a rank works out its partners' times by itself.
class CallMaker {
public:
    CallMaker(const SyntheticOptions& options, std::int32_t rank,
              const SyntheticJob::BlockVisitor& visit)
        : options_(options), rank_(rank), visit_(visit), noise_(mixed(options.seed + ~rank)) {
        records_.reserve(block_records);
        columns_ = static_cast<std::int32_t>(std::sqrt(options.ranks));
        while (options.ranks % columns_ != 0) {
            --columns_;
        }
    }

    void run() {
        const auto init_spread = static_cast<std::int64_t>(noise_ % init_spread_ns);
        add(Call::Init, init_site, 1000, synthetic_init_end_ns + init_spread).comm = no_comm;
        const std::int64_t period = period_of(options_);
        for (step_ = 0; step_ < options_.steps; ++step_) {
            step_start_ = first_step_ns + step_ * period;
            step_seed_ = mixed(options_.seed << 40U ^ static_cast<std::uint64_t>(step_));
            take_step();
        }
        const std::int64_t finalize = synthetic_finalize_ns(options_);
        add(Call::Finalize, finalize_site, finalize, finalize + 1'000'000).comm = no_comm;
        visit_(records_);
    }

private:
    void take_step() {
        switch (options_.pattern) {
            case Pattern::pingpong:
            case Pattern::one_way:
                return pingpong();
            case Pattern::stencil:
                return stencil();
            case Pattern::all_to_all:
                return all_to_all();
            case Pattern::master_workers:
                return rank_ == 0 ? master() : worker();
            case Pattern::all_pairs:
                return all_pairs();
        }
    }

    /// When a rank's call in that slot of this step starts, `delay` aside.
    [[nodiscard]] std::int64_t start_of(std::int32_t rank, std::int64_t slot,
                                        std::int64_t delay = 0) const {
        const auto which =
            static_cast<std::uint64_t>(rank) << 32U | static_cast<std::uint64_t>(slot);
        return step_start_ + slot * slot_ns + delay + jitter(mixed(step_seed_ + which));
    }

    std::int64_t own_jitter() {
        noise_ = noise_ * 6364136223846793005ULL + 1442695040888963407ULL;
        return jitter(noise_ >> 48U);
    }

    std::int64_t soon() { return last_end_ + 20 + own_jitter() / 4; }
    std::int64_t brief(std::int64_t start) { return start + 40 + own_jitter(); }
    std::int64_t arrival(std::int64_t sent) { return sent + options_.latency_ns + own_jitter(); }

    Record& add(Call call, std::uint32_t site, std::int64_t start, std::int64_t end,
                std::size_t parts = 0) {
        if (records_.size() + 1 + parts > block_records) {
            visit_(records_);
            records_.clear();
        }
        last_end_ = std::max(end, start + 30);
        return records_.emplace_back(Record{
            .start = start, .end = last_end_, .comm = world_comm, .site = site, .call = call});
    }

    void send(std::int32_t peer, std::int64_t start) {
        Record& call = add(Call::Send, send_site, start, brief(start));
        call.sent_bytes = 8;
        call.peer = peer;
        call.tag = 0;
    }

    void receive(std::int32_t peer, std::int64_t sent) {
        const std::int64_t start = std::max(soon(), step_start_);
        Record& call = add(Call::Recv, receive_site, start, arrival(sent));
        call.received_bytes = 8;
        call.peer = peer;
        call.tag = 0;
    }

    /// All ranks enter it in one slot, and leave when the last one could have been heard.
    void collective(Call call, std::uint32_t site, std::int64_t slot, std::int64_t delay,
                    std::int64_t bytes) {
        const std::int64_t all_in = step_start_ + slot * slot_ns + delay + jitter(~0ULL);
        Record& record = add(call, site, start_of(rank_, slot, delay), arrival(all_in));
        record.sent_bytes = record.received_bytes = bytes;
        record.op = call == Call::Allreduce ? Op::first_predefined : Op::none;
    }

    [[nodiscard]] bool is_tenth_step() const {
        return options_.collectives && (step_ + 1) % steps_between_collectives == 0;
    }

    void pingpong() {
        const std::int32_t pairs = options_.ranks / 2;
        const bool answers = options_.pattern == Pattern::pingpong;
        if (rank_ < pairs) {
            send(rank_ + pairs, start_of(rank_, 0));
            if (answers) {
                receive(rank_ + pairs, start_of(rank_ + pairs, 1, options_.latency_ns));
            }
        } else if (rank_ < 2 * pairs) {
            receive(rank_ - pairs, start_of(rank_ - pairs, 0));
            if (answers) {
                send(rank_ - pairs, start_of(rank_, 1, options_.latency_ns));
            }
        }
    }

    /// Left, right, up and down, so that `side ^ 1` is the opposite side.
    [[nodiscard]] std::array<std::int32_t, 4> neighbours() const {
        const std::int32_t column = rank_ % columns_;
        const std::int32_t row_start = rank_ - column;
        return {row_start + (column + columns_ - 1) % columns_, row_start + (column + 1) % columns_,
                (rank_ + options_.ranks - columns_) % options_.ranks,
                (rank_ + columns_) % options_.ranks};
    }

    void stencil() {
        constexpr std::int64_t halo_bytes = 4096;
        const std::array<std::int32_t, 4> peers = neighbours();
        std::int64_t all_arrived = 0;
        for (std::int32_t slot = 0; slot < 8; ++slot) {
            const std::int32_t side = slot % 4;
            const std::int64_t start = start_of(rank_, slot);
            Record& call = add(slot < 4 ? Call::Irecv : Call::Isend, first_halo_site + slot, start,
                               brief(start));
            call.request = ++requests_;
            call.peer = peers[side];
            call.tag = slot < 4 ? side ^ 1 : side;
            if (slot < 4) {
                all_arrived = std::max(all_arrived, arrival(start_of(call.peer, 4 + call.tag)));
            } else {
                call.sent_bytes = halo_bytes;
            }
        }
        add(Call::Waitall, wait_site, soon(), all_arrived, 8).comm = no_comm;
        for (std::int32_t slot = 0; slot < 8; ++slot) {
            Record part{.request = requests_ - 7 + slot, .part = Part::completed};
            if (slot < 4) {
                part.received_bytes = halo_bytes;
                part.peer = peers[slot];
                part.tag = slot ^ 1;
                part.comm = world_comm;
            }
            records_.push_back(part);
        }
        if (is_tenth_step()) {
            collective(Call::Allreduce, tenth_step_site, 9,
                       options_.latency_ns + options_.compute_ns, 8);
        }
    }

    void all_to_all() {
        collective(Call::Alltoall, exchange_site, 0, 0, std::int64_t{64} * options_.ranks);
        if (is_tenth_step()) {
            collective(Call::Barrier, tenth_step_site, 1, options_.latency_ns, absent);
        }
    }

    void all_pairs() {
        const std::int32_t others = options_.ranks - 1;
        const auto peer_of = [&](std::int32_t slot) {
            return (rank_ + 1 + slot % others) % options_.ranks;
        };
        for (std::int32_t slot = 0; slot < 2 * others; ++slot) {
            const bool sends = slot >= others;
            const std::int64_t start = start_of(rank_, slot);
            Record& call = add(sends ? Call::Isend : Call::Irecv, sends ? send_site : receive_site,
                               start, brief(start));
            call.request = ++requests_;
            call.peer = peer_of(slot);
            call.tag = 0;
            call.sent_bytes = sends ? 8 : absent;
        }
        const std::int64_t all_sent = step_start_ + slot_ns * 2 * others;
        add(Call::Waitall, wait_site, soon(), arrival(all_sent), 2UL * others).comm = no_comm;
        for (std::int32_t slot = 0; slot < 2 * others; ++slot) {
            Record& part = records_.emplace_back(
                Record{.request = requests_ - 2UL * others + 1 + slot, .part = Part::completed});
            if (slot < others) {
                part.received_bytes = 8;
                part.peer = peer_of(slot);
                part.tag = 0;
                part.comm = world_comm;
            }
        }
    }

    [[nodiscard]] std::int64_t result_sent_by(std::int32_t worker) const {
        return start_of(worker, options_.ranks + worker, options_.latency_ns + options_.compute_ns);
    }

    void master() {
        for (std::int32_t worker = 1; worker < options_.ranks; ++worker) {
            send(worker, start_of(0, worker));
        }
        for (std::int32_t worker = 1; worker < options_.ranks; ++worker) {
            receive(worker, result_sent_by(worker));
        }
    }

    void worker() {
        receive(0, start_of(0, rank_));
        send(0, result_sent_by(rank_));
    }

    const SyntheticOptions& options_;
    std::int32_t rank_;
    const SyntheticJob::BlockVisitor& visit_;
    std::uint64_t noise_;
    std::int32_t columns_ = 1;
    std::vector<Record> records_;
    std::int64_t step_ = 0;
    std::int64_t step_start_ = 0;
    std::uint64_t step_seed_ = 0;
    std::int64_t last_end_ = 0;
    std::uint64_t requests_ = 0;
};

}  // namespace

std::int64_t synthetic_finalize_ns(const SyntheticOptions& options) {
    return first_step_ns + options.steps * period_of(options);
}

void make_synthetic_calls(const SyntheticOptions& options, std::int32_t rank,
                          const SyntheticJob::BlockVisitor& visit) {
    CallMaker(options, rank, visit).run();
}

std::int64_t steps_for_calls(const SyntheticOptions& options, std::int64_t calls) {
    SyntheticOptions sample = options;
    sample.steps = steps_between_collectives;
    const auto calls_of = [&](std::int32_t rank) {
        std::int64_t count = -2;  // MPI_Init and MPI_Finalize
        make_synthetic_calls(sample, rank, [&](std::span<Record> records) {
            count += std::count_if(records.begin(), records.end(),
                                   [](const Record& record) { return record.part == Part::head; });
        });
        return count;
    };
    const std::int64_t in_sample = calls_of(0) + (options.ranks - 1) * calls_of(1 % options.ranks);
    return std::max<std::int64_t>(calls * sample.steps / std::max<std::int64_t>(in_sample, 1), 1);
}

}  // namespace mpitap::test
