// OpenMP's `depend`. It is built twice: by GCC with libgomp, and by clang with libomp.
#include "peers/job.h"

namespace {

void submit(const uint32_t* a, const uint32_t* b, uint32_t* c, int32_t rounds) {
#pragma omp task depend(in : *a, *b) depend(inout : *c)
  update(a, b, c, rounds);
}

}  // namespace

int main(int count, char** words) {
  Job job(count, words);
  job.measure([&job] {
#pragma omp parallel num_threads(job.threads)
#pragma omp single
    for_each_task(job.pattern, job.tasks, [&job](int64_t a, int64_t b, int64_t c) {
      submit(job.cell(a), job.cell(b), job.cell(c), job.rounds);
    });
  });
}
