// Runs the real scheduler and thread pool on the modelled host. Arguments are NAME=NUMBER; times are in
// nanoseconds. Prints how many cores were in a task on average, and the share of the time for which the
// busiest cache line was moving.
#include <cstdio>
#include <map>

#include "cpu/thread_pool.h"
#include "graphs.h"
#include "machine.h"

namespace manycore {
namespace {

using tilestitch::cpu::Batch;

// Long enough for every worker to fall asleep, so a run pays for waking them all.
constexpr double kNanosBetweenRuns = 5e6;

using Arguments = std::map<std::string, double>;

class Host final : tilestitch::cpu::BatchRunner {
 public:
  explicit Host(const Arguments& arguments)
      : pattern_(static_cast<Pattern>(arguments.at("pattern"))),
        task_nanos_(arguments.at("task")),
        submit_nanos_(arguments.at("submit")),
        pool_(scheduler_, queue_, *this, static_cast<int>(arguments.at("cores")), /*serial=*/false) {}

  // Returns the time spent in tasks.
  double run(int64_t tasks) {
    Graph graph(pattern_, queue_);
    pool_.begin_run(estimate_);
    int64_t submitted = 0;
    while (submitted < tasks) submitted += submit(graph);
    pool_.work_until({[this] { return scheduler_.all_ended(); }});
    estimate_ = pool_.end_run();
    return static_cast<double>(submitted) * task_nanos_;
  }

 private:
  // As run::Submitter does it.
  int32_t submit(Graph& graph) {
    machine::spend(submit_nanos_);
    machine::set_prepaid(true);
    const int32_t tasks = graph.prepare();
    const bool filled_chunk = queue_.publish<std::memory_order_seq_cst>();
    if (queue_.size() >= pool_.wake_at.load()) pool_.wake();
    machine::set_prepaid(false);
    if (filled_chunk && queue_.live_chunks() > kMaxLiveChunks) {
      pool_.work_until({[this] { return queue_.live_chunks() <= kMaxLiveChunks * 7 / 8; }});
    }
    return tasks;
  }

  // Fetching the arguments counts as overhead. The task's own data is part of its time.
  void run(Batch& batch, int /*thread*/) noexcept override {
    for (Work work{}; batch.next(work) && !scheduler_.failed();) {
      const volatile uint64_t* words = work.task->words;
      for (uint32_t word = 0; word < work.task->word_count; ++word) static_cast<void>(+words[word]);
      machine::spend(task_nanos_);
    }
  }

  const Pattern pattern_;
  const double task_nanos_;
  const double submit_nanos_;
  TaskQueue queue_;
  Scheduler scheduler_{queue_};
  tilestitch::cpu::ThreadPool pool_;
  int64_t estimate_ = kFirstTaskNanos;
};

void set_costs(const Arguments& arguments) {
  machine::costs = {.access = 1};
  const double accesses = nanos_of_scheduling(machine::now);
  machine::costs = {.access = arguments.at("scheduling") / accesses,
                    .transfer = arguments.at("transfer"),
                    .clock = arguments.at("clock"),
                    .yield = arguments.at("yield"),
                    .waking = arguments.at("waking"),
                    .wake_up = arguments.at("wake_up")};
}

void model(const Arguments& arguments) {
  set_costs(arguments);
  const auto tasks = static_cast<int64_t>(arguments.at("tasks"));
  Host host(arguments);
  host.run(tasks / 8);
  machine::spend(kNanosBetweenRuns);

  machine::take_busiest_line();
  const double start = machine::now();
  const double in_tasks = host.run(tasks);
  const double elapsed = machine::now() - start;
  std::printf("%f %f\n", in_tasks / elapsed, machine::take_busiest_line() / elapsed);
}

}  // namespace
}  // namespace manycore

int main(int count, char** words) {
  manycore::Arguments arguments;
  for (int index = 1; index < count; ++index) {
    const std::string word = words[index];
    const size_t equals = word.find('=');
    arguments[word.substr(0, equals)] = std::stod(word.substr(equals + 1));
  }
  manycore::model(arguments);
}
