#include "core/index/block.hpp"

#include "core/matching/link_codec.hpp"
#include "core/storage/frame.hpp"
#include "core/storage/merged_events.hpp"

namespace mpitap::index {
namespace {

using matching::Link;
using storage::Column;

[[noreturn]] void refuse_block() {
    throw Error(ErrorKind::damaged, "a chunk's contents make no sense");
}

}  // namespace

void BlockEncoder::grow(std::size_t more) {
    std::vector<Record> larger(2 * (used_ + more));
    std::copy_n(records_.begin(), used_, larger.begin());
    for (Event& event : events_) {
        event.head = &larger[event.head - records_.data()];
    }
    records_.swap(larger);
}

void BlockEncoder::add(std::span<const Link> links) {
    const Link* last = &last_link_;
    for (const Link& link : links) {
        std::uint8_t* shape = link_shapes_.reserve();
        std::uint8_t* time = link_times_.reserve();
        matching::put_link(link, *std::exchange(last, &link), shape, time);
        link_shapes_.commit(shape);
        link_times_.commit(time);
    }
    last_link_ = *last;
}

void BlockEncoder::add(const RankHead& head, Window slice) {
    put_head(head, std::exchange(last_rank_, head.rank), slice, head_shapes_, head_times_);
}

void BlockEncoder::finish(std::string& out) {
    payload_.clear();
    encoder_.append_column(payload_, head_shapes_.view(), Column::repetitive);
    encoder_.append_column(payload_, head_times_.view(), Column::noisy);
    encoder_.append_column(payload_, link_shapes_.view(), Column::repetitive);
    encoder_.append_column(payload_, link_times_.view(), Column::noisy);
    storage::peers_to_distances(events_);
    payload_.append(encoder_.encode(events_));
    storage::append_frame(out, storage::FrameType::chunk, payload_);

    used_ = 0;
    events_.clear();
    last_link_ = {};
    last_rank_ = 0;
    for (storage::NumberWriter* column :
         {&head_shapes_, &head_times_, &link_shapes_, &link_times_}) {
        column->clear();
    }
}

void BlockDecoder::decode(std::string_view payload, Window slice, bool with_links,
                          std::span<const std::uint32_t> sites) {
    slice_ = slice;
    with_links_ = with_links;
    sites_ = sites;
    head_shapes_ = decoder_.take_column(payload, &columns_[0]);
    head_times_ = decoder_.take_column(payload, &columns_[1]);
    link_shapes_ = decoder_.take_column(payload, with_links ? &columns_[2] : nullptr);
    link_times_ = decoder_.take_column(payload, with_links ? &columns_[3] : nullptr);
    decoder_.decode(payload, batch_, storage::Order::by_rank);
    events_ = std::span(batch_.events).first(0);
    last_link_ = {};
    head_.rank = 0;
}

bool BlockDecoder::next_rank() {
    const std::span<const Event> rest(events_.data() + events_.size(),
                                      batch_.events.data() + batch_.events.size());
    if (!head_shapes_.has_more()) {
        if (!rest.empty()) {
            refuse_block();
        }
        return false;
    }
    take_head(head_, head_.rank, slice_, bounds_, head_shapes_, head_times_);
    if (head_.events > rest.size()) {
        refuse_block();
    }
    events_ = rest.first(head_.events);
    storage::distances_to_peers(events_);
    check_events();
    links_ = {};
    if (with_links_) {
        take_links();
    }
    if (!sites_.empty()) {
        rename_sites();
    }
    return true;
}

void BlockDecoder::check_events() const {
    const storage::EventCheck check(bounds_.job);
    const std::uint32_t threads = bounds_.job.ranks[head_.rank].threads;
    std::int64_t start = slice_.from_ns;
    for (const Event& event : events_) {
        if (event.rank != head_.rank || event.thread >= threads ||
            event->start < std::exchange(start, event->start) || !check.passes(event))
            [[unlikely]] {
            refuse_block();
        }
    }
    if (start >= slice_.to_ns) {
        refuse_block();
    }
}

void BlockDecoder::take_links() {
    if (head_.links > link_shapes_.end - link_shapes_.next) {
        refuse_block();
    }
    link_memory_.resize(std::max<std::size_t>(link_memory_.size(), head_.links));
    links_ = std::span(link_memory_).first(head_.links);
    const std::vector<RankInfo>& ranks = bounds_.job.ranks;
    const std::size_t sites = bounds_.job.sites.size();
    storage::NumberReader shapes = link_shapes_;
    storage::NumberReader times = link_times_;
    Link link = last_link_;
    for (Link& stored : links_) {
        matching::take_link(link, shapes.next, times.next);
        const std::uint32_t rank = static_cast<std::uint32_t>(head_.rank) + link.rank_offset;
        if (shapes.next > shapes.end || times.next > times.end ||
            link.match >= matching::Match::end || link.site >= sites || rank >= ranks.size() ||
            (link.thread != 0 && link.thread >= ranks[rank].threads) ||
            link.lag_ns >= limits::latest_ns) [[unlikely]] {
            refuse_block();
        }
        stored = link;
    }
    link_shapes_ = shapes;
    link_times_ = times;
    last_link_ = link;
}

void BlockDecoder::rename_sites() {
    const auto rename = [&](auto&... sites) { ((sites = sites_[sites]), ...); };
    for (const Event& event : events_) {
        for (const Record& record : event.records()) {
            rename(const_cast<Record&>(record).site);  // it lies in `batch_`
        }
    }
    for (Link& link : links_) {
        rename(link.site);
    }
    for (NextCall& next : head_.next_calls) {
        rename(next.point.site);
    }
    if (head_.begins) {
        for (ThreadState& thread : head_.state.threads) {
            rename(thread.last.site, thread.from.site);
        }
        for (CarriedCall& carried : head_.state.calls) {
            rename(carried.call.site, carried.awaited.partner.site);
        }
        for (Operation& op : head_.state.requests) {
            rename(op.site, op.posting.site, op.partner.site);
        }
    }
}

}  // namespace mpitap::index
