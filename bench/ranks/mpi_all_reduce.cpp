// mpi_all_reduce ELEMENTS TIMES ROUNDS: prints the seconds of one MPI_Allreduce of floats, in its best round
// and at its best: in place or not, and with no support for threads.
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

int main(int count, char** words) {
  if (count != 4) return 2;
  const int elements = std::atoi(words[1]), times = std::atoi(words[2]), rounds = std::atoi(words[3]);
  MPI_Init(&count, &words);
  std::vector<float> terms(elements), sums(elements);
  double best = 1e9;
  for (int round = 0; round < 2 * rounds; ++round) {
    const void* const source = round % 2 == 0 ? MPI_IN_PLACE : terms.data();
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (int time = 0; time < times; ++time)
      MPI_Allreduce(source, sums.data(), elements, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    best = std::min(best, (MPI_Wtime() - start) / times);
  }
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) std::printf("%g\n", best);
  MPI_Finalize();
}
