// No output destroys a file, whatever its name and whatever else is running.
#include <catch2/catch.hpp>
#include <csignal>
#include <list>
#include <set>

#include "tests/jobs/under_run.hpp"
#include "tests/support/synthetic_job.hpp"

namespace mpitap::test {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

std::set<std::string> entries_of(const std::string& folder) {
    std::set<std::string> names;
    for (const auto& entry : fs::directory_iterator(folder)) {
        names.insert(entry.path().filename());
    }
    return names;
}

/// Returns what they all wrote to standard error.
std::string run_at_once(const std::vector<Command>& commands) {
    std::list<ChildProcess> processes(commands.begin(), commands.end());
    std::string notices;
    for (ChildProcess& process : processes) {
        const Outcome outcome = process.wait();
        INFO(outcome.err);
        CHECK(outcome.status == 0);
        notices += outcome.err;
    }
    return notices;
}

const std::vector<Words> file_writers{{"merge"},
                                      {"report"},
                                      {"export", "--format", "perfetto"},
                                      {"export", "--format", "chrome"},
                                      {"export", "--format", "interpol"}};

}  // namespace

TEST_CASE("outputs: -o names the new trace, and another run's trace moves to a free name") {
    const MpiJob job = ring();
    run_successfully(under_run(job, {"-o", "a.mpitap"}));
    const std::string first = read_file(job.folder() / "a.mpitap");
    CHECK_THAT(run_successfully(under_run(job, {"-o", "a.mpitap", "--ranks", "1", "--keep"})).err,
               Contains("moved the earlier a.mpitap to a-2.mpitap"));
    CHECK(ring_calls(job, "a.mpitap") == 1);
    CHECK((read_file(job.folder() / "a-2.mpitap") == first));

    CHECK_THAT(job.mpitap({"merge", "-o", "a.mpitap"}).err,
               Contains("wrote") && !Contains("moved"));
    CHECK(entries_of(job.folder().path()) ==
          std::set<std::string>{"a.mpitap", "a-2.mpitap", "mpitap-traces"});
}

TEST_CASE("outputs: runs that want one name at once all keep their traces") {
    const MpiJob job = ring();
    const std::string notices = run_at_once(std::vector(3, under_run(job, {"-o", "a.mpitap"})));
    CHECK(occurrences(notices, "moved the earlier") >= 2);
    std::set<std::string> traces;
    for (const char* name : {"a.mpitap", "a-2.mpitap", "a-3.mpitap"}) {
        CHECK(ring_calls(job, name) == 2);
        traces.insert(read_file(job.folder() / name));
    }
    CHECK(traces.size() == 3);
    CHECK(fs::is_empty(job.traces()));
}

TEST_CASE("outputs: reports and exports made at once each get their own default name") {
    const MpiJob job = ring();
    run_successfully(under_run(job));
    const Words words = GENERATE(Words{"report"}, Words{"export", "--format", "chrome"},
                                 Words{"export", "--format", "otf2"});
    const std::string preload = GENERATE(std::string(), preload_path("no_hard_links"));
    const Scratch folder;
    run_at_once(
        std::vector(6, Command{Words{utility_path()} + words + Words{job.folder() / "ring.mpitap"},
                               {{"LD_PRELOAD", preload}},
                               folder.path()}));
    CHECK(entries_of(folder.path()).size() == 6);
    for (const std::string& name : entries_of(folder.path())) {
        CHECK_FALSE(fs::is_empty(folder / name));
    }
}

TEST_CASE("outputs: run refuses to replace the program, before it starts the job") {
    const MpiJob job = ring();
    fs::copy(program_path("ring"), job.folder() / "app");
    const Outcome outcome = job.mpitap({"run", "-o", "app", "--", "./app", "token"});
    CHECK(outcome.status == 2);
    CHECK(outcome.out.empty());
    CHECK_THAT(outcome.err, Contains("app exists and is not a merged trace"));
    CHECK((read_file(job.folder() / "app") == read_file(program_path("ring"))));
}

