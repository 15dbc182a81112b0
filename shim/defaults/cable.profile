papers-profile 1

# From papers tune: the emulated box, with Pi 4 ports, beside the gigabit Ethernet that
# bench/defaults/ethernet.awk models. The rules for 4 ranks stand for any larger group.
# call                   ranks    bytes  # microseconds: the box / plain MPI
MPI_Bcast                  any       32  # at 32: 64.31 / 100.55; loses at 64: 120.18 / 101.09
MPI_Reduce                 any       32  # at 32: 83.72 / 100.55; loses at 64: 175.34 / 101.09
MPI_Allreduce              any       32  # at 32: 82.98 / 100.55; loses at 64: 175.28 / 101.09
MPI_Scan                   any       32  # at 32: 87.32 / 100.55; loses at 64: 183.70 / 101.09
MPI_Exscan                 any       32  # at 32: 89.66 / 100.55; loses at 64: 186.74 / 101.09
MPI_Gather                 any       32  # at 32: 59.30 / 100.20; loses at 64: 131.83 / 100.41
MPI_Allgather              any       32  # at 32: 59.29 / 100.20; loses at 64: 134.02 / 100.41
MPI_Scatter                any       32  # at 32: 64.31 / 100.20; loses at 64: 120.16 / 100.41
MPI_Alltoall               any       32  # at 32: 88.46 / 100.20; loses at 64: 206.43 / 100.41
MPI_Reduce_scatter_block   any       32  # at 32: 83.08 / 100.20; loses at 64: 175.44 / 100.41
MPI_Barrier                any   always  # 0.20 / 100.00
