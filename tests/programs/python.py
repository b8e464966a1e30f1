"""MPI from Python, on two ranks. The argument names a scenario."""

import sys

from mpi4py import MPI

import mpitap

world = MPI.COMM_WORLD


def messages() -> None:
    """Buffers, so that each line is one call."""
    other = 1 - world.rank
    arrived = bytearray(64)
    request = world.Irecv(arrived, source=MPI.ANY_SOURCE, tag=5)
    world.Send(bytes([world.rank + 1]) * 10, dest=other, tag=5)
    request.Wait()
    world.Ibcast(arrived, root=1).Wait()
    sys.stdout.write(f"rank {world.rank} holds {sum(arrived)}\n")


def scopes() -> None:
    """Regions, counters and pauses."""
    with mpitap.region("solve"):
        for step in range(3):
            with mpitap.region("step"):
                mpitap.parameter("n", step)
                mpitap.count("flops", 2.5)
                world.Barrier()
                with mpitap.paused():
                    world.Barrier()
    world.Barrier()


{"messages": messages, "scopes": scopes}[sys.argv[1]]()
