// One-sided MPI: every rank counts up a word on the other.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { kRounds = 20 };

int main(int argc, char** argv) {
  int rank = 0;
  long* word = NULL;
  MPI_Win window;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate(sizeof *word, sizeof *word, MPI_INFO_NULL, MPI_COMM_WORLD, &word, &window);
  *word = 0;
  MPI_Barrier(MPI_COMM_WORLD);

  int wrong = 0;
  for (long round = 0; round < kRounds; ++round) {
    const long one = 1;
    long before = -1;
    MPI_Win_lock(MPI_LOCK_SHARED, 1 - rank, 0, window);
    MPI_Fetch_and_op(&one, &before, MPI_LONG, 1 - rank, 0, MPI_SUM, window);
    MPI_Win_unlock(1 - rank, window);
    wrong += before != round;
  }

  char host[64];
  gethostname(host, sizeof host);
  printf("rank %d on %s: %d wrong words\n", rank, host, wrong);
  MPI_Win_free(&window);
  MPI_Finalize();
  return wrong != 0;
}
