#include "interpose/recorder/folds.hpp"

namespace mpitap::recorder {
namespace {

constexpr std::size_t searched_in_turn = 8;

}  // namespace

void Folds::start(const Stream& stream, Record* head, std::int64_t end, std::string_view key) {
    // After each of these stores a kill finds exactly one call.
    head->sent_bytes = 1;
    head->received_bytes = end - head->start;
    __atomic_store_n(&head->flags, head->flags | flags::folded, __ATOMIC_RELEASE);
    __atomic_store_n(&head->end, end, __ATOMIC_RELEASE);

    if (&stream != stream_ || stream.position() != position_ + 1) {
        folds_.clear();
        keys_.clear();
        if (!by_hash_.empty()) {
            by_hash_ = {};
        }
    }
    stream_ = &stream;
    position_ = stream.position();
    latest_ = folds_.size();
    if (latest_ >= searched_in_turn) {
        by_hash_[hash_bytes(key, head->site)] = latest_;
    }
    folds_.push_back({head, head->site, head->call, keys_.size(), key.size()});
    keys_.append(key);
}

const Fold* Folds::search(std::uint32_t site, Call call, std::string_view key) {
    for (latest_ = 0; latest_ < std::min(folds_.size(), searched_in_turn); ++latest_) {
        if (matches(folds_[latest_], site, call, key)) {
            return &folds_[latest_];
        }
    }
    if (!by_hash_.empty()) {
        const auto found = by_hash_.find(hash_bytes(key, site));
        if (found != by_hash_.end() && matches(folds_[found->second], site, call, key)) {
            latest_ = found->second;
            return &folds_[latest_];
        }
    }
    return nullptr;
}

}  // namespace mpitap::recorder
