#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <future>
#include <mutex>
#include <set>
#include <utility>

#include "core/storage/frame.hpp"
#include "core/storage/merged_file.hpp"
#include "core/storage/merged_file_checks.hpp"
#include "core/support/error.hpp"
#include "core/support/units.hpp"

namespace mpitap::storage {
namespace {

/// Up to here, checking every chunk on opening takes no time that anybody notices.
constexpr std::uint64_t checked_at_once_bytes = 32U << 20;
/// Each is a gap in every thread, so later ones are joined to the last.
constexpr std::size_t most_lost_stretches = 8;

/// Fills batches on a second thread, a few ahead of their use on this one.
/// oneTBB's pipeline moves that use from core to core, which is up to a tenth slower.
class ReadAhead {
public:
    using Step = std::function<void(std::size_t position, Batch& batch)>;

    void run(std::size_t count, const Step& fill, const Step& use) {
        std::future<void> filler = std::async(std::launch::async, [&] {
            const Stopper stopper{*this};
            for (std::size_t position = 0; position < count && has_room(); ++position) {
                fill(position, batches_[position % batches_.size()]);
                advance(filled_);
            }
        });
        {
            const Stopper stopper{*this};
            for (std::size_t position = 0; position < count && has_batch(); ++position) {
                use(position, batches_[position % batches_.size()]);
                advance(used_);
            }
        }
        filler.get();
    }

private:
    /// However one side ends, the other must not wait for it.
    struct Stopper {
        ReadAhead& owner;
        ~Stopper() { owner.advance(owner.stopped_); }
    };

    void advance(std::size_t& counter) {
        const std::lock_guard lock(mutex_);
        ++counter;
        changed_.notify_one();
    }

    bool has_room() {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return stopped_ != 0 || filled_ - used_ < batches_.size(); });
        return stopped_ == 0;
    }

    bool has_batch() {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return stopped_ != 0 || used_ < filled_; });
        return used_ < filled_;
    }

    std::array<Batch, 4> batches_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::size_t filled_ = 0;
    std::size_t used_ = 0;
    std::size_t stopped_ = 0;
};

struct LostStretch {
    std::int64_t from_ns = 0;
    std::int64_t to_ns = never;
    std::uint64_t events = 0;
};

class MergedTrace : public Trace {
public:
    explicit MergedTrace(const std::string& path) : file_(path) {
        MergedContents contents = read_merged_contents(file_);
        job_ = std::move(contents.job);
        chunks_ = std::move(contents.chunks);
        if (contents.end_lost) {
            note_lost_end();
        } else if (file_.size() <= checked_at_once_bytes) {
            MergedTrace::find_damage();
        }
    }

    void find_damage() override {
        if (!std::exchange(is_checked_, true)) {
            note_damage(chunks_with_wrong_checksums());
        }
    }

    [[nodiscard]] const Job& job() const override {
        if (!newly_damaged_.empty()) {
            note_damage(std::exchange(newly_damaged_, {}));
        }
        return job_;
    }

    void read(Window window, const Visitor& visit) const override {
        const Job& known = job();
        const std::vector<std::size_t> wanted = chunks_in(window);
        std::vector<std::size_t> damaged;
        Decoder decoder;
        std::string buffer;
        const auto fill = [&](std::size_t position, Batch& batch) {
            const ChunkEntry& entry = chunks_[wanted[position]];
            if (!decode(file_.read(entry.offset, entry.bytes, buffer), decoder, batch) ||
                !is_consistent(batch, entry, known)) {
                batch.events.clear();
                damaged.push_back(wanted[position]);
            } else if (entry.first_start < window.from_ns || entry.last_start > window.to_ns) {
                std::erase_if(batch.events,
                              [&](const Event& event) { return !window.overlaps(*event.head); });
            }
        };
        ReadAhead().run(wanted.size(), fill, [&](std::size_t, const Batch& batch) {
            if (!batch.events.empty()) {
                visit(batch.events);
            }
        });
        // Not noted yet, since another thread may still be working on the events, and reading job_.
        newly_damaged_ = std::move(damaged);
    }

private:
    [[nodiscard]] std::vector<std::size_t> chunks_in(Window window) const {
        std::vector<std::size_t> wanted;
        for (std::size_t chunk = 0;
             chunk < chunks_.size() && chunks_[chunk].first_start <= window.to_ns; ++chunk) {
            if (chunks_[chunk].latest_end >= window.from_ns && !known_damaged_.contains(chunk)) {
                wanted.push_back(chunk);
            }
        }
        return wanted;
    }

    static bool decode(std::string_view bytes, Decoder& decoder, Batch& batch) {
        try {
            decode_chunk(bytes, decoder, batch);
        } catch (const Error&) {
            return false;
        }
        return true;
    }

    [[nodiscard]] std::vector<std::size_t> chunks_with_wrong_checksums() const {
        std::vector<std::size_t> damaged;
        std::string buffer;
        for (std::size_t chunk = 0; chunk < chunks_.size(); ++chunk) {
            if (!read_frame(file_.read(chunks_[chunk].offset, chunks_[chunk].bytes, buffer))) {
                damaged.push_back(chunk);
            }
        }
        return damaged;
    }

    void note_lost_end() {
        std::uint64_t found = 0;
        for (const ChunkEntry& chunk : chunks_) {
            found += chunk.events;
        }
        if (found < job_.events) {
            note_loss(
                {chunks_.empty() ? 0 : chunks_.back().last_start, never, job_.events - found});
        } else {
            job_.troubles.push_back(file_.path() +
                                    " has lost its index, which makes it slow, but no calls.");
        }
    }

    void note_damage(const std::vector<std::size_t>& damaged) const {
        std::vector<LostStretch> stretches;
        for (const std::size_t chunk : damaged) {
            if (stretches.empty() ||
                (!known_damaged_.contains(chunk - 1) && stretches.size() < most_lost_stretches)) {
                stretches.push_back({chunks_[chunk].first_start});
            }
            stretches.back().to_ns = chunks_[chunk].last_start;
            stretches.back().events += chunks_[chunk].events;
            known_damaged_.insert(chunk);
        }
        for (const LostStretch& stretch : stretches) {
            note_loss(stretch);
        }
    }

    void note_loss(const LostStretch& lost) const {
        job_.troubles.push_back(fmt::format(
            "{} is cut or damaged, and lacks {} from {} to {}. Copy it again, or merge the job's "
            "folder again.",
            file_.path(), counted(static_cast<std::int64_t>(lost.events), "call"),
            readable_duration(static_cast<double>(lost.from_ns)),
            lost.to_ns == never ? "the end" : readable_duration(static_cast<double>(lost.to_ns))));
        job_.events -= std::min(job_.events, lost.events);
        for (RankInfo& rank : job_.ranks) {
            // Matching distrusts a whole rank after a gap in any thread, so one gap says enough.
            if (rank.events != 0 && rank.first_ns <= lost.to_ns && rank.last_ns >= lost.from_ns) {
                rank.gaps.push_back({0, lost.from_ns, lost.to_ns, std::nullopt});
            }
        }
    }

    File file_;
    std::vector<ChunkEntry> chunks_;
    bool is_checked_ = false;
    // These learn of damage as it is met.
    mutable Job job_;
    mutable std::set<std::size_t> known_damaged_;
    mutable std::vector<std::size_t> newly_damaged_;
};

}  // namespace

std::unique_ptr<Trace> open_merged_file(const std::string& path) {
    return std::make_unique<MergedTrace>(path);
}

}  // namespace mpitap::storage