TEST_CASE("outputs: each replaces an empty file or its own kind, with its mode, and nothing else") {
    const MpiJob job = ring();
    run_successfully(under_run(job, {"--keep"}));
    const auto write = [&](const Words& writer, const std::string& name) {
        return job.mpitap(writer + Words{job.traces(), "-o", name}).status;
    };
    const fs::path rank_files = fs::directory_iterator(job.traces())->path();
    write_file(rank_files / "rank-9-0.vector", "");
    write_file(job.folder() / "page.html", "<!doctype html><title>mine</title>");
    write_file(job.folder() / "data.json", "[\n{\"type\":\"mine\"}]");
    fs::create_symlink("page.html", job.folder() / "link");
    Words others{job.folder() / "page.html", job.folder() / "data.json", job.folder() / "link"};
    for (const auto& entry : fs::directory_iterator(rank_files)) {
        others.push_back(entry.path());
    }
    constexpr fs::perms mode = fs::perms::owner_all | fs::perms::group_read;
    for (const Words& writer : file_writers) {
        others.push_back(job.folder() / writer.back());
        write_file(others.back(), "");
        fs::permissions(others.back(), mode);
        CHECK(write(writer, others.back()) == 0);
        CHECK(write(writer, others.back()) == 0);
        CHECK(fs::status(others.back()).permissions() == mode);
    }
    for (const Words& writer : file_writers) {
        for (const std::string& other : others) {
            if (other != job.folder() / writer.back()) {
                CAPTURE(writer, other);
                const std::string before = read_file(other);
                CHECK(write(writer, other) == 2);
                CHECK((read_file(other) == before));
            }
        }
    }
    CHECK(entries_of(job.folder().path()).size() == file_writers.size() + 5);
}

TEST_CASE("outputs: links, devices and pipes lead where they should") {
    const MpiJob job = ring();
    fs::create_symlink("real.mpitap", job.folder() / "latest");
    run_successfully(under_run(job, {"-o", "latest"}));
    CHECK(ring_calls(job, "real.mpitap") == 2);
    CHECK(job.mpitap({"report", "latest", "-o", "/dev/null"}).status == 0);
    CHECK_THAT(run_successfully(
                   {{"bash", "-c", R"("$0" report latest -o /dev/fd/3 3>&1 | cat)", utility_path()},
                    {},
                    job.folder().path()})
                   .out,
               Catch::StartsWith("<!doctype html>"));
}

TEST_CASE("outputs: an interrupted OTF2 export leaves nothing") {
    const Scratch input;
    const Scratch folder;
    SyntheticJob({.pattern = Pattern::stencil, .ranks = 2000, .steps = 2}).write(input / "job");
    ChildProcess process(
        {{utility_path(), "export", "--format", "otf2", input / "job"}, {}, folder.path()});
    process.await([&] {
        const std::set<std::string> names = entries_of(folder.path());
        return !names.empty() && (*names.begin() == "synthetic-otf2" ||
                                  fs::exists(folder / *names.begin() + "/output/traces/0.evt"));
    });
    process.signal(GENERATE(SIGINT, SIGKILL));
    process.wait();
    std::set<std::string> left = entries_of(folder.path());
    left.erase("synthetic-otf2");  // if the export won the race
    CHECK(left.empty());
}

TEST_CASE("outputs: run merges and tidies up although nobody reads its notices") {
    const MpiJob job = ring();
    Command command = under_run(job);
    // Standard error becomes a pipe whose reader has gone.
    command.words =
        Words{"bash", "-c", R"(exec 3> >(:); wait $!; "$@" 2>&3)", "bash"} + command.words;
    CHECK(run(command).status == 0);
    CHECK(ring_calls(job) == 2);
    CHECK(fs::is_empty(job.traces()));
    CHECK(job.mpitap({"run", "--", "sh", "-c", "kill -PIPE $$"}).status == 128 + SIGPIPE);
}

}  // namespace mpitap::test
