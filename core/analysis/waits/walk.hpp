// Follows the critical path back in time.
//
// A slice is read before it is known on which thread the path enters it. So it tells where the path
// would leave for each thread, and its own part of the path is added later.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/analysis/waits/graph.hpp"
#include "core/analysis/waits/path.hpp"
#include "core/timeline/scope.hpp"

namespace mpitap::waits {

struct Passage {
    ThreadId entry;
    ThreadId exit;  // no rank if the path begins in the slice
    bool is_possible = true;
};

/// Where the last rank called MPI_Finalize, or last showed a sign of life.
struct PathEnd {
    explicit PathEnd(const index::Outline& outline);

    ThreadId thread;
    std::int64_t time_ns = -1;
};

/// By entry.
std::vector<Passage> passages_of(Graph& graph, const PathEnd& end);

void add_path(Graph& graph, ThreadId entry, const PathEnd& end, const index::Outline& outline,
              const timeline::Scope& scope, Path& path);

/// Knows the thread that the path is on between two slices.
///
/// A window does not read up to the end of the path. It follows all paths from a little after its
/// own end, since they soon run together.
class PathFinder {
public:
    PathFinder(const index::Outline& outline, Window window);

    [[nodiscard]] const PathEnd& end() const { return end_; }
    /// The last one that it needs.
    [[nodiscard]] std::uint32_t last_slice() const { return last_slice_; }

    /// From the last slice to the first.
    void pass(std::uint32_t slice, std::span<const Passage> passages);
    /// For the next slice. No rank if the path is over, or not known yet.
    [[nodiscard]] ThreadId entry() const {
        return paths_.size() == 1 && !is_open_ ? paths_[0] : ThreadId();
    }
    /// Whether the paths had not run together by the window.
    [[nodiscard]] bool is_guess() const { return is_guess_; }

private:
    void vote();

    PathEnd end_;
    std::uint32_t window_slice_ = 0;  // the last of them
    std::uint32_t last_slice_ = 0;
    /// The first is that of the thread on which the path ends. Until the window, the others are the
    /// possible ones.
    std::vector<ThreadId> paths_;
    bool is_open_ = false;  // the possible ones are still to be found
    bool is_guess_ = false;
};

}  // namespace mpitap::waits
