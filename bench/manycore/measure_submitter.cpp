// Measures the submitter's own time for a task of bench/tasks' stencil, stitched and replayed. Prints a name
// and nanoseconds on each line.
#include <algorithm>
#include <cstdio>

#include <tilestitch/program.h>

#include "run/run.h"
#include "schedule/clock.h"
#include "schedule/local_scheduler.h"
#include "tasks/program/patterns.h"

namespace {

using namespace tilestitch;
using schedule::now_nanos;

constexpr int64_t kTasks = 32'768;
constexpr int kRuns = 50;

// Ends tasks without running them, and keeps count of the time that this takes.
class Sink final : public schedule::Cores, public schedule::Memory {
 public:
  explicit Sink(schedule::Scheduler& scheduler) : local_(scheduler) { wake_at = UINT64_MAX; }

  int width() const override { return 1; }
  void wake() override {}
  // The stencil has no scratch.
  void* allocate(size_t /*bytes*/, bool /*zeroed*/) override { return nullptr; }
  void release(void* /*address*/, size_t /*bytes*/) override {}

  void work_until(const schedule::Goal& goal) override {
    const int64_t start = now_nanos();
    while (!goal.reached()) {
      local_.admit(schedule::kChunkTasks);
      for (schedule::Work work{}; local_.take(work);) local_.finish(work);
      local_.share();
    }
    nanos += now_nanos() - start;
  }

  int64_t nanos = 0;

 private:
  schedule::LocalScheduler local_;
};

void stencil(detail::RuntimeApi* runtime) {
  Graph g(runtime);
  const Tensor<uint32_t> cells = g.inout<uint32_t>("cells");
  const Kernel step = g.kernel("step");
  for_each_task(kStencil, kTasks,
                [&](int64_t a, int64_t b, int64_t c) { step(cells[a], cells[b], cells[c], 0); });
}

double submit_nanos(bool replay) {
  run::Runtime runtime;
  Sink sink(runtime.scheduler);
  runtime.attach(sink, sink);

  run::Program program;
  program.entry = stencil;
  program.replay = replay;
  schedule::Kernel& kernel = program.kernels.emplace_back();
  kernel.name = "step";
  kernel.signature = {};
  using detail::Role;
  for (const Role role : {Role::In, Role::In, Role::InOut, Role::Scalar}) {
    kernel.signature.parameters[kernel.signature.count++] = {role, Element::UInt32};
  }

  std::vector<uint32_t> cells(static_cast<size_t>(cell_count(kStencil, kTasks) * kCellWords));
  Region region = Shape(cell_count(kStencil, kTasks), kCellWords)._region(sizeof(uint32_t));
  region.address = reinterpret_cast<int64_t>(cells.data());
  detail::pack(region);
  const std::vector<run::Binding> bindings{{"cells", {}, true, true, true, Element::UInt32, region}};

  int64_t best = INT64_MAX;
  for (int run = 0; run < kRuns; ++run) {
    sink.nanos = 0;
    const int64_t start = now_nanos();
    run::execute(runtime, program, bindings, {});
    best = std::min(best, now_nanos() - start - sink.nanos);
  }
  runtime.scratch.reset();
  return static_cast<double>(best) / kTasks;
}

}  // namespace

int main() {
  std::printf("stitched %f\nreplayed %f\n", submit_nanos(false), submit_nanos(true));
}
