/*
 * The collectives that carry data. entry_collectives.c includes this once for plain counts and once
 * for large ones, having defined FORMS(), COUNT and DISPLACEMENT.
 */

#define LAYOUT(counts, displacements, types)                                                       \
    &(struct layout)                                                                               \
    {                                                                                              \
        counts, displacements, types, sizeof(COUNT) > sizeof(int)                                  \
    }

/* The signatures that several share. */
#define REDUCTION                                                                                  \
    (const void *in, void *out, COUNT count, MPI_Datatype type, MPI_Op op, MPI_Comm comm),         \
        (in, out, count, type, op, comm),                                                          \
        (.op = op, .send = {in, count, type}, .receive.base = out)
#define BLOCKS                                                                                     \
    (const void *in, COUNT in_count, MPI_Datatype in_type, void *out, COUNT out_count,             \
     MPI_Datatype out_type, MPI_Comm comm),                                                        \
        (in, in_count, in_type, out, out_count, out_type, comm),                                   \
        (.send = {in, in_count, in_type}, .receive = {out, out_count, out_type})
#define ROOTED_BLOCKS                                                                              \
    (const void *in, COUNT in_count, MPI_Datatype in_type, void *out, COUNT out_count,             \
     MPI_Datatype out_type, int root, MPI_Comm comm),                                              \
        (in, in_count, in_type, out, out_count, out_type, root, comm),                             \
        (.root = root, .send = {in, in_count, in_type}, .receive = {out, out_count, out_type})
#define GATHERED_VECTOR                                                                            \
    (const void *in, COUNT in_count, MPI_Datatype in_type, void *out, const COUNT out_counts[],    \
     const DISPLACEMENT out_at[], MPI_Datatype out_type, MPI_Comm comm),                           \
        (in, in_count, in_type, out, out_counts, out_at, out_type, comm),                          \
        (.send = {in, in_count, in_type}, .receive = {out, 0, out_type},                           \
         .receive_layout = LAYOUT(out_counts, out_at, NULL))
#define VECTORS                                                                                    \
    (const void *in, const COUNT in_counts[], const DISPLACEMENT in_at[], MPI_Datatype in_type,    \
     void *out, const COUNT out_counts[], const DISPLACEMENT out_at[], MPI_Datatype out_type,      \
     MPI_Comm comm),                                                                               \
        (in, in_counts, in_at, in_type, out, out_counts, out_at, out_type, comm),                  \
        (.send = {in, 0, in_type}, .send_layout = LAYOUT(in_counts, in_at, NULL),                  \
         .receive = {out, 0, out_type}, .receive_layout = LAYOUT(out_counts, out_at, NULL))

FORMS(MPI_Bcast, MPI_Ibcast, MPI_Bcast_init, MPIX_Bcast_init, CALL_BCAST,
      (void *data, COUNT count, MPI_Datatype type, int root, MPI_Comm comm),
      (data, count, type, root, comm), (.root = root, .send = {data, count, type}))
FORMS(MPI_Reduce, MPI_Ireduce, MPI_Reduce_init, MPIX_Reduce_init, CALL_REDUCE,
      (const void *in, void *out, COUNT count, MPI_Datatype type, MPI_Op op, int root,
       MPI_Comm comm),
      (in, out, count, type, op, root, comm),
      (.root = root, .op = op, .send = {in, count, type}, .receive.base = out))
FORMS(MPI_Allreduce, MPI_Iallreduce, MPI_Allreduce_init, MPIX_Allreduce_init, CALL_ALLREDUCE,
      REDUCTION)
FORMS(MPI_Scan, MPI_Iscan, MPI_Scan_init, MPIX_Scan_init, CALL_SCAN, REDUCTION)
FORMS(MPI_Exscan, MPI_Iexscan, MPI_Exscan_init, MPIX_Exscan_init, CALL_EXSCAN, REDUCTION)
FORMS(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, MPI_Reduce_scatter_block_init,
      MPIX_Reduce_scatter_block_init, CALL_REDUCE_SCATTER_BLOCK, REDUCTION)
FORMS(MPI_Reduce_scatter, MPI_Ireduce_scatter, MPI_Reduce_scatter_init, MPIX_Reduce_scatter_init,
      CALL_REDUCE_SCATTER,
      (const void *in, void *out, const COUNT counts[], MPI_Datatype type, MPI_Op op,
       MPI_Comm comm),
      (in, out, counts, type, op, comm),
      (.op = op, .send = {in, 0, type}, .receive.base = out,
       .receive_layout = LAYOUT(counts, NULL, NULL)))
