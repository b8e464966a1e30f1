// Messages round a ring of any size.
#include "expect.h"

/// Ready sends need the receive to be posted already.
static void post_receive_everywhere(int tag, MPI_Request* request) {
    EXPECT(MPI_Irecv(in, 50, MPI_INT, previous, tag, WORLD, request),
           "comm=0 peer=%d tag=%d request=+receive", previous, tag);
    EXPECT(MPI_Barrier(WORLD), "comm=0");
}

static void await_receive(int tag, int bytes, MPI_Request* request) {
    MPI_Status status;
    int count = 0;
    EXPECT(MPI_Wait(request, &status),
           "completed{request=$receive peer=%d tag=%d received_bytes=%d}", previous, tag, bytes);
    MPI_Get_count(&status, MPI_BYTE, &count);
    VERIFY(status.MPI_SOURCE == previous && status.MPI_TAG == tag && count == bytes);
    VERIFY(*request == MPI_REQUEST_NULL);
}

static void post_send(int count, int tag, MPI_Request* request) {
    EXPECT(MPI_Isend(out, count, MPI_INT, next, tag, WORLD, request),
           "comm=0 peer=%d tag=%d sent_bytes=%d request=+send", next, tag, 4 * count);
}

static void await_send(MPI_Request* request) {
    EXPECT(MPI_Wait(request, MPI_STATUS_IGNORE), "completed{request=$send}");
}

#define SEND_IN_MODE(Blocking, Posted, count)                                        \
    do {                                                                             \
        MPI_Request receive, send;                                                   \
        post_receive_everywhere(count, &receive);                                    \
        EXPECT(Blocking(out, count, MPI_INT, next, count, WORLD),                    \
               "comm=0 peer=%d tag=%d sent_bytes=%d", next, count, 4 * count);       \
        await_receive(count, 4 * count, &receive);                                   \
        post_receive_everywhere(0, &receive);                                        \
        EXPECT(Posted(out, count, MPI_SHORT, next, 0, WORLD, &send),                 \
               "comm=0 peer=%d tag=0 sent_bytes=%d request=+send", next, 2 * count); \
        await_receive(0, 2 * count, &receive);                                       \
        await_send(&send);                                                           \
    } while (0)

static void send_modes(void) {
    static char space[4096];
    void* detached = NULL;
    int bytes = 0;
    EXPECT(MPI_Buffer_attach(space, sizeof space), "");
    SEND_IN_MODE(MPI_Send, MPI_Isend, 0);
    SEND_IN_MODE(MPI_Ssend, MPI_Issend, 2);
    SEND_IN_MODE(MPI_Bsend, MPI_Ibsend, 4);
    SEND_IN_MODE(MPI_Rsend, MPI_Irsend, 6);
    EXPECT(MPI_Buffer_detach(&detached, &bytes), "");
}

static void wildcards(void) {
    MPI_Request send, receive;
    post_send(3, 40 + rank, &send);
    EXPECT(MPI_Recv(in, 50, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE),
           "comm=0 peer=%d tag=%d received_bytes=12", previous, 40 + previous);
    await_send(&send);

    EXPECT(MPI_Irecv(in, 50, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &receive),
           "comm=0 peer=any tag=any request=+receive");
    post_send(5, 9, &send);
    await_receive(9, 20, &receive);
    await_send(&send);
}

static void exchanges(void) {
    EXPECT(MPI_Sendrecv(out, rank + 1, MPI_INT, next, rank, in, 50, MPI_INT, MPI_ANY_SOURCE,
                        MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE),
           "comm=0 peer=%d tag=%d sent_bytes=%d source=%d receive_tag=%d received_bytes=%d", next,
           rank, 4 * (rank + 1), previous, previous, 4 * (previous + 1));
    EXPECT(MPI_Sendrecv_replace(in, 2, MPI_DOUBLE, next, 5, previous, 5, WORLD, MPI_STATUS_IGNORE),
           "comm=0 peer=%d tag=5 sent_bytes=16 source=%d receive_tag=5 received_bytes=16", next,
           previous);
}

