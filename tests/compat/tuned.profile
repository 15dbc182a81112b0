papers-profile 1
box shm

# From papers tune; measured.
# date: 2026-12-30T03:58:26Z
# cpu: AMD EPYC
# kernel: Linux
# library: 0.1.0
# firmware: none
# mpi: MPICH Version: 4.0.2
#
# A call goes to the box if its longest buffer holds no more than `bytes`. A rule is for
# groups of up to `ranks`; larger ones than any rule's keep the built-in limits.
#
# call                   ranks    bytes  # microseconds: the box / plain MPI
MPI_Allreduce                2       64  # at 64: 0.56 / 2.25
MPI_Barrier                  2   always  # 0.35 / 1.70