FORMS(MPI_Gather, MPI_Igather, MPI_Gather_init, MPIX_Gather_init, CALL_GATHER, ROOTED_BLOCKS)
FORMS(MPI_Scatter, MPI_Iscatter, MPI_Scatter_init, MPIX_Scatter_init, CALL_SCATTER, ROOTED_BLOCKS)
FORMS(MPI_Allgather, MPI_Iallgather, MPI_Allgather_init, MPIX_Allgather_init, CALL_ALLGATHER,
      BLOCKS)
FORMS(MPI_Alltoall, MPI_Ialltoall, MPI_Alltoall_init, MPIX_Alltoall_init, CALL_ALLTOALL, BLOCKS)
FORMS(MPI_Gatherv, MPI_Igatherv, MPI_Gatherv_init, MPIX_Gatherv_init, CALL_GATHERV,
      (const void *in, COUNT in_count, MPI_Datatype in_type, void *out, const COUNT out_counts[],
       const DISPLACEMENT out_at[], MPI_Datatype out_type, int root, MPI_Comm comm),
      (in, in_count, in_type, out, out_counts, out_at, out_type, root, comm),
      (.root = root, .send = {in, in_count, in_type}, .receive = {out, 0, out_type},
       .receive_layout = LAYOUT(out_counts, out_at, NULL)))
FORMS(MPI_Scatterv, MPI_Iscatterv, MPI_Scatterv_init, MPIX_Scatterv_init, CALL_SCATTERV,
      (const void *in, const COUNT in_counts[], const DISPLACEMENT in_at[], MPI_Datatype in_type,
       void *out, COUNT out_count, MPI_Datatype out_type, int root, MPI_Comm comm),
      (in, in_counts, in_at, in_type, out, out_count, out_type, root, comm),
      (.root = root, .send = {in, 0, in_type}, .send_layout = LAYOUT(in_counts, in_at, NULL),
       .receive = {out, out_count, out_type}))
FORMS(MPI_Allgatherv, MPI_Iallgatherv, MPI_Allgatherv_init, MPIX_Allgatherv_init, CALL_ALLGATHERV,
      GATHERED_VECTOR)
FORMS(MPI_Alltoallv, MPI_Ialltoallv, MPI_Alltoallv_init, MPIX_Alltoallv_init, CALL_ALLTOALLV,
      VECTORS)
FORMS(MPI_Alltoallw, MPI_Ialltoallw, MPI_Alltoallw_init, MPIX_Alltoallw_init, CALL_ALLTOALLW,
      (const void *in, const COUNT in_counts[], const DISPLACEMENT in_at[],
       const MPI_Datatype in_types[], void *out, const COUNT out_counts[],
       const DISPLACEMENT out_at[], const MPI_Datatype out_types[], MPI_Comm comm),
      (in, in_counts, in_at, in_types, out, out_counts, out_at, out_types, comm),
      (.send.base = in, .send_layout = LAYOUT(in_counts, in_at, in_types), .receive.base = out,
       .receive_layout = LAYOUT(out_counts, out_at, out_types)))
FORMS(MPI_Neighbor_allgather, MPI_Ineighbor_allgather, MPI_Neighbor_allgather_init,
      MPIX_Neighbor_allgather_init, CALL_NEIGHBOR_ALLGATHER, BLOCKS)
FORMS(MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, MPI_Neighbor_allgatherv_init,
      MPIX_Neighbor_allgatherv_init, CALL_NEIGHBOR_ALLGATHERV, GATHERED_VECTOR)
FORMS(MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, MPI_Neighbor_alltoall_init,
      MPIX_Neighbor_alltoall_init, CALL_NEIGHBOR_ALLTOALL, BLOCKS)
FORMS(MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, MPI_Neighbor_alltoallv_init,
      MPIX_Neighbor_alltoallv_init, CALL_NEIGHBOR_ALLTOALLV, VECTORS)
FORMS(MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, MPI_Neighbor_alltoallw_init,
      MPIX_Neighbor_alltoallw_init, CALL_NEIGHBOR_ALLTOALLW,
      (const void *in, const COUNT in_counts[], const MPI_Aint in_at[],
       const MPI_Datatype in_types[], void *out, const COUNT out_counts[], const MPI_Aint out_at[],
       const MPI_Datatype out_types[], MPI_Comm comm),
      (in, in_counts, in_at, in_types, out, out_counts, out_at, out_types, comm), ())
