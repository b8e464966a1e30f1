// Every collective in its blocking, non-blocking and persistent form.
#include "expect.h"

enum { MOST_RANKS = 4 };

// The communicator under test.
static MPI_Comm comm;
static const char* comm_name;
static int me;

/// Rank i has i + 1 integers in the v forms.
static const int counts[MOST_RANKS] = {1, 2, 3, 4}, offsets[MOST_RANKS] = {0, 8, 16, 24};
static int all_counts_bytes(void) { return 2 * size * (size + 1); }

static char fields[256];

__attribute__((format(printf, 3, 4))) static void moves(int sent, int received, const char* more,
                                                        ...) {
    const int length = snprintf(fields, sizeof fields, "comm=%s sent_bytes=%d received_bytes=%d",
                                comm_name, sent, received);
    va_list values;
    va_start(values, more);
    vsnprintf(fields + length, sizeof fields - length, more, values);
    va_end(values);
}

#define MOVES(sent, received, ...) moves(sent, received, " " __VA_ARGS__)

static void complete(MPI_Request* request) {
    EXPECT(MPI_Wait(request, MPI_STATUS_IGNORE), "completed{request=$collective}");
    print_received();
}

#if MPI_VERSION >= 4
/// MPICH 4.0.2 fails by itself when a scatter is started again.
static void start_and_free(MPI_Request* request) {
    for (int round = 0; round < (MPI_VERSION > 4 ? 2 : 1); ++round) {
        EXPECT(MPI_Start(request), "started{request=+collective %s}", fields);
        complete(request);
    }
    EXPECT(MPI_Request_free(request), "");
}
#define PERSISTENT(Name, ...) \
    (EXPECT(Name(__VA_ARGS__, MPI_INFO_NULL, &request), "%s", fields), start_and_free(&request))
#else
#define PERSISTENT(Name, ...)
#endif

