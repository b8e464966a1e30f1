#include "merge/export/otf2/archive.hpp"

#include <fmt/core.h>
#include <otf2/OTF2_Pthread_Locks.h>
#include <otf2/otf2.h>

#include <atomic>
#include <memory>

#include "core/support/error.hpp"
#include "core/support/pipeline.hpp"

namespace mpitap::exports::otf2 {
namespace {

constexpr OTF2_AttributeRef site_attribute = 0;
constexpr std::uint64_t ticks_per_second = 1'000'000'000;

void check(OTF2_ErrorCode code) {
    if (code != OTF2_SUCCESS) {
        throw Error(ErrorKind::system, fmt::format("cannot write the OTF2 archive: {}",
                                                   OTF2_Error_GetDescription(code)));
    }
}

template <typename Handle>
Handle* checked(Handle* handle) {
    check(handle == nullptr ? OTF2_ERROR_FILE_CAN_NOT_OPEN : OTF2_SUCCESS);
    return handle;
}

OTF2_ErrorCode write_entry(OTF2_EvtWriter* writer, OTF2_AttributeList* site, const Entry& entry) {
    const auto time = static_cast<OTF2_TimeStamp>(entry.time);
    const auto& [what, unused, subject, number, peer, tag, sent, received] = entry;
    switch (what) {
        case What::enter_at_site:
            check(OTF2_AttributeList_AddSourceCodeLocationRef(site, site_attribute, number));
            return OTF2_EvtWriter_Enter(writer, site, time, subject);
        case What::enter:
            return OTF2_EvtWriter_Enter(writer, nullptr, time, subject);
        case What::leave:
            return OTF2_EvtWriter_Leave(writer, nullptr, time, subject);
        case What::measurement:
            return OTF2_EvtWriter_MeasurementOnOff(
                writer, nullptr, time, subject != 0 ? OTF2_MEASUREMENT_ON : OTF2_MEASUREMENT_OFF);
        case What::metric: {
            const OTF2_Type type = OTF2_TYPE_DOUBLE;
            const OTF2_MetricValue value{.unsigned_int = number};
            return OTF2_EvtWriter_Metric(writer, nullptr, time, subject, 1, &type, &value);
        }
        case What::collective_begin:
            return OTF2_EvtWriter_MpiCollectiveBegin(writer, nullptr, time);
        case What::isend_complete:
            return OTF2_EvtWriter_MpiIsendComplete(writer, nullptr, time, number);
        case What::irecv_request:
            return OTF2_EvtWriter_MpiIrecvRequest(writer, nullptr, time, number);
        case What::collective_request:
            return OTF2_EvtWriter_NonBlockingCollectiveRequest(writer, nullptr, time, number);
        case What::cancelled:
            return OTF2_EvtWriter_MpiRequestCancelled(writer, nullptr, time, number);
        case What::send:
            return OTF2_EvtWriter_MpiSend(writer, nullptr, time, peer, subject, tag, sent);
        case What::isend:
            return OTF2_EvtWriter_MpiIsend(writer, nullptr, time, peer, subject, tag, sent, number);
        case What::receive:
            return OTF2_EvtWriter_MpiRecv(writer, nullptr, time, peer, subject, tag, received);
        case What::irecv:
            return OTF2_EvtWriter_MpiIrecv(writer, nullptr, time, peer, subject, tag, received,
                                           number);
        case What::collective_end:
            return OTF2_EvtWriter_MpiCollectiveEnd(writer, nullptr, time, tag, subject, peer, sent,
                                                   received);
        case What::collective_complete:
            return OTF2_EvtWriter_NonBlockingCollectiveComplete(writer, nullptr, time, tag, subject,
                                                                peer, sent, received, number);
    }
    return OTF2_ERROR_INVALID_RECORD;
}

OTF2_RegionRole role_of(const CallInfo& call) {
    switch (call.kind) {
        case Kind::barrier:
            return OTF2_REGION_ROLE_BARRIER;
        case Kind::broadcast:
        case Kind::scatter:
            return OTF2_REGION_ROLE_COLL_ONE2ALL;
        case Kind::gather:
        case Kind::reduce:
            return OTF2_REGION_ROLE_COLL_ALL2ONE;
        case Kind::all_gather:
        case Kind::all_to_all:
        case Kind::all_reduce:
        case Kind::reduce_scatter:
            return OTF2_REGION_ROLE_COLL_ALL2ALL;
        case Kind::one_sided:
            return OTF2_REGION_ROLE_RMA;
        default:
            return call.is_collective()       ? OTF2_REGION_ROLE_COLL_OTHER
                   : call.is_point_to_point() ? OTF2_REGION_ROLE_POINT2POINT
                   : call.is_file_access()    ? OTF2_REGION_ROLE_FILE_IO
                   : call.is_mpi()            ? OTF2_REGION_ROLE_FUNCTION
                                              : OTF2_REGION_ROLE_ARTIFICIAL;
    }
}

struct Location {
    Track track;
    std::uint64_t events = 0;
};

/// Location r is the first thread of rank r, whether or not it has events; the others follow.
std::vector<Location> locations_of(const Job& job, const Contents& contents) {
    constexpr std::uint32_t no_track = std::numeric_limits<std::uint32_t>::max();
    std::vector<Location> locations;
    locations.reserve(job.ranks.size());
    for (std::int32_t rank = 0; rank < std::ssize(job.ranks); ++rank) {
        locations.push_back({{no_track, rank}});
    }
    for (const Track& track : contents.tracks) {
        const bool is_first = track.thread == 0 && track.overlap == 0;
        (is_first ? locations[track.rank] : locations.emplace_back()).track = track;
    }
    return locations;
}

class Definitions {
public:
    Definitions(OTF2_GlobalDefWriter* writer, const Job& job) : writer_(writer), job_(job) {
        check(OTF2_GlobalDefWriter_WriteClockProperties(writer_, ticks_per_second, 0,
                                                        job.duration_ns + 1, job.start_wall_ns));
        nothing_ = text("");
        check(OTF2_GlobalDefWriter_WriteParadigm(writer_, OTF2_PARADIGM_MPI, text("MPI"),
                                                 OTF2_PARADIGM_CLASS_PROCESS));
    }

