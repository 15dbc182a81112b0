/*
 * The MPI functions that also have a large-count form. entry.c includes this once for each form,
 * having defined EITHER(), FORM(), COUNT and UNIT.
 */

int EITHER(MPI_Bcast, MPI_Bcast_c)(void *data, COUNT count, MPI_Datatype type, int root,
                                   MPI_Comm comm)
{
    OFFLOAD_SHAPED(CALL_BCAST, SHAPE(count, type),
                   offload_bcast(SIDE(data, count, type), root, comm),
                   FORM(PMPI_Bcast)(data, count, type, root, comm));
}

int EITHER(MPI_Reduce, MPI_Reduce_c)(const void *in, void *out, COUNT count, MPI_Datatype type,
                                     MPI_Op op, int root, MPI_Comm comm)
{
    OFFLOAD_SHAPED(CALL_REDUCE, SHAPE(count, type),
                   offload_reduction(CALL_REDUCE, SIDE(in, count, type), out, op, root, comm),
                   FORM(PMPI_Reduce)(in, out, count, type, op, root, comm));
}

int EITHER(MPI_Allreduce, MPI_Allreduce_c)(const void *in, void *out, COUNT count,
                                           MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    OFFLOAD_SHAPED(CALL_ALLREDUCE, SHAPE(count, type),
                   express_allreduce(*SIDE(in, count, type), out, op, comm),
                   FORM(PMPI_Allreduce)(in, out, count, type, op, comm));
}

int EITHER(MPI_Scan, MPI_Scan_c)(const void *in, void *out, COUNT count, MPI_Datatype type,
                                 MPI_Op op, MPI_Comm comm)
{
    OFFLOAD_SHAPED(CALL_SCAN, SHAPE(count, type),
                   offload_reduction(CALL_SCAN, SIDE(in, count, type), out, op, 0, comm),
                   FORM(PMPI_Scan)(in, out, count, type, op, comm));
}

int EITHER(MPI_Exscan, MPI_Exscan_c)(const void *in, void *out, COUNT count, MPI_Datatype type,
                                     MPI_Op op, MPI_Comm comm)
{
    OFFLOAD_SHAPED(CALL_EXSCAN, SHAPE(count, type),
                   offload_reduction(CALL_EXSCAN, SIDE(in, count, type), out, op, 0, comm),
                   FORM(PMPI_Exscan)(in, out, count, type, op, comm));
}

int EITHER(MPI_Reduce_scatter_block, MPI_Reduce_scatter_block_c)(const void *in, void *out,
                                                                 COUNT count, MPI_Datatype type,
                                                                 MPI_Op op, MPI_Comm comm)
{
    OFFLOAD_SHAPED(
        CALL_REDUCE_SCATTER_BLOCK, SHAPE(count, type),
        offload_reduction(CALL_REDUCE_SCATTER_BLOCK, SIDE(in, count, type), out, op, 0, comm),
        FORM(PMPI_Reduce_scatter_block)(in, out, count, type, op, comm));
}

int EITHER(MPI_Gather, MPI_Gather_c)(const void *in, COUNT in_count, MPI_Datatype in_type,
                                     void *out, COUNT out_count, MPI_Datatype out_type, int root,
                                     MPI_Comm comm)
{
    OFFLOAD_SHAPED(CALL_GATHER,
                   in == MPI_IN_PLACE ? SHAPE(out_count, out_type) : SHAPE(in_count, in_type),
                   express_blocks(CALL_GATHER, *SIDE(in, in_count, in_type),
                                  *SIDE(out, out_count, out_type), root, comm),
                   FORM(PMPI_Gather)(in, in_count, in_type, out, out_count, out_type, root, comm));
}

int EITHER(MPI_Allgather, MPI_Allgather_c)(const void *in, COUNT in_count, MPI_Datatype in_type,
                                           void *out, COUNT out_count, MPI_Datatype out_type,
                                           MPI_Comm comm)
{
    OFFLOAD_SHAPED(CALL_ALLGATHER, SHAPE(out_count, out_type),
                   express_exchange(CALL_ALLGATHER, *SIDE(in, in_count, in_type),
                                    *SIDE(out, out_count, out_type), comm),
                   FORM(PMPI_Allgather)(in, in_count, in_type, out, out_count, out_type, comm));
}

int EITHER(MPI_Scatter, MPI_Scatter_c)(const void *in, COUNT in_count, MPI_Datatype in_type,
                                       void *out, COUNT out_count, MPI_Datatype out_type, int root,
                                       MPI_Comm comm)
{
    OFFLOAD_SHAPED(CALL_SCATTER,
                   out == MPI_IN_PLACE ? SHAPE(in_count, in_type) : SHAPE(out_count, out_type),
                   express_blocks(CALL_SCATTER, *SIDE(in, in_count, in_type),
                                  *SIDE(out, out_count, out_type), root, comm),
                   FORM(PMPI_Scatter)(in, in_count, in_type, out, out_count, out_type, root, comm));
}

int EITHER(MPI_Alltoall, MPI_Alltoall_c)(const void *in, COUNT in_count, MPI_Datatype in_type,
                                         void *out, COUNT out_count, MPI_Datatype out_type,
                                         MPI_Comm comm)
{
    OFFLOAD_SHAPED(CALL_ALLTOALL, SHAPE(out_count, out_type),
                   express_exchange(CALL_ALLTOALL, *SIDE(in, in_count, in_type),
                                    *SIDE(out, out_count, out_type), comm),
                   FORM(PMPI_Alltoall)(in, in_count, in_type, out, out_count, out_type, comm));
}

