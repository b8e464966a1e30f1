#include "core/storage/spill.hpp"

#include <unistd.h>

#include <algorithm>

#include "core/support/error.hpp"

namespace mpitap::storage {

Spill::Spill(std::string path, std::size_t worker, std::size_t workers)
    : path_(std::move(path)),
      worker_(worker),
      own_(path_of(worker), O_WRONLY | O_CREAT | O_TRUNC),
      files_(workers) {}

std::string Spill::path_of(std::size_t worker) const {
    return path_ + "-" + std::to_string(worker);
}

std::uint64_t Spill::append(std::string_view bytes) {
    const std::uint64_t offset = size_.fetch_add(bytes.size());
    own_.write(offset, bytes);
    return offset;
}

void Spill::add(std::span<const Fragment> fragments) {
    fragments_.insert(fragments_.end(), fragments.begin(), fragments.end());
}

void Spill::seal() {
    own_.close();
    std::stable_sort(
        fragments_.begin(), fragments_.end(),
        [](const Fragment& one, const Fragment& other) { return one.bucket < other.bucket; });
}

std::string_view Spill::read(const Fragment& fragment, std::string& buffer) const {
    File& file = files_[fragment.worker];
    if (const std::lock_guard lock(opening_); !file.is_open()) {
        file = File(path_of(fragment.worker));
    }
    buffer.resize(std::max(buffer.size(), fragment.bytes + longest_entry_bytes));
    const std::string_view bytes = file.read(fragment.offset, fragment.bytes, buffer);
    if (hash_bytes(bytes) != fragment.checksum) {
        throw Error(ErrorKind::system,
                    file.path() + " does not read back as it was written; use another disk");
    }
    return bytes;
}

void Spill::read(std::uint64_t bucket, std::string& buffer,
                 const std::function<void(NumberReader)>& visit) const {
    for (auto fragment =
             std::partition_point(fragments_.begin(), fragments_.end(),
                                  [&](const Fragment& each) { return each.bucket < bucket; });
         fragment != fragments_.end() && fragment->bucket == bucket; ++fragment) {
        const std::size_t bytes = read(*fragment, buffer).size();
        auto* const first = reinterpret_cast<std::uint8_t*>(buffer.data());
        visit({first, first + bytes});
    }
}

void Spill::remove() {
    unlink(path_of(worker_).c_str());
    files_.clear();
    fragments_ = {};
}

}  // namespace mpitap::storage
