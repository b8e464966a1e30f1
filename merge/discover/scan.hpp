// Everything that one process's files hold, except the events themselves.
#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/support/file.hpp"
#include "merge/discover/anchors.hpp"
#include "merge/discover/block.hpp"
#include "merge/discover/discovery.hpp"

namespace mpitap::discover {

struct Loss {
    std::uint32_t thread = 0;
    std::int64_t from_ticks = 0;
    std::int64_t to_ticks = never;
    std::optional<std::uint64_t> events;
};

enum class Liveness : std::uint8_t { ended, running, unknown };

struct ScannedProcess : FoundProcess {
    /// All of its definitions together; `anchor` is the latest. Membership and termination are set.
    Definitions definitions;
    Anchors anchors;
    std::optional<std::int64_t> ready_ticks;  // when MPI had started
    std::int64_t last_ticks = 0;              // its last sign of life
    Liveness liveness = Liveness::ended;
    /// Each event once, in order. Block::file counts `rank_files`, and then the tails.
    std::map<StreamId, std::vector<Block>> streams;
    std::vector<Loss> losses;
    std::vector<std::string> parent_files;  // of a process that only forked this one
    bool end_lost = false;
    bool fully_read = true;  // else its files hold bytes that were no use

    [[nodiscard]] const Membership& membership() const { return *definitions.membership; }
    [[nodiscard]] const Termination& termination() const { return *definitions.termination; }
};

/// Keeps what is recovered from vectors as blocks in one file, out of memory and out of the reach
/// of running ranks. For any number of threads.
class Tails {
public:
    explicit Tails(const std::string& path) : file_(path, O_WRONLY | O_CREAT | O_TRUNC) {}

    /// Returns the frame's offset.
    std::uint64_t append(std::string_view frame);

private:
    File file_;
    std::atomic<std::uint64_t> size_ = 0;
};

/// Damage becomes losses and troubles. Throws a too-new error, or a system error about the tails.
ScannedProcess scan_process(const FoundProcess& found, Tails& tails);

/// The name of this machine, as the library records it.
std::string this_host();

}  // namespace mpitap::discover
