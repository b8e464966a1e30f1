// An MPI that mpitap has no back end for, like the stubs that serial builds link.
int MPI_Init(void) { return 0; }
int MPI_Finalize(void) { return 0; }

int MPI_Allreduce(const long* source, long* target, int count, long type, long op, long comm) {
    *target = *source + count + type + op + comm;
    return 7;
}
