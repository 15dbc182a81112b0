#include <mpi.h>

int main(void)
{
#if MPI_VERSION >= 4
    MPI_Session session;
    return MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session) ||
           MPI_Session_finalize(&session);
#else
    return 0;
#endif
}
