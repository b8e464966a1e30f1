// What Open MPI 5 adds, so that a back end built on Open MPI 4's header traces all of it.
// Part of mpi_api.hpp.
#pragma once

#if OMPI_MAJOR_VERSION < 5

using MPI_Session = struct ompi_instance_t*;

/// A persistent collective takes the blocking one's arguments, and two more.
template <typename... Arguments>
auto persistent_form(int (*)(Arguments...)) -> int (*)(Arguments..., MPI_Info, MPI_Request*);

#define MPITAP_PERSISTENT(name) \
    std::remove_pointer_t<decltype(persistent_form(PMPI_##name))> PMPI_##name##_init

extern "C" {
MPITAP_PERSISTENT(Allgather);
MPITAP_PERSISTENT(Allgatherv);
MPITAP_PERSISTENT(Allreduce);
MPITAP_PERSISTENT(Alltoall);
MPITAP_PERSISTENT(Alltoallv);
MPITAP_PERSISTENT(Alltoallw);
MPITAP_PERSISTENT(Barrier);
MPITAP_PERSISTENT(Bcast);
MPITAP_PERSISTENT(Exscan);
MPITAP_PERSISTENT(Gather);
MPITAP_PERSISTENT(Gatherv);
MPITAP_PERSISTENT(Neighbor_allgather);
MPITAP_PERSISTENT(Neighbor_allgatherv);
MPITAP_PERSISTENT(Neighbor_alltoall);
MPITAP_PERSISTENT(Neighbor_alltoallv);
MPITAP_PERSISTENT(Neighbor_alltoallw);
MPITAP_PERSISTENT(Reduce);
MPITAP_PERSISTENT(Reduce_scatter);
MPITAP_PERSISTENT(Reduce_scatter_block);
MPITAP_PERSISTENT(Scan);
MPITAP_PERSISTENT(Scatter);
MPITAP_PERSISTENT(Scatterv);

int PMPI_Comm_create_from_group(MPI_Group, const char*, MPI_Info, MPI_Errhandler, MPI_Comm*);
int PMPI_Comm_idup_with_info(MPI_Comm, MPI_Info, MPI_Comm*, MPI_Request*);
int PMPI_Group_from_session_pset(MPI_Session, const char*, MPI_Group*);
int PMPI_Info_create_env(int, char**, MPI_Info*);
int PMPI_Info_get_string(MPI_Info, const char*, int*, char*, int*);
int PMPI_Intercomm_create_from_groups(MPI_Group, int, MPI_Group, int, const char*, MPI_Info,
                                      MPI_Errhandler, MPI_Comm*);
int PMPI_Isendrecv(const void*, int, MPI_Datatype, int, int, void*, int, MPI_Datatype, int, int,
                   MPI_Comm, MPI_Request*);
int PMPI_Isendrecv_replace(void*, int, MPI_Datatype, int, int, int, int, MPI_Comm, MPI_Request*);
int PMPI_Parrived(MPI_Request, int, int*);
int PMPI_Pready(int, MPI_Request);
int PMPI_Pready_list(int, int*, MPI_Request);
int PMPI_Pready_range(int, int, MPI_Request);
int PMPI_Precv_init(void*, int, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Info,
                    MPI_Request*);
int PMPI_Psend_init(const void*, int, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Info,
                    MPI_Request*);
int PMPI_Session_call_errhandler(MPI_Session, int);
int PMPI_Session_create_errhandler(void (*)(MPI_Session*, int*, ...), MPI_Errhandler*);
int PMPI_Session_finalize(MPI_Session*);
int PMPI_Session_get_errhandler(MPI_Session, MPI_Errhandler*);
int PMPI_Session_get_info(MPI_Session, MPI_Info*);
int PMPI_Session_get_nth_pset(MPI_Session, MPI_Info, int, int*, char*);
int PMPI_Session_get_num_psets(MPI_Session, MPI_Info, int*);
int PMPI_Session_get_pset_info(MPI_Session, const char*, MPI_Info*);
int PMPI_Session_init(MPI_Info, MPI_Errhandler, MPI_Session*);
int PMPI_Session_set_errhandler(MPI_Session, MPI_Errhandler);
}

#undef MPITAP_PERSISTENT

#endif