    void system(const std::vector<Location>& locations) {
        check(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer_, 0, text("job"), text("machine"),
                                                       OTF2_UNDEFINED_SYSTEM_TREE_NODE));
        for (std::size_t host = 0; host < job_.hosts.size(); ++host) {
            check(OTF2_GlobalDefWriter_WriteSystemTreeNode(
                writer_, host + 1, text(job_.hosts[host].name), text("node"), 0));
        }
        for (std::size_t rank = 0; rank < job_.ranks.size(); ++rank) {
            check(OTF2_GlobalDefWriter_WriteLocationGroup(
                writer_, rank, text(fmt::format("MPI Rank {}", rank)),
                OTF2_LOCATION_GROUP_TYPE_PROCESS,
                job_.ranks[rank].present ? job_.ranks[rank].host + 1 : 0,
                OTF2_UNDEFINED_LOCATION_GROUP));
        }
        for (std::size_t id = 0; id < locations.size(); ++id) {
            const Location& location = locations[id];
            check(OTF2_GlobalDefWriter_WriteLocation(writer_, id, text(location.track.name()),
                                                     OTF2_LOCATION_TYPE_CPU_THREAD, location.events,
                                                     location.track.rank));
        }
    }

    void regions(const Numbering& used) {
        OTF2_RegionRef id = 0;
        for (const std::size_t key : used.keys()) {
            const CallInfo* call = key < call_count ? &info(static_cast<Call>(key)) : nullptr;
            const OTF2_StringRef name =
                text(call != nullptr ? std::string(call->name) : job_.names[key - call_count]);
            const OTF2_Paradigm paradigm = call == nullptr  ? OTF2_PARADIGM_USER
                                           : call->is_mpi() ? OTF2_PARADIGM_MPI
                                                            : OTF2_PARADIGM_MEASUREMENT_SYSTEM;
            check(OTF2_GlobalDefWriter_WriteRegion(
                writer_, id++, name, name, nothing_,
                call == nullptr ? OTF2_RegionRole{OTF2_REGION_ROLE_CODE} : role_of(*call), paradigm,
                OTF2_REGION_FLAG_NONE, nothing_, 0, 0));
        }
    }

    void sites() {
        check(OTF2_GlobalDefWriter_WriteAttribute(
            writer_, site_attribute, text("SOURCE_CODE_LOCATION"), text("Where the call was made"),
            OTF2_TYPE_SOURCE_CODE_LOCATION));
        for (std::size_t id = 0; id < job_.sites.size(); ++id) {
            const Site& site = job_.sites[id];
            check(OTF2_GlobalDefWriter_WriteSourceCodeLocation(
                writer_, id, text(site.file.empty() ? site.location : site.file), site.line));
        }
    }

    void metrics(const Numbering& used) {
        for (OTF2_MetricMemberRef id = 0; id < used.keys().size(); ++id) {
            check(OTF2_GlobalDefWriter_WriteMetricMember(
                writer_, id, text(job_.names[used.keys()[id]]), nothing_, OTF2_METRIC_TYPE_USER,
                OTF2_METRIC_ABSOLUTE_POINT, OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0, nothing_));
            check(OTF2_GlobalDefWriter_WriteMetricClass(
                writer_, id, 1, &id, OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_CPU));
        }
    }

