#include "merge/engine/passes.hpp"

#include "core/matching/join.hpp"
#include "core/storage/job_section.hpp"
#include "core/support/message.hpp"
#include "merge/engine/chunks.hpp"
#include "merge/engine/links.hpp"

namespace mpitap::engine {
namespace {

using matching::Endpoint;

/// Bytes that one task copies to the output.
constexpr std::uint64_t copied_at_once = 1U << 20U;

template <typename Element>
void move_to_end(std::vector<Element>& from, std::vector<Element>& to) {
    to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

void tell_job(Job& job, Workers& workers) {
    if (workers.size() > 1) {
        std::string bytes = workers.leads() ? storage::save_job(job) : "";
        workers.broadcast(bytes);
        if (!workers.leads()) {
            job = storage::load_job(bytes).value();
        }
    }
}

class Passes {
public:
    Passes(MergeWork& work, Workers& workers)
        : work_(work),
          job_(work.job),
          plan_(work.plan),
          workers_(workers),
          tiling_(plan_),
          buckets_(job_, tiling_.records(), plan_.sizes.bucket),
          endpoints_(spill("endpoints")),
          links_(spill("links")),
          chunks_(spill("chunks")),
          notes_(job_.ranks.size()) {}

    void run() {
        survey();
        settle_times();
        link();
        write_chunks();
        copy_to_output();
    }

private:
    [[nodiscard]] storage::Spill spill(const char* name) const {
        return {plan_.workspace + name, workers_.worker(), workers_.size()};
    }

    /// Afterwards all workers can read it, and none reads the one before any more.
    void seal(storage::Spill& spill, storage::Spill* spent) {
        spill.seal();
        workers_.share({});
        if (spent != nullptr) {
            spent->remove();
        }
    }

    void survey() {
        Surveying surveying{job_, plan_, tiling_, buckets_, endpoints_, notes_, {}};
        for (const RankInfo& rank : job_.ranks) {
            surveying.recorded.push_back(rank.present && rank.selected);
        }
        deal_tasks(
            workers_, "numbering calls", tiling_.groups().size(),
            [&](std::size_t group) {
                return TaskResult{packed(surveying.survey(tiling_.groups()[group]))};
            },
            [&](std::size_t, std::string_view message) {
                auto survey = unpacked<GroupSurvey>(message);
                move_to_end(survey.ranks, surveys_);
                move_to_end(survey.visibilities, visibilities_);
                move_to_end(survey.samples, samples_);
                endpoints_.add(survey.endpoints);
                regions_.add(survey.regions);
            },
            Backlog::any);
        seal(endpoints_, nullptr);
    }

    [[nodiscard]] matching::Join make_join() const {
        return {job_, buckets_, visibilities_, [this](std::span<Endpoint> endpoints) {
                    const clocks::Conversion* convert = plan_.conversions.data();
                    std::int32_t rank = absent;
                    for (Endpoint& endpoint : endpoints) {
                        if (endpoint.rank != rank) [[unlikely]] {
                            rank = endpoint.rank;
                            convert = &plan_.conversions[job_.ranks[rank].host];
                        }
                        endpoint.start = (*convert)(endpoint.start);
                        if (endpoint.is(Endpoint::completed)) {
                            endpoint.end = (*convert)(endpoint.end);
                        }
                        if (endpoint.is(Endpoint::deferred)) {
                            endpoint.returned = (*convert)(endpoint.returned);
                            endpoint.resumed = (*convert)(endpoint.resumed);
                        }
                    }
                }};
    }

    void observe(unsigned shift, const std::function<void(const clocks::Observation&)>& visit) {
        tell(plan_.conversions, workers_);
        ThreadLocal<matching::Join> joins;
        ThreadLocal<clocks::Observer> observers;
        deal_tasks(
            workers_, "aligning clocks", buckets_.size(),
            [&](std::size_t bucket) {
                clocks::Observer& observer = observers.own(job_, plan_.conversions);
                observer.add_messages(
                    joins.own(make_join()).run(endpoints_, bucket, [&](auto comm, auto members) {
                        observer.add_collective(comm, members);
                    }));
                return TaskResult{packed(observer.take(shift))};
            },
            [&](std::size_t, std::string_view message) {
                if (visit) {
                    visit(unpacked<clocks::Observation>(message));
                }
            });
    }

    /// The leader asks for each observation by its shift, and for no more by 0.
    void settle_times() {
        unsigned shift = 0;
        if (workers_.leads()) {
            if (work_.settle_times) {
                work_.settle_times(work_, surveys_, [&](unsigned asked, const auto& visit) {
                    tell(asked, workers_);
                    observe(asked, visit);
                });
            }
            tell(shift, workers_);
        } else {
            while (tell(shift, workers_), shift != 0) {
                observe(shift, {});
            }
        }
        tell_job(job_, workers_);
        tell(plan_.conversions, workers_);
        for (TimeSample& sample : samples_) {
            sample.time = plan_.conversions[job_.ranks[sample.rank].host](sample.time);
        }
        outline_.slices = tiling_.cut_slices(std::move(samples_));
        outline_.regions = regions_.nodes();
    }

    void link() {
        ThreadLocal<matching::Join> joins;
        deal_tasks(
            workers_, "matching", buckets_.size(),
            [&](std::size_t bucket) {
                LinkWriter writer(tiling_, outline_, links_);
                writer.write(joins.own(make_join()).run(endpoints_, bucket));
                return TaskResult{packed(writer.finish())};
            },
            [&](std::size_t, std::string_view message) {
                links_.add(unpacked<std::vector<storage::Fragment>>(message));
            },
            Backlog::any);
        seal(links_, &endpoints_);
        visibilities_ = {};
    }

    void write_chunks() {
        const Chunking chunking{job_, plan_, tiling_, outline_, regions_, notes_, links_, chunks_};
        const std::size_t groups = tiling_.groups().size();
        outline_.chunks.resize(outline_.slices.size() * groups);
        pieces_.resize(outline_.chunks.size());
        deal_tasks(
            workers_, "merging", groups,
            [&](std::size_t group) { return TaskResult{packed(chunking.write(group))}; },
            [&](std::size_t group, std::string_view message) {
                auto written = unpacked<GroupOutline>(message);
                const auto piece_of = [&](const auto& entry, std::uint64_t checksum) {
                    return storage::Fragment{
                        0, entry.offset, static_cast<std::uint32_t>(entry.bytes),
                        static_cast<std::uint32_t>(group % workers_.size()), checksum};
                };
                for (std::size_t slice = 0; slice < written.chunks.size(); ++slice) {
                    outline_.chunks[slice * groups + group] = written.chunks[slice];
                    pieces_[slice * groups + group] =
                        piece_of(written.chunks[slice], written.chunk_checksums[slice]);
                }
                for (std::size_t level = 0; level < written.levels.size(); ++level) {
                    pieces_.push_back(
                        piece_of(written.levels[level], written.level_checksums[level]));
                }
                move_to_end(written.levels, outline_.levels);
                move_to_end(written.ranks, outline_.ranks);
                move_to_end(written.misuses, outline_.misuses);
            },
            Backlog::any);
        seal(chunks_, &links_);
        const auto line_up = [](auto& entries) {
            std::uint64_t offset = 0;
            for (auto& entry : entries) {
                entry.offset = std::exchange(offset, offset + entry.bytes);
            }
        };
        line_up(outline_.chunks);
        line_up(outline_.levels);
    }

    void copy_to_output() {
        storage::FileEnds ends;
        if (workers_.leads()) {
            ends = index::file_ends(job_, outline_);
            File(work_.output, O_WRONLY | O_CREAT | O_TRUNC).close();
        }
        std::pair place(work_.output, ends.start.size());
        tell(place, workers_);

        // The first piece of each task, and its offset in the output.
        std::vector<std::pair<std::size_t, std::uint64_t>> tasks;
        std::uint64_t offset = place.second;
        for (std::size_t piece = 0; piece < pieces_.size(); offset += pieces_[piece++].bytes) {
            if (tasks.empty() || offset - tasks.back().second >= copied_at_once) {
                tasks.emplace_back(piece, offset);
            }
        }
        tasks.emplace_back(pieces_.size(), offset);

        workers_.open(place.first);
        deal_tasks(workers_, "writing", tasks.size() - 1, [&](std::size_t task) {
            std::string bytes;
            std::string buffer;
            bytes.reserve(tasks[task + 1].second - tasks[task].second);
            for (std::size_t piece = tasks[task].first; piece < tasks[task + 1].first; ++piece) {
                bytes.append(chunks_.read(pieces_[piece], buffer));
            }
            return TaskResult{"", [&, task, bytes = std::move(bytes)] {
                                  workers_.write(tasks[task].second, bytes);
                              }};
        });
        if (workers_.leads()) {
            workers_.write(0, ends.start);
            workers_.write(offset, ends.end);
        }
        workers_.close();
        chunks_.remove();
    }

    MergeWork& work_;
    Job& job_;
    Plan& plan_;
    Workers& workers_;
    Tiling tiling_;
    matching::Buckets buckets_;
    storage::Spill endpoints_;
    storage::Spill links_;
    storage::Spill chunks_;

    // By rank.
    std::vector<RankNotes> notes_;
    std::vector<RankSurvey> surveys_;
    std::vector<matching::Visibility> visibilities_;

    std::vector<TimeSample> samples_;
    index::RegionTree regions_;
    index::Outline outline_;
    std::vector<storage::Fragment> pieces_;  // the chunks and then the levels, in `chunks_`
};

}  // namespace

void write_trace(MergeWork& work, Workers& workers) {
    tell_job(work.job, workers);
    tell(work.plan, workers);
    Passes(work, workers).run();
}

void help_write(Workers& workers) {
    MergeWork work;
    write_trace(work, workers);
}

}  // namespace mpitap::engine