/// Each form must give the event that MOVES() last described.
#define IN_ALL_FORMS(Blocking, Posted, ...)                                            \
    do {                                                                               \
        MPI_Request request;                                                           \
        EXPECT(MPI_##Blocking(__VA_ARGS__), "%s", fields);                             \
        EXPECT(MPI_##Posted(__VA_ARGS__, &request), "%s request=+collective", fields); \
        complete(&request);                                                            \
        PERSISTENT(MPI_##Blocking##_init, __VA_ARGS__);                                \
    } while (0)

/// What MPI ignores away from the root is null there.
static void rooted(int root, int world_root) {
    const int here = me == root;
    MPI_Datatype roots_type = here ? MPI_INT : MPI_DATATYPE_NULL;
    const int* const roots_counts = here ? counts : NULL;
    const int* const roots_offsets = here ? offsets : NULL;

    MOVES(here * 12, !here * 12, "root=%d", world_root);
    IN_ALL_FORMS(Bcast, Ibcast, here ? out : in, 3, MPI_INT, root, comm);
    MOVES(8, here * 8 * size, "root=%d", world_root);
    IN_ALL_FORMS(Gather, Igather, out, 2, MPI_INT, in, 2, roots_type, root, comm);
    MOVES(20, here * 20, "root=%d op=MPI_SUM", world_root);
    IN_ALL_FORMS(Reduce, Ireduce, out, here ? in : NULL, 5, MPI_INT, MPI_SUM, root, comm);
    MOVES(here * 16 * size, 16, "root=%d", world_root);
    IN_ALL_FORMS(Scatter, Iscatter, out, 4, roots_type, in, 4, MPI_INT, root, comm);
    MOVES(4 * counts[me], here * all_counts_bytes(), "root=%d", world_root);
    IN_ALL_FORMS(Gatherv, Igatherv, out, counts[me], MPI_INT, in, roots_counts, roots_offsets,
                 roots_type, root, comm);
    MOVES(here * all_counts_bytes(), 4 * counts[me], "root=%d", world_root);
    IN_ALL_FORMS(Scatterv, Iscatterv, out, roots_counts, roots_offsets, roots_type, in, counts[me],
                 MPI_INT, root, comm);
}

static void rooted_in_place(int root, int world_root) {
    const int here = me == root;
    MPI_Datatype own_type = here ? MPI_DATATYPE_NULL : MPI_INT;
    void* const source = here ? MPI_IN_PLACE : out;
    void* const target = here ? MPI_IN_PLACE : in;

    MOVES(8, here * 8 * size, "root=%d", world_root);
    IN_ALL_FORMS(Gather, Igather, source, !here * 2, own_type, in, 2, MPI_INT, root, comm);
    MOVES(20, here * 20, "root=%d op=MPI_MAX", world_root);
    IN_ALL_FORMS(Reduce, Ireduce, source, in, 5, MPI_INT, MPI_MAX, root, comm);
    MOVES(here * 16 * size, 16, "root=%d", world_root);
    IN_ALL_FORMS(Scatter, Iscatter, out, 4, MPI_INT, target, !here * 4, own_type, root, comm);
    MOVES(4 * counts[me], here * all_counts_bytes(), "root=%d", world_root);
    IN_ALL_FORMS(Gatherv, Igatherv, source, !here * counts[me], own_type, in, counts, offsets,
                 MPI_INT, root, comm);
    MOVES(here * all_counts_bytes(), 4 * counts[me], "root=%d", world_root);
    IN_ALL_FORMS(Scatterv, Iscatterv, out, counts, offsets, MPI_INT, target, !here * counts[me],
                 own_type, root, comm);
}

static void keep_first(void* first, void* second, int* count, MPI_Datatype* type) {
    (void)type;
    memcpy(second, first, *count * sizeof(int));
}

/// `source` is `out` or MPI_IN_PLACE, which makes no difference to the events.
static void unrooted(const void* source) {
    const int used = source != MPI_IN_PLACE;
    MPI_Datatype type = used ? MPI_INT : MPI_DATATYPE_NULL;
    int pair_counts[MOST_RANKS], byte_offsets[MOST_RANKS], ones[MOST_RANKS];
    MPI_Datatype pair_types[MOST_RANKS];
    int pair_bytes = 0, typed_bytes = 0;
    for (int other = 0; other < size; ++other) {
        pair_counts[other] = me + other;
        pair_bytes += 4 * (me + other);
        const int is_short = used && (me + other) % 2;  // MPICH 4.0.2 cannot mix types in place
        pair_types[other] = is_short ? MPI_SHORT : MPI_INT;
        typed_bytes += is_short ? 2 : 4;
        byte_offsets[other] = 8 * other;
        ones[other] = 1;
    }

    MOVES(8, 8 * size, "");
    IN_ALL_FORMS(Allgather, Iallgather, source, used * 2, type, in, 2, MPI_INT, comm);
    MOVES(4 * counts[me], all_counts_bytes(), "");
    IN_ALL_FORMS(Allgatherv, Iallgatherv, source, used * counts[me], type, in, counts, offsets,
                 MPI_INT, comm);
    MOVES(12 * size, 12 * size, "");
    IN_ALL_FORMS(Alltoall, Ialltoall, source, used * 3, type, in, 3, MPI_INT, comm);
    MOVES(pair_bytes, pair_bytes, "");
    IN_ALL_FORMS(Alltoallv, Ialltoallv, source, used ? pair_counts : NULL, used ? offsets : NULL,
                 type, in, pair_counts, offsets, MPI_INT, comm);
    MOVES(typed_bytes, typed_bytes, "");
    IN_ALL_FORMS(Alltoallw, Ialltoallw, source, ones, byte_offsets, pair_types, in, ones,
                 byte_offsets, pair_types, comm);
}

static void reductions(const void* source) {
    MPI_Op own;
    MPI_Op_create(keep_first, 0, &own);
    MOVES(12, 12, "op=user");
    IN_ALL_FORMS(Allreduce, Iallreduce, source, in, 3, MPI_INT, own, comm);
    MPI_Op_free(&own);
    MOVES(all_counts_bytes(), 4 * counts[me], "op=MPI_MIN");
    IN_ALL_FORMS(Reduce_scatter, Ireduce_scatter, source, in, counts, MPI_INT, MPI_MIN, comm);
    MOVES(8 * size, 8, "op=MPI_BOR");
    IN_ALL_FORMS(Reduce_scatter_block, Ireduce_scatter_block, source, in, 2, MPI_INT, MPI_BOR,
                 comm);
    MOVES(16, 16, "op=MPI_MAXLOC");
    IN_ALL_FORMS(Scan, Iscan, source, in, 2, MPI_2INT, MPI_MAXLOC, comm);
    MOVES(4, me == 0 ? 0 : 4, "op=MPI_BXOR");
    IN_ALL_FORMS(Exscan, Iexscan, source, in, 1, MPI_INT, MPI_BXOR, comm);
}

static void all_on(int reversed) {
    me = reversed ? size - 1 - rank : rank;
    snprintf(fields, sizeof fields, "comm=%s", comm_name);
    IN_ALL_FORMS(Barrier, Ibarrier, comm);
    for (int root = 0; root < size; ++root) {
        rooted(root, reversed ? size - 1 - root : root);
    }
    rooted_in_place(0, reversed ? size - 1 : 0);
    unrooted(out);
    unrooted(MPI_IN_PLACE);
    reductions(out);
    reductions(MPI_IN_PLACE);
}

/// Posted together and completed in another order, so each link is to the right one.
static void overlapping(void) {
    MPI_Request requests[4];
    const int here = rank == 0;
    EXPECT(MPI_Ibcast(in, 1, MPI_INT, 0, WORLD, &requests[0]),
           "comm=0 root=0 sent_bytes=%d received_bytes=%d request=+bcast", here * 4, !here * 4);
    EXPECT(MPI_Igather(out, 2, MPI_INT, in + 8, 2, MPI_INT, 0, WORLD, &requests[1]),
           "comm=0 root=0 sent_bytes=8 received_bytes=%d request=+gather", here * 8 * size);
    EXPECT(MPI_Ireduce(out, in + 32, 3, MPI_INT, MPI_PROD, 0, WORLD, &requests[2]),
           "comm=0 root=0 op=MPI_PROD sent_bytes=12 received_bytes=%d request=+reduce", here * 12);
    EXPECT(MPI_Iscatter(out, 4, MPI_INT, in + 40, 4, MPI_INT, 0, WORLD, &requests[3]),
           "comm=0 root=0 sent_bytes=%d received_bytes=16 request=+scatter", here * 16 * size);
    EXPECT(MPI_Wait(&requests[3], MPI_STATUS_IGNORE), "completed{request=$scatter}");
    EXPECT(MPI_Waitall(2, &requests[1], MPI_STATUSES_IGNORE),
           "completed{request=$gather} completed{request=$reduce}");
    EXPECT(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), "completed{request=$bcast}");
}

static void everything(void) {
    comm = WORLD;
    comm_name = "0";
    all_on(0);
    EXPECT(MPI_Comm_split(WORLD, 0, -rank, &comm), "comm=0 new_comm=@reversed");
    comm_name = "@reversed";
    all_on(1);
    EXPECT(MPI_Comm_free(&comm), "comm=@reversed");
    overlapping();
}

/// A line, whose ends exchange nothing with MPI_PROC_NULL; then a directed ring.
static void neighborhoods(void) {
    const int periodic = 0;
    EXPECT(MPI_Cart_create(WORLD, 1, &size, &periodic, 0, &comm), "comm=0 new_comm=@line");
    comm_name = "@line";
    const int neighbors = (rank > 0) + (rank < size - 1);
    MOVES(neighbors ? 12 : 0, 12 * neighbors, "");
    IN_ALL_FORMS(Neighbor_allgather, Ineighbor_allgather, out, 3, MPI_INT, in, 3, MPI_INT, comm);
    MOVES(8 * neighbors, 8 * neighbors, "");
    IN_ALL_FORMS(Neighbor_alltoall, Ineighbor_alltoall, out, 2, MPI_INT, in, 2, MPI_INT, comm);
    EXPECT(MPI_Comm_free(&comm), "comm=@line");

    const int weight = 1;
    const MPI_Aint start = 0;
    MPI_Datatype type = MPI_SHORT;
    EXPECT(MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, &weight, 1, &next, &weight,
                                          MPI_INFO_NULL, 0, &comm),
           "comm=0 new_comm=@ring partners_in=[%d] partners_out=[%d]", previous, next);
    comm_name = "@ring";
    MOVES(4 * counts[rank], 4 * counts[previous], "");
    IN_ALL_FORMS(Neighbor_allgatherv, Ineighbor_allgatherv, out, counts[rank], MPI_INT, in,
                 &counts[previous], offsets, MPI_INT, comm);
    IN_ALL_FORMS(Neighbor_alltoallv, Ineighbor_alltoallv, out, &counts[rank], offsets, MPI_INT, in,
                 &counts[previous], offsets, MPI_INT, comm);
    MOVES(2 * counts[rank], 2 * counts[previous], "");
    IN_ALL_FORMS(Neighbor_alltoallw, Ineighbor_alltoallw, out, &counts[rank], &start, &type, in,
                 &counts[previous], &start, &type, comm);
    EXPECT(MPI_Comm_free(&comm), "comm=@ring");
}

/// World rank 3 faces 0, 1 and 2, and the root is world rank 1: all three kinds of `root`.
static void between_groups(void) {
    const int alone = rank == 3, here = rank == 1;
    const int root = alone ? 1 : here ? MPI_ROOT : MPI_PROC_NULL;
    const char* const shown = alone || here ? "1" : "none";
    const int remote = alone ? 3 : 1;
    MPI_Comm group;
    EXPECT(MPI_Comm_split(WORLD, alone, rank, &group), "comm=0 new_comm=@group%d", alone);
    EXPECT(MPI_Intercomm_create(group, 0, WORLD, alone ? 0 : 3, 7, &comm),
           "comm=@group%d new_comm=@between", alone);
    comm_name = "@between";

    MOVES(here * 12, alone * 12, "root=%s", shown);
    IN_ALL_FORMS(Bcast, Ibcast, here ? out : in, 3, MPI_INT, root, comm);
    MOVES(alone * 8, here * 8, "root=%s", shown);
    IN_ALL_FORMS(Gather, Igather, out, 2, alone ? MPI_INT : MPI_DATATYPE_NULL, in, 2,
                 here ? MPI_INT : MPI_DATATYPE_NULL, root, comm);
    MOVES(alone * 20, here * 20, "root=%s op=MPI_SUM", shown);
    IN_ALL_FORMS(Reduce, Ireduce, out, in, 5, MPI_INT, MPI_SUM, root, comm);
    MOVES(here * 16, alone * 16, "root=%s", shown);
    IN_ALL_FORMS(Scatter, Iscatter, out, 4, here ? MPI_INT : MPI_DATATYPE_NULL, in, 4,
                 alone ? MPI_INT : MPI_DATATYPE_NULL, root, comm);
    MOVES(8, 8 * remote, "");
    IN_ALL_FORMS(Allgather, Iallgather, out, 2, MPI_INT, in, 2, MPI_INT, comm);
    MOVES(4 * remote, 4 * remote, "");
    IN_ALL_FORMS(Alltoall, Ialltoall, out, 1, MPI_INT, in, 1, MPI_INT, comm);
    EXPECT(MPI_Comm_free(&comm), "comm=@between");
    EXPECT(MPI_Comm_free(&group), "comm=@group%d", alone);
}

MAIN_WITH_EXPECTATIONS(SCENARIO(everything), SCENARIO(neighborhoods), SCENARIO(between_groups))
