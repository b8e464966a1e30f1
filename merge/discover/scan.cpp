#include "merge/discover/scan.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <tuple>

#include "core/model/limits.hpp"
#include "core/storage/frame.hpp"
#include "core/storage/rank_file.hpp"
#include "core/storage/vector_file.hpp"
#include "core/support/error.hpp"
#include "core/support/units.hpp"

namespace mpitap::discover {
namespace {

/// A process id recurs, but no other process maps this one's vector.
Liveness find_liveness(const FoundProcess& found) {
    if (found.process.host != this_host()) {
        return Liveness::unknown;
    }
    const std::string process = fmt::format("/proc/{}", found.process.pid);
    std::ifstream maps(process + "/maps");
    if (!maps || found.vector_files.empty()) {
        return access(process.c_str(), F_OK) == 0 ? Liveness::unknown : Liveness::ended;
    }
    const std::string vector = std::filesystem::path(found.vector_files.front()).filename();
    for (std::string line; std::getline(maps, line);) {
        if (line.find(vector) != std::string::npos) {
            return Liveness::running;
        }
    }
    return Liveness::ended;
}

template <typename Value>
void move_to_end(std::vector<Value>& from, std::vector<Value>& to) {
    to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

/// A vector has no checksum, and one wild time would stretch the whole job.
bool is_plausible(std::int64_t ticks, const storage::VectorHeader& header) {
    constexpr std::uint64_t months = std::uint64_t{1} << 56;
    return static_cast<std::uint64_t>(ticks) - static_cast<std::uint64_t>(header.start.ticks) +
               months / 1024 <
           months;
}

/// Where something is in a process's files; the tails come last.
using Place = std::pair<std::uint32_t, std::uint64_t>;

Place place_of(const Block& block) { return {block.file, block.offset}; }

class Scanner {
public:
    Scanner(const FoundProcess& found, Tails& tails) : tails_(tails) {
        static_cast<FoundProcess&>(result_) = found;
        result_.definitions.membership.emplace();
        result_.definitions.termination.emplace();
        note_anchor(found.process.start);
    }

    ScannedProcess scan() && {
        // In this order, whatever a running rank does meanwhile, no event is missed.
        const Liveness liveness = find_liveness(result_);
        for (const std::string& path : result_.vector_files) {
            read_vector(path);
        }
        for (std::uint32_t file = 0; file < result_.rank_files.size(); ++file) {
            read_rank_file(file);
        }
        if (termination_after_stop_) {
            result_.definitions.termination = termination_after_stop_;
        }
        const bool has_ended = result_.termination().ending != Ending::unknown;
        result_.liveness = has_ended ? Liveness::ended : liveness;
        result_.end_lost = !has_ended && (!has_vector_ || vector_damaged_ || tracing_stopped_);
        for (auto& [stream, blocks] : found_blocks_) {
            join_blocks(stream, blocks);
        }
        note_lost_ends();
        return std::move(result_);
    }

private:
    struct FoundBlock {
        std::uint64_t first_event;
        Block block;
    };

    struct Damage {
        Place place;
        bool is_one_frame;
    };

    void complain(std::string sentence) {
        std::vector<std::string>& troubles = result_.definitions.troubles;
        if (std::find(troubles.begin(), troubles.end(), sentence) == troubles.end()) {
            troubles.push_back(std::move(sentence));
        }
    }

    void note_unused_bytes(std::string sentence) {
        result_.fully_read = false;
        complain(std::move(sentence));
    }

    void note_anchor(const Anchor& anchor) {
        result_.anchors.add(anchor);
        result_.last_ticks = std::max(result_.last_ticks, anchor.ticks);
        if (anchor.ticks >= result_.definitions.anchor.ticks) {
            result_.definitions.anchor = anchor;
        }
    }

    /// Blocks and vectors repeat the membership, in case its definition is lost.
    void note_rank(std::int32_t rank, std::int32_t world_size) {
        Membership& membership = *result_.definitions.membership;
        if (!membership.confirmed && rank >= 0) {
            membership.rank = rank;
            membership.world_size = world_size;
        }
    }

    void note_block(const BlockInfo& info, std::uint32_t file, storage::Extent frame) {
        if (info.process != result_.process.id || info.stream.thread >= limits::threads ||
            info.events == 0 || info.events > info.records ||
            info.records > limits::block_records || info.first_event > never) {
            note_unused_bytes("a block that is another process's, or past the limits, is left out");
            return;
        }
        note_rank(info.rank, info.world_size);
        note_anchor(info.anchor);
        result_.last_ticks = std::max(result_.last_ticks, info.last_start);
        found_blocks_[info.stream].push_back({info.first_event,
                                              {.offset = frame.offset,
                                               .bytes = static_cast<std::uint32_t>(frame.bytes),
                                               .file = file,
                                               .events = info.events,
                                               .records = info.records,
                                               .first_ticks = info.first_start,
                                               .last_ticks = info.last_start}});
    }

    void note_definitions(Definitions&& more) {
        Definitions& all = result_.definitions;
        note_anchor(more.anchor);
        if (more.membership && more.membership->confirmed && !result_.ready_ticks) {
            result_.ready_ticks = more.anchor.ticks;
        }
        if (more.membership && (more.membership->confirmed || !all.membership->confirmed)) {
            all.membership = std::move(more.membership);
        }
        if (more.termination && more.termination->ending <= Ending::exited) {
            all.termination = more.termination;
        }
        move_to_end(more.modules, all.modules);
        move_to_end(more.sites, all.sites);
        move_to_end(more.comms, all.comms);
        move_to_end(more.names, all.names);
        for (std::string& trouble : more.troubles) {
            complain(std::move(trouble));
        }
    }

    std::optional<storage::RecoveredVector> recover(const std::string& path) {
        try {
            return storage::recover_vector(File(path));
        } catch (const Error& error) {
            if (error.kind() == ErrorKind::too_new) {
                throw;
            }
            // A rank that finishes meanwhile removes its vector.
            if (access(path.c_str(), F_OK) == 0) {
                note_unused_bytes(error.what());
            }
            return std::nullopt;
        }
    }

    void read_vector(const std::string& path) {
        std::optional<storage::RecoveredVector> vector = recover(path);
        if (!vector) {
            return;
        }
        const storage::VectorHeader& header = vector->header;
        has_vector_ = true;
        note_rank(header.rank, header.world_size);
        if (is_plausible(header.latest.ticks, header)) {
            note_anchor(header.latest);
        }
        tracing_stopped_ |= header.tracing_stopped != 0;
        if (const Ending ending = header.termination.ending;
            ending != Ending::unknown && ending <= Ending::exited) {
            termination_after_stop_ = header.termination;
        }
        for (storage::RecoveredSegment& segment : vector->segments) {
            vector->damaged |= !keep_segment(segment, header);
        }
        if (vector->damaged) {
            vector_damaged_ = true;
            note_unused_bytes(path + " is cut or damaged");
        }
    }

    /// Returns whether all of it could be kept.
    bool keep_segment(const storage::RecoveredSegment& segment,
                      const storage::VectorHeader& header) {
        const auto end =
            std::find_if(segment.records.begin(), segment.records.end(), [&](const Record& record) {
                return record.part == Part::head &&
                       (!is_plausible(record.start, header) ||
                        (record.returned() && !is_plausible(record.end, header)));
            });
        const std::span<const Record> records(segment.records.begin(), end);
        if (records.empty() || records.size() > limits::block_records) {
            return false;
        }
        BlockInfo info;
        info.process = result_.process.id;
        info.stream = segment.stream;
        info.first_event = segment.first_event;
        thread_local storage::RankFileEncoder encoder;
        const std::string_view frame = encoder.events(info, records);
        note_block(info, static_cast<std::uint32_t>(result_.rank_files.size()),
                   {tails_.append(frame), frame.size()});
        return end == segment.records.end();
    }

    void read_rank_file(std::uint32_t number) {
        const std::string& path = result_.rank_files[number];
        try {
            const File file(path);
            std::vector<storage::Extent> damaged;
            storage::scan_rank_file(
                file,
                {.process = [](Process&&) {},
                 .definitions = [&](Definitions&& more) { note_definitions(std::move(more)); },
                 .events = [&](const BlockInfo& info,
                               storage::Extent frame) { note_block(info, number, frame); },
                 .damage =
                     [&](storage::Extent extent, bool cut) {
                         // A kill cuts a flush short, but the vector still has its events.
                         if (!cut || !has_vector_) {
                             damaged.push_back(extent);
                             note_damage(file, number, extent);
                         }
                     }});
            describe_damage(file, damaged);
        } catch (const Error& error) {
            if (error.kind() == ErrorKind::too_new) {
                throw;
            }
            note_unused_bytes(error.what());
            damage_.push_back({{number, never}, false});
        }
    }

    void note_damage(const File& file, std::uint32_t number, storage::Extent extent) {
        std::string buffer;
        const auto header = storage::read_frame_header(
            file.read(extent.offset, sizeof(storage::FrameHeader), buffer));
        const bool is_one_frame =
            header && sizeof(storage::FrameHeader) + header->bytes == extent.bytes;
        if (!is_one_frame || header->type == storage::FrameType::events) {
            const bool follows_termination = result_.termination().ending == Ending::finalized &&
                                             extent.offset + extent.bytes == file.size();
            if (!follows_termination) {
                damage_.push_back({{number, extent.offset}, is_one_frame});
            }
        } else if (header->type == storage::FrameType::definitions) {
            complain("some call sites, communicators or names may have lost their definitions");
        }
    }

    void describe_damage(const File& file, const std::vector<storage::Extent>& damaged) {
        if (damaged.empty()) {
            return;
        }
        std::uint64_t bytes = 0;
        for (const storage::Extent extent : damaged) {
            bytes += extent.bytes;
        }
        note_unused_bytes(
            fmt::format("{} is cut or damaged: {} from byte {} on, in {}, could not be used",
                        file.path(), readable_bytes(static_cast<double>(bytes)),
                        damaged.front().offset, counted(std::ssize(damaged), "place")));
    }

    /// The rank file was read later than the vector, and may have the end of an open call.
    void drop_outdated_tails(std::vector<FoundBlock>& found) const {
        const auto is_tail = [&](const FoundBlock& each) {
            return each.block.file == result_.rank_files.size();
        };
        std::uint64_t written = 0;
        for (const FoundBlock& each : found) {
            written = std::max(written, is_tail(each) ? 0 : each.first_event + each.block.events);
        }
        std::erase_if(found, [&](const FoundBlock& each) {
            return is_tail(each) && each.first_event + each.block.events <= written;
        });
    }

    /// Drops what is there twice, and notes what is missing.
    void join_blocks(StreamId stream, std::vector<FoundBlock>& found) {
        drop_outdated_tails(found);
        std::sort(found.begin(), found.end(), [](const FoundBlock& left, const FoundBlock& right) {
            return std::pair(left.first_event, place_of(left.block)) <
                   std::pair(right.first_event, place_of(right.block));
        });
        std::vector<Block>& blocks = result_.streams[stream];
        blocks.reserve(found.size());
        std::uint64_t next_event = 0;
        for (auto [first_event, block] : found) {
            if (first_event + block.events <= next_event) {
                continue;
            }
            if (first_event > next_event) {
                result_.losses.push_back(
                    {stream.thread,
                     blocks.empty() ? result_.process.start.ticks : blocks.back().last_ticks,
                     block.first_ticks, first_event - next_event});
                explain_damage(blocks.empty() ? Place() : place_of(blocks.back()), place_of(block));
            } else {
                block.repeated = static_cast<std::uint32_t>(next_event - first_event);
            }
            next_event = first_event + block.events;
            blocks.push_back(block);
        }
    }

    /// A stream lost something between two places, so one damaged frame there was no other's.
    void explain_damage(Place after, Place before) {
        const auto damage = std::find_if(damage_.begin(), damage_.end(), [&](const Damage& each) {
            return each.is_one_frame && each.place > after && each.place < before;
        });
        if (damage != damage_.end()) {
            damage_.erase(damage);
        }
    }

    /// No jump shows that a thread has lost its last blocks.
    void note_lost_ends() {
        const bool all_may_be_cut = result_.end_lost || vector_damaged_ || tracing_stopped_;
        for (const auto& [stream, blocks] : result_.streams) {
            const bool precedes_damage =
                !damage_.empty() && place_of(blocks.back()) < damage_.back().place;
            if (stream.depth == 0 && (all_may_be_cut || precedes_damage)) {
                result_.losses.push_back({stream.thread, blocks.back().last_ticks, never, {}});
            }
        }
        if (result_.streams.empty() && (all_may_be_cut || !damage_.empty())) {
            result_.losses.push_back({0, result_.process.start.ticks, never, {}});
        }
    }

    Tails& tails_;
    ScannedProcess result_;
    std::map<StreamId, std::vector<FoundBlock>> found_blocks_;
    std::vector<Damage> damage_;  // that may have held events; in order
    bool has_vector_ = false;
    bool vector_damaged_ = false;
    bool tracing_stopped_ = false;
    std::optional<Termination> termination_after_stop_;
};

}  // namespace

std::uint64_t Tails::append(std::string_view frame) {
    const std::uint64_t offset = size_.fetch_add(frame.size());
    file_.write(offset, frame);
    return offset;
}

ScannedProcess scan_process(const FoundProcess& found, Tails& tails) {
    return Scanner(found, tails).scan();
}

std::string this_host() {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
}

}  // namespace mpitap::discover
