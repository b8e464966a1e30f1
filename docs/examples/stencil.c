// Heat spreading over a plate: a five-point stencil on rows that are shared out among the ranks.
//
//   stencil slow|fast [STEPS]
//
// Both variants print the same result. `slow` gives rank 0 twice the rows of any other rank, and
// waits for the halo before it computes. `fast` shares the rows evenly, and computes those that
// need no halo while it is on its way.
#include <mpi.h>
#include <mpitap.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 1200, COLUMNS = 1024, STEPS_PER_CHECK = 10, ROOT = 0 };

typedef double Row[COLUMNS];

/// Rows 1 to `rows` are this rank's; rows 0 and `rows + 1` are the halo, or the plate's edge.
typedef struct {
    int rows;
    int above, below;
    Row *now, *next;
} Strip;

static int rank, size;

static void share_rows(int* rows, bool slow) {
    const int each = ROWS / (slow ? size + 1 : size);
    for (int other = 1; other < size; ++other) {
        rows[other] = each;
    }
    rows[ROOT] = ROWS - each * (size - 1);
}

static Strip make_strip(int rows) {
    const Strip strip = {
        .rows = rows,
        .above = rank > 0 ? rank - 1 : MPI_PROC_NULL,
        .below = rank < size - 1 ? rank + 1 : MPI_PROC_NULL,
        .now = calloc(rows + 2, sizeof(Row)),
        .next = calloc(rows + 2, sizeof(Row)),
    };
    for (int row = 1; row <= rows; ++row) {
        strip.now[row][0] = strip.next[row][0] = 100;  // the left edge is hot
    }
    return strip;
}

static void post_halo(const Strip* strip, MPI_Request requests[4]) {
    Row* const now = strip->now;
    const int last = strip->rows;
    mpitap_region_begin("post halo");
    MPI_Irecv(now[0], COLUMNS, MPI_DOUBLE, strip->above, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(now[last + 1], COLUMNS, MPI_DOUBLE, strip->below, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(now[1], COLUMNS, MPI_DOUBLE, strip->above, 1, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(now[last], COLUMNS, MPI_DOUBLE, strip->below, 0, MPI_COMM_WORLD, &requests[3]);
    mpitap_region_end("post halo");
}

static void await_halo(MPI_Request requests[4]) {
    MPI_Status statuses[4];
    mpitap_region_begin("await halo");
    MPI_Waitall(4, requests, statuses);
    mpitap_region_end("await halo");
}

static void compute(const Strip* strip, int first, int last) {
    Row* const restrict now = strip->now;
    Row* const restrict next = strip->next;
    const double points = (double)(last - first + 1) * (COLUMNS - 2);
    mpitap_region_begin("compute");
    mpitap_parameter("rows", last - first + 1);
    for (int i = first; i <= last; ++i) {
        for (int j = 1; j < COLUMNS - 1; ++j) {
            next[i][j] = 0.25 * (now[i - 1][j] + now[i + 1][j] + now[i][j - 1] + now[i][j + 1]);
        }
    }
    mpitap_count("points", points);
    mpitap_count("flops", 4 * points);
    mpitap_count("bytes", 2 * sizeof(double) * points);
    mpitap_region_end("compute");
}

static void step(Strip* strip, bool slow) {
    MPI_Request requests[4];
    mpitap_region_begin("step");
    post_halo(strip, requests);
    if (slow) {
        await_halo(requests);
        compute(strip, 1, strip->rows);
    } else {
        compute(strip, 2, strip->rows - 1);
        await_halo(requests);
        compute(strip, 1, 1);
        compute(strip, strip->rows, strip->rows);
    }
    Row* const old = strip->now;
    strip->now = strip->next;
    strip->next = old;
    mpitap_region_end("step");
}

/// The largest change of the last step next to the hot edge; significant on the root.
static double largest_change(const Strip* strip) {
    double mine = 0;
    double largest = 0;
    MPI_Request request;
    mpitap_region_begin("check");
    for (int row = 1; row <= strip->rows; ++row) {
        const double change = strip->now[row][1] - strip->next[row][1];
        mine = change > mine ? change : mine;
    }
    MPI_Ireduce(&mine, &largest, 1, MPI_DOUBLE, MPI_MAX, ROOT, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    mpitap_region_end("check");
    return largest;
}

/// The heat in the whole plate; significant on the root.
static double total_heat(const Strip* strip) {
    double mine = 0;
    for (int row = 1; row <= strip->rows; ++row) {
        for (int column = 0; column < COLUMNS; ++column) {
            mine += strip->now[row][column];
        }
    }
    double heats[ROWS] = {0};
    MPI_Request request;
    MPI_Igather(&mine, 1, MPI_DOUBLE, heats, 1, MPI_DOUBLE, ROOT, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    double total = 0;
    for (int other = 0; other < size; ++other) {
        total += heats[other];
    }
    return total;
}

static void solve(bool slow, int steps) {
    int shares[ROWS];
    int rows = 0;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    if (rank == ROOT) {
        share_rows(shares, slow);
    }
    MPI_Ibcast(&steps, 1, MPI_INT, ROOT, MPI_COMM_WORLD, &requests[0]);
    MPI_Iscatter(shares, 1, MPI_INT, &rows, 1, MPI_INT, ROOT, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);

    Strip strip = make_strip(rows);
    double change = 0;
    for (int done = 1; done <= steps; ++done) {
        step(&strip, slow);
        if (done % STEPS_PER_CHECK == 0) {
            change = largest_change(&strip);
        }
    }
    const double heat = total_heat(&strip);
    if (rank == ROOT) {
        printf("after %d steps: heat %.6g, largest change %.6g\n", steps, heat, change);
    }
    free(strip.now);
    free(strip.next);
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const char* variant = argc > 1 ? argv[1] : "";
    const bool slow = strcmp(variant, "slow") == 0;
    const int steps = argc > 2 ? atoi(argv[2]) : 400;
    const bool usable = (slow || strcmp(variant, "fast") == 0) && steps > 0 && size < ROWS / 2;
    if (usable) {
        solve(slow, steps);
    } else if (rank == ROOT) {
        fprintf(stderr, "usage: stencil slow|fast [STEPS], on fewer than %d ranks\n", ROWS / 2);
    }
    MPI_Finalize();
    return usable ? 0 : 2;
}
