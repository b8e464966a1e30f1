#include <catch2/catch.hpp>

#include "core/model/settings.hpp"
#include "merge/cli/command.hpp"
#include "merge/launch/launchers.hpp"
#include "merge/render/event_fields.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/synthetic_job.hpp"

using namespace mpitap;
using namespace mpitap::cli;
using Catch::Contains;
using test::Words;

namespace {

struct Utility {
    test::Scratch folder;

    Utility() { test::SyntheticJob({.steps = 10}).write(folder / "job"); }

    test::Outcome operator()(Words words) const {
        words.insert(words.begin(), test::utility_path());
        return test::run({words, {}, folder.path()});
    }
};

launch::Invocation forwarded(const Words& words) {
    launch::Invocation invocation{words, {{"A", "1 2"}, {"B", "3"}}};
    launch::forward_variables(invocation, "ours.so");
    return invocation;
}

std::string completions(const std::string& line) {
    const std::string script = R"(source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _mpitap mpitap "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo -n "${COMPREPLY[*]}")";
    const std::string file = test::build_path("share/bash-completion/completions/mpitap");
    return test::run({{"bash", "-c", "exec bash -c \"$0\" \"$1\" " + line, script, file}}).out;
}

}  // namespace

TEST_CASE("wrong usage returns 2 and names the option; failure returns 1") {
    const Utility mpitap;
    const std::vector<std::pair<Words, std::string>> mistakes{
        {{"sumary", "job"}, "not a command"},
        {{"dump"}, "TRACE"},
        {{"dump", "job", "--nope"}, "--nope"},
        {{"dump", "job", "--format", "xml"}, "--format: 'xml' is not one of"},
        {{"dump", "job", "--call", "sned"}, "--call"},
        {{"dump", "job", "--ranks", "2"}, "only 2 ranks"},
        {{"dump", "job", "--from", "2s", "--to", "1s"}, "later than"},
        {{"summary", "job", "--table", "nope"}, "calls"},
        {{"export", "job"}, "--format"},
        {{"export", "job", "--format", "chrome", "-o", "job"}, "the trace itself"},
        {{"run", "--level", "most", "--", "true"}, "--level"}};
    for (const auto& mistake : mistakes) {
        const test::Outcome outcome = mpitap(mistake.first);
        CHECK(outcome.status == 2);
        CHECK(outcome.out.empty());
        CHECK_THAT(outcome.err, Contains(mistake.second));
    }
    CHECK(mpitap({"dump", "absent.mpitap"}).status == 1);
    CHECK(mpitap({"export", "job", "--format", "chrome", "-o", "/dev/full"}).status == 1);
    CHECK(mpitap({"run", "-o", "absent/x.mpitap", "--", "true"}).status == 1);
}

TEST_CASE("letter case and spaces do not matter") {
    const Utility mpitap;
    const std::string clean =
        mpitap({"dump", "job", "--format", "csv", "--call", "MPI_Send,MPI_Recv", "--ranks", "0-1"})
            .out;
    CHECK(test::lines_of(clean).size() == 41);
    CHECK(mpitap({"Dump", "--format= CSV", "--call", "send", "--call", " RECV", "--ranks", "0, 1",
                  "job/"})
              .out == clean);
}

TEST_CASE("an export goes to its default name, a pipe, or a folder that is new") {
    const Utility mpitap;
    REQUIRE(mpitap({"merge", "job", "-o", "a.mpitap"}).status == 0);
    CHECK(mpitap({"export", "a.mpitap", "--format", "chrome"}).status == 0);
    CHECK(mpitap({"export", "a.mpitap", "--format", "chrome", "-o", "-"}).out ==
          test::read_file(mpitap.folder / "a.json"));
    CHECK_THAT(mpitap({"export", "a.mpitap", "--format", "chrome"}).err,
               Contains("wrote a-2.json"));
    CHECK(mpitap({"export", "a.mpitap", "--format", "otf2", "-o", "out/"}).status == 0);
    CHECK_FALSE(test::read_file(mpitap.folder / "out/traces.otf2").empty());
    CHECK_THAT(mpitap({"export", "a.mpitap", "--format", "otf2", "-o", "out"}).err,
               Contains("exists"));
}

TEST_CASE("a command changes only where its launcher was told to pass on less") {
    const Words plain{"srun", "-n", "2", "/bin/true", "--export=none", "--tune", "x"};
    CHECK(forwarded(plain).words == plain);
    CHECK(forwarded({"srun", "--export=NONE", "/bin/true"}).words[1] == "--export=A,B");
    CHECK(forwarded({"srun", "-p", "test", "--export=NONE", "true"}).words[3] == "--export=A,B");
    CHECK(forwarded({"srun", "-l", "true", "--export=NONE"}).words[3] == "--export=NONE");
    CHECK(forwarded({"mpiexec", "-genv", "X", "test", "-genvnone", "true"}).words.size() == 12);
    CHECK(forwarded({"srun", "--export", "X=1", "/bin/true"}).words[2] == "X=1,A,B");
    CHECK(forwarded({"srun", "--export=ALL,X=1", "/bin/true"}).words[1] == "--export=ALL,X=1");
    CHECK(
        forwarded({"time", "mpiexec", "-genvnone", "/bin/true"}).words ==
        Words{"time", "mpiexec", "-genv", "B", "3", "-genv", "A", "1 2", "-genvnone", "/bin/true"});
    CHECK(forwarded({"mpirun", "--mca", "mca_base_env_list", "X", "/bin/true"}).words[3] ==
          "X;A;B");
    CHECK(forwarded({"srun", "--export=A=mine", "/bin/true"}).words[1] == "--export=A=mine,B");
    CHECK(forwarded({"mpirun", "-x", "LD_PRELOAD=libasan.so:x.so", "/bin/true"}).words[2] ==
          "LD_PRELOAD=libasan.so:ours.so:x.so");
}

TEST_CASE("the manuals have every command, option, setting and key") {
    const std::string manual = test::read_file(test::source_path("docs/commands.md"));
    const std::string page = test::read_file(test::build_path("share/man/man1/mpitap.1"));
    Words missing;
    const auto expect = [&](std::string_view name) {
        if (manual.find("`" + std::string(name)) == std::string::npos) {
            missing.emplace_back(name);
        }
    };
    for (const Command& command : all_commands()) {
        expect(command.name);
        CHECK(test::occurrences(page, ".SS " + command.name + "\n") == 1);
        for (const Option& option : command.options) {
            expect(option.is_positional() ? command.name : option.name);
        }
    }
    for (const Setting& setting : all_settings) {
        expect(setting.variable);
    }
    std::for_each(render::key_names.begin(), render::key_names.end(), expect);
    CAPTURE(missing);
    CHECK(missing.empty());
}

TEST_CASE("bash completes commands, options and choices") {
    CHECK(completions("mpitap su") == "summary");
    CHECK(completions("mpitap dump --f") == "--format --from");
    CHECK(completions("mpitap export --format p") == "perfetto");
    CHECK(completions("mpitap run -- app --k").empty());
}
