/*
 * The one-sided functions that also have a large-count form. entry.c includes this once for each
 * form, having defined EITHER(), FORM(), COUNT and UNIT.
 */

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
