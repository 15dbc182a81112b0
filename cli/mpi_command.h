#ifndef CLI_MPI_COMMAND_H
#define CLI_MPI_COMMAND_H

/* Becomes the program, with the shim preloaded, or else complains and gives an exit status. */
int exec_with_shim(char **program);

#endif
