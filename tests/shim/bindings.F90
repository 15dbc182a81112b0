! The same program in each Fortran binding: BINDING is 77 (mpif.h), 90 (mpi) or 2008 (mpi_f08).
#if BINDING == 2008
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
program bindings
#if BINDING == 2008
  use mpi_f08
#elif BINDING == 90
  use mpi
#endif
  implicit none
#if BINDING == 77
  include 'mpif.h'
#endif
  HANDLE(MPI_Comm) :: reversed
  HANDLE(MPI_Request) :: request
  HANDLE(MPI_Info) :: info
  HANDLE(MPI_Win) :: win
  integer :: e, rank, ranks, i, x(1), y(1), everyone(8)
  integer, volatile :: counter(1), ticket(1)
  integer(kind=MPI_ADDRESS_KIND) :: model, bytes = 4, start = 0
  double precision :: best(2)
  logical :: flag(1), found

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, e)
  call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, reversed, e)
  call MPI_Ibarrier(reversed, request, e)
  call MPI_Wait(request, MPI_STATUS_IGNORE, e)
  call MPI_Barrier(MPI_COMM_WORLD, e)

  x = rank
  call MPI_Bcast(x, 1, MPI_INTEGER, 0, reversed, e)
  if (x(1) /= ranks - 1) error stop 'Bcast'
  x = 1
  call MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
  if (x(1) /= ranks) error stop 'Allreduce in place'
  call MPI_Scan(x, y, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
  if (y(1) /= ranks * (rank + 1)) error stop 'Scan'
  x = rank
  call MPI_Allgather(x, 1, MPI_INTEGER, everyone, 1, MPI_INTEGER, reversed, e)
  if (any(everyone(:ranks) /= [(ranks - i, i = 1, ranks)])) error stop 'Allgather'
  best = [dble(mod(rank, 2)), dble(rank)]
  call MPI_Allreduce(MPI_IN_PLACE, best, 1, MPI_2DOUBLE_PRECISION, MPI_MAXLOC, reversed, e)
  if (any(nint(best) /= 1)) error stop 'MAXLOC'
  flag = rank == 1
  call MPI_Allreduce(MPI_IN_PLACE, flag, 1, MPI_LOGICAL, MPI_LOR, MPI_COMM_WORLD, e)
  if (.not. flag(1)) error stop 'LOR'

  counter = 10
  x = 1
  call MPI_Info_create(info, e)
  call MPI_Info_set(info, 'papers_atomics', 'true', e)
  call MPI_Win_create(counter, bytes, 4, info, MPI_COMM_WORLD, win, e)
  call MPI_Info_free(info, e)
  call MPI_Win_get_attr(win, MPI_WIN_MODEL, model, found, e)
  if (.not. found .or. model /= MPI_WIN_SEPARATE) error stop 'window model'
  call MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win, e)
  call MPI_Fetch_and_op(x, ticket, MPI_INTEGER, 0, start, MPI_SUM, win, e)
  call MPI_Win_unlock(0, win, e)
  if (ticket(1) < 10 .or. ticket(1) >= 10 + ranks) error stop 'ticket'
  call MPI_Win_free(win, e)
  if (rank == 0 .and. counter(1) /= 10 + ranks) error stop 'counter'
  call MPI_Finalize(e)
end program
