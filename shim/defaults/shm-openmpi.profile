papers-profile 1
box shm

# Measured by papers tune --mpi openmpi -n 2; the least of 5 runs.
# date: 2026-12-25T09:45:47Z
# cpu: AMD EPYC
# kernel: Linux 7.3.0-fc-v793 x86_64
# library: 0.1.0
# firmware: none
# mpi: Open MPI v4.1.4, package: Debian OpenMPI, ident: 4.1.4, repo rev: v4.1.4, May 26, 2022
#
# A call goes to the box if its longest buffer holds no more than `bytes`. A rule is for
# groups of up to `ranks`; larger ones than any rule's keep the built-in limits.
#
# call                   ranks    bytes  # microseconds: the box / plain MPI
MPI_Bcast                    2    never  # loses at 8: 0.28 / 0.20
MPI_Reduce                   2    never  # loses at 8: 0.35 / 0.29
MPI_Allreduce                2    65536  # at 65536: 25.80 / 41.53
MPI_Scan                     2    never  # loses at 8: 0.34 / 0.21
MPI_Exscan                   2    never  # loses at 8: 0.35 / 0.17
MPI_Gather                   2    never  # loses at 16: 0.31 / 0.15
MPI_Allgather                2   131072  # at 131072: 28.09 / 32.72
MPI_Scatter                  2    never  # loses at 16: 0.36 / 0.23
MPI_Alltoall                 2    65536  # at 65536: 12.63 / 12.86; loses at 131072: 30.23 / 28.77
MPI_Reduce_scatter_block     2   131072  # at 131072: 52.35 / 125.30
MPI_Barrier                  2   always  # 0.30 / 0.71
