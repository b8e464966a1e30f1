! Regions, counters and pauses, from Fortran.
program scopes
  use mpi_f08
  use mpitap
  implicit none
  character(20) :: padded = 'solve'
  integer :: step

  call MPI_Init()
  call mpitap_region_begin(padded)
  do step = 0, 2
    call mpitap_region_begin('step')
    call mpitap_parameter('n', step)
    call mpitap_count('flops', 2.5d0)
    call MPI_Barrier(MPI_COMM_WORLD)
    call mpitap_pause()
    call MPI_Barrier(MPI_COMM_WORLD)
    call mpitap_resume()
    call mpitap_region_end('step')
  end do
  call mpitap_region_end('solve')
  call MPI_Barrier(MPI_COMM_WORLD)
  call MPI_Finalize()
end program
