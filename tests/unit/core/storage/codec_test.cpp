#include "core/storage/codec.hpp"

#include <catch2/catch.hpp>
#include <random>

#include "core/support/error.hpp"

namespace mpitap {
namespace {

/// Mostly values that recur, so that predictions hit as well as miss; sometimes any bits at all.
template <typename Number>
Number some(std::mt19937_64& random) {
    const std::uint64_t choice = random() % 8;
    return static_cast<Number>(choice == 0 ? random() >> random() % 64 : choice - 4);
}

Batch random_batch(std::uint64_t seed, bool one_stream) {
    std::mt19937_64 random(seed);
    Batch batch;
    batch.records.resize(random() % 300);
    auto now = static_cast<std::int64_t>(random() >> 8U);
    for (Record& record : batch.records) {
        record = {.sent_bytes = some<std::int64_t>(random),
                  .received_bytes = some<std::int64_t>(random),
                  .request = some<std::uint64_t>(random),
                  .peer = some<std::int32_t>(random),
                  .tag = some<std::int32_t>(random),
                  .comm = some<std::uint32_t>(random),
                  .site = some<std::uint32_t>(random),
                  .call = static_cast<Call>(random() % call_count),
                  .op = some<Op>(random),
                  .failure = some<Failure>(random),
                  .flags = some<std::uint8_t>(random)};
        if (!batch.events.empty() && random() % 2 == 0) {
            record.part = random() % 2 == 0 ? Part::completed : Part::awaited;
            ++batch.events.back().part_count;
            continue;
        }
        record.start = now += static_cast<std::int64_t>(random() >> (20 + random() % 44));
        record.end = random() % 9 == 0 ? never : now + some<std::uint32_t>(random);
        batch.events.push_back({&record, 0, one_stream ? 0 : some<std::int32_t>(random),
                                one_stream ? 0 : some<std::uint32_t>(random)});
    }
    return batch;
}

bool same_event(const Event& left, const Event& right) {
    return left.rank == right.rank && left.thread == right.thread &&
           left.part_count == right.part_count && *left.head == *right.head;
}

TEST_CASE("any events survive the codec") {
    storage::Encoder encoder;
    storage::Decoder decoder;
    Batch decoded;
    for (std::uint64_t seed = 0; seed < 400; ++seed) {
        CAPTURE(seed);
        const bool one_stream = seed % 2 == 0;
        const Batch batch = random_batch(seed, one_stream);
        decoder.decode(one_stream ? encoder.encode(batch.records) : encoder.encode(batch.events),
                       decoded, one_stream ? storage::Order::one_stream : storage::Order::by_rank);
        REQUIRE(encoder.last_event_count() == batch.events.size());
        REQUIRE((decoded.records == batch.records));
        REQUIRE(std::equal(decoded.events.begin(), decoded.events.end(), batch.events.begin(),
                           batch.events.end(), same_event));
    }
}

TEST_CASE("packed events that are cut short are refused") {
    storage::Encoder encoder;
    storage::Decoder decoder;
    Batch decoded;
    const std::string packed(encoder.encode(random_batch(1, false).events));
    for (std::size_t size = 0; size < packed.size(); size += 7) {
        REQUIRE_THROWS_AS(decoder.decode(packed.substr(0, size), decoded), Error);
    }
}

TEST_CASE("a regular loop packs to almost nothing") {
    std::vector<Record> records;
    for (std::int64_t step = 0; step < 2000; ++step) {
        const auto request = static_cast<std::uint64_t>(step + 1);
        records.push_back(
            {step * 100, step * 100 + 30, 8, absent, request, 1, 7, 0, 1, Call::Isend});
        records.push_back(
            {.start = step * 100 + 40, .end = step * 100 + 90, .site = 2, .call = Call::Wait});
        records.push_back({.request = request, .part = Part::completed});
    }
    REQUIRE(storage::Encoder().encode(records).size() < records.size() / 4);
}

}  // namespace
}  // namespace mpitap
