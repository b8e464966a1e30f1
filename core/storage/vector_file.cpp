#include "core/storage/vector_file.hpp"

#include <algorithm>
#include <cstring>

#include "core/model/limits.hpp"
#include "core/storage/frame.hpp"
#include "core/support/error.hpp"

namespace mpitap::storage {
namespace {

template <typename Value>
std::optional<Value> read_value(const File& file, std::uint64_t offset) {
    std::string buffer;
    if (file.read(offset, sizeof(Value), buffer).size() != sizeof(Value)) {
        return std::nullopt;
    }
    Value value;
    std::memcpy(&value, buffer.data(), sizeof value);
    return value;
}

bool is_head(const Record& record) { return record.part == Part::head; }

/// Makes the poll that was inside MPI an open event of its own.
void separate_poll_in_flight(std::vector<Record>& records) {
    const std::int64_t last_start = std::find_if(records.rbegin(), records.rend(), is_head)->start;
    std::vector<Record> poll;
    for (auto fold = records.begin(); fold != records.end(); ++fold) {
        if (!is_head(*fold) || !fold->is(flags::folded)) {
            continue;
        }
        const auto start = static_cast<std::int64_t>(fold->request);
        const bool in_flight = (fold->sent_bytes & poll_in_flight) != 0;
        fold->sent_bytes &= ~poll_in_flight;
        fold->request = no_request;
        // A poll that succeeded may already have its event.
        if (in_flight && start > last_start && poll.empty()) {
            poll.assign(fold, std::find_if(fold + 1, records.end(), is_head));
            Record& head = poll.front();
            head.start = start;
            head.end = never;
            head.sent_bytes = head.received_bytes = absent;
            head.flags &= static_cast<std::uint8_t>(~flags::folded);
        }
    }
    records.insert(records.end(), poll.begin(), poll.end());
}

/// Returns whether the segment is as its owner left it.
bool recover_segment(const File& file, std::uint64_t offset, const SegmentHeader& header,
                     RecoveredVector& into) {
    std::string buffer;
    const std::uint64_t first = offset + sizeof header;
    const std::uint64_t left = file.size() - std::min(first, file.size());
    const std::string_view bytes =
        file.read(first, std::min<std::uint64_t>(header.used * sizeof(Record), left), buffer);
    std::vector<Record> records(bytes.size() / sizeof(Record));
    std::copy_n(bytes.data(), records.size() * sizeof(Record),
                reinterpret_cast<char*>(records.data()));

    // A running rank may have reused the segment meanwhile; its rank file then has these events.
    const auto now = read_value<SegmentHeader>(file, offset);
    if (now && (now->first_event != header.first_event || now->stream != header.stream ||
                (now->used == 0 && header.used != 0))) {
        return true;
    }

    // The vector has no checksums, but zeroes and most noise do not look like a record.
    const auto damage = std::find_if(records.begin(), records.end(), [](const Record& record) {
        return !record.is_known() || record.spare != 0 || (is_head(record) && record.start <= 0);
    });
    records.erase(damage, records.end());
    if (records.empty() || !is_head(records.front())) {
        return header.used == 0;
    }
    const bool whole = records.size() == header.used;
    separate_poll_in_flight(records);
    into.segments.push_back({header.stream, header.first_event, std::move(records)});
    return whole;
}

}  // namespace

VectorHeader read_vector_header(const File& file) {
    std::string buffer;
    const auto header = read_value<VectorHeader>(file, preamble_bytes);
    if (!has_preamble(file.read(0, preamble_bytes, buffer), vector_file_magic, file.path()) ||
        !header) {
        throw Error(ErrorKind::damaged, file.path() + " does not start like a vector file");
    }
    return *header;
}

RecoveredVector recover_vector(const File& file) {
    RecoveredVector vector{read_vector_header(file), {}, false};
    const std::uint64_t size = file.size();
    for (std::uint64_t offset = vector_page_bytes; offset < size;) {
        const auto segment = read_value<SegmentHeader>(file, offset);
        if (segment && segment->mark == SegmentHeader::expected_mark &&
            segment->capacity <= limits::block_records && segment->used <= segment->capacity) {
            vector.damaged |= !recover_segment(file, offset, *segment, vector);
            offset += segment_bytes(segment->capacity);
        } else {
            // Zeroes are space that a killed rank had allocated but not yet used.
            vector.damaged |= !segment || segment->mark != 0;
            offset += vector_page_bytes;
        }
    }
    return vector;
}

}  // namespace mpitap::storage
