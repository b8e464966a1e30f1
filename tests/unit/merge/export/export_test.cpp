#include <catch2/catch.hpp>
#include <map>
#include <nlohmann/json.hpp>
#include <protozero/pbf_message.hpp>
#include <random>
#include <set>

#include "core/analysis/profile/profiler.hpp"
#include "merge/export/exports.hpp"
#include "merge/export/perfetto_schema.hpp"
#include "merge/export/track_packer.hpp"
#include "tests/support/process.hpp"
#include "tests/support/trace_builder.hpp"
#include "tests/unit/merge/export/untidy_job.hpp"

using namespace mpitap;
using namespace mpitap::exports;
using Catch::Contains;
using nlohmann::json;
using test::occurrences;

namespace {

/// A late sender, an Ireduce on a reversed communicator, overlapping polls, a callback and a hang.
std::unique_ptr<Trace> sample() {
    TraceBuilder job(2);
    job.init(0, 10);
    const std::uint32_t reversed = job.comm({1, 0});
    job.rank(1).region(90, 400, "halo \"x\"");
    const Posted receive = job.rank(1).irecv(100, 110, any, 64).at("a.c:9").arrives_from(0, 0);
    job.rank(1).polls(120, 180, 5, 20, {receive});
    job.rank(1).polls(130, 190, 5, 20).as(Call::Iprobe);
    job.rank(1).wait(200, 320, {receive});
    job.rank(0).send(300, 310, 1, 64);
    for (const int rank : {0, 1}) {
        const Posted reduce =
            job.rank(rank).collective(Call::Ireduce, 500, 510).root(1).on(reversed);
        job.rank(rank).wait(520, 600, {reduce.op(Op::first_predefined)});
    }
    job.rank(0).call(Call::Comm_rank, 530, 540).nested();
    job.rank(0).recv(700, never, 1);
    job.rank(0).info().last_ns = 900;
    return job.build();
}

template <typename Export>
std::string exported(const Export& write, const Trace& trace, const Selection& selection = {}) {
    std::string bytes;
    write(trace, selection, [&](std::string_view piece) { bytes += piece; });
    return bytes;
}

struct Edge {
    perfetto::EventType type{};
    std::uint64_t time = 0;
    std::uint64_t flow = 0;
};

std::pair<std::uint64_t, Edge> read_edge(protozero::pbf_message<perfetto::TrackEvent> event) {
    using perfetto::TrackEvent;
    std::pair<std::uint64_t, Edge> result;
    while (event.next()) {
        if (event.tag() == TrackEvent::type) {
            result.second.type = static_cast<perfetto::EventType>(event.get_enum());
        } else if (event.tag() == TrackEvent::track_uuid) {
            result.first = event.get_uint64();
        } else if (event.tag() >= TrackEvent::flow_ids) {
            result.second.flow = event.get_fixed64();
        } else {
            event.skip();
        }
    }
    return result;
}

std::map<std::uint64_t, std::vector<Edge>> perfetto_tracks(const std::string& bytes) {
    using perfetto::Packet;
    std::map<std::uint64_t, std::vector<Edge>> tracks;
    for (protozero::pbf_reader file(bytes); file.next();) {
        protozero::pbf_message<Packet> packet = file.get_message();
        if (packet.next(Packet::timestamp)) {
            const std::uint64_t time = packet.get_uint64();
            REQUIRE(packet.next(Packet::track_event));
            auto [track, edge] = read_edge(packet.get_message());
            edge.time = time;
            tracks[track].push_back(edge);
        }
    }
    return tracks;
}

/// Checks that slices nest and time never runs back on any track, and counts them.
int slices_in(const std::string& bytes) {
    int slices = 0;
    for (const auto& track : perfetto_tracks(bytes)) {
        int depth = 0;
        std::uint64_t now = 0;
        for (const Edge& edge : track.second) {
            if (edge.type != perfetto::EventType::instant) {
                const bool begins = edge.type == perfetto::EventType::slice_begin;
                slices += begins ? 1 : 0;
                depth += begins ? 1 : -1;
                REQUIRE((depth >= 0 && edge.time >= now));
                now = edge.time;
            }
        }
        REQUIRE(depth == 0);
    }
    return slices;
}

json with(const json& objects, const char* key, const char* value) {
    json chosen = json::array();
    std::copy_if(objects.begin(), objects.end(), std::back_inserter(chosen),
                 [&](const json& object) { return object[key] == value; });
    return chosen;
}

/// Chrome's events, with the name of each track for its number.
std::multiset<json> chrome_events(const Trace& trace, const Selection& selection = {}) {
    json events = json::parse(exported(export_chrome, trace, selection))["traceEvents"];
    std::map<json, json> names;
    for (const json& track : with(events, "name", "thread_name")) {
        names[track["tid"]] = track["args"]["name"];
    }
    std::multiset<json> named;
    for (json& event : events) {
        event["tid"] = names.at(event["tid"]);
        if (event["ph"] != "M") {
            named.insert(event);
        }
    }
    return named;
}

std::string otf2_print(const Trace& trace, const Selection& selection = {}) {
    const test::Scratch scratch;
    export_otf2(trace, selection, scratch / "otf2", scratch / "spool");
    return test::run_successfully({{"otf2-print", "-Werror", "-A", scratch / "otf2/traces.otf2"}})
        .out;
}

}  // namespace

