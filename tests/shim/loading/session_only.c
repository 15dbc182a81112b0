#include <mpi.h>

int main(void)
{
#ifdef MPI_SESSION_NULL
    MPI_Session session;
    return MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session) ||
           MPI_Session_finalize(&session);
#else
    /* The loader has this function, but must not offer what MPI lacks. */
    __attribute__((weak)) int MPI_Session_init(void);
    return MPI_Session_init || MPI_Init(NULL, NULL) || MPI_Finalize();
#endif
}
