! The same program in each Fortran binding: BINDING is 77 (mpif.h), 90 (mpi) or 2008 (mpi_f08).
#if BINDING == 2008
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
#ifdef FOR_openmpi_4
#define ALLREDUCE_INIT MPIX_Allreduce_init
#else
#define ALLREDUCE_INIT MPI_Allreduce_init
#endif
program bindings
#if BINDING == 2008
  use mpi_f08
#ifdef FOR_openmpi_4
  use mpi_f08_ext
#endif
#elif BINDING == 90
  use mpi
#endif
  implicit none
#if BINDING == 77
  include 'mpif.h'
#endif
#if BINDING == 2008
  procedure(MPI_User_function) :: keep_left
#else
  external keep_left
#endif
  HANDLE(MPI_Comm) :: reversed
  HANDLE(MPI_Request) :: request, requests(2)
  HANDLE(MPI_Op) :: op
  HANDLE(MPI_Datatype) :: types(8)
  HANDLE(MPI_Info) :: info
  HANDLE(MPI_Win) :: win
  integer :: e, rank, ranks, i, x(1), y(1), everyone(8), counts(8), at(8)
  integer, volatile :: counter(1), ticket(1), own(8), all(36), first(1)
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

  ! Rank i gives i + 1 numbers, and the root hands them back.
  counts(:ranks) = [(i, i = 1, ranks)]
  at(:ranks) = [(i * (i - 1) / 2, i = 1, ranks)]
  own = rank
  call MPI_Gatherv(own, rank + 1, MPI_INTEGER, all, counts, at, MPI_INTEGER, 0, MPI_COMM_WORLD, e)
  own = -1
  call MPI_Iscatterv(all, counts, at, MPI_INTEGER, own, rank + 1, MPI_INTEGER, 0, MPI_COMM_WORLD, &
                     requests(1), e)
  call MPI_Op_create(keep_left, .false., op, e)
  first = rank + 7
  call MPI_Iallreduce(MPI_IN_PLACE, first, 1, MPI_INTEGER, op, MPI_COMM_WORLD, requests(2), e)
  call MPI_Op_free(op, e)
  call MPI_Waitany(2, requests, i, MPI_STATUS_IGNORE, e)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
  if (any(own(:rank + 1) /= rank)) error stop 'Gatherv and Iscatterv'
  if (first(1) /= 7) error stop 'Iallreduce'

  counts = 1
  at(:ranks) = [(4 * i, i = 0, ranks - 1)]
  types = MPI_INTEGER
  own = rank
  call MPI_Alltoallw(own, counts, at, types, all, counts, at, types, MPI_COMM_WORLD, e)
  if (any(all(:ranks) /= [(i, i = 0, ranks - 1)])) error stop 'Alltoallw'
  call MPI_Reduce_scatter(all, own, counts, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
  if (own(1) /= rank * ranks) error stop 'Reduce_scatter'
  call ALLREDUCE_INIT(first, own, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, request, e)
  do i = 1, 2
    first = i
    call MPI_Start(request, e)
    call MPI_Wait(request, MPI_STATUS_IGNORE, e)
    if (own(1) /= i * ranks) error stop 'Allreduce_init'
  end do
  call MPI_Request_free(request, e)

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

#if BINDING == 2008
subroutine keep_left(left, right, length, datatype)
  use, intrinsic :: iso_c_binding
  use mpi_f08, only: MPI_Datatype
  type(c_ptr), value :: left, right
  integer :: length
  type(MPI_Datatype) :: datatype
  integer, pointer :: from, to
  call c_f_pointer(left, from)
  call c_f_pointer(right, to)
  to = from
end subroutine
#else
subroutine keep_left(left, right, length, datatype)
  integer :: length, datatype, left(length), right(length)
  right = left
end subroutine
#endif