static void probes(void) {
    MPI_Request send;
    int found = 0;
    post_send(7, 3, &send);
    EXPECT_POLLS(MPI_Iprobe(MPI_ANY_SOURCE, 3, WORLD, &found, MPI_STATUS_IGNORE), found,
                 "comm=0 peer=any tag=3", "comm=0 peer=%d tag=3 probed_bytes=28", previous);
    EXPECT(MPI_Probe(previous, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE),
           "comm=0 peer=%d tag=3 probed_bytes=28", previous);
    EXPECT(MPI_Recv(in, 7, MPI_INT, previous, 3, WORLD, MPI_STATUS_IGNORE),
           "comm=0 peer=%d tag=3 received_bytes=28", previous);
    await_send(&send);
}

static void matched_probes(void) {
    MPI_Request send, receive;
    MPI_Message message;
    int found = 0;
    post_send(2, 11, &send);
    EXPECT(MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, MPI_STATUS_IGNORE),
           "comm=0 peer=%d tag=11 probed_bytes=8", previous);
    EXPECT(MPI_Mrecv(in, 50, MPI_INT, &message, MPI_STATUS_IGNORE),
           "comm=0 peer=%d tag=11 received_bytes=8", previous);
    await_send(&send);

    post_send(3, 12, &send);
    EXPECT_POLLS(MPI_Improbe(MPI_ANY_SOURCE, 12, WORLD, &found, &message, MPI_STATUS_IGNORE), found,
                 "comm=0 peer=any tag=12", "comm=0 peer=%d tag=12 probed_bytes=12", previous);
    EXPECT(MPI_Imrecv(in, 50, MPI_INT, &message, &receive),
           "comm=0 peer=%d tag=12 request=+receive", previous);
    await_receive(12, 12, &receive);
    await_send(&send);
}

static void nobody(void) {
    MPI_Request request;
    EXPECT(MPI_Send(out, 4, MPI_INT, MPI_PROC_NULL, 1, WORLD),
           "comm=0 peer=none tag=1 sent_bytes=0");
    EXPECT(MPI_Recv(in, 4, MPI_INT, MPI_PROC_NULL, 1, WORLD, MPI_STATUS_IGNORE),
           "comm=0 peer=none tag=* received_bytes=0");
    // MPICH 4 reports source 0 for this one.
    EXPECT(MPI_Irecv(in, 4, MPI_INT, MPI_PROC_NULL, 1, WORLD, &request),
           "comm=0 peer=none tag=1 request=+null");
    EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE),
           "completed{request=$null peer=none tag=* received_bytes=0}");
}

/// The second type gets the handle of the first, and both are gone before the wait.
static void freed_datatypes(void) {
    for (int blocks = 2; blocks <= 3; ++blocks) {
        MPI_Datatype strided;
        MPI_Request send, receive;
        MPI_Type_vector(blocks, 2, 5, MPI_INT, &strided);
        MPI_Type_commit(&strided);
        EXPECT(MPI_Irecv(in, 9, strided, previous, 2, WORLD, &receive),
               "comm=0 peer=%d tag=2 request=+receive", previous);
        EXPECT(MPI_Isend(out, 2, strided, next, 2, WORLD, &send),
               "comm=0 peer=%d tag=2 sent_bytes=%d request=+send", next, 16 * blocks);
        MPI_Type_free(&strided);
        await_receive(2, 16 * blocks, &receive);
        await_send(&send);
    }
}

static void everything(void) {
    send_modes();
    wildcards();
    exchanges();
    probes();
    matched_probes();
    nobody();
    freed_datatypes();
}

/// 4.5 GiB, by a type of no extent so that one MiB of memory serves.
static void over_4_gib(void) {
    enum { MIB = 1 << 20, MIBS = 4608 };
    MPI_Datatype block, repeated;
    MPI_Type_contiguous(MIB, MPI_BYTE, &block);
    MPI_Type_create_resized(block, 0, 0, &repeated);
    MPI_Type_commit(&repeated);
    char* const buffer = calloc(1, MIB);
    const long long bytes = (long long)MIBS * MIB;
    if (rank == 0) {
        EXPECT(MPI_Send(buffer, MIBS, repeated, 1, 0, WORLD), "comm=0 peer=1 tag=0 sent_bytes=%lld",
               bytes);
    } else {
        EXPECT(MPI_Recv(buffer, MIBS, repeated, 0, 0, WORLD, MPI_STATUS_IGNORE),
               "comm=0 peer=0 tag=0 received_bytes=%lld", bytes);
    }
    free(buffer);
    MPI_Type_free(&repeated);
    MPI_Type_free(&block);
}

MAIN_WITH_EXPECTATIONS(SCENARIO(everything), SCENARIO(over_4_gib))
