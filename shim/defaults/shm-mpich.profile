papers-profile 1
box shm

# Measured by papers tune --mpi mpich -n 2; the least of 5 runs.
# date: 2026-12-25T09:45:19Z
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
MPI_Bcast                    2    16384  # capped: see bench/defaults/run
MPI_Reduce                   2    65536  # at 65536: 19.96 / 68.15
MPI_Allreduce                2    65536  # at 65536: 19.92 / 95.26
MPI_Scan                     2    65536  # at 65536: 20.47 / 120.49
MPI_Exscan                   2     1024  # at 1024: 1.32 / 1.60; loses at 2048: 3.05 / 2.89
MPI_Gather                   2       64  # at 64: 0.35 / 0.35; loses at 128: 0.48 / 0.37
MPI_Allgather                2   131072  # at 131072: 26.91 / 63.70
MPI_Scatter                  2     1024  # at 1024: 0.63 / 0.77; loses at 2048: 1.01 / 0.95
MPI_Alltoall                 2   131072  # at 131072: 29.56 / 56.52
MPI_Reduce_scatter_block     2     4096  # at 4096: 2.21 / 3.67; loses at 8192: 5.75 / 4.78
MPI_Barrier                  2   always  # 0.21 / 1.47
