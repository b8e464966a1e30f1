#include "interpose/backend/queries.hpp"

#include <algorithm>
#include <numeric>

#include "interpose/backend/request_statuses.hpp"
#include "interpose/backend/unseen_calls.hpp"

namespace mpitap::backend::MPITAP_FAMILY {
namespace {

/// Where the world's group can be had: from a session, or with none from MPI_COMM_WORLD.
std::vector<std::optional<MPI_Session>>& ways_to_world =
    *new std::vector<std::optional<MPI_Session>>;

class Group {
public:
    template <typename Function, typename... Arguments>
    explicit Group(Function get, Arguments... arguments) {
        get(arguments..., &handle_);
    }
    Group(const Group&) = delete;
    Group& operator=(const Group&) = delete;
    ~Group() { mpi->Group_free(&handle_); }

    static Group world() {
        const std::optional<MPI_Session> session = (Lock(), ways_to_world.at(0));
        return session ? Group(mpi->Group_from_session_pset, *session, "mpi://WORLD")
                       : Group(mpi->Comm_group, mpi->world);
    }

    operator MPI_Group() const { return handle_; }

private:
    MPI_Group handle_{};
};

void add_neighbours(MPI_Comm comm, CommLayout& layout) {
    int topology = MPI_UNDEFINED;
    int in = 0;
    int out = 0;
    mpi->Topo_test(comm, &topology);
    if (topology == MPI_CART) {
        int dimensions = 0;
        mpi->Cartdim_get(comm, &dimensions);
        for (int dimension = 0; dimension < dimensions; ++dimension) {
            mpi->Cart_shift(comm, dimension, 1, &in, &out);
            layout.sources.insert(layout.sources.end(), {peer_of(in), peer_of(out)});
        }
        layout.destinations = layout.sources;
    } else if (topology == MPI_GRAPH) {
        mpi->Graph_neighbors_count(comm, layout.rank, &in);
        layout.sources.resize(in + 1);  // MPI refuses a null array, even an empty one
        mpi->Graph_neighbors(comm, layout.rank, in, layout.sources.data());
        layout.sources.pop_back();
        layout.destinations = layout.sources;
    } else if (topology == MPI_DIST_GRAPH) {
        int weighted = 0;
        mpi->Dist_graph_neighbors_count(comm, &in, &out, &weighted);
        std::vector<int> weights(std::max(in, out) + 1);
        layout.sources.resize(in + 1);
        layout.destinations.resize(out + 1);
        mpi->Dist_graph_neighbors(comm, in, layout.sources.data(), weights.data(), out,
                                  layout.destinations.data(), weights.data());
        for (std::vector<std::int32_t>* ranks : {&layout.sources, &layout.destinations}) {
            ranks->pop_back();
            std::transform(ranks->begin(), ranks->end(), ranks->begin(), peer_of);
        }
    }
}

/// So that the first call with one of them has its size on record even if it never returns.
void learn_common_types() {
    for (MPI_Datatype type : {MPI_BYTE,
                              MPI_PACKED,
                              MPI_CHAR,
                              MPI_SIGNED_CHAR,
                              MPI_UNSIGNED_CHAR,
                              MPI_SHORT,
                              MPI_UNSIGNED_SHORT,
                              MPI_INT,
                              MPI_UNSIGNED,
                              MPI_LONG,
                              MPI_UNSIGNED_LONG,
                              MPI_LONG_LONG,
                              MPI_UNSIGNED_LONG_LONG,
                              MPI_INT8_T,
                              MPI_INT16_T,
                              MPI_INT32_T,
                              MPI_INT64_T,
                              MPI_UINT8_T,
                              MPI_UINT16_T,
                              MPI_UINT32_T,
                              MPI_UINT64_T,
                              MPI_FLOAT,
                              MPI_DOUBLE,
                              MPI_C_BOOL,
                              MPI_C_FLOAT_COMPLEX,
                              MPI_C_DOUBLE_COMPLEX,
                              MPI_2INT,
                              MPI_DOUBLE_INT}) {
        learn_type(type);
    }
#ifndef MPI_ABI_VERSION  // where a library without Fortran has handles for them, but no types
    for (MPI_Datatype type : {MPI_CHARACTER, MPI_LOGICAL, MPI_INTEGER, MPI_REAL,
                              MPI_DOUBLE_PRECISION, MPI_COMPLEX, MPI_DOUBLE_COMPLEX}) {
        learn_type(type);
    }
#endif
}

}  // namespace

void note_start(std::optional<MPI_Session> session) {
    const bool is_first = (Lock(), ways_to_world.push_back(session),
                           !Recorder::instance().writer().membership().confirmed);
    Membership membership{.confirmed = true, .mpi_version = library_version()};
    {
        const Group world = Group::world();
        mpi->Group_rank(world, &membership.rank);
        mpi->Group_size(world, &membership.world_size);
    }
    int thread_level = MPI_THREAD_MULTIPLE;
    if (!session) {
        mpi->Query_thread(&thread_level);
    }
    Recorder::instance().join(membership, thread_level == MPI_THREAD_MULTIPLE);
    if (is_first) {
        const auto define = [](MPI_Comm comm, std::int32_t rank, RankList members,
                               const char* name) {
            handles::shared.comms.define(CommKind::communicator, handle_of(comm),
                                         {no_comm, hash_bytes(name), true},
                                         {rank, std::move(members), {}, {}, {}});
        };
        define(mpi->world, membership.rank, RankList::first(membership.world_size), "world");
        define(mpi->self, 0, RankList({&membership.rank, 1}), "self");
        learn_common_types();
        locate_statuses();
        note_unknown_functions();
        note_bypass();
    }
}

void note_finish(std::optional<MPI_Session> session) {
    note_bypass();  // a plug-in may have brought another MPI since the start
    const Lock lock;
    const auto way = std::find(ways_to_world.begin(), ways_to_world.end(), session);
    if (way != ways_to_world.end()) {
        ways_to_world.erase(way);
        Recorder::instance().leave();
    }
}

RankList members_of(MPI_Group group) {
    int size = 0;
    mpi->Group_size(group, &size);
    std::vector<int> positions(size);
    std::vector<int> ranks(size);
    std::iota(positions.begin(), positions.end(), 0);
    if (size > 0) {
        mpi->Group_translate_ranks(group, size, positions.data(), Group::world(), ranks.data());
    }
    std::replace(ranks.begin(), ranks.end(), int{MPI_UNDEFINED}, unknown_peer);
    return RankList(ranks);
}

CommLayout layout_of(MPI_Comm comm) {
    CommLayout layout;
    int is_inter = 0;
    mpi->Comm_rank(comm, &layout.rank);
    mpi->Comm_test_inter(comm, &is_inter);
    layout.members = members_of(Group(mpi->Comm_group, comm));
    if (is_inter != 0) {
        layout.remote = members_of(Group(mpi->Comm_remote_group, comm));
    } else {
        add_neighbours(comm, layout);
    }
    return layout;
}

/// For a communicator that we did not see being made, such as a spawned job's parent.
const CommInfo* Lookup::learn_comm(MPI_Comm comm, handles::ThreadHandles& cache) {
    if (comm != mpi->null_comm) {
        handles::shared.comms.define(CommKind::communicator, handle_of(comm), {}, layout_of(comm));
    }
    return handles::shared.comms.find(CommKind::communicator, handle_of(comm), cache.comms);
}

const std::int64_t* Lookup::learn_size(MPI_Datatype type, handles::ThreadHandles& cache) {
    learn_type(type);
    return handles::shared.type_sizes.find(handle_of(type), cache.type_sizes);
}

void learn_type(MPI_Datatype type) {
    MPI_Count size = absent;
    if (type != mpi->null_type && type != MPI_Datatype{} &&
        mpi->Type_size_x(type, &size) == MPI_SUCCESS) {
        handles::shared.type_sizes.set(handle_of(type), size);
    }
}

Failure failure_of(int code) {
    const auto& classes = Api::error_classes;
    const auto* const known = std::find(classes.begin(), classes.end(), class_of(code));
    return static_cast<Failure>(static_cast<int>(Failure::first_class) +
                                (known != classes.end() ? known - classes.begin() : 0));
}

}  // namespace mpitap::backend::MPITAP_FAMILY
