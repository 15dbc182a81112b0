papers-profile 1
box shm

# Measured by papers tune --mpi openmpi -n 17 --groups 4,8,16; the least of 3 runs.
# date: 2026-12-25T09:55:48Z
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
MPI_Bcast                    4    never  # loses at 8: 6.44 / 0.63
MPI_Bcast                    8    never  # loses at 8: 9.92 / 1.03
MPI_Bcast                   16    never  # loses at 8: 44.24 / 4.04
MPI_Reduce                   4    never  # loses at 8: 6.49 / 1.02
MPI_Reduce                   8    never  # loses at 8: 9.76 / 1.47
MPI_Reduce                  16    never  # loses at 8: 40.76 / 4.32
MPI_Allreduce                4    32768  # at 32768: 92.16 / 142.26; loses at 65536: 198.53 / 181.84
MPI_Allreduce                8    65536  # at 65536: 340.51 / 329.04
MPI_Allreduce               16    32768  # at 32768: 754.03 / 1100.48; loses at 65536: 1538.75 / 1369.57
MPI_Scan                     4    never  # loses at 8: 6.45 / 0.65
MPI_Scan                     8    never  # loses at 8: 11.70 / 1.44
MPI_Scan                    16    never  # loses at 8: 42.02 / 3.32
MPI_Exscan                   4    never  # loses at 8: 6.40 / 0.59
MPI_Exscan                   8    never  # loses at 8: 11.53 / 1.37
MPI_Exscan                  16    never  # loses at 8: 34.50 / 3.33
MPI_Gather                   4    never  # loses at 32: 6.08 / 0.59
MPI_Gather                   8    never  # loses at 64: 11.54 / 1.19
MPI_Gather                  16    never  # loses at 128: 40.94 / 4.44
MPI_Allgather                4   131072  # at 131072: 93.29 / 110.46; loses at 262144: 167.40 / 158.65
MPI_Allgather                8   524288  # at 524288: 430.11 / 532.49
MPI_Allgather               16  1048576  # at 1048576: 2123.11 / 2835.67
MPI_Scatter                  4    never  # loses at 32: 6.48 / 0.62
MPI_Scatter                  8    never  # loses at 64: 12.77 / 1.66
MPI_Scatter                 16    never  # loses at 128: 41.95 / 4.76
MPI_Alltoall                 4       64  # at 64: 6.34 / 6.20; loses at 128: 6.71 / 5.91
MPI_Alltoall                 8     8192  # at 8192: 45.75 / 71.50; loses at 16384: 87.50 / 83.29
MPI_Alltoall                16    16384  # at 16384: 213.26 / 300.08; loses at 32768: 411.81 / 350.24
MPI_Reduce_scatter_block     4    65536  # at 65536: 87.32 / 88.61; loses at 131072: 204.47 / 127.93
MPI_Reduce_scatter_block     8    32768  # at 32768: 198.62 / 199.48; loses at 65536: 440.18 / 292.13
MPI_Reduce_scatter_block    16    16384  # at 16384: 399.54 / 488.35; loses at 32768: 712.44 / 595.93
MPI_Barrier                  4   always  # 3.71 / 5.70
MPI_Barrier                  8   always  # 11.83 / 30.25
MPI_Barrier                 16   always  # 34.73 / 123.28
