#include "merge/clocks/journal.hpp"

#include <algorithm>
#include <protozero/varint.hpp>

#include "core/storage/packing.hpp"

namespace mpitap::clocks {
namespace {

constexpr std::size_t full_page_bytes = 1U << 20;

}  // namespace

void Journal::add(const std::vector<std::uint32_t>& hosts,
                  std::span<const BarrierInterval> intervals) {
    const std::size_t before = page_.size();
    page_.resize(before + (1 + 3 * hosts.size()) * protozero::max_varint_length);
    char* out = page_.data() + before;
    const auto put = [&](std::uint64_t number) {
        out += protozero::add_varint_to_buffer(out, number);
    };
    if (hosts == last_.hosts) {
        put(0);
    } else {
        put(hosts.size());
        std::for_each(hosts.begin(), hosts.end(), put);
        last_.hosts = hosts;
        last_.intervals.resize(hosts.size());
    }
    for (std::size_t member = 0; member < intervals.size(); ++member) {
        put(storage::packing::zigzag_difference(intervals[member].last_in,
                                                last_.intervals[member].last_in));
        put(storage::packing::zigzag_difference(intervals[member].first_out,
                                                last_.intervals[member].first_out));
        last_.intervals[member] = intervals[member];
    }
    page_.resize(out - page_.data());
    if (page_.size() >= full_page_bytes) {
        if (!file_.is_open()) {
            file_ = File(path_, O_RDWR | O_CREAT | O_TRUNC);
        }
        file_.write(file_bytes_, page_);
        file_bytes_ += page_bytes_.emplace_back(page_.size());
        page_.clear();
    }
}

void Journal::replay_page(std::string_view page, Entry& entry, const Visitor& visit) {
    for (const char* next = page.begin(); next != page.end();) {
        const auto take = [&] { return protozero::decode_varint(&next, page.end()); };
        if (const std::size_t hosts = take(); hosts != 0) {
            entry.hosts.resize(hosts);
            entry.intervals.resize(hosts);
            std::generate(entry.hosts.begin(), entry.hosts.end(), take);
        }
        for (BarrierInterval& interval : entry.intervals) {
            interval.last_in = storage::packing::add_zigzag(interval.last_in, take());
            interval.first_out = storage::packing::add_zigzag(interval.first_out, take());
        }
        visit(entry.hosts, entry.intervals);
    }
}

void Journal::replay(const Visitor& visit) const {
    Entry entry;
    std::string buffer;
    std::uint64_t offset = 0;
    for (const std::size_t bytes : page_bytes_) {
        replay_page(file_.read(offset, bytes, buffer), entry, visit);
        offset += bytes;
    }
    replay_page(page_, entry, visit);
}

}  // namespace mpitap::clocks
