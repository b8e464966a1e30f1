// One-sided communication and MPI-IO, on a communicator whose ranks are the world's reversed.
#include "expect.h"

static MPI_Comm reverse_world(void) {
    MPI_Comm reversed;
    EXPECT(MPI_Comm_split(WORLD, 0, -rank, &reversed), "comm=0 new_comm=@reversed");
    return reversed;
}

static void transfers(MPI_Win window, int target) {
    EXPECT(MPI_Win_fence(0, window), "comm=@reversed window=@window");
    EXPECT(MPI_Put(out, 3, MPI_INT, target, 0, 3, MPI_INT, window),
           "comm=@reversed window=@window peer=%d sent_bytes=12", next);
    EXPECT(MPI_Accumulate(out, 2, MPI_INT, target, 8, 2, MPI_INT, MPI_SUM, window),
           "comm=@reversed window=@window peer=%d op=MPI_SUM sent_bytes=8", next);
    EXPECT(MPI_Win_fence(0, window), "comm=@reversed window=@window");
    EXPECT(MPI_Get(in, 10, MPI_INT, target, 0, 10, MPI_INT, window),
           "comm=@reversed window=@window peer=%d received_bytes=40", next);
    EXPECT(MPI_Win_fence(MPI_MODE_NOSUCCEED, window), "comm=@reversed window=@window");
    VERIFY(in[2] == out[2] && in[9] == out[1]);
}

static void locked(MPI_Win window, int target) {
    MPI_Request requests[2];
    EXPECT(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window),
           "comm=@reversed window=@window peer=%d", next);
    EXPECT(MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, in + 16, 2, MPI_INT, target, 0, 2,
                              MPI_INT, MPI_NO_OP, window),
           "comm=@reversed window=@window peer=%d op=MPI_NO_OP sent_bytes=0 received_bytes=8",
           next);
    EXPECT(MPI_Fetch_and_op(out, in + 20, MPI_INT, target, 12, MPI_SUM, window),
           "comm=@reversed window=@window peer=%d op=MPI_SUM sent_bytes=4 received_bytes=4", next);
    EXPECT(MPI_Win_flush(target, window), "comm=@reversed window=@window peer=%d", next);
    EXPECT(MPI_Win_unlock(target, window), "comm=@reversed window=@window peer=%d", next);
    EXPECT(MPI_Barrier(WORLD), "comm=0");

    EXPECT(MPI_Win_lock_all(0, window), "comm=@reversed window=@window");
    EXPECT(MPI_Rput(out, 1, MPI_INT, target, 20, 1, MPI_INT, window, &requests[0]),
           "comm=@reversed window=@window peer=%d sent_bytes=4 request=+put", next);
    EXPECT(MPI_Rget(in + 24, 2, MPI_INT, target, 0, 2, MPI_INT, window, &requests[1]),
           "comm=@reversed window=@window peer=%d received_bytes=8 request=+get", next);
    EXPECT(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE),
           "completed{request=$put} completed{request=$get}");
    EXPECT(MPI_Win_unlock_all(window), "comm=@reversed window=@window");
    EXPECT(MPI_Barrier(WORLD), "comm=0");
}

static void among_groups(MPI_Win window, int target) {
    MPI_Group world, origins, targets;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &previous, &origins);
    MPI_Group_incl(world, 1, &next, &targets);
    EXPECT(MPI_Win_post(origins, 0, window), "comm=@reversed window=@window partners_in=[%d]",
           previous);
    EXPECT(MPI_Win_start(targets, 0, window), "comm=@reversed window=@window partners_out=[%d]",
           next);
    EXPECT(MPI_Put(out, 1, MPI_INT, target, 0, 1, MPI_INT, window),
           "comm=@reversed window=@window peer=%d sent_bytes=4", next);
    EXPECT(MPI_Win_complete(window), "comm=@reversed window=@window");
    EXPECT(MPI_Win_wait(window), "comm=@reversed window=@window");
    MPI_Group_free(&targets);
    MPI_Group_free(&origins);
    MPI_Group_free(&world);
}

static void windows(void) {
    MPI_Comm reversed = reverse_world();
    MPI_Win window;
    int* memory = NULL;
    EXPECT(MPI_Win_allocate(256, sizeof(int), MPI_INFO_NULL, reversed, &memory, &window),
           "comm=@reversed window=@window");
    memset(memory, 0, 256);
    transfers(window, size - 1 - next);
    locked(window, size - 1 - next);
    among_groups(window, size - 1 - next);
    EXPECT(MPI_Win_free(&window), "comm=@reversed window=@window");
    EXPECT(MPI_Comm_free(&reversed), "comm=@reversed");
}

/// MPI makes dozens of MPI calls inside these, and none is an event.
static void files(void) {
    MPI_Comm reversed = reverse_world();
    MPI_File file;
    MPI_Request request;
    const MPI_Offset mine = 40 * (MPI_Offset)rank, end = 40 * (MPI_Offset)size;
    EXPECT(
        MPI_File_open(reversed, "field.bin", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file),
        "comm=@reversed file=field.bin");
    EXPECT(MPI_File_write_at_all(file, mine, out, 6, MPI_INT, MPI_STATUS_IGNORE),
           "comm=@reversed file=field.bin sent_bytes=24");
    EXPECT(MPI_File_iwrite_at(file, mine + 24, out, 4, MPI_INT, &request),
           "comm=@reversed file=field.bin sent_bytes=16 request=+write");
    EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE), "completed{request=$write}");
    EXPECT(MPI_File_sync(file), "comm=@reversed file=field.bin");
    EXPECT(MPI_Barrier(WORLD), "comm=0");

    EXPECT(MPI_File_read_at(file, end - 12, in, 50, MPI_INT, MPI_STATUS_IGNORE),
           "comm=@reversed file=field.bin received_bytes=12");
    EXPECT(MPI_File_iread_at(file, mine, in + 8, 5, MPI_INT, &request),
           "comm=@reversed file=field.bin request=+read");
    EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE), "completed{request=$read received_bytes=20}");
    EXPECT(MPI_File_read_at_all_begin(file, mine, in + 16, 2, MPI_INT),
           "comm=@reversed file=field.bin");
    EXPECT(MPI_File_read_at_all_end(file, in + 16, MPI_STATUS_IGNORE),
           "comm=@reversed file=field.bin received_bytes=8");
    EXPECT(MPI_File_close(&file), "comm=@reversed file=field.bin");
    EXPECT(MPI_Comm_free(&reversed), "comm=@reversed");
}

MAIN_WITH_EXPECTATIONS(SCENARIO(windows), SCENARIO(files))
