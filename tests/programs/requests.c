// Every way to complete a request, on a ring of any size.
#include "expect.h"

#define ARRIVED "{request=$receive%d peer=%d tag=%d received_bytes=%d}"
#define OF_TAG(tag) tag, previous, tag, 4 * (tag)

// A message has as many integers as its tag says.
static void post_receive(int tag, MPI_Request* request) {
    EXPECT(MPI_Irecv(in + 16 * tag, 16, MPI_INT, MPI_ANY_SOURCE, tag, WORLD, request),
           "comm=0 peer=any tag=%d request=+receive%d", tag, tag);
}

static void send_message(int tag) {
    EXPECT(MPI_Send(out, tag, MPI_INT, next, tag, WORLD), "comm=0 peer=%d tag=%d sent_bytes=%d",
           next, tag, 4 * tag);
}

static void barrier(void) { EXPECT(MPI_Barrier(WORLD), "comm=0"); }

/// The barriers let one message through at a time, so that each answer is known.
static void waits(void) {
    MPI_Request requests[4] = {MPI_REQUEST_NULL};
    MPI_Status statuses[4];
    int index = 0, count = 0, indices[4];
    for (int tag = 1; tag <= 3; ++tag) {
        post_receive(tag, &requests[tag]);
    }
    send_message(2);
    EXPECT(MPI_Waitany(4, requests, &index, MPI_STATUS_IGNORE), "completed" ARRIVED, OF_TAG(2));
    barrier();
    send_message(3);
    EXPECT(MPI_Waitsome(4, requests, &count, indices, statuses), "completed" ARRIVED, OF_TAG(3));
    VERIFY(index == 2 && count == 1 && indices[0] == 3 && statuses[0].MPI_TAG == 3);
    barrier();
    post_receive(4, &requests[3]);
    send_message(4);
    send_message(1);
    EXPECT(MPI_Waitall(4, requests, MPI_STATUSES_IGNORE), "completed" ARRIVED " completed" ARRIVED,
           OF_TAG(1), OF_TAG(4));

    EXPECT(MPI_Wait(requests, MPI_STATUS_IGNORE), "");
    EXPECT(MPI_Waitany(4, requests, &index, MPI_STATUS_IGNORE), "");
    EXPECT(MPI_Waitsome(4, requests, &count, indices, MPI_STATUSES_IGNORE), "");
    EXPECT(MPI_Waitall(0, NULL, MPI_STATUSES_IGNORE), "");
    VERIFY(index == MPI_UNDEFINED && count == MPI_UNDEFINED);
}

static void tests(void) {
    MPI_Request requests[4];
    int done = 0, index = 0, indices[4];
    for (int tag = 1; tag <= 4; ++tag) {
        post_receive(tag, &requests[tag - 1]);
    }
    send_message(2);
    EXPECT_POLLS(MPI_Testany(4, requests, &index, &done, MPI_STATUS_IGNORE), done,
                 "polled=[$receive1,$receive2,$receive3,$receive4]", "completed" ARRIVED,
                 OF_TAG(2));
    barrier();
    send_message(4);
    EXPECT_POLLS(MPI_Testsome(4, requests, &done, indices, MPI_STATUSES_IGNORE), done,
                 "polled=[$receive1,$receive3,$receive4]", "completed" ARRIVED, OF_TAG(4));
    VERIFY(index == 1 && indices[0] == 3);
    barrier();
    send_message(1);
    send_message(3);
    EXPECT_POLLS(MPI_Testall(4, requests, &done, MPI_STATUSES_IGNORE), done,
                 "polled=[$receive1,$receive3]", "completed" ARRIVED " completed" ARRIVED,
                 OF_TAG(1), OF_TAG(3));
}

