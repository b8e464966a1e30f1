#include "tests/support/rank_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "core/storage/frame.hpp"
#include "core/support/hash.hpp"

namespace mpitap::test {
namespace {

Anchor anchor_at(std::int64_t ticks) { return {ticks, ticks, 1'700'000'000'000'000'000 + ticks}; }

}  // namespace

RankFiles::RankFiles(const std::string& folder, const RankSpec& spec)
    : spec_(spec), now_(spec.start) {
    process_.id =
        hash_bytes(fmt::format("{} {} {} {}", spec.key, spec.host, spec.rank, spec.start));
    process_.job_key = spec.key;
    process_.launcher = "hydra";
    process_.spawned = spec.spawned;
    process_.host = process_.clock_domain = spec.host;
    process_.command = {"/home/user/app"};
    process_.start = anchor_at(spec.start);
    stem_ = fmt::format("{}/rank-{}-{:x}", folder, spec.rank, process_.id);
    std::filesystem::create_directories(folder);
    append(storage::RankFileEncoder().start(process_));
    Definitions first;
    first.membership = {spec.rank, spec.world_size, spec.confirmed, true, "Some MPI"};
    define(first);
}

storage::Extent RankFiles::append(std::string_view bytes) {
    File(rank_file(), O_WRONLY | O_CREAT).write(size_, bytes);
    size_ += bytes.size();
    return {size_ - bytes.size(), bytes.size()};
}

storage::Extent RankFiles::define(Definitions definitions) {
    definitions.anchor = anchor_at(now_);
    return append(storage::RankFileEncoder().definitions(definitions));
}

storage::Extent RankFiles::block(const std::vector<Record>& records, StreamId stream) {
    for (const Record& record : records) {
        now_ = std::max(now_, record.start);
    }
    BlockInfo info{process_.id, spec_.rank, spec_.world_size, stream, events_[stream], 0, 0,
                   0,           0,          anchor_at(now_)};
    const storage::Extent extent = append(storage::RankFileEncoder().events(info, records));
    events_[stream] += info.events;
    return extent;
}

storage::Extent RankFiles::finish(Termination termination) {
    Definitions last;
    last.termination = termination;
    return define(last);
}

void RankFiles::write_vector(const std::vector<storage::RecoveredSegment>& segments) const {
    constexpr std::uint32_t capacity = 1023;
    const File file(vector_file(), O_WRONLY | O_CREAT | O_TRUNC);
    const storage::VectorHeader header{process_.id, spec_.rank, spec_.world_size, process_.start,
                                       anchor_at(now_)};
    std::string bytes = storage::make_preamble(storage::vector_file_magic).append(bytes_of(header));
    bytes.resize(storage::vector_page_bytes);
    for (const storage::RecoveredSegment& segment : segments) {
        const std::size_t end = bytes.size() + storage::segment_bytes(capacity);
        bytes.append(bytes_of(storage::SegmentHeader{
            storage::SegmentHeader::expected_mark, capacity, segment.stream, segment.first_event,
            static_cast<std::uint32_t>(segment.records.size())}));
        for (const Record& record : segment.records) {
            bytes.append(bytes_of(record));
        }
        bytes.resize(end);
    }
    file.write(0, bytes);
}

std::vector<Record> barriers(std::int64_t first_start, int count) {
    std::vector<Record> records;
    for (std::int64_t start = first_start; std::ssize(records) < count; start += 100) {
        records.push_back(
            {.start = start, .end = start + 10, .comm = world_comm, .call = Call::Barrier});
    }
    return records;
}

void damage(const std::string& path, std::uint64_t offset) {
    const File file(path, O_RDWR);
    std::string buffer;
    file.write(offset, std::string(1, static_cast<char>(~file.read(offset, 1, buffer).at(0))));
}

}  // namespace mpitap::test
