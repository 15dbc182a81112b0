! work() of work.c, in Fortran.
integer(c_int) function work() bind(c)
  use iso_c_binding
  use mpi_f08
  implicit none
  integer :: ranks, total
  type(MPI_Request) :: request
  total = 1
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER4, MPI_SUM, MPI_COMM_WORLD)
  call MPI_Ibarrier(MPI_COMM_WORLD, request)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call MPI_Barrier(MPI_COMM_WORLD)
  work = merge(0, 1, total == ranks)
end function