    void communicators(const Numbering& used) {
        group(RankList::first(static_cast<std::int32_t>(job_.ranks.size())),
              OTF2_GROUP_TYPE_COMM_LOCATIONS);
        OTF2_CommRef id = 0;
        for (const std::size_t key : used.keys()) {
            const Comm& comm = job_.comms[key];
            const OTF2_StringRef name = text(!comm.name.empty()  ? comm.name
                                             : key == world_comm ? "MPI_COMM_WORLD"
                                                                 : fmt::format("comm {}", key));
            const OTF2_GroupRef members = group(comm.members);
            check(comm.remote.empty()
                      ? OTF2_GlobalDefWriter_WriteComm(writer_, id, name, members,
                                                       OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE)
                      : OTF2_GlobalDefWriter_WriteInterComm(writer_, id, name, members,
                                                            group(comm.remote), OTF2_UNDEFINED_COMM,
                                                            OTF2_COMM_FLAG_NONE));
            ++id;
        }
    }

private:
    OTF2_StringRef text(const std::string& text) {
        check(OTF2_GlobalDefWriter_WriteString(writer_, strings_, text.c_str()));
        return strings_++;
    }

    OTF2_GroupRef group(const RankList& ranks, OTF2_GroupType type = OTF2_GROUP_TYPE_COMM_GROUP) {
        const std::vector<std::int32_t> narrow = ranks.expanded();
        const std::vector<std::uint64_t> members(narrow.begin(), narrow.end());
        check(OTF2_GlobalDefWriter_WriteGroup(writer_, groups_, nothing_, type, OTF2_PARADIGM_MPI,
                                              OTF2_GROUP_FLAG_NONE, members.size(),
                                              members.data()));
        return groups_++;
    }

    OTF2_GlobalDefWriter* writer_;
    const Job& job_;
    OTF2_StringRef strings_ = 0;
    OTF2_GroupRef groups_ = 0;
    OTF2_StringRef nothing_ = 0;
};

void write_location(OTF2_Archive* archive, std::size_t id, Location& location, Spool& spool) {
    const std::unique_ptr<OTF2_AttributeList, decltype(&OTF2_AttributeList_Delete)> site(
        checked(OTF2_AttributeList_New()), OTF2_AttributeList_Delete);
    OTF2_EvtWriter* writer = checked(OTF2_Archive_GetEvtWriter(archive, id));
    spool.replay(location.track.id,
                 [&](const Entry& entry) { check(write_entry(writer, site.get(), entry)); });
    check(OTF2_EvtWriter_GetNumberOfEvents(writer, &location.events));
    check(OTF2_Archive_CloseEvtWriter(archive, writer));
    // Readers expect a file of local definitions, even an empty one.
    check(OTF2_Archive_CloseDefWriter(archive, checked(OTF2_Archive_GetDefWriter(archive, id))));
}

void write_events(OTF2_Archive* archive, std::vector<Location>& locations, Spool& spool) {
    check(OTF2_Pthread_Archive_SetLockingCallbacks(archive, nullptr));
    check(OTF2_Archive_OpenEvtFiles(archive));
    check(OTF2_Archive_OpenDefFiles(archive));
    constexpr std::size_t writers = 2;  // each holds up to 128 MiB
    std::atomic<std::size_t> next = 0;
    pipeline("", writers, [&](std::size_t /*writer*/) {
        for (std::size_t id = next++; id < locations.size(); id = next++) {
            write_location(archive, id, locations[id], spool);
        }
        return Sequel();
    });
    check(OTF2_Archive_CloseDefFiles(archive));
    check(OTF2_Archive_CloseEvtFiles(archive));
}

}  // namespace

void write_archive(const std::string& folder, const Job& job, const Contents& contents,
                   Spool& spool) {
    static constexpr OTF2_FlushCallbacks always_flush{
        [](void*, OTF2_FileType, OTF2_LocationRef, void*, bool) -> OTF2_FlushType {
            return OTF2_FLUSH;
        },
        nullptr};
    std::vector<Location> locations = locations_of(job, contents);
    // A chunk must hold the largest definition, which lists the ranks.
    const std::uint64_t definition_chunk =
        std::clamp<std::uint64_t>(10 * locations.size(), OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MAX);
    std::unique_ptr<OTF2_Archive, decltype(&OTF2_Archive_Close)> archive(
        checked(OTF2_Archive_Open(folder.c_str(), "traces", OTF2_FILEMODE_WRITE,
                                  OTF2_CHUNK_SIZE_MIN, definition_chunk, OTF2_SUBSTRATE_POSIX,
                                  OTF2_COMPRESSION_NONE)),
        OTF2_Archive_Close);
    check(OTF2_Archive_SetFlushCallbacks(archive.get(), &always_flush, nullptr));
    check(OTF2_Archive_SetSerialCollectiveCallbacks(archive.get()));
    check(OTF2_Archive_SetCreator(archive.get(), "mpitap"));
    write_events(archive.get(), locations, spool);

    Definitions definitions(checked(OTF2_Archive_GetGlobalDefWriter(archive.get())), job);
    definitions.system(locations);
    definitions.regions(contents.regions);
    definitions.sites();
    definitions.metrics(contents.metrics);
    definitions.communicators(contents.comms);
    check(OTF2_Archive_Close(archive.release()));
}

}  // namespace mpitap::exports::otf2
