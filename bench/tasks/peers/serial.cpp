// A plain loop: the right result, and the time that efficiency is measured against.
#include "peers/job.h"

int main(int count, char** words) {
  Job job(count, words);
  job.measure([&job] {
    for_each_task(job.pattern, job.tasks, [&job](int64_t a, int64_t b, int64_t c) { job.run_task(a, b, c); });
  });
}
