// Everything that calls the OTF2 library.
#pragma once

#include "merge/export/otf2/spool.hpp"
#include "merge/export/tracks.hpp"

namespace mpitap::exports::otf2 {

/// What entries refer to, numbered densely in order of first use, as OTF2's readers expect.
class Numbering {
public:
    explicit Numbering(std::size_t keys) : numbers_(keys, unused) {}

    std::uint32_t operator()(std::size_t key) {
        if (numbers_[key] == unused) {
            numbers_[key] = static_cast<std::uint32_t>(keys_.size());
            keys_.push_back(key);
        }
        return numbers_[key];
    }
    /// By number.
    [[nodiscard]] const std::vector<std::size_t>& keys() const { return keys_; }

private:
    static constexpr std::uint32_t unused = std::numeric_limits<std::uint32_t>::max();

    std::vector<std::uint32_t> numbers_;
    std::vector<std::size_t> keys_;
};

struct Contents {
    std::vector<Track> tracks;
    Numbering regions;  // the key is a Call, or call_count + a name
    Numbering metrics;  // the key is a name
    Numbering comms;
};

void write_archive(const std::string& folder, const Job& job, const Contents& contents,
                   Spool& spool);

}  // namespace mpitap::exports::otf2
