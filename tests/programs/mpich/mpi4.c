// What MPI 4 added, on a ring of any size. Persistent collectives are in collectives.c.
#include "../expect.h"

static void large_counts(void) {
    MPI_Request request;
    MPI_Count counts[4] = {1, 2, 3, 4};
    MPI_Aint offsets[4] = {0, 8, 16, 24};
    EXPECT(MPI_Isend_c(out, 3, MPI_INT, next, 1, WORLD, &request),
           "comm=0 peer=%d tag=1 sent_bytes=12 request=+send", next);
    EXPECT(MPI_Recv_c(in, 9, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, MPI_STATUS_IGNORE),
           "comm=0 peer=%d tag=1 received_bytes=12", previous);
    EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE), "completed{request=$send}");
    EXPECT(MPI_Allgatherv_c(out, rank + 1, MPI_INT, in, counts, offsets, MPI_INT, WORLD),
           "comm=0 sent_bytes=%d received_bytes=%d", 4 * (rank + 1), 2 * size * (size + 1));
    // Never started, so the buffer may be as small as it is.
    EXPECT(MPI_Send_init_c(out, 5000000000, MPI_SHORT, next, 2, WORLD, &request),
           "comm=0 peer=%d tag=2 sent_bytes=10000000000", next);
    EXPECT(MPI_Request_free(&request), "");
}

/// MPICH's status for this call is garbage, which must not be believed.
static void posted_exchange(void) {
    MPI_Request request;
    EXPECT(MPI_Isendrecv(out, 2, MPI_INT, next, 3, in, 2, MPI_INT, previous, 3, WORLD, &request),
           "comm=0 peer=%d tag=3 sent_bytes=8 source=%d receive_tag=3 request=+both", next,
           previous);
    EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE), "completed{request=$both peer=%d tag=3}",
           previous);
}

static void partitioned(void) {
    MPI_Request requests[2];
    EXPECT(MPI_Psend_init(out, 2, 3, MPI_INT, next, 4, WORLD, MPI_INFO_NULL, &requests[0]),
           "comm=0 peer=%d tag=4 sent_bytes=24", next);
    EXPECT(MPI_Precv_init(in, 2, 3, MPI_INT, previous, 4, WORLD, MPI_INFO_NULL, &requests[1]),
           "comm=0 peer=%d tag=4", previous);
    for (int round = 0; round < 2; ++round) {
        EXPECT(MPI_Startall(2, requests),
               "started{request=+send comm=0 peer=%d tag=4 sent_bytes=24} "
               "started{request=+receive comm=0 peer=%d tag=4}",
               next, previous);
        EXPECT(MPI_Pready(0, requests[0]), "on_request=$send");
        EXPECT(MPI_Pready_range(1, 1, requests[0]), "on_request=$send");
        EXPECT(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE),
               "completed{request=$send} "
               "completed{request=$receive peer=%d tag=4 received_bytes=24}",
               previous);
    }
    EXPECT(MPI_Request_free(&requests[0]), "");
    EXPECT(MPI_Request_free(&requests[1]), "");
}

static void additions(void) {
    EXPECT(MPI_Init(NULL, NULL), "");
    note_ring();
    large_counts();
    posted_exchange();
    partitioned();
    print_received();
    EXPECT(MPI_Finalize(), "");
}

/// No MPI_Init, and so no MPI_COMM_WORLD.
static void session(void) {
    MPI_Session session;
    MPI_Group all;
    EXPECT(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session), "");
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    MPI_Group_rank(all, &rank);
    MPI_Group_size(all, &size);
    for (int round = 0; round < 2; ++round) {
        MPI_Comm comm;
        EXPECT(MPI_Comm_create_from_group(all, "test", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm),
               "new_comm=@all%d", round);
        in[0] = rank;
        EXPECT(MPI_Bcast(in, 1, MPI_INT, 1, comm),
               "comm=@all%d root=1 sent_bytes=%d received_bytes=%d", round, 4 * (rank == 1),
               4 * (rank != 1));
        EXPECT(MPI_Comm_free(&comm), "comm=@all%d", round);
    }
    print_received();
    MPI_Group_free(&all);
    EXPECT(MPI_Session_finalize(&session), "");
}

int main(int argc, char** argv) {
    (void)argc;
    CHOOSE_SCENARIO(argv, SCENARIO(additions), SCENARIO(session));
}
