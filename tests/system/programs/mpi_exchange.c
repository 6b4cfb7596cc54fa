// Two ranks swap messages of growing size, check every word, and say where they ran.

#include <mpi.h>
#include <stdio.h>

enum { kMostWords = 1 << 16 };

int main(int argc, char** argv) {
  static int sent[kMostWords];
  static int received[kMostWords];
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int peer = 1 - rank;

  int wrong = 0;
  for (int words = 1; words <= kMostWords; words *= 4) {
    for (int i = 0; i < words; ++i) sent[i] = (i + words) * 2 + rank;
    MPI_Sendrecv(sent, words, MPI_INT, peer, 0, received, words, MPI_INT, peer, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    for (int i = 0; i < words; ++i) wrong += received[i] != (i + words) * 2 + peer;
  }
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

  char host[MPI_MAX_PROCESSOR_NAME];
  int length = 0;
  MPI_Get_processor_name(host, &length);
  printf("rank %d on %s: %d wrong words\n", rank, host, wrong);
  MPI_Finalize();
  return wrong != 0;
}
