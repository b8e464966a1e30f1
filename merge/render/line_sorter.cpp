#include "merge/render/line_sorter.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "core/support/hash.hpp"
#include "core/support/message.hpp"
#include "merge/discover/workspace.hpp"
#include "merge/render/time_order.hpp"

namespace mpitap::render {
namespace {

constexpr std::size_t written_at_once = 1U << 17U;

File nameless_file() {
    const char* const folder =
        std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe): none sets it
    const discover::Workspace workspace(folder != nullptr && *folder != '\0' ? folder : "/tmp");
    return File(workspace.output(), O_RDWR | O_CREAT | O_EXCL);
}

}  // namespace

/// Reads back what one spill() wrote.
class LineSorter::Run {
public:
    Run(const File& file, std::span<const std::uint64_t> borders) : file_(file), borders_(borders) {
        advance();
    }

    /// It has no text after the last.
    [[nodiscard]] const Line& line() const { return line_; }

    void advance() {
        if (rest_.empty() && borders_.size() > 1) {
            rest_ = file_.read(borders_[0], borders_[1] - borders_[0], buffer_);
            borders_ = borders_.subspan(1);
        }
        std::size_t bytes = 0;
        unpack(line_.start, rest_);
        unpack(bytes, rest_);
        line_.text = rest_.substr(0, bytes);
        rest_.remove_prefix(line_.text.size());
    }

private:
    const File& file_;
    std::span<const std::uint64_t> borders_;
    std::string buffer_;
    std::string_view rest_;
    Line line_;
};

void LineSorter::add(TimedLines lines) {
    if (bytes_ > most_bytes_) {
        spill();
    }
    const std::string_view bytes = texts_.emplace_back(std::move(lines.bytes));
    bytes_ += bytes.size() + 2 * sizeof(Line) * lines.ends.size();
    std::size_t from = 0;
    for (const TimedLines::End end : lines.ends) {
        lines_.push_back({end.start, bytes.substr(from, end.position - from)});
        from = end.position;
    }
}

/// Visits the lines in memory in order, and forgets them.
template <typename Visit>
void LineSorter::drain(const Visit& visit) {
    constexpr std::size_t ahead = 8;
    sort_by_start(lines_, spare_);
    for (std::size_t line = 0; line < lines_.size(); ++line) {
        const std::string_view soon = lines_[std::min(line + ahead, lines_.size() - 1)].text;
        __builtin_prefetch(&soon.front());
        __builtin_prefetch(&soon[soon.size() / 2]);
        __builtin_prefetch(&soon.back());
        visit(lines_[line]);
    }
    lines_.clear();
    texts_.clear();
    bytes_ = 0;
}

void LineSorter::spill() {
    if (!file_.is_open()) {
        file_ = nameless_file();
    }
    std::vector<std::uint64_t> borders{runs_.empty() ? 0 : runs_.back().back()};
    drain([&](const Line& line) {
        out_ << bytes_of(line.start) << bytes_of(line.text.size()) << line.text;
        if (out_.size() >= written_at_once || &line == &lines_.back()) {
            file_.write(borders.back(), out_.view());
            borders.push_back(borders.back() + out_.size());
            out_.clear();
        }
    });
    runs_.push_back(std::move(borders));
}

void LineSorter::flush(const Write& write) {
    const auto put = [&](const Line& line) {
        if (out_.size() >= written_at_once) {
            write(out_.view());
            out_.clear();
        }
        out_ << line.text;
    };
    if (runs_.empty()) {
        drain(put);
    } else {
        spill();
        std::deque<Run> runs;
        for (const std::vector<std::uint64_t>& borders : runs_) {
            runs.emplace_back(file_, borders);
        }
        const auto is_earlier = [](const Run& one, const Run& other) {
            return std::pair(one.line().text.empty(), one.line().start) <
                   std::pair(other.line().text.empty(), other.line().start);
        };
        const auto earliest = [&] {
            return std::min_element(runs.begin(), runs.end(), is_earlier);
        };
        for (auto run = earliest(); !run->line().text.empty(); run = earliest()) {
            put(run->line());
            run->advance();
        }
        runs_.clear();
    }
    write(out_.view());
    out_.clear();
}

}  // namespace mpitap::render
