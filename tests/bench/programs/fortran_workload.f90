! The pattern `self` of workload.c, with the same arguments and output.
program fortran_workload
  use, intrinsic :: iso_fortran_env, only: int64
  use mpi
  implicit none
  character(32) :: argument
  integer(int64) :: calls, round, start, finish, rate
  integer :: source(2) = 0, target(2), pair(2), outcomes(MPI_STATUS_SIZE, 2), error

  call get_command_argument(2, argument)
  read (argument, *) calls
  call MPI_Init(error)
  call system_clock(start, rate)
  do round = 1, calls/3
    call MPI_Irecv(target, 8, MPI_BYTE, 0, 7, MPI_COMM_WORLD, pair(1), error)
    call MPI_Isend(source, 8, MPI_BYTE, 0, 7, MPI_COMM_WORLD, pair(2), error)
    call MPI_Waitall(2, pair, outcomes, error)
  end do
  call MPI_Finalize(error)
  call system_clock(finish)
  print '(a, 3(1x, i0))', 'result', calls/3*3, (finish - start)*(1000000000/rate), 0
end program
