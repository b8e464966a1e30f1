! The calls of ../bindings.c, built once for each Fortran binding.
#ifdef BINDING_f08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
program bindings
#if defined(BINDING_f08)
  use mpi_f08
#elif defined(BINDING_module)
  use mpi
#endif
  implicit none
#ifdef BINDING_header
  include 'mpif.h'
#endif
  integer :: rank, next, error, i
  integer :: out(64)
  integer, volatile :: in(64)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  next = 1 - rank
  out = [(1000*rank + i, i=1, 64)]
  in = 0
  call indices()
  call special_addresses()
  print '(a, i0, a, i0)', 'rank ', rank, ' holds ', sum(in*[(i, i=1, 64)])
  call MPI_Finalize(error)

contains

  subroutine send_message(tag)
    integer, intent(in) :: tag
    call MPI_Send(out, tag, MPI_INTEGER, next, tag, MPI_COMM_WORLD, error)
  end subroutine

  subroutine indices()
    HANDLE(MPI_Request) :: requests(3)
    integer :: tag, index, count, which(3)
    do tag = 1, 3
      call MPI_Irecv(in(8*tag), 8, MPI_INTEGER, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &
                     requests(tag), error)
    end do
    call send_message(2)
    call MPI_Waitany(3, requests, index, MPI_STATUS_IGNORE, error)
    call MPI_Barrier(MPI_COMM_WORLD, error)
    call send_message(3)
    count = 0
    do while (count == 0)
      call MPI_Testsome(3, requests, count, which, MPI_STATUSES_IGNORE, error)
    end do
    call MPI_Barrier(MPI_COMM_WORLD, error)
    call send_message(1)
    call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE, error)
    print '(a, 2i2)', 'indices', index, which(1)
  end subroutine

  subroutine special_addresses()
    HANDLE(MPI_Comm) :: reversed
    HANDLE(MPI_Request) :: request
    HANDLE(MPI_Datatype) :: absolute
    integer(MPI_ADDRESS_KIND) :: address(1)
    call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, reversed, error)
    call MPI_Allreduce(MPI_IN_PLACE, in, 3, MPI_INTEGER, MPI_SUM, reversed, error)
    call MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, [1, 2], [0, 4], MPI_INTEGER, &
                        MPI_COMM_WORLD, error)
    call MPI_Igather(out, 2, MPI_INTEGER, in(41), 2, MPI_INTEGER, 0, reversed, request, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)

    call MPI_Get_address(in(15), address(1), error)
    call MPI_Type_create_hindexed(1, [5], address, MPI_INTEGER, absolute, error)
    call MPI_Type_commit(absolute, error)
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, reversed, error)
    call MPI_Type_free(absolute, error)

    ! For a strided section, mpi_f08 may make and free a datatype of its own.
    call MPI_Sendrecv(out(1:8:2), 4, MPI_INTEGER, next, 6, in(50), 4, MPI_INTEGER, &
                      MPI_ANY_SOURCE, 6, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    call MPI_Comm_free(reversed, error)
  end subroutine
end program
