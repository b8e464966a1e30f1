#include <catch2/catch.hpp>
#include <map>
#include <random>

#include "merge/clocks/align.hpp"
#include "merge/engine/merge.hpp"
#include "merge/engine/open_trace.hpp"
#include "tests/support/events.hpp"
#include "tests/support/operations.hpp"
#include "tests/support/scratch.hpp"
#include "tests/support/synthetic_job.hpp"
#include "tests/support/trace_builder.hpp"

namespace mpitap::test {
namespace {

constexpr std::int64_t second = 1'000'000'000;

/// Counts by the definition, without the alignment's own reckoning.
int violations_in(const Trace& trace) {
    const std::vector<index::Operation> operations = operations_of(trace);
    int count = 0;
    for (const auto& [send, receive] : messages_of(operations)) {
        count += receive.completion.end < send.posting.start ? 1 : 0;
    }
    std::map<std::uint64_t, std::int64_t> last_in;
    for (const bool counts : {false, true}) {
        for (const index::Operation& op : operations) {
            if (op.side == matching::Side::collective) {
                last_in[op.ordinal] = std::max(last_in[op.ordinal], op.posting.start);
                count += counts && op.completion.end < last_in[op.ordinal] ? 1 : 0;
            }
        }
    }
    return count;
}

/// A merged synthetic job, and how far its times are from the true ones.
struct Aligned {
    explicit Aligned(const SyntheticOptions& options) : truth(options) {
        const Scratch folder;
        truth.write(folder.path());
        trace = engine::open_trace(folder.path());
        std::vector<std::vector<std::int64_t>> starts(options.ranks);
        read_events(*trace, {}, [&](std::span<const Event> events) {
            for (const Event& event : events) {
                starts[event.rank].push_back(event->start);
            }
        });
        too_late.resize(options.hosts);
        too_early.resize(options.hosts);
        std::optional<std::int64_t> origin;
        for (std::int32_t rank = 0; rank < options.ranks; ++rank) {
            const std::int32_t host = truth.host_of(rank);
            auto start = starts[rank].begin();
            truth.true_events(rank, [&](std::span<Record> records) {
                for (const Record& record : records) {
                    if (record.part == Part::head) {
                        origin = origin.value_or(*start - record.start);
                        const std::int64_t error = *start++ - record.start - *origin;
                        too_late[host] = std::max(too_late[host], error);
                        too_early[host] = std::max(too_early[host], -error);
                    }
                }
            });
        }
    }

    /// No violation, and every event within what is stated.
    void check_honest() const {
        CHECK(violations_in(*trace) == 0);
        for (std::size_t index = 1; index < too_late.size(); ++index) {
            CAPTURE(index);
            const Host& host = hosts()[index];
            REQUIRE(host.violations == 0);
            REQUIRE(too_late[index] <= host.maybe_earlier_ns.value_or(never));
            REQUIRE(too_early[index] <= host.maybe_later_ns.value_or(never));
        }
    }

    [[nodiscard]] const std::vector<Host>& hosts() const { return trace->job().hosts; }
    [[nodiscard]] std::int64_t worst_error() const {
        return std::max(*std::max_element(too_late.begin(), too_late.end()),
                        *std::max_element(too_early.begin(), too_early.end()));
    }

