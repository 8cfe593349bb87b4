! Simplifies a file on a Fortran communicator.
! Build: mpifort mpi_fortran.f90 $(pkg-config --libs whittle) -o mpi_fortran
! Usage: mpirun mpi_fortran IN OUT

! The structs of whittle's headers. Their sizes never change, so `rest` can stand for the fields that are not used.
module whittle
  use, intrinsic :: iso_c_binding
  implicit none

  type, bind(c) :: whittle_job
    type(c_ptr) :: communicator
    integer(c_int64_t) :: memory
    type(c_ptr) :: scratch
    type(c_funptr) :: progress, warning
    type(c_ptr) :: context, checkpoint
    integer(c_int) :: threads
    type(c_ptr) :: fortran_communicator
    integer(c_int64_t) :: rest(17)
  end type

  type, bind(c) :: whittle_files
    type(c_ptr) :: inputs
    integer(c_size_t) :: input_count
    type(c_ptr) :: output
    integer(c_int64_t) :: rest(20)
  end type

  type, bind(c) :: whittle_simplify_options
    integer(c_int64_t) :: target_triangles
    real(c_double) :: target_ratio
    integer(c_int64_t) :: rest(29)
  end type

  type, bind(c) :: whittle_outcome
    character(kind=c_char) :: message(1024)
    integer(c_int) :: ranks
    integer(c_int64_t) :: rest(121)
  end type

  type, bind(c) :: whittle_simplify_report
    type(whittle_outcome) :: outcome
    integer(c_int64_t) :: input_triangles, output_triangles
    integer(c_int64_t) :: rest(28)
  end type

  interface
    type(whittle_job) function whittle_job_defaults() bind(c)
      import
    end function

    type(whittle_files) function whittle_files_defaults() bind(c)
      import
    end function

    type(whittle_simplify_options) function whittle_simplify_defaults() bind(c)
      import
    end function

    integer(c_int) function whittle_simplify_files(job, files, options, report) bind(c)
      import
      type(whittle_job), intent(in) :: job
      type(whittle_files), intent(in) :: files
      type(whittle_simplify_options), intent(in) :: options
      type(whittle_simplify_report), intent(out) :: report
    end function
  end interface
end module

program mpi_fortran
  use, intrinsic :: iso_fortran_env, only: error_unit
  use mpi
  use whittle
  implicit none
  integer, target :: ranks ! with mpi_f08, point to the communicator's MPI_VAL
  character(len=4096), target :: paths(2)
  type(c_ptr), target :: inputs(1)
  type(whittle_job) :: job
  type(whittle_files) :: files
  type(whittle_simplify_options) :: options
  type(whittle_simplify_report) :: report
  integer :: i, rank, status, error

  call MPI_Init(error)
  call MPI_Comm_dup(MPI_COMM_WORLD, ranks, error) ! any communicator will do
  call MPI_Comm_rank(ranks, rank, error)
  job = whittle_job_defaults()
  job%fortran_communicator = c_loc(ranks)

  do i = 1, 2
    call get_command_argument(i, paths(i))
    paths(i) = trim(paths(i)) // c_null_char
  end do
  inputs(1) = c_loc(paths(1))
  files = whittle_files_defaults()
  files%inputs = c_loc(inputs)
  files%input_count = 1
  files%output = c_loc(paths(2))

  options = whittle_simplify_defaults()
  options%target_ratio = 0.1_c_double
  status = whittle_simplify_files(job, files, options, report)

  if (rank == 0 .and. status == 0) then
    print '(i0, " triangles from ", i0, " ranks")', report%output_triangles, report%outcome%ranks
  else if (rank == 0) then
    write (error_unit, '(*(a))') report%outcome%message(:findloc(report%outcome%message, c_null_char, 1) - 1)
  end if
  call MPI_Finalize(error)
  if (status /= 0) stop 1
end program