TEST_CASE("a long interval among short ones adds no track") {
    TrackPacker packer;
    for (int step = 0; step < 100; ++step) {
        packer.place(100 * step + 10, 100 * step + 20);
        packer.place(100 * step + 30, 100 * step + 40);
        packer.place(100L * step, 100L * step + 90);
    }
    CHECK(packer.size() == 2);
}

TEST_CASE(
    "perfetto has every call, request and region, and a late sender's arrow points forwards") {
    const auto trace = sample();
    const std::string bytes = exported(export_perfetto, *trace);
    CHECK(slices_in(bytes) == 13 + 3 + 1);
    std::map<perfetto::EventType, Edge> flow;
    for (const auto& track : perfetto_tracks(bytes)) {
        for (const Edge& edge : track.second) {
            if (edge.flow != 0) {
                flow[edge.type] = edge;
            }
        }
    }
    CHECK(flow[perfetto::EventType::slice_begin].time == 300);
    CHECK(flow[perfetto::EventType::instant].time == 319);
    CHECK(flow[perfetto::EventType::instant].flow == flow[perfetto::EventType::slice_begin].flow);
    // The wait, with the region and the request that began before the window.
    CHECK(slices_in(exported(export_perfetto, *trace, {{250, 260}, RankList::parse("1")})) == 3);
}

TEST_CASE("exports nest whatever the calls and regions do") {
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
        std::mt19937_64 random(seed);
        const auto below = [&](int bound) { return static_cast<std::int64_t>(random() % bound); };
        TraceBuilder job(2);
        for (int event = 0; event < 60; ++event) {
            const RankBuilder rank = job.rank(below(2), below(2));
            const std::int64_t time = below(300);
            const std::string name(1, static_cast<char>('a' + below(3)));
            const std::int64_t choice = below(4);
            if (choice < 2) {
                choice == 0 ? rank.begin(time, name) : rank.end(time, name);
            } else if (choice == 2) {
                rank.send(time, time + below(40), below(2));
            } else {
                rank.wait(time + 5, time + 5 + below(40), {rank.irecv(time, time + 1, below(2))});
            }
        }
        const Selection selection{{below(100), 100 + below(300)}, std::nullopt};
        CHECK(slices_in(exported(export_perfetto, *job.build(), selection)) > 0);
        if (seed % 20 == 0) {
            const std::string text = otf2_print(*job.build(), selection);
            CHECK(occurrences(text, "\nENTER ") == occurrences(text, "\nLEAVE "));
        }
    }
}

TEST_CASE("chrome has arguments, regions, requests and flows") {
    const json events = json::parse(exported(export_chrome, *sample()))["traceEvents"];
    const json calls = with(events, "ph", "X");
    CHECK(calls.size() == 13);
    CHECK(with(calls, "name", "MPI_Irecv")[0]["args"]["site"] == "a.c:9");
    CHECK(with(calls, "name", "MPI_Recv")[0]["dur"] == 0.2);
    CHECK(with(calls, "name", "MPI_Test")[0]["tid"] != with(calls, "name", "MPI_Iprobe")[0]["tid"]);
    CHECK(with(events, "ph", "B")[0]["name"] == "halo \"x\"");
    CHECK(with(events, "ph", "b").size() == 3);
    CHECK(with(events, "ph", "s")[0]["ts"] == 0.3);
    CHECK(with(events, "ph", "f")[0]["ts"] == 0.319);
}

TEST_CASE("interpol gets only what its viewer knows, between an init and a finalize") {
    std::string text;
    const Notices notices = export_interpol(*sample(), {}, [&](auto piece) { text += piece; });
    const json events = json::parse(text);
    std::string types;
    for (const json& event : events) {
        types += event["type"].get<std::string>() + " ";
    }
    CHECK(types ==
          "MpiInit MpiInit MpiIrecv MpiWait MpiSend MpiIreduce MpiIreduce MpiWait MpiWait "
          "MpiRecv MpiFinalize ");
    CHECK(events[2] == json::parse(R"({"type":"MpiIrecv","current_rank":1,"tsc":100,"duration":10,
        "comm":0,"partner_rank":0,"nb_bytes":64,"tag":0,"req":1})"));
    CHECK(events[5]["op_type"] == "Sum");
    CHECK_THAT(notices.at(0), Contains("3 calls"));
}