    SyntheticJob truth;
    std::unique_ptr<Trace> trace;
    std::vector<std::int64_t> too_late;  // by host
    std::vector<std::int64_t> too_early;
};

TEST_CASE("64 hosts that are seconds apart and drift end up agreeing") {
    const Pattern pattern =
        GENERATE(Pattern::stencil, Pattern::all_to_all, Pattern::master_workers);
    CAPTURE(pattern);
    const Aligned job({.pattern = pattern,
                       .ranks = 128,
                       .hosts = 64,
                       .steps = 100,
                       .compute_ns = 100'000'000,
                       .skew_ns = 5 * second,
                       .drift_ppm = 100,
                       .collectives = GENERATE(false, true)});
    job.check_honest();
    CHECK(job.worst_error() < 1000);
    for (std::int32_t index = 0; index < 64; ++index) {
        const Host& host = job.hosts()[index];
        const std::int64_t true_offset = -job.truth.clock(index).skew_ns;
        REQUIRE(host.fitted);
        REQUIRE(true_offset >= host.offset_ns - host.maybe_earlier_ns.value());
        REQUIRE(true_offset <= host.offset_ns + host.maybe_later_ns.value());
        REQUIRE(std::max(*host.maybe_earlier_ns, *host.maybe_later_ns) < 20'000);
        REQUIRE(host.drift_ppm == Approx(-job.truth.clock(index).drift_ppm).margin(0.2));
    }
}

TEST_CASE("drift that changes during a long run is followed") {
    const Pattern pattern =
        GENERATE(Pattern::stencil, Pattern::all_to_all, Pattern::master_workers);
    CAPTURE(pattern);
    const Aligned job({.pattern = pattern,
                       .ranks = 6,
                       .hosts = 6,
                       .steps = 3600,
                       .compute_ns = second,
                       .latency_ns = 1500,
                       .skew_ns = second,
                       .drift_ppm = 50,
                       .drift_change_ppm = 2});
    job.check_honest();
    CHECK(job.worst_error() < 3000);
}

TEST_CASE("random jobs end without a violation, and within their stated uncertainty") {
    for (std::uint64_t seed = 1; seed <= 60; ++seed) {
        CAPTURE(seed);
        std::mt19937_64 random(seed);
        const auto up_to = [&](int digits) {
            return static_cast<std::int64_t>(std::pow(10, random() % (digits * 10UL) / 10.0));
        };
        SyntheticOptions options{.pattern = static_cast<Pattern>(seed % 5), .seed = seed};
        options.hosts = static_cast<std::int32_t>(2 + random() % 7);
        options.ranks = options.hosts * static_cast<std::int32_t>(1 + random() % 3);
        options.steps = up_to(3);
        options.compute_ns = up_to(10);
        options.latency_ns = 200 + up_to(5);
        options.skew_ns = up_to(18);
        options.drift_ppm = static_cast<double>(up_to(2));
        Aligned(options).check_honest();
    }
}

TEST_CASE("one-way traffic bounds one side, and a silent host rests on its wall clock") {
    const Aligned job({.pattern = Pattern::one_way,
                       .ranks = 3,
                       .hosts = 3,
                       .skew_ns = second,
                       .seed = GENERATE(1U, 2U, 3U, 4U)});
    job.check_honest();
    const Host& receiver = job.hosts()[1];
    CHECK((receiver.fitted && receiver.maybe_earlier_ns && !receiver.maybe_later_ns));
    CHECK((receiver.offset_ns == 0) == (job.truth.clock(1).skew_ns > 0));
    const Host& silent = job.hosts()[2];
    CHECK_FALSE((silent.fitted || silent.maybe_earlier_ns || silent.maybe_later_ns));
    CHECK(silent.offset_ns == 0);
}

TEST_CASE("more collectives than memory holds are all respected") {
    Aligned({.pattern = Pattern::all_to_all,
             .ranks = 8,
             .hosts = 8,
             .steps = 40'000,
             .latency_ns = 20,
             .skew_ns = second,
             .drift_ppm = 100})
        .check_honest();
}

TEST_CASE("the aligned file does not depend on the threads") {
    const Scratch scratch;
    SyntheticJob(
        {.pattern = Pattern::stencil, .ranks = 16, .hosts = 8, .skew_ns = second, .drift_ppm = 100})
        .write(scratch / "job");
    with_threads(1, [&] { engine::merge_job({{scratch / "job"}, scratch / "1"}); });
    with_threads(2, [&] { engine::merge_job({{scratch / "job"}, scratch / "2"}); });
    CHECK((read_file(scratch / "1") == read_file(scratch / "2")));
}

/// A hand-built job of two ranks on each of two hosts, whose ticks are its times.
class TwoHosts {
public:
    using Describe = std::function<void(TraceBuilder&)>;

    explicit TwoHosts(const Describe& describe, clocks::EvidenceBudget budget = {})
        : clocks_(domains()) {
        TraceBuilder builder(4);
        builder.host("far", {2, 3});
        describe(builder);
        const auto settle = [&](engine::MergeWork& work, auto /*surveys*/,
                                const engine::ObserveJob& observe) {
            const auto apply = [&] {
                work.plan.conversions = {clocks_.conversion(0), clocks_.conversion(1)};
            };
            clocks::align(
                clocks_, work.job,
                [&](unsigned shift, const auto& visit) {
                    apply();
                    observe(shift, visit);
                },
                Scratch() / "journal", budget);
            apply();
        };
        trace = builder.build({}, settle);
    }

    [[nodiscard]] const Host& far() const { return clocks_.hosts()[1]; }

    std::unique_ptr<Trace> trace;

private:
    static clocks::ClockDomains domains() {
        clocks::ClockDomains both;
        for (const char* name : {"near", "far"}) {
            Process process;
            process.clock_domain = name;
            process.start = {0, 0, second};
            both.add(process, {});
        }
        return both;
    }

    clocks::Clocks clocks_;
};

// In these, something leaves rank 0 at 9000 and is on rank 2 by 2000.
TEST_CASE("every kind of message and of data dependency is evidence") {
    const auto collective = [](Call call, std::int32_t root) {
        return [=](TraceBuilder& job) {
            for (const std::int32_t rank : {0, 1, 2, 3}) {
                const std::int64_t start = rank < 2 ? 9000 : 1000;
                const Posted posted =
                    job.rank(rank).collective(call, start, start + 1000).root(root);
                if (info(call).is_nonblocking()) {
                    job.rank(rank).wait(start + 1000, start + 1000, {posted});
                }
            }
        };
    };
    const std::vector<TwoHosts::Describe> cases{
        [](TraceBuilder& job) {
            job.rank(0).sendrecv(9000, 9100, 2, 1);
            job.rank(2).sendrecv(1000, 2000, 3, 0);
        },
        [](TraceBuilder& job) {  // a local message goes to the first wildcard
            job.rank(3).send(100, 200, 2);
            job.rank(0).isend(9000, 9100, 2);
            job.rank(2).wait(1000, 2000,
                             {job.rank(2).irecv(10, 20, any).arrives_from(3),
                              job.rank(2).irecv(30, 40, any).arrives_from(0)});
        },
        [](TraceBuilder& job) {  // a local receive is cancelled first
            job.rank(2).wait(30, 40, {job.rank(2).irecv(10, 20, 3).cancelled()});
            job.rank(0).send(9000, 9100, 2);
            job.rank(2).recv(1000, 2000, 0);
        },
        [](TraceBuilder& job) {
            job.rank(0).start(9000, 9100, {job.rank(0).isend(10, 20, 2).as(Call::Send_init)});
            job.rank(2).wait(
                1000, 2000,
                job.rank(2).start(30, 40, {job.rank(2).irecv(10, 20, 0).as(Call::Recv_init)}));
        },
        [](TraceBuilder& job) {  // the first send is hidden by a pause
            job.rank(0).pause(10);
            job.rank(0).resume(8000).with({.sent_bytes = 1,
                                           .peer = 2,
                                           .tag = 0,
                                           .comm = world_comm,
                                           .part = Part::skipped_sends});
            job.rank(0).send(9000, 9100, 2);
            job.rank(2).recv(100, 200, 0);
            job.rank(2).recv(1000, 2000, 0);
        },
        collective(Call::Barrier, absent),
        collective(Call::Iallreduce, absent),
        collective(Call::Bcast, 0),
        collective(Call::Reduce, 2)};
    for (std::size_t index = 0; index < cases.size(); ++index) {
        CAPTURE(index);
        const Host far = TwoHosts(cases[index]).far();
        CHECK(far.fitted);
        CHECK((far.offset_ns >= 7000 && far.offset_ns <= 9000));
    }
}

TEST_CASE("a collective that need not wait is no evidence") {
    const Call call = GENERATE(Call::Allreduce, Call::Alltoallv, Call::Comm_dup);
    const TwoHosts aligned([&](TraceBuilder& job) {
        for (const std::int32_t rank : {0, 1, 2, 3}) {
            job.rank(rank).collective(call, rank < 2 ? 9000 : 1000, rank < 2 ? 9100 : 1100,
                                      call == Call::Allreduce ? 0 : 8);
        }
    });
    CHECK_FALSE(aligned.far().fitted);
    CHECK(aligned.far().offset_ns == 0);
}

TEST_CASE("uneven delays in a short run are not taken for drift") {
    const TwoHosts aligned([](TraceBuilder& job) {
        for (std::int64_t step = 0; step < 10; ++step) {
            const std::int64_t now = step * 1'000'000;
            job.rank(0).sendrecv(now, now + 30'000 + step * 9000, 2, 2);
            job.rank(2).sendrecv(now, now + 120'000 - step * 9000, 0, 0);
        }
    });
    CHECK(std::abs(aligned.far().drift_ppm) < 100);
}

TEST_CASE("what no working clock explains is counted as a violation") {
    const TwoHosts aligned([](TraceBuilder& job) {
        job.rank(0).recv(100, 1000, 2);
        job.rank(0).send(9000, 9100, 2);
        job.rank(2).recv(100, 1000, 0);
        job.rank(2).send(9000, 9100, 0);
    });
    CHECK(aligned.far().violations == 1);
    CHECK(violations_in(*aligned.trace) == 2);
}

TEST_CASE("the few quick messages count, however far off the first guess is") {
    constexpr std::int64_t steps = 80'000;
    const TwoHosts aligned([&](TraceBuilder& job) {
        for (std::int64_t step = 1; step <= steps; ++step) {
            const std::int64_t now = step * 10'000;
            job.rank(0).send(5 * second + now, 5 * second + now + 10, 2);
            job.rank(2).recv(now, now + (step % 20'000 == 1000 ? 500 - step / 200 : 5000), 0);
        }
    });
    CHECK(violations_in(*aligned.trace) == 0);
}

TEST_CASE("evidence beyond the budget still leaves no violation") {
    std::mt19937_64 random(GENERATE(1, 2, 3));
    const bool has_barriers = GENERATE(false, true);
    const TwoHosts aligned(
        [&](TraceBuilder& job) {
            for (std::int64_t step = 1; step <= 2000; ++step) {
                const std::int64_t now = step * 1'000'000;
                const std::int64_t far = now + 70'000 + now / 20'000;
                const auto wait = [&] {
                    return static_cast<std::int64_t>(200 + random() % 100'000);
                };
                if (has_barriers) {
                    for (const std::int32_t rank : {0, 1, 2, 3}) {
                        const std::int64_t all_in = rank < 2 ? now : far;
                        job.rank(rank).collective(Call::Barrier, all_in - wait(), all_in + wait());
                    }
                } else {
                    job.rank(0).sendrecv(now, now + wait(), 2, 2);
                    job.rank(2).sendrecv(far, far + wait(), 0, 0);
                }
            }
        },
        {.transits = 16, .intervals = 16});
    CHECK(violations_in(*aligned.trace) == 0);
    CHECK(aligned.far().violations == 0);
}

}  // namespace
}  // namespace mpitap::test
