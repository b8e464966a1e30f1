! Regions, counters and pausing, for Fortran. Compile this file with the program; there is nothing
! to link. Without the preloaded library each call does nothing. See mpitap.h for their meaning.
module mpitap
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: mpitap_region_begin, mpitap_region_end, mpitap_count, mpitap_parameter
  public :: mpitap_pause, mpitap_resume

  ! What mpitap_fortran in the library is asked to do.
  integer(c_int), parameter :: region_begin = 0, region_end = 1, counter = 2, describe = 3
  integer(c_int), parameter :: pause_rank = 4, resume_rank = 5

  ! The start of dl_phdr_info, and Elf64_Phdr.
  type, bind(c) :: loaded_object
    integer(c_intptr_t) :: bias
    type(c_ptr) :: name, segments
    integer(c_int16_t) :: count
  end type

  type, bind(c) :: segment
    integer(c_int32_t) :: kind, flags
    integer(c_intptr_t) :: offset, address, physical_address, file_bytes, bytes, alignment
  end type

  ! The library starts its thread-local segment with this. Asking dlsym instead would clear the
  ! program's dlerror().
  type, bind(c) :: api_table
    character(kind=c_char) :: signature(8)
    type(c_funptr) :: for_c, for_fortran
  end type

  interface
    function dl_iterate_phdr(visit, data) bind(c)
      import :: c_funptr, c_int, c_ptr
      type(c_funptr), value :: visit
      type(c_ptr), value :: data
      integer(c_int) :: dl_iterate_phdr
    end function
  end interface

  abstract interface
    subroutine annotate_type(action, name, length, amount) bind(c)
      import :: c_char, c_double, c_int
      integer(c_int), value :: action, length
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: amount
    end subroutine
  end interface

  interface mpitap_count
    module procedure count_double, count_float, count_int, count_long
  end interface

  interface mpitap_parameter
    module procedure parameter_double, parameter_float, parameter_int, parameter_long
  end interface

  ! Threads may race to set these, but all set the same values, the pointer first.
  type(c_funptr), volatile, save :: library = c_null_funptr
  logical, volatile, save :: looked = .false.

contains

  function look_in(object, size, data) bind(c, name="") result(found)
    type(loaded_object), intent(in) :: object
    integer(c_size_t), value :: size
    type(c_ptr), value :: data
    integer(c_int) :: found
    integer, parameter :: thread_local = 7
    type(segment), pointer :: segments(:)
    type(api_table), pointer :: table
    integer :: i

    found = 0
    if (size < c_sizeof(object)) return
    call c_f_pointer(object%segments, segments, [int(object%count)])
    do i = 1, object%count
      if (segments(i)%kind /= thread_local .or. segments(i)%file_bytes < 24) cycle
      call c_f_pointer(transfer(object%bias + segments(i)%address, data), table)
      if (transfer(table%signature, "12345678") /= "mpitap1" // c_null_char) cycle
      library = table%for_fortran
      found = 1
    end do
  end function

  subroutine forward(action, name, amount)
    integer(c_int), intent(in) :: action
    character(*), intent(in) :: name
    real(c_double), intent(in) :: amount
    procedure(annotate_type), pointer :: annotate

    if (.not. looked) then
      if (dl_iterate_phdr(c_funloc(look_in), c_null_ptr) == 0) library = c_null_funptr
      looked = .true.
    end if
    if (.not. c_associated(library)) return
    call c_f_procpointer(library, annotate)
    call annotate(action, name, len(name), amount)
  end subroutine

  subroutine mpitap_region_begin(name)
    character(*), intent(in) :: name
    call forward(region_begin, name, 0d0)
  end subroutine

  subroutine mpitap_region_end(name)
    character(*), intent(in) :: name
    call forward(region_end, name, 0d0)
  end subroutine

  subroutine mpitap_pause()
    call forward(pause_rank, "", 0d0)
  end subroutine

  subroutine mpitap_resume()
    call forward(resume_rank, "", 0d0)
  end subroutine

  subroutine count_double(name, amount)
    character(*), intent(in) :: name
    real(c_double), intent(in) :: amount
    call forward(counter, name, real(amount, c_double))
  end subroutine

  subroutine count_float(name, amount)
    character(*), intent(in) :: name
    real(c_float), intent(in) :: amount
    call forward(counter, name, real(amount, c_double))
  end subroutine

  subroutine count_int(name, amount)
    character(*), intent(in) :: name
    integer(c_int), intent(in) :: amount
    call forward(counter, name, real(amount, c_double))
  end subroutine

  subroutine count_long(name, amount)
    character(*), intent(in) :: name
    integer(c_int64_t), intent(in) :: amount
    call forward(counter, name, real(amount, c_double))
  end subroutine

  subroutine parameter_double(name, amount)
    character(*), intent(in) :: name
    real(c_double), intent(in) :: amount
    call forward(describe, name, real(amount, c_double))
  end subroutine

  subroutine parameter_float(name, amount)
    character(*), intent(in) :: name
    real(c_float), intent(in) :: amount
    call forward(describe, name, real(amount, c_double))
  end subroutine

  subroutine parameter_int(name, amount)
    character(*), intent(in) :: name
    integer(c_int), intent(in) :: amount
    call forward(describe, name, real(amount, c_double))
  end subroutine

  subroutine parameter_long(name, amount)
    character(*), intent(in) :: name
    integer(c_int64_t), intent(in) :: amount
    call forward(describe, name, real(amount, c_double))
  end subroutine

end module
