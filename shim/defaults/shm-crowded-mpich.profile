papers-profile 1
box shm

# Measured by papers tune --mpi mpich -n 9 --groups 4,8 --bytes 8,512,8192,65536.
# date: 2026-12-25T10:08:12Z
# cpu: AMD EPYC
# kernel: Linux 7.3.0-fc-v793 x86_64
# library: 0.1.0
# firmware: none
# mpi: MPICH Version: 4.0.2
#
# A call goes to the box if its longest buffer holds no more than `bytes`. A rule is for
# groups of up to `ranks`; larger ones than any rule's keep the built-in limits.
#
# call                   ranks    bytes  # microseconds: the box / plain MPI
MPI_Bcast                    4    65536  # at 65536: 105.72 / 7902.89
MPI_Bcast                    8    65536  # at 65536: 295.07 / 78846.50
MPI_Reduce                   4    65536  # at 65536: 133.83 / 20754.45
MPI_Reduce                   8    65536  # at 65536: 445.36 / 76514.32
MPI_Allreduce                4    65536  # at 65536: 121.58 / 26840.89
MPI_Allreduce                8    65536  # at 65536: 405.73 / 80557.50
MPI_Scan                     4    65536  # at 65536: 107.42 / 19873.14
MPI_Scan                     8    65536  # at 65536: 349.50 / 72280.70
MPI_Exscan                   4    65536  # at 65536: 182.93 / 14432.61
MPI_Exscan                   8    65536  # at 65536: 424.53 / 52666.78
MPI_Gather                   4   262144  # at 262144: 399.20 / 14141.75
MPI_Gather                   8   524288  # at 524288: 1777.34 / 45006.04
MPI_Allgather                4   262144  # at 262144: 133.24 / 14362.69
MPI_Allgather                8   524288  # at 524288: 557.87 / 111571.37
MPI_Scatter                  4   262144  # at 262144: 443.41 / 5367.91
MPI_Scatter                  8   524288  # at 524288: 3571.84 / 34519.86
MPI_Alltoall                 4   262144  # at 262144: 458.16 / 15205.75
MPI_Alltoall                 8   524288  # at 524288: 3275.00 / 108644.04
MPI_Reduce_scatter_block     4   262144  # at 262144: 505.86 / 9584.26
MPI_Reduce_scatter_block     8   524288  # at 524288: 4589.48 / 119449.34
MPI_Barrier                  4   always  # 5.13 / 7595.64
MPI_Barrier                  8   always  # 15.74 / 30642.01
