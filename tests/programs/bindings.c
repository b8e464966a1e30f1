// The calls of special/bindings.F90, in C, on two ranks.
#include "expect.h"

#define ARRIVED "completed{request=$receive%d peer=%d tag=%d received_bytes=%d}"
#define OF_TAG(tag) tag, next, tag, 4 * (tag)

static void send_message(int tag) {
    EXPECT(MPI_Send(out, tag, MPI_INT, next, tag, WORLD), "comm=0 peer=%d tag=%d sent_bytes=%d",
           next, tag, 4 * tag);
}

static void indices(void) {
    MPI_Request requests[3];
    int index = 0, count = 0, which[3];
    for (int tag = 1; tag <= 3; ++tag) {
        EXPECT(MPI_Irecv(in + 8 * tag, 8, MPI_INT, MPI_ANY_SOURCE, tag, WORLD, &requests[tag - 1]),
               "comm=0 peer=any tag=%d request=+receive%d", tag, tag);
    }
    send_message(2);
    EXPECT(MPI_Waitany(3, requests, &index, MPI_STATUS_IGNORE), ARRIVED, OF_TAG(2));
    EXPECT(MPI_Barrier(WORLD), "comm=0");
    send_message(3);
    EXPECT_POLLS(MPI_Testsome(3, requests, &count, which, MPI_STATUSES_IGNORE), count,
                 "polled=[$receive1,$receive3]", ARRIVED, OF_TAG(3));
    EXPECT(MPI_Barrier(WORLD), "comm=0");
    send_message(1);
    EXPECT(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE), ARRIVED, OF_TAG(1));
}

static void special_addresses(void) {
    MPI_Comm reversed;
    MPI_Request request;
    const int counts[2] = {1, 2}, offsets[2] = {0, 4};
    const int here = rank == 1;
    EXPECT(MPI_Comm_split(WORLD, 0, -rank, &reversed), "comm=0 new_comm=@reversed");
    EXPECT(MPI_Allreduce(MPI_IN_PLACE, in, 3, MPI_INT, MPI_SUM, reversed),
           "comm=@reversed op=MPI_SUM sent_bytes=12 received_bytes=12");
    EXPECT(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, offsets, MPI_INT, WORLD),
           "comm=0 sent_bytes=%d received_bytes=12", 4 * counts[rank]);
    EXPECT(MPI_Igather(out, 2, MPI_INT, in + 40, 2, MPI_INT, 0, reversed, &request),
           "comm=@reversed root=1 sent_bytes=8 received_bytes=%d request=+gather", here * 16);
    EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE), "completed{request=$gather}");
    EXPECT(MPI_Bcast(in, 5, MPI_INT, 0, reversed),
           "comm=@reversed root=1 sent_bytes=%d received_bytes=%d", here * 20, !here * 20);
    EXPECT(MPI_Sendrecv(out, 4, MPI_INT, next, 6, in, 4, MPI_INT, MPI_ANY_SOURCE, 6, WORLD,
                        MPI_STATUS_IGNORE),
           "comm=0 peer=%d tag=6 sent_bytes=16 source=%d receive_tag=6 received_bytes=16", next,
           next);
    EXPECT(MPI_Comm_free(&reversed), "comm=@reversed");
}

static void everything(void) {
    indices();
    special_addresses();
}

MAIN_WITH_EXPECTATIONS(SCENARIO(everything))
