// Every way to make a communicator, on four ranks.
#include "expect.h"

/// Swaps a message with `partner`, who is `world_partner` in the world, and frees the communicator.
static void use(MPI_Comm* comm, const char* name, int number, int partner, int world_partner) {
    EXPECT(MPI_Sendrecv(out, 1, MPI_INT, partner, 1, in, 1, MPI_INT, MPI_ANY_SOURCE, 1, *comm,
                        MPI_STATUS_IGNORE),
           "comm=@%s%d peer=%d tag=1 sent_bytes=4 source=%d receive_tag=1 received_bytes=4", name,
           number, world_partner, world_partner);
    VERIFY(in[0] == 1000 * world_partner);
    EXPECT(MPI_Comm_free(comm), "comm=@%s%d", name, number);
}

/// Equal members and a reused handle, yet never the same communicator.
static void duplicates(void) {
    MPI_Comm comm, second;
    MPI_Request requests[2];
    for (int round = 0; round < 3; ++round) {
        EXPECT(MPI_Comm_dup(WORLD, &comm), "comm=0 new_comm=@dup%d", round);
        use(&comm, "dup", round, rank ^ 1, rank ^ 1);
    }
    EXPECT(MPI_Comm_dup(MPI_COMM_SELF, &comm), "comm=@self%d new_comm=@own%d", rank, rank);
    use(&comm, "own", rank, 0, rank);

    // Ranks complete these in different orders.
    EXPECT(MPI_Comm_idup(WORLD, &comm, &requests[0]), "comm=0 new_comm=@idup0 request=+idup0");
    EXPECT(MPI_Comm_idup(WORLD, &second, &requests[1]), "comm=0 new_comm=@idup1 request=+idup1");
    for (int i = 0; i < 2; ++i) {
        const int which = (rank + i) % 2;
        EXPECT(MPI_Wait(&requests[which], MPI_STATUS_IGNORE), "completed{request=$idup%d}", which);
    }
    use(&second, "idup", 1, rank ^ 2, rank ^ 2);
    use(&comm, "idup", 0, rank ^ 3, rank ^ 3);
}

static void subsets(void) {
    MPI_Comm comm, inner;
    if (rank == 0) {
        EXPECT(MPI_Comm_split(WORLD, MPI_UNDEFINED, 0, &comm), "comm=0");
    } else {
        EXPECT(MPI_Comm_split(WORLD, 0, -rank, &comm), "comm=0 new_comm=@most0");
        use(&comm, "most", 0, rank - 1, 4 - rank);
    }
    EXPECT(MPI_Comm_split(WORLD, rank % 2, -rank, &comm), "comm=0 new_comm=@half%d", rank % 2);
    EXPECT(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &inner),
           "comm=@half%d new_comm=@shared%d", rank % 2, rank % 2);
    use(&comm, "half", rank % 2, rank / 2, rank ^ 2);
    use(&inner, "shared", rank % 2, 1 - rank / 2, rank ^ 2);
}

static void from_groups(void) {
    MPI_Comm comm;
    MPI_Group world, pair;
    const int members[2] = {rank | 1, rank & 2};
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 2, members, &pair);
    EXPECT(MPI_Comm_create(WORLD, pair, &comm), "comm=0 new_comm=@pair%d", rank / 2);
    use(&comm, "pair", rank / 2, rank % 2, rank ^ 1);
    // Only one pair does this, which must not upset the count of creations on the world.
    for (int round = 0; round < 2 && rank < 2; ++round) {
        EXPECT(MPI_Comm_create_group(WORLD, pair, 5, &comm), "comm=0 new_comm=@group%d", round);
        use(&comm, "group", round, rank % 2, rank ^ 1);
    }
    MPI_Group_free(&pair);
    MPI_Group_free(&world);
}

static void topologies(void) {
    MPI_Comm grid, comm;
    const int sides[2] = {2, 2}, periodic[2] = {0, 1}, kept[2] = {1, 0};
    EXPECT(MPI_Cart_create(WORLD, 2, sides, periodic, 0, &grid), "comm=0 new_comm=@grid0");
    EXPECT(MPI_Cart_sub(grid, kept, &comm), "comm=@grid0 new_comm=@column%d", rank % 2);
    use(&comm, "column", rank % 2, 1 - rank / 2, rank ^ 2);
    use(&grid, "grid", 0, rank ^ 1, rank ^ 1);

    const int ends[4] = {1, 2, 3, 4}, edges[4] = {1, 0, 3, 2};
    EXPECT(MPI_Graph_create(WORLD, 4, ends, edges, 0, &comm), "comm=0 new_comm=@graph0");
    use(&comm, "graph", 0, rank ^ 1, rank ^ 1);
}

static void between_groups(void) {
    MPI_Comm half, between, comm;
    EXPECT(MPI_Comm_split(WORLD, rank % 2, rank, &half), "comm=0 new_comm=@side%d", rank % 2);
    for (int round = 0; round < 2; ++round) {
        const int tag = rank < 2 ? 9 : rank;  // only the leaders' counts
        EXPECT(MPI_Intercomm_create(half, 0, WORLD, 1 - rank % 2, tag, &between),
               "comm=@side%d new_comm=@between%d", rank % 2, round);
        EXPECT(MPI_Comm_dup(between, &comm), "comm=@between%d new_comm=@copy%d", round, round);
        use(&comm, "copy", round, rank / 2, rank ^ 1);
        EXPECT(MPI_Intercomm_merge(between, rank % 2, &comm), "comm=@between%d new_comm=@merged%d",
               round, round);
        use(&comm, "merged", round, 2 * (1 - rank % 2) + rank / 2, rank ^ 1);
        use(&between, "between", round, 1 - rank / 2, rank ^ 3);
    }
    EXPECT(MPI_Comm_free(&half), "comm=@side%d", rank % 2);
}

/// The source is still translated, though another communicator is made in the meantime.
static void freed_before_the_wait(void) {
    MPI_Comm comm;
    MPI_Request request;
    EXPECT(MPI_Comm_split(WORLD, 0, -rank, &comm), "comm=0 new_comm=@gone");
    MPI_Comm_set_name(comm, "solver");
    EXPECT(MPI_Irecv(in, 9, MPI_INT, MPI_ANY_SOURCE, 4, comm, &request),
           "comm=@gone peer=any tag=4 request=+receive");
    EXPECT(MPI_Send(out, 2, MPI_INT, 3 - next, 4, comm),
           "comm=@gone comm_name=solver peer=%d tag=4 sent_bytes=8", next);
    EXPECT(MPI_Comm_free(&comm), "comm=@gone");
    EXPECT(MPI_Comm_dup(WORLD, &comm), "comm=0 new_comm=@later0");
    EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE),
           "completed{request=$receive peer=%d tag=4 received_bytes=8}", previous);
    use(&comm, "later", 0, rank ^ 1, rank ^ 1);
}

static void everything(void) {
    duplicates();
    subsets();
    from_groups();
    topologies();
    between_groups();
    freed_before_the_wait();
}

MAIN_WITH_EXPECTATIONS(SCENARIO(everything))
