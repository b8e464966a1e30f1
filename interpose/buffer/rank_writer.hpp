#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>

#include "core/storage/rank_file.hpp"
#include "interpose/buffer/job_file.hpp"

namespace mpitap::buffer {

/// This process's rank file. Definitions go out at once, so that they precede any event that a
/// kill may leave in the vector; those still in use are kept, to be repeated after a failure.
class RankWriter {
public:
    /// Throws a system error if the file cannot be started.
    RankWriter(Process process, const Membership& membership, const Settings& settings);

    [[nodiscard]] const Process& process() const { return process_; }
    [[nodiscard]] const Membership& membership() const { return *kept_.membership; }
    /// The path of this process's files, less the extension.
    [[nodiscard]] const std::string& stem() const { return stem_; }

    void define(Definitions definitions);
    void forget_comm(std::uint32_t id) { live_comms_.erase(id); }

    /// In a forked child, whose file is the parent's: writes nothing until reopen().
    void close() { file_.reset(); }
    [[nodiscard]] bool is_closed() const { return !file_; }
    /// Starts the file of that process, with all definitions so far. Throws a system error.
    void reopen(Process process, const Membership& membership);

    /// Puts a trouble in the trace, once. Every command repeats it.
    void note(const std::string& sentence);
    /// Notes the first trouble of each topic, and tells the user at once.
    void report(const std::string& topic, const std::string& sentence);

    /// Returns whether the events are in the file. The last ones of a run may dip into the reserve.
    bool write(BlockInfo info, std::span<const Record> records, bool last);

private:
    void start_file();
    /// Returns whether the file is ready for more, after mending what can be mended.
    bool catch_up();
    bool append(std::string_view bytes, bool may_use_reserve);

    Process process_;
    std::filesystem::path directory_;  // absolute, since the program may change its own
    std::string stem_;
    std::uint64_t reserve_bytes_;
    storage::RankFileEncoder encoder_;
    std::unique_ptr<JobFile> file_;
    int files_started_ = 0;

    Definitions kept_;
    std::map<std::uint32_t, CommDefinition> live_comms_;
    std::set<std::string> reported_topics_;
    bool behind_ = false;  // the file lacks some of what is kept

    std::uint64_t unchecked_bytes_ = 0;  // may be written before the free space is checked again
    std::uint64_t grace_bytes_ = 1U << 20;
};

}  // namespace mpitap::buffer
