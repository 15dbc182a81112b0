papers-profile 1
box shm

# Estimated, for groups larger than any that was timed. A call that always lost in the largest of
# those stays with MPI.
MPI_Bcast                    8     1024
MPI_Bcast                   64     1024
MPI_Bcast                  any     1024
MPI_Reduce                   8      512
MPI_Reduce                  64      256
MPI_Reduce                 any       64
MPI_Allreduce                8     4096
MPI_Allreduce               64     1024
MPI_Allreduce              any      256
MPI_Scan                     8     4096
MPI_Scan                    64     1024
MPI_Scan                   any      256
MPI_Exscan                   8      512
MPI_Exscan                  64      512
MPI_Exscan                 any      256
MPI_Gather                   8     1024
MPI_Gather                  64     2048
MPI_Gather                 any     2048
MPI_Allgather                8     4096
MPI_Allgather               64     4096
MPI_Allgather              any     4096
MPI_Scatter                  8     1024
MPI_Scatter                 64     2048
MPI_Scatter                any     2048
MPI_Alltoall                 8     4096
MPI_Alltoall                64     4096
MPI_Alltoall               any     4096
MPI_Reduce_scatter_block     8     1024
MPI_Reduce_scatter_block    64     1024
MPI_Reduce_scatter_block   any     1024
MPI_Barrier                any   always
