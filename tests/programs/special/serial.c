#include "../cues.h"

int MPI_Init(void);
int MPI_Finalize(void);
int MPI_Allreduce(const long* source, long* target, int count, long type, long op, long comm);

int main(void) {
    const long source = 10000;
    long target = 0;
    MPI_Init();
    const int code = MPI_Allreduce(&source, &target, 1000, 100, 10, 1);
    printf("code %d, result %ld\n", code, target);
    fflush(stdout);
    await_file("go");  // as in any real job, the ranks' lives overlap
    return MPI_Finalize();
}
