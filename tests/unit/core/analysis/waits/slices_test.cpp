// The answer does not depend on slices, threads or the order of adding, and windows add up.
#include <catch2/catch.hpp>
#include <map>
#include <random>

#include "core/analysis/waits/totals.hpp"
#include "core/analysis/waits/waits.hpp"
#include "tests/unit/core/analysis/cells.hpp"

using namespace mpitap;
using test::Lines;

namespace {

/// Threads that work, pass messages in several ways and meet, all at random. Two ranks have two.
class RandomJob {
public:
    static constexpr std::int32_t ranks = 5;
    static constexpr std::int32_t threads = 7;

    explicit RandomJob(std::uint64_t seed) : random_(seed) {
        job.init(0, 10);
        for (int round = 0; round < 120; ++round) {
            const auto from = static_cast<std::int32_t>(below(threads));
            work(from);
            if (below(8) == 0) {
                meet();
            } else {
                pass(from, static_cast<std::int32_t>((from + 1 + below(threads - 1)) % threads));
            }
        }
        end_ns = *std::max_element(now_.begin(), now_.end()) + 5;
        for (std::int32_t rank = 0; rank < ranks; ++rank) {
            job.rank(rank).call(Call::Finalize, end_ns - rank, end_ns + 5);
        }
    }

    TraceBuilder job{ranks};
    std::int64_t end_ns = 0;

private:
    std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random_() % limit); }
    std::int64_t later(std::int32_t thread, std::int64_t most) {
        return now_[thread] += 1 + below(most);
    }
    RankBuilder on(std::int32_t thread) { return job.rank(thread % ranks, thread / ranks); }
    std::string site() { return "a.c:" + std::to_string(1 + below(3)); }

    void work(std::int32_t thread) {
        for (std::int64_t calls = below(6) == 0 ? 40 : below(2); calls > 0; --calls) {
            const std::int64_t start = later(thread, 50);
            const std::int64_t end = later(thread, 50);
            const std::int64_t choice = below(12);
            if (choice == 0) {
                on(thread).region(start, end, "solve");
            } else if (choice == 1) {
                on(thread).flush(start, end);
            } else {
                on(thread).call(Call::Comm_free, start, end).at(site());
            }
        }
    }

    void meet() {
        const std::int64_t end = *std::max_element(now_.begin(), now_.end()) + 200;
        for (std::int32_t rank = 0; rank < ranks; ++rank) {
            job.rank(rank).collective(Call::Barrier, later(rank, 150), end).at("b.c:1");
            now_[rank] = end;
        }
    }

    void pass(std::int32_t from, std::int32_t to) {
        const std::int64_t sent = later(from, 500);
        on(from).send(sent, later(from, 20), to % ranks).at(site()).tag(++tag_);
        const RankBuilder receiver = on(to);
        const std::int64_t start = later(to, 100);
        const auto arrival = [&] { return now_[to] = std::max(now_[to], sent) + 1 + below(30); };
        if (below(2) == 0) {
            receiver.recv(start, arrival(), from % ranks).at(site()).tag(tag_);
            return;
        }
        const Posted request =
            receiver.irecv(start, later(to, 5), from % ranks).at(site()).tag(tag_);
        const std::int64_t waiting = later(to, 20);
        if (below(2) == 0) {
            receiver.wait(waiting, arrival(), {request}).at(site());
            return;
        }
        const std::int64_t polled = arrival();
        receiver.polls(waiting, polled, 5, (polled - waiting) / 2, {request}).at("c.c:1");
        if (below(2) == 0) {  // the same loop polls for something else
            receiver.polls(waiting + 1, polled, 5, (polled - waiting) / 3).as(Call::Iprobe);
        }
        const std::int64_t success = later(to, 5);
        receiver.wait(success, later(to, 5), {request}).as(Call::Test).at("c.c:1");
    }

    std::mt19937_64 random_;
    std::int32_t tag_ = 0;
    std::vector<std::int64_t> now_ = std::vector<std::int64_t>(threads, 10);
};

Result waits_in(const Trace& trace, const Selection& selection = {}) {
    return analysis::result_of<waits::Waits>(trace, selection);
}

Lines all_lines(const Result& result) {
    Lines all = result.notices;
    for (const Table& table : result.tables) {
        Lines columns;
        for (const Column& column : table.columns) {
            columns.push_back(column.key);
        }
        for (const std::string& line : test::lines_of(result, table.key, columns)) {
            all.push_back(table.key + ": " + line);
        }
    }
    return all;
}

using Times = std::map<std::string, std::int64_t>;

/// Waits by place and cause, and the path by code.
void add_times(const Result& result, Times& times) {
    for (const auto& [key, columns] :
         {std::pair{"waits", Lines{"kind", "rank", "call", "site", "cause_rank", "time_ns"}},
          {"critical_path", {"rank", "code", "time_ns"}}}) {
        for (const std::string& line : test::lines_of(result, key, columns)) {
            times[line.substr(0, line.rfind(' '))] += std::stoll(line.substr(line.rfind(' ')));
        }
    }
}

/// Two pairs of ranks that have nothing to do with each other, unless they meet now and then.
std::unique_ptr<Trace> long_pairs(bool meet) {
    TraceBuilder job(4);
    job.init(0, 0);
    constexpr std::int64_t steps = 80'000;
    for (std::int64_t time = 0; time < steps * 100; time += 100) {
        for (const std::int32_t rank : {0, 2}) {
            if (meet && time % 100'000 == 0) {
                job.rank(rank).collective(Call::Barrier, time + 1 + rank, time + 9);
                job.rank(rank + 1).collective(Call::Barrier, time + 2 + rank, time + 9);
            }
            job.rank(rank).send(time + 50, time + 55, rank + 1);
            job.rank(rank + 1).recv(time + 10, time + 60, rank);
        }
    }
    for (std::int32_t rank = 0; rank < 4; ++rank) {
        job.rank(rank).call(Call::Finalize, steps * 100 + rank, steps * 100 + 9);
    }
    return job.build({});
}

}  // namespace

