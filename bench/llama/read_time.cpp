// read_time BYTES THREADS prints the fewest seconds in which the threads read that much memory once.
// It lies on huge pages, and the best of several ways to walk it counts.
#include <omp.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

#ifdef __AVX512F__
constexpr size_t kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr size_t kVectorBytes = 32;
#else
constexpr size_t kVectorBytes = 16;
#endif
using Vector = uint64_t __attribute__((vector_size(kVectorBytes)));

constexpr size_t kLineBytes = 64, kHugePageBytes = size_t{2} << 20;
constexpr size_t kAheadBytes = 1024;
constexpr int kRounds = 3;

// Several streams keep more loads in flight than the hardware's prefetcher does for one.
template <int kStreams, bool kPrefetches>
uint64_t read_lines(const char* first, size_t lines) {
  const size_t stream_bytes = (lines / kStreams | 1) * kLineBytes;  // Odd, so that they use different sets.
  Vector bits = {};
  for (size_t offset = 0; offset < stream_bytes; offset += kLineBytes) {
    for (int stream = 0; stream < kStreams; ++stream) {
      const char* const line = first + stream * stream_bytes + offset;
      if (kPrefetches) __builtin_prefetch(line + kAheadBytes);
      for (size_t at = 0; at < kLineBytes; at += kVectorBytes) {
        bits |= *reinterpret_cast<const Vector*>(line + at);
      }
    }
  }
  uint64_t all = 0;
  for (size_t lane = 0; lane < kVectorBytes / sizeof all; ++lane) all |= bits[lane];
  return all;
}

using Reader = uint64_t (*)(const char*, size_t);
constexpr Reader kReaders[] = {read_lines<1, false>, read_lines<2, false>, read_lines<4, false>,
                               read_lines<8, false>, read_lines<1, true>,  read_lines<2, true>,
                               read_lines<4, true>,  read_lines<8, true>};

double seconds_of(Reader reader, const char* memory, size_t bytes, int threads) {
  const size_t lines = bytes / kLineBytes / threads;
  uint64_t bits = 0;
  const double start = omp_get_wtime();
#pragma omp parallel num_threads(threads) reduction(| : bits)
  bits |= reader(memory + omp_get_thread_num() * lines * kLineBytes, lines);
  const double seconds = omp_get_wtime() - start;
  if (bits != ~uint64_t{0}) std::abort();  // Using the result keeps the loads.
  return seconds;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: read_time BYTES THREADS\n", stderr);
    return 2;
  }
  const size_t bytes = std::strtoull(argv[1], nullptr, 10);
  const int threads = std::atoi(argv[2]);
  const size_t allocated = (bytes / kHugePageBytes + 2) * kHugePageBytes;  // A stream may overrun a little.
  auto* const memory = static_cast<char*>(std::aligned_alloc(kHugePageBytes, allocated));
  if (memory == nullptr) {
    std::perror("read_time");
    return 1;
  }
  madvise(memory, allocated, MADV_HUGEPAGE);
  std::memset(memory, 0xff, allocated);

  double best = 1e9;
  for (int round = 0; round < kRounds; ++round) {
    for (const Reader reader : kReaders) best = std::min(best, seconds_of(reader, memory, bytes, threads));
  }
  std::printf("%.9f\n", best);
  std::free(memory);
}
