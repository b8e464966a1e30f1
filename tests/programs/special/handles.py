"""Calls MPICH through a handle to its library, which is opened as "global" or "local"."""

import ctypes
import sys

scope = ctypes.RTLD_GLOBAL if sys.argv[1] == "global" else ctypes.RTLD_LOCAL
mpich = ctypes.CDLL("libmpich.so.12", scope)
world = 0x44000000
mpich.MPI_Init(None, None)
mpich.MPI_Barrier(world)
mpich.PMPI_Finalize()
