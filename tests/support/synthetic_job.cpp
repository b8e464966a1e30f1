#include "tests/support/synthetic_job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <random>

#include "core/model/limits.hpp"
#include "core/storage/rank_file.hpp"
#include "core/support/error.hpp"
#include "core/support/hash.hpp"
#include "core/support/pipeline.hpp"
#include "tests/support/synthetic_calls.hpp"

namespace mpitap::test {
namespace {

constexpr std::int64_t start_wall_ns = 1'750'000'000'000'000'000;

Definitions first_definitions(std::int32_t rank, std::int32_t ranks) {
    Definitions definitions;
    definitions.membership = {rank, ranks, true, true, "Synthetic MPI"};
    CommDefinition& world = definitions.comms.emplace_back();
    world.members = RankList::first(ranks);
    world.name = "MPI_COMM_WORLD";
    for (std::uint32_t site = 1; site <= synthetic_sites; ++site) {
        definitions.sites.push_back({site, 0, 0x401000 + site * 0x40, no_site});
    }
    return definitions;
}

}  // namespace

std::int64_t SyntheticClock::monotonic_at(std::int64_t true_ns) const {
    const auto now = static_cast<double>(true_ns);
    const double into = std::clamp(now, change_from_ns, change_to_ns) - change_from_ns;
    const double changed =
        into * into / (2 * (change_to_ns - change_from_ns)) + std::max(now - change_to_ns, 0.0);
    const double gained = (now * drift_ppm + changed * drift_change_ppm) * 1e-6;
    return boot_ns + true_ns + static_cast<std::int64_t>(gained);
}

std::int64_t SyntheticClock::ticks_at(std::int64_t true_ns) const {
    return monotonic_at(true_ns) * 5 / 2;
}

Anchor SyntheticClock::anchor_at(std::int64_t true_ns) const {
    const std::int64_t monotonic = monotonic_at(true_ns);
    return {ticks_at(true_ns), monotonic, start_wall_ns + skew_ns + monotonic - boot_ns};
}

SyntheticJob::SyntheticJob(const SyntheticOptions& options) : options_(options) {
    if (options.hosts < 1 || options.hosts > options.ranks || options.ranks > limits::ranks ||
        options.steps < 0 || options.compute_ns < 0 || options.latency_ns < 0) {
        throw Error(ErrorKind::usage, "a job needs a rank for each host, and no negative number");
    }
    std::mt19937_64 random(options.seed);
    const auto fraction = [&] { return static_cast<double>(random() >> 11U) * 0x1p-53; };
    const auto within = [&](double most) { return (2 * fraction() - 1) * most; };
    const auto duration = static_cast<double>(synthetic_finalize_ns(options));
    clocks_.resize(options.hosts);
    for (SyntheticClock& clock : clocks_) {
        clock.boot_ns = static_cast<std::int64_t>(1e12 + fraction() * 1e15) & ~1;
        if (&clock != clocks_.data()) {
            clock.skew_ns = static_cast<std::int64_t>(within(static_cast<double>(options.skew_ns)));
            clock.drift_ppm = within(options.drift_ppm);
            clock.drift_change_ppm = within(options.drift_change_ppm);
            clock.change_from_ns = duration * fraction() / 2;
            clock.change_to_ns = clock.change_from_ns + duration * (0.2 + 0.3 * fraction());
        }
    }
}

std::int32_t SyntheticJob::host_of(std::int32_t rank) const {
    return static_cast<std::int32_t>(std::int64_t{rank} * options_.hosts / options_.ranks);
}

void SyntheticJob::true_events(std::int32_t rank, const BlockVisitor& visit) const {
    make_synthetic_calls(options_, rank, visit);
}

std::uint64_t SyntheticJob::write(const std::string& folder) const {
    std::filesystem::create_directories(folder);
    std::atomic<std::uint64_t> calls = 0;
    pipeline("", options_.ranks, [&](std::size_t rank) {
        calls += write_rank(folder, static_cast<std::int32_t>(rank));
        return Sequel();
    });
    return calls;
}

std::uint64_t SyntheticJob::write_rank(const std::string& folder, std::int32_t rank) const {
    const SyntheticClock& clock = clocks_[host_of(rank)];
    Process process;
    process.id = hash_bytes(bytes_of(rank), options_.seed);
    process.job_key = fmt::format("synthetic-{}", options_.seed);
    process.launcher = "pmix";
    process.host = process.clock_domain = fmt::format("node{}", host_of(rank));
    process.pid = 1000 + rank;
    process.command = {"synthetic"};
    process.start = clock.anchor_at(0);

    const File file(
        fmt::format("{}/rank-{}-{:016x}{}", folder, rank, process.id, storage::rank_file_extension),
        O_WRONLY | O_CREAT | O_TRUNC);
    std::uint64_t size = 0;
    const auto append = [&](std::string_view bytes) {
        file.write(size, bytes);
        size += bytes.size();
    };
    thread_local storage::RankFileEncoder encoder;
    append(encoder.start(process));
    Definitions definitions = first_definitions(rank, options_.ranks);
    definitions.anchor = clock.anchor_at(synthetic_init_end_ns);
    append(encoder.definitions(definitions));

    BlockInfo block;
    block.process = process.id;
    block.rank = rank;
    block.world_size = options_.ranks;
    true_events(rank, [&](std::span<Record> records) {
        std::int64_t last_end = 0;
        for (Record& record : records) {
            if (record.part == Part::head) {
                last_end = record.end;
                record.start = clock.ticks_at(record.start);
                record.end = clock.ticks_at(record.end);
            }
        }
        block.anchor = clock.anchor_at(last_end);
        append(encoder.events(block, records));
        block.first_event += block.events;
    });

    Definitions last;
    last.anchor = block.anchor;
    last.termination = {Ending::finalized, 0};
    append(encoder.definitions(last));
    return block.first_event;
}

}  // namespace mpitap::test
