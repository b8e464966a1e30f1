// A slice is read rank by rank, and a dump is in order of time.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "core/support/file.hpp"
#include "merge/render/buffer.hpp"

namespace mpitap::render {

/// Lines that are not empty, each of an event.
struct TimedLines {
    struct End {
        std::int64_t start = 0;  // of the line's event
        std::size_t position = 0;
    };

    std::string bytes;
    std::vector<End> ends;
};

class LineSorter {
public:
    /// Beyond `most_bytes`, lines wait in a temporary file.
    explicit LineSorter(std::size_t most_bytes) : most_bytes_(most_bytes) {}

    void add(TimedLines lines);
    /// Writes all that were added, in order of start. Those that tie keep their order.
    void flush(const Write& write);

private:
    struct Line {
        std::int64_t start = 0;
        std::string_view text;
    };
    class Run;

    template <typename Visit>
    void drain(const Visit& visit);
    void spill();

    std::size_t most_bytes_;
    std::size_t bytes_ = 0;
    std::deque<std::string> texts_;
    std::vector<Line> lines_;
    std::vector<Line> spare_;
    Buffer out_;

    File file_;
    /// The borders of each sorted run's blocks in the file. A block holds whole lines.
    std::vector<std::vector<std::uint64_t>> runs_;
};

}  // namespace mpitap::render
