#include "merge/export/otf2/spool.hpp"

#include <algorithm>
#include <array>
#include <protozero/varint.hpp>

namespace mpitap::exports::otf2 {
namespace {

constexpr std::size_t memory_bytes = 32U << 20;
constexpr std::size_t smallest_block = 4U << 10;
constexpr std::size_t largest_block = 256U << 10;
constexpr std::size_t longest_entry = 8UL * protozero::max_varint_length;

void decode(std::string_view bytes, Entry& entry, const std::function<void(const Entry&)>& visit) {
    const char* next = bytes.begin();
    const auto take = [&] { return protozero::decode_varint(&next, bytes.end()); };
    while (next != bytes.end()) {
        entry.what = static_cast<What>(take());
        entry.time += static_cast<std::int64_t>(take());
        entry.subject = take();
        if (entry.what >= What::enter_at_site) {
            entry.number = take();
        }
        if (entry.what >= What::send) {
            entry.peer = take();
            entry.tag = take();
            entry.sent_bytes = take();
            entry.received_bytes = take();
        }
        visit(entry);
    }
}

}  // namespace

Spool::Spool(const std::string& path, std::size_t expected_tracks)
    : file_(path, O_RDWR | O_CREAT | O_EXCL),
      block_bytes_(
          std::clamp(memory_bytes / (expected_tracks + 1), smallest_block, largest_block)) {}

void Spool::add(std::uint32_t track, const Entry& entry) {
    if (track >= queues_.size()) {
        queues_.resize(track + 1);
    }
    Queue& queue = queues_[track];
    std::array<char, longest_entry> bytes;
    std::size_t size = 0;
    const auto put = [&](std::uint64_t value) {
        size += protozero::add_varint_to_buffer(&bytes[size], value);
    };
    put(static_cast<std::uint64_t>(entry.what));
    put(entry.time - queue.time);
    put(entry.subject);
    if (entry.what >= What::enter_at_site) {
        put(entry.number);
    }
    if (entry.what >= What::send) {
        put(entry.peer);
        put(entry.tag);
        put(entry.sent_bytes);
        put(entry.received_bytes);
    }
    queue.time = entry.time;
    if (queue.tail.size() + size > block_bytes_) {
        file_.write(file_bytes_, queue.tail);
        queue.blocks.push_back({file_bytes_, queue.tail.size()});
        file_bytes_ += queue.tail.size();
        queue.tail.clear();
    }
    queue.tail.append(bytes.data(), size);
}

void Spool::replay(std::uint32_t track, const std::function<void(const Entry&)>& visit) {
    if (track >= queues_.size()) {
        return;
    }
    const Queue queue = std::move(queues_[track]);
    Entry entry;
    std::string buffer;
    for (const Block& block : queue.blocks) {
        decode(file_.read(block.offset, block.bytes, buffer), entry, visit);
    }
    decode(queue.tail, entry, visit);
}

}  // namespace mpitap::exports::otf2
