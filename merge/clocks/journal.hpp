// Every barrier, kept on disk, so that a fit to a sample of them can be checked against all
// without matching the trace again.
#pragma once

#include <functional>
#include <string>

#include "core/support/file.hpp"
#include "merge/clocks/evidence.hpp"

namespace mpitap::clocks {

class Journal {
public:
    using Visitor =
        std::function<void(const std::vector<std::uint32_t>&, std::span<const BarrierInterval>)>;

    /// The file is made only when a page of memory is full.
    explicit Journal(std::string path) : path_(std::move(path)) {}

    void add(const std::vector<std::uint32_t>& hosts, std::span<const BarrierInterval> intervals);
    /// Throws a system error.
    void replay(const Visitor& visit) const;

private:
    /// Each time is stored as its difference from the one in the same place of the entry before.
    struct Entry {
        std::vector<std::uint32_t> hosts;
        std::vector<BarrierInterval> intervals;
    };

    static void replay_page(std::string_view page, Entry& entry, const Visitor& visit);

    std::string path_;
    File file_;
    std::uint64_t file_bytes_ = 0;
    std::vector<std::size_t> page_bytes_;
    std::string page_;
    Entry last_;
};

}  // namespace mpitap::clocks
