// An MPI program of which each rank runs its arguments as a command.

#include <mpi.h>
#include <spawn.h>
#include <stddef.h>
#include <sys/wait.h>

extern char** environ;

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  pid_t child = 0;
  int status = 1;
  if (posix_spawn(&child, argv[1], NULL, NULL, argv + 1, environ) == 0) waitpid(child, &status, 0);
  MPI_Finalize();
  return status != 0;
}