TEST_CASE("otf2-print accepts the archive and counts what we count") {
    const auto trace = sample();
    const std::string text = otf2_print(*trace);
    CHECK(occurrences(text, "\nENTER ") == 13 + 1);
    CHECK(occurrences(text, "\nLEAVE ") == 13 + 1);
    for (const char* once : {"\nMPI_SEND ", "\nMPI_IRECV_REQUEST ", "\nMPI_IRECV "}) {
        CHECK(occurrences(text, once) == 1);
    }
    CHECK(occurrences(text, "\nNON_BLOCKING_COLLECTIVE_COMPLETE ") == 2);
    CHECK(occurrences(text, R"(Root: 0 ("thread 0" <1>))") == 2);
    CHECK_THAT(text, !Contains("INVALID"));
    // A receive whose posting is outside the window must not name a request.
    CHECK(occurrences(otf2_print(*trace, {{250, 260}, RankList::parse("1")}), "\nMPI_RECV ") == 1);
}

TEST_CASE("a call that never returned is as long in every export as in the profile") {
    TraceBuilder job(2);
    job.init(0, 10);
    job.rank(0).collective(Call::Barrier, 1000, never);
    job.rank(1).call(Call::Comm_rank, 5'000'990, 5'001'000);
    const auto trace = job.build();
    const Selection stuck{{500, never}, RankList::parse("0")};
    constexpr std::int64_t length_ns = 5'000'000;
    CHECK(profile::profile_of(*trace, stuck).calls.at(0).statistics.total_ns.total() == length_ns);

    const std::vector<Edge> edges =
        perfetto_tracks(exported(export_perfetto, *trace, stuck)).begin()->second;
    CHECK(edges.at(1).time - edges.at(0).time == length_ns);
    CHECK(chrome_events(*trace, stuck).begin()->at("dur") == length_ns / 1000);
    CHECK(json::parse(exported(export_interpol, *trace, stuck))[1]["duration"] == length_ns);
    CHECK_THAT(otf2_print(*trace, stuck), Contains(" 1000  Region: \"MPI_Barrier\"") &&
                                              Contains(" 5001000  Region: \"MPI_Barrier\""));
}

TEST_CASE("an export does not depend on the threads, nor on where slices are cut") {
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
        CAPTURE(seed);
        TraceBuilder job(3);
        test::add_untidy_calls(job, seed);
        job.rank(0).region(11, 3600, "all");
        const auto cut = job.build(tiny_sizes(2 + seed));
        const auto whole = job.build({});
        for (const Selection& selection :
             {Selection(), Selection{{900, 1400}, RankList::parse("0,2")},
              Selection{{1000, 2500}, std::nullopt, "all"}}) {
            CHECK(chrome_events(*cut, selection) == chrome_events(*whole, selection));
            CHECK(exported(export_interpol, *cut, selection) ==
                  exported(export_interpol, *whole, selection));
            std::string alone;
            with_threads(1, [&] { alone = exported(export_perfetto, *whole, selection); });
            CHECK((alone == exported(export_perfetto, *whole, selection)));
            CHECK(slices_in(exported(export_perfetto, *cut, selection)) == slices_in(alone));
        }
    }
}

TEST_CASE("a window has the whole export's calls that reach it, and each flow joins one message") {
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
        CAPTURE(seed);
        TraceBuilder job(3);
        test::add_untidy_calls(job, seed);
        const auto trace = job.build();
        const Window window{1000, 1300};
        const auto calls_in_window = [&](const Selection& selection, bool filters) {
            std::multiset<json> calls;
            for (json call : with(json(chrome_events(*trace, selection)), "ph", "X")) {
                const std::int64_t start = std::llround(call["ts"].get<double>() * 1000);
                const std::int64_t length = std::llround(call["dur"].get<double>() * 1000);
                if (!filters || window.overlaps({start, start + length})) {
                    call.erase("tid");
                    calls.insert(call);
                }
            }
            return calls;
        };
        CHECK(calls_in_window({window, std::nullopt}, false) == calls_in_window({}, true));

        const json events(chrome_events(*trace));
        std::map<json, json> sent;
        for (const json& start : with(events, "ph", "s")) {
            CHECK(sent.emplace(start["id"], start["ts"]).second);
        }
        CHECK(sent.size() == with(events, "name", "MPI_Send").size());
        for (const json& end : with(events, "ph", "f")) {
            CHECK(sent.at(end["id"]) <= end["ts"]);
            sent.erase(end["id"]);
        }
        CHECK(sent.empty());
    }
}
