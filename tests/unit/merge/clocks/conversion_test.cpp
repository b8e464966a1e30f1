#include <algorithm>
#include <catch2/catch.hpp>
#include <random>

#include "merge/clocks/clocks.hpp"

namespace mpitap {
namespace {

constexpr std::int64_t second = 1'000'000'000;
constexpr std::int64_t some_wall = 1'700'000'000 * second;

/// On a counter of 2.5 GHz.
Anchor anchor_at(std::int64_t ns, std::int64_t wall_error = 0) {
    return {7'000'000'000'000 + ns * 5 / 2, 900 * second + ns, some_wall + ns + wall_error};
}

clocks::Clocks one_domain(const std::vector<Anchor>& all) {
    discover::Anchors anchors;
    for (const Anchor& anchor : all) {
        anchors.add(anchor);
    }
    clocks::ClockDomains domains;
    domains.add({}, anchors);
    return clocks::Clocks(domains);
}

std::vector<Anchor> each_second(int count) {
    std::vector<Anchor> all;
    all.reserve(count);
    for (int index = 0; index < count; ++index) {
        all.push_back(anchor_at(index * second));
    }
    return all;
}

bool converts(const clocks::Clocks& clocks, std::int64_t ns) {
    return std::abs(clocks.conversion(0)(anchor_at(ns).ticks) - ns) <= 1;
}

TEST_CASE("ticks convert to the nanosecond, whatever the order of the anchors") {
    std::vector<Anchor> all = each_second(1000);
    std::mt19937_64 random(1);
    std::shuffle(all.begin(), all.end(), random);
    const clocks::Clocks clocks = one_domain(all);
    CHECK(clocks.start_wall_ns() == some_wall);
    CHECK(converts(clocks, 0));
    CHECK(converts(clocks, 864'000 * second));
    CHECK(clocks.conversion(0).duration(2500) == Approx(1000).margin(1));
    CHECK(clocks.troubles().empty());
}

TEST_CASE("two anchors microseconds apart give a rate, and one gives a warning") {
    CHECK(converts(one_domain({anchor_at(0), anchor_at(4000)}), second));
    CHECK(one_domain({anchor_at(0)}).troubles().size() == 1);
}

TEST_CASE("ticks that are the monotonic clock stay as they are") {
    const clocks::Clocks clocks =
        one_domain({{1000, 1030, some_wall}, {5000, 5090, some_wall + 4000}});
    CHECK(clocks.conversion(0)(1000 + 3600 * second) == 3600 * second);
}

TEST_CASE("a step of the wall clock moves no event, and later readings follow it") {
    std::vector<Anchor> all = each_second(20);
    for (std::size_t index = 10; index < all.size(); ++index) {
        all[index].wall_ns -= 3600 * second;
    }
    const clocks::Clocks clocks = one_domain(all);
    CHECK(converts(clocks, 15 * second));
    CHECK(clocks.from_wall(some_wall + (25 - 3600) * second) == Approx(25 * second).margin(1));
}

TEST_CASE("one absurd anchor changes nothing") {
    const std::vector<Anchor> absurd{{-5, 3, 9},
                                     {never, never, never},
                                     {1, 2, 3},
                                     {std::int64_t{1} << 61, 5, some_wall},
                                     {anchor_at(second / 2).ticks, 0, 0},
                                     anchor_at(second / 2, 1'000'000 * second)};
    for (const Anchor& anchor : absurd) {
        CAPTURE(anchor.ticks);
        std::vector<Anchor> all = each_second(5);
        all.push_back(anchor);
        const clocks::Clocks clocks = one_domain(all);
        CHECK(clocks.start_wall_ns() == some_wall);
        CHECK(converts(clocks, 3 * second));
    }
}

TEST_CASE("any anchors and corrections give times that are in range and in order") {
    std::mt19937_64 random(2);
    const auto anything = [&] { return static_cast<std::int64_t>(random()) >> random() % 64; };
    for (int round = 0; round < 2000; ++round) {
        discover::Anchors anchors;
        for (auto count = random() % 20; count > 0; --count) {
            anchors.add({anything(), anything(), anything()});
        }
        const discover::TickLine line = anchors.fit();
        const clocks::Conversion convert(line, anything(), {{0, -1000, 23, -900}, 10});
        std::vector<std::int64_t> ticks{std::numeric_limits<std::int64_t>::min(), never};
        for (int count = 0; count < 50; ++count) {
            ticks.push_back(anything());
            ticks.push_back(line.first.ticks + static_cast<std::int64_t>(random() % 4000));
        }
        std::sort(ticks.begin(), ticks.end());
        std::transform(ticks.begin(), ticks.end(), ticks.begin(), convert);
        REQUIRE(std::is_sorted(ticks.begin(), ticks.end()));
        REQUIRE((ticks.front() >= 0 && ticks.back() <= clocks::Conversion::latest_ns));
    }
}

TEST_CASE("domains are first laid out by their wall clocks") {
    clocks::ClockDomains domains;
    Process process;
    const auto add = [&](const char* domain, std::int64_t wall_error) {
        process.clock_domain = process.host = domain;
        process.start = anchor_at(0, wall_error);
        discover::Anchors anchors;
        anchors.add(anchor_at(second, wall_error));
        return domains.add(process, anchors);
    };
    CHECK(add("a", 0) == 0);
    CHECK(add("b", -second) == 1);
    CHECK(add("a", 0) == 0);
    const clocks::Clocks clocks(domains);
    CHECK(clocks.conversion(0)(anchor_at(0).ticks) == second);
    CHECK(clocks.conversion(1)(anchor_at(0).ticks) == 0);
    CHECK_FALSE(clocks.hosts()[1].fitted);
}

}  // namespace
}  // namespace mpitap
