! work() of work.c, in Fortran.
integer(c_int) function work() bind(c)
  use iso_c_binding
#ifdef F08
  use mpi_f08
  type(MPI_Request) :: request
#else
  include 'mpif.h'
  integer :: request
#endif
  integer :: ranks, total, e
  total = 1
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, e)
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER4, MPI_SUM, MPI_COMM_WORLD, e)
  call MPI_Ibarrier(MPI_COMM_WORLD, request, e)
  call MPI_Wait(request, MPI_STATUS_IGNORE, e)
  call MPI_Barrier(MPI_COMM_WORLD, e)
  work = merge(0, 1, total == ranks)
end function
