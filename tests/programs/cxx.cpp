// What only C++ programs do.
#include <mpitap.h>

#include <stdexcept>
#include <string>

#include "expect.h"

namespace {

void barrier() { EXPECT(MPI_Barrier(WORLD), "comm=0"); }

/// Made before the tracer starts, so destroyed after anything of the tracer's would be.
struct Finalizer {
    ~Finalizer() {
        MPI_Comm last;
        EXPECT(MPI_Comm_dup(WORLD, &last), "comm=0 new_comm=@last");
        EXPECT(MPI_Comm_free(&last), "comm=@last");
        EXPECT(MPI_Finalize(), "");
    }
} finalizer;

void static_destructor() { barrier(); }

void throw_error(MPI_Comm* /*comm*/, int* /*code*/, ...) { throw std::runtime_error("from MPI"); }

/// The calls afterwards are neither lost nor taken for nested ones.
void throwing_handler() {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(throw_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Errhandler_free(&handler);
    for (int round = 0; round < 20; ++round) {
        try {
            EXPECT_OUTER(MPI_Send(out, 1, MPI_INT, size, 0, WORLD), "error=* ...");
        } catch (const std::runtime_error& error) {
            printf("caught: %s\n", error.what());
        }
        barrier();
    }
}

/// The same events as in scopes.f90 and python.py.
void scopes() {
    try {
        const mpitap::Region outer(std::string("solve").c_str());
        for (int step = 0; step < 3; ++step) {
            const mpitap::Region inner("step");
            mpitap_parameter("n", step);
            mpitap_count("flops", 2.5);
            MPI_Barrier(WORLD);
            const mpitap::Paused paused;
            MPI_Barrier(WORLD);
        }
        throw std::runtime_error("leaves the region");
    } catch (const std::runtime_error& error) {
        printf("caught: %s\n", error.what());
    }
    MPI_Barrier(WORLD);
}

}  // namespace

int main(int argc, char** argv) {
    EXPECT(MPI_Init(&argc, &argv), "");
    note_ring();
    CHOOSE_SCENARIO(argv, SCENARIO(static_destructor), SCENARIO(throwing_handler),
                    SCENARIO(scopes));
    print_received();
}