/// Polls fold by site and set of requests, also when interleaved, until another call is recorded.
static void folds(void) {
    MPI_Request requests[2];
    int done = 0;
    post_receive(1, &requests[0]);
    post_receive(2, &requests[1]);
    for (int repeats = 1; repeats <= 1000; repeats *= 1000) {
        for (int poll = 0; poll < 2 * repeats; ++poll) {
#define POLL(call, ...) \
    ((void)(call), poll < 2 ? EXPECT_EVENT(#call, __VA_ARGS__) : (void)0, VERIFY(!done))
            const int which = poll % 2;
            POLL(MPI_Test(&requests[which], &done, MPI_STATUS_IGNORE),
                 "repeats=%d polled=[$receive%d]", repeats, which + 1);
            if (which == 1) {
                POLL(MPI_Iprobe(previous, 99, WORLD, &done, MPI_STATUS_IGNORE),
                     "repeats=%d comm=0 peer=%d tag=99", repeats, previous);
            }
        }
        barrier();
    }
    send_message(1);
    send_message(2);
    EXPECT_POLLS(MPI_Request_get_status(requests[0], &done, MPI_STATUS_IGNORE), done,
                 "polled=[$receive1]", "on_request=$receive1");
    EXPECT(MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE), "completed" ARRIVED, OF_TAG(1));
    EXPECT_POLLS(MPI_Test(&requests[1], &done, MPI_STATUS_IGNORE), done, "polled=[$receive2]",
                 "completed" ARRIVED, OF_TAG(2));
}

/// Small sends are complete at once, and MPI gives them all one handle.
static void shared_handles(void) {
    MPI_Request receives[3], sends[3], copies[2];
    for (int i = 0; i < 3; ++i) {
        post_receive(i + 1, &receives[i]);
        EXPECT(MPI_Isend(out, i + 1, MPI_INT, next, i + 1, WORLD, &sends[i]),
               "comm=0 peer=%d tag=%d sent_bytes=%d request=+send%d", next, i + 1, 4 * i + 4, i);
    }
    EXPECT(MPI_Wait(&sends[1], MPI_STATUS_IGNORE), "completed{request=$send1}");
    copies[0] = sends[0];
    copies[1] = sends[2];
    EXPECT(MPI_Waitall(2, copies, MPI_STATUSES_IGNORE),
           "completed{request=$send0} completed{request=$send2}");
    EXPECT(MPI_Waitall(3, receives, MPI_STATUSES_IGNORE),
           "completed" ARRIVED " completed" ARRIVED " completed" ARRIVED, OF_TAG(1), OF_TAG(2),
           OF_TAG(3));
}

static void persistent(void) {
    MPI_Request requests[2];
    EXPECT(MPI_Recv_init(in, 50, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[0]),
           "comm=0 peer=any tag=any");
    EXPECT(MPI_Send_init(out, 3, MPI_INT, next, 3, WORLD, &requests[1]),
           "comm=0 peer=%d tag=3 sent_bytes=12", next);
    EXPECT(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), "");  // inactive, so nothing completes
    for (int round = 0; round < 50; ++round) {
        const int tag = round % 7;
        EXPECT(MPI_Start(&requests[0]), "started{request=+receive%d comm=0 peer=any tag=any}", tag);
        send_message(tag);
        EXPECT(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), "completed" ARRIVED, OF_TAG(tag));
    }
    EXPECT(MPI_Startall(2, requests),
           "started{request=+receive3 comm=0 peer=any tag=any} "
           "started{request=+send comm=0 peer=%d tag=3 sent_bytes=12}",
           next);
    EXPECT(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE),
           "completed" ARRIVED " completed{request=$send}", OF_TAG(3));
    EXPECT(MPI_Request_free(&requests[0]), "");
    EXPECT(MPI_Request_free(&requests[1]), "");
}

/// MPICH leaves the previous message's fields in the status of a cancelled receive.
static void abandoned(void) {
    MPI_Request request, send;
    MPI_Status status;
    int cancelled = 0;
    post_receive(9, &request);
    EXPECT(MPI_Cancel(&request), "on_request=$receive9");
    EXPECT(MPI_Wait(&request, &status), "completed{request=$receive9 cancelled=true}");
    MPI_Test_cancelled(&status, &cancelled);
    VERIFY(cancelled);

    post_receive(5, &request);
    EXPECT(MPI_Isend(out, 5, MPI_INT, next, 5, WORLD, &send),
           "comm=0 peer=%d tag=5 sent_bytes=20 request=+send", next);
    EXPECT(MPI_Request_free(&send), "on_request=$send");
    EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE), "completed" ARRIVED, OF_TAG(5));
}

static void everything(void) {
    void (*const parts[])(void) = {waits, tests, folds, shared_handles, persistent, abandoned};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; ++i) {
        parts[i]();
        barrier();
    }
}

MAIN_WITH_EXPECTATIONS(SCENARIO(everything))
