// All ranks sum vectors of growing size, check every word, and say where they ran.

#include <mpi.h>
#include <stdio.h>

enum { kMostWords = 1 << 16 };

int main(int argc, char** argv) {
  static int words[kMostWords];
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  int wrong = 0;
  for (int count = 1; count <= kMostWords; count *= 256) {
    // Each rank adds a bit of its own, so that one left out or counted twice shows.
    for (int i = 0; i < count; ++i) words[i] = (i + count) << rank;
    MPI_Allreduce(MPI_IN_PLACE, words, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < count; ++i) wrong += words[i] != (i + count) * ((1 << ranks) - 1);
  }

  char host[MPI_MAX_PROCESSOR_NAME];
  int length = 0;
  MPI_Get_processor_name(host, &length);
  printf("rank %d on %s: %d wrong words\n", rank, host, wrong);
  MPI_Finalize();
  return wrong != 0;
}