TEST_CASE("waits and path are the same for any slices and threads") {
    const RandomJob random(GENERATE(range(1, 9)));
    const Selection selection =
        GENERATE_REF(Selection(), Selection{{random.end_ns / 3, random.end_ns / 2}, {}},
                     Selection{{}, RankList::parse("1,3")}, Selection{{}, {}, "solve"});
    const Lines whole = all_lines(waits_in(*random.job.build({}), selection));
    CHECK((whole.size() > 10 || selection.region));
    for (const int records : {1, 7, 60}) {
        const std::unique_ptr<Trace> trace = random.job.build(tiny_sizes(records));
        with_threads(records == 7 ? 1 : 2,
                     [&] { CHECK(all_lines(waits_in(*trace, selection)) == whole); });
    }
}

TEST_CASE("the waits and paths of adjoining windows add up to the whole") {
    const std::uint64_t seed = GENERATE(range(1, 9));
    const RandomJob job(seed);
    const std::unique_ptr<Trace> trace = job.job.build(tiny_sizes(10));
    std::mt19937_64 random(seed);
    Times parts;
    for (std::int64_t from_ns = 0; from_ns < job.end_ns;) {
        const auto to_ns = from_ns + 1 + static_cast<std::int64_t>(random() % (job.end_ns / 4));
        add_times(waits_in(*trace, {{from_ns, to_ns}, {}}), parts);
        from_ns = to_ns;
    }
    Times whole;
    const Result result = waits_in(*trace);
    add_times(result, whole);
    CHECK(parts == whole);

    std::int64_t length_ns = 0;
    for (const std::string& time : test::lines_of(result, "critical_ranks", {"time_ns"})) {
        length_ns += std::stoll(time);
    }
    CHECK(length_ns == job.end_ns - 10);
}

TEST_CASE("the cause is the longest of however many things the late rank did") {
    std::mt19937_64 random(GENERATE(1, 2, 3));
    constexpr std::int32_t ranks = 60;
    TraceBuilder job(ranks);
    job.init(0, 0);
    std::vector<std::pair<Window, std::string>> things;
    std::string last = "MPI_Init";
    std::int64_t time = 0;
    for (int call = 0; call <= 500; ++call) {
        const std::string site = "a.c:" + std::to_string(call + 1);
        const std::int64_t start = time + 1 + static_cast<std::int64_t>(random() % 200);
        things.emplace_back(Window{time, start}, std::exchange(last, site) + " -> " + site);
        time = start + static_cast<std::int64_t>(random() % 200);
        if (call < 500) {
            job.rank(0).call(Call::Comm_free, start, time).at(site);
            things.emplace_back(Window{start, time}, "in MPI_Comm_free at " + site);
        } else {
            job.rank(0).collective(Call::Barrier, start, time + 1).at(site);
        }
    }
    Lines expected;
    for (std::int32_t rank = 1; rank < ranks; ++rank) {
        const Window wait{static_cast<std::int64_t>(random() % things.back().first.to_ns), never};
        job.rank(rank).collective(Call::Barrier, wait.from_ns, time + 1);
        const auto is_shorter = [&](const auto& one, const auto& other) {
            return wait.clip(one.first).length_ns() < wait.clip(other.first).length_ns();
        };
        expected.push_back(std::to_string(rank) + " " +
                           std::max_element(things.rbegin(), things.rend(), is_shorter)->second);
    }
    for (const engine::Sizes& sizes : {engine::Sizes(), tiny_sizes(100)}) {
        CHECK_THAT(test::lines_of(waits_in(*job.build(sizes)), "waits", {"rank", "cause_code"}),
                   Catch::UnorderedEquals(expected));
    }
}

TEST_CASE("a window far from the end has the whole run's path, or says that it may not") {
    const bool meet = GENERATE(true, false);
    const Result result = waits_in(*long_pairs(meet), {{1010, 2010}, {}});
    CHECK(test::lines_of(result, "critical_ranks", {"rank", "time_ns"}) == Lines{"2 1000"});
    CHECK(result.notices.size() == (meet ? 0 : 1));
}

TEST_CASE("too many causes are lumped together in any order, keeping the sums and the large ones") {
    constexpr std::int32_t causes = 150'000;
    const auto add = [](waits::WaitTotals& totals, std::int32_t cause) {
        const std::int64_t time_ns = cause == 5 ? 1000 : cause % 10 == 0 ? 20 : 1;
        totals.add({{}, 0, {cause}, {cause}, waits::length_class_of(time_ns)},
                   waits::WaitTotal::of(time_ns, 0));
    };
    waits::WaitTotals together;
    std::array<waits::WaitTotals, 2> apart;
    for (std::int32_t cause = 0; cause < causes; ++cause) {
        add(together, cause);
        add(apart.at(cause % 2), causes - 1 - cause);
    }
    apart[0].merge(apart[1]);
    for (waits::WaitTotals* totals : {&together, apart.data()}) {
        const std::vector<waits::WaitEntry> entries = totals->finish();
        std::int64_t sum = 0;
        std::int64_t large = 0;
        for (const auto& [key, count] : entries) {
            sum += count.time_ns;
            large += key.cause.rank == 5 ? count.time_ns : 0;
        }
        CHECK(entries.size() == causes / 10 + 2);
        CHECK(sum == causes + causes / 10 * 19 + 999);
        CHECK(large == 1000);
        CHECK(totals->margins().origins.size() == causes);
        CHECK(totals->least_detailed_ns() == 4);
    }
}
