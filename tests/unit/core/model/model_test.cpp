#include <catch2/catch.hpp>
#include <cstdlib>
#include <random>

#include "core/model/catalogue.hpp"
#include "core/model/record.hpp"
#include "core/model/settings.hpp"
#include "core/support/error.hpp"
#include "core/support/hash.hpp"

namespace mpitap {
namespace {

TEST_CASE("the calls of format version 1 keep their numbers") {
    std::uint64_t hash = 0;
    for (std::size_t number = first_mpi_call; number < 596; ++number) {
        hash = hash_bytes(info(static_cast<Call>(number)).name, hash);
    }
    CHECK(hash == 10259563599296151281U);
}

TEST_CASE("a call is found by its name as people type it") {
    CHECK(find_call("MPI_Ibcast") == Call::Ibcast);
    CHECK(find_call("ibcast") == Call::Ibcast);
    CHECK(find_call("mpitap_flush") == Call::flush);
    CHECK_FALSE(find_call("Ibcastt"));
}

TEST_CASE("a list of ranks agrees with a plain vector") {
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
        std::mt19937_64 random(seed);
        std::vector<std::int32_t> ranks(random() % 40);
        std::generate(ranks.begin(), ranks.end(), [&, next = 0]() mutable {
            return next += 1 + static_cast<int>(random() % 8 / 6);
        });
        if (seed % 3 == 0) {
            std::shuffle(ranks.begin(), ranks.end(), random);
        }
        const RankList list(ranks);
        REQUIRE(list.expanded() == ranks);
        for (std::int32_t position = 0; position < list.size(); ++position) {
            REQUIRE(list.at(position) == ranks[position]);
            REQUIRE(list.position_of(ranks[position]) == position);
        }
        REQUIRE(list.at(list.size()) == unknown_peer);
        REQUIRE_FALSE(list.contains(0));
        REQUIRE((ranks.empty() || RankList::parse(list.text()).expanded() == ranks));
    }
}

TEST_CASE("a strided list of ranks is one range") {
    RankList odd;
    for (std::int32_t rank = 1; rank < 100'000; rank += 2) {
        odd.push_back(rank);
    }
    CHECK(odd.ranges().size() == 1);
}

TEST_CASE("lists of ranks may have spaces, and nothing else") {
    CHECK(RankList::parse(" 0, 4 - 6\r\n").expanded() == std::vector{0, 4, 5, 6});
    for (const char* bad : {"", "1,", "-1", "3-1", "1-2-3", "x", "0-99999999"}) {
        CHECK_THROWS_AS(RankList::parse(bad), Error);
    }
}

TEST_CASE("settings are read in any letter case, and a bad one takes its default") {
    // NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment
    setenv("MPITAP_LEVEL", " ALL\r", 1);
    setenv("MPITAP_START", "later", 1);
    std::vector<std::string> complaints;
    const Settings settings =
        read_settings([&](const std::string& cause) { complaints.push_back(cause); });
    unsetenv("MPITAP_LEVEL");
    unsetenv("MPITAP_START");
    // NOLINTEND(concurrency-mt-unsafe)
    CHECK(settings.level == Level::all);
    CHECK_FALSE(settings.start_paused);
    REQUIRE(complaints.size() == 1);
    CHECK_THAT(complaints[0],
               Catch::Contains("MPITAP_START") && Catch::Contains("recording, paused"));
}

}  // namespace
}  // namespace mpitap