int EITHER(MPI_Win_create, MPI_Win_create_c)(void *base, MPI_Aint bytes, UNIT unit, MPI_Info info,
                                             MPI_Comm comm, MPI_Win *win)
{
    ADOPT(CALL_WIN_CREATE, FORM(PMPI_Win_create)(base, bytes, unit, info, comm, win), base);
}

int EITHER(MPI_Win_allocate, MPI_Win_allocate_c)(MPI_Aint bytes, UNIT unit, MPI_Info info,
                                                 MPI_Comm comm, void *base, MPI_Win *win)
{
    ADOPT(CALL_WIN_ALLOCATE, FORM(PMPI_Win_allocate)(bytes, unit, info, comm, base, win),
          *(void **)base);
}

int EITHER(MPI_Put, MPI_Put_c)(const void *in, COUNT in_count, MPI_Datatype in_type, int rank,
                               MPI_Aint displacement, COUNT target_count, MPI_Datatype target_type,
                               MPI_Win win)
{
    OFFLOAD(
        CALL_PUT,
        offload_access(win, ACCESS(SIDE(in, in_count, in_type), NULL, MPI_REPLACE, false)),
        FORM(PMPI_Put)(in, in_count, in_type, rank, displacement, target_count, target_type, win));
}

int EITHER(MPI_Rput, MPI_Rput_c)(const void *in, COUNT in_count, MPI_Datatype in_type, int rank,
                                 MPI_Aint displacement, COUNT target_count,
                                 MPI_Datatype target_type, MPI_Win win, MPI_Request *request)
{
    OFFLOAD(CALL_PUT,
            offload_request_access(
                win, ACCESS(SIDE(in, in_count, in_type), NULL, MPI_REPLACE, false), request),
            FORM(PMPI_Rput)(in, in_count, in_type, rank, displacement, target_count, target_type,
                            win, request));
}

int EITHER(MPI_Get, MPI_Get_c)(void *out, COUNT out_count, MPI_Datatype out_type, int rank,
                               MPI_Aint displacement, COUNT target_count, MPI_Datatype target_type,
                               MPI_Win win)
{
    OFFLOAD(CALL_GET,
            offload_access(win, ACCESS(NULL, SIDE(out, out_count, out_type), MPI_NO_OP, false)),
            FORM(PMPI_Get)(out, out_count, out_type, rank, displacement, target_count, target_type,
                           win));
}

int EITHER(MPI_Rget, MPI_Rget_c)(void *out, COUNT out_count, MPI_Datatype out_type, int rank,
                                 MPI_Aint displacement, COUNT target_count,
                                 MPI_Datatype target_type, MPI_Win win, MPI_Request *request)
{
    OFFLOAD(CALL_GET,
            offload_request_access(
                win, ACCESS(NULL, SIDE(out, out_count, out_type), MPI_NO_OP, false), request),
            FORM(PMPI_Rget)(out, out_count, out_type, rank, displacement, target_count, target_type,
                            win, request));
}

int EITHER(MPI_Accumulate, MPI_Accumulate_c)(const void *in, COUNT in_count, MPI_Datatype in_type,
                                             int rank, MPI_Aint displacement, COUNT target_count,
                                             MPI_Datatype target_type, MPI_Op op, MPI_Win win)
{
    OFFLOAD(CALL_ACCUMULATE,
            offload_access(win, ACCESS(SIDE(in, in_count, in_type), NULL, op, true)),
            FORM(PMPI_Accumulate)(in, in_count, in_type, rank, displacement, target_count,
                                  target_type, op, win));
}

int EITHER(MPI_Raccumulate, MPI_Raccumulate_c)(const void *in, COUNT in_count, MPI_Datatype in_type,
                                               int rank, MPI_Aint displacement, COUNT target_count,
                                               MPI_Datatype target_type, MPI_Op op, MPI_Win win,
                                               MPI_Request *request)
{
    OFFLOAD(
        CALL_ACCUMULATE,
        offload_request_access(win, ACCESS(SIDE(in, in_count, in_type), NULL, op, true), request),
        FORM(PMPI_Raccumulate)(in, in_count, in_type, rank, displacement, target_count, target_type,
                               op, win, request));
}

int EITHER(MPI_Get_accumulate,
           MPI_Get_accumulate_c)(const void *in, COUNT in_count, MPI_Datatype in_type, void *out,
                                 COUNT out_count, MPI_Datatype out_type, int rank,
                                 MPI_Aint displacement, COUNT target_count,
                                 MPI_Datatype target_type, MPI_Op op, MPI_Win win)
{
    OFFLOAD(CALL_GET_ACCUMULATE,
            offload_access(
                win, ACCESS(SIDE(in, in_count, in_type), SIDE(out, out_count, out_type), op, true)),
            FORM(PMPI_Get_accumulate)(in, in_count, in_type, out, out_count, out_type, rank,
                                      displacement, target_count, target_type, op, win));
}

int EITHER(MPI_Rget_accumulate, MPI_Rget_accumulate_c)(const void *in, COUNT in_count,
                                                       MPI_Datatype in_type, void *out,
                                                       COUNT out_count, MPI_Datatype out_type,
                                                       int rank, MPI_Aint displacement,
                                                       COUNT target_count, MPI_Datatype target_type,
                                                       MPI_Op op, MPI_Win win, MPI_Request *request)
{
    OFFLOAD(CALL_GET_ACCUMULATE,
            offload_request_access(
                win, ACCESS(SIDE(in, in_count, in_type), SIDE(out, out_count, out_type), op, true),
                request),
            FORM(PMPI_Rget_accumulate)(in, in_count, in_type, out, out_count, out_type, rank,
                                       displacement, target_count, target_type, op, win, request));
}
