#include "cpu/thread_pool.h"

#include <algorithm>
#include <utility>

#include "base/cpus.h"
#include "schedule/clock.h"

namespace tilestitch::cpu {
namespace {

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

ThreadPool::ThreadPool(schedule::Scheduler& scheduler, const schedule::TaskQueue& queue, BatchRunner& runner,
                       int count, bool serial)
    : scheduler_(scheduler),
      queue_(queue),
      runner_(runner),
      serial_(serial),
      may_spin_(count <= usable_cpus()) {
  sleepers_.reserve(static_cast<size_t>(count));
  for (int index = 0; index < count; ++index)
    workers_.emplace_back(std::make_unique<Worker>())->index = index;
  try {
    for (size_t index = 1; index < workers_.size(); ++index) {
      Worker& worker = *workers_[index];
      worker.thread = std::thread([this, &worker] { serve(worker); });
    }
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() {
  stop();
}

void ThreadPool::stop() {
  {
    const Lock held = lock();
    stopping_ = true;
    while (!sleepers_.empty()) rouse(*sleepers_.back());
  }
  for (const auto& worker : workers_) {
    if (worker->thread.joinable()) worker->thread.join();
  }
}

// The lock is held for well under a microsecond, so it pays to try for a while before sleeping on it.
ThreadPool::Lock ThreadPool::lock() {
  constexpr int kTries = 200;
  for (int attempt = 0; attempt < kTries && may_spin_; ++attempt) {
    if (mutex_.try_lock()) return Lock(mutex_, std::adopt_lock);
    relax();
  }
  return Lock(mutex_);
}

void ThreadPool::begin_run(int64_t pace) {
  const Lock held = lock();
  in_run_ = true;
  pace_ = pace;
  update_wake_at();
}

int64_t ThreadPool::end_run() {
  const Lock held = lock();
  in_run_ = false;
  return pace_;
}

void ThreadPool::wake() {
  const Lock held = lock();
  rouse_for(1);
  update_wake_at();
}

void ThreadPool::poll() {
  if (workers_.size() > 1) return std::this_thread::yield();
  Lock held = lock();
  if (fill(*workers_[0], /*only_awaited=*/false)) run(*workers_[0], held);
}

void ThreadPool::serve(Worker& worker) {
  Lock held = lock();
  Idleness idleness;
  while (!stopping_) {
    // A few tiny tasks are left to gather, unless the submitter has stopped adding to them.
    const bool too_few = tiny() && scheduler_.quiet() && scheduler_.backlog() < kTinyBacklog / 4 &&
                         idleness.nap == 0 && idleness.seen != queue_.published();
    if (!too_few && fill(worker, /*only_awaited=*/false)) {
      run(worker, held);
      idleness = {};
    } else {
      idle(worker, idleness, held);
    }
  }
}

void ThreadPool::work_until(const schedule::Goal& goal) {
  Worker& caller = *workers_[0];
  Lock held = lock();
  const bool only_awaited = goal.awaited && !serial_;
  if (only_awaited) {
    if (stretching_ != nullptr) cut(*stretching_);
    scheduler_.await(*goal.awaited);
    announce();
  }
  goal_ = &goal;
  Idleness idleness;
  while (!goal.reached()) {
    if (fill(caller, only_awaited)) {
      run(caller, held);
      idleness = {};
    } else if (goal.only_while_busy && stretching_ == nullptr) {
      break;
    } else if (!goal.reached()) {
      idle(caller, idleness, held);
    }
  }
  goal_ = nullptr;
  announce();
}

bool ThreadPool::fill(Worker& worker, bool only_awaited) {
  if (stretching_ != nullptr) return false;
  const bool alone = workers_.size() == 1;
  const auto most = static_cast<size_t>(std::max<int64_t>(1, kBatchNanos / std::max<int64_t>(1, pace_)));
  if (!only_awaited && (tiny() || alone) && scheduler_.quiet() &&
      worker.batch.fill(scheduler_.take_stretch(most, alone))) {
    stretching_ = &worker;
    return true;
  }
  // While tasks are tiny, those that are linked drain first, so that stretches can start.
  if (!tiny() || scheduler_.quiet()) scheduler_.admit(tiny() || alone ? 1 : most * workers_.size());
  const size_t share = (scheduler_.ready_blocks() + workers_.size() - 1) / workers_.size();
  if (worker.batch.fill(scheduler_, tiny() ? most : std::min(most, share), only_awaited)) return true;
  announce();  // Admitting may have ended nodes that do no work.
  return false;
}

void ThreadPool::run(Worker& worker, Lock& held) {
  announce();
  if (worker.batch.size() > 1 && napping_ == 0) rouse_for(1);  // Someone must notice if it is overdue.
  update_wake_at();
  worker.running = true;
  worker.started = schedule::now_nanos();
  held.unlock();

  const int64_t started = schedule::now_nanos();
  runner_.run(worker.batch, worker.index);
  const int64_t elapsed = schedule::now_nanos() - started;

  held = lock();
  worker.running = false;
  worker.batch.finish(scheduler_);
  if (stretching_ == &worker) stretching_ = nullptr;
  if (std::exchange(worker.overdue, false)) --overdue_;
  // Believing a long task at once, and short ones slowly, errs on the side of running in parallel.
  const auto size = static_cast<int64_t>(worker.batch.size());
  const int64_t each = std::clamp<int64_t>((elapsed - kBatchOverheadNanos) / size, 0, 8 * kBatchNanos);
  pace_ = std::max(each, (pace_ + each) / 2);
  if (worker.index != 0 && goal_ != nullptr && goal_->reached()) announce();
}

void ThreadPool::cut(Worker& worker) {
  worker.batch.cut(scheduler_);
  if (stretching_ == &worker) stretching_ = nullptr;
}

bool ThreadPool::cut_overdue(int64_t now) {
  bool found = false;
  for (const auto& worker : workers_) {
    if (!worker->running || worker->overdue || now - worker->started < kOverdueNanos) continue;
    cut(*worker);
    worker->overdue = true;
    ++overdue_;
    found = true;
  }
  if (found) pace_ = std::max(pace_, kBatchNanos);
  return found;
}

void ThreadPool::idle(Worker& worker, Idleness& idleness, Lock& held) {
  const int64_t now = schedule::now_nanos();
  if (cut_overdue(now)) return;
  if (idleness.since == 0) idleness.since = now;
  idleness.seen = queue_.published();
  // A task that came after this thread had looked, but before `seen` was read.
  if (!tiny() && stretching_ == nullptr && worker.index != 0 && scheduler_.backlog() > 0) return;
  if (may_spin_ && now - idleness.since < kSpinNanos) {
    spin(now, idleness.seen, /*patient=*/tiny() && worker.index != 0, held);
  } else {
    sleep(worker, idleness, held);
  }
}

void ThreadPool::spin(int64_t now, schedule::Node seen, bool patient, Lock& held) {
  const uint64_t news = news_.load(std::memory_order_relaxed);
  const int64_t end = now + (patient ? kTinyPollNanos : kOverdueNanos / 2);
  ++looking_;
  update_wake_at();
  held.unlock();
  bool heard = false;
  while (!heard && schedule::now_nanos() < end) {
    // Reading the clock takes more from a sibling hardware thread than pausing does.
    for (int pause = patient ? 32 : 1; pause > 0; --pause) relax();
    heard = !patient && (news_.load(std::memory_order_relaxed) != news || queue_.published() != seen);
  }
  if (!heard) std::this_thread::yield();  // The submitter or another process may be waiting for this CPU.
  held = lock();
  --looking_;
}

void ThreadPool::sleep(Worker& worker, Idleness& idleness, Lock& held) {
  // The more threads sleep, the less often each needs to look.
  const auto shortest = kFirstNapNanos * static_cast<int64_t>(1 + napping_);
  idleness.nap = std::min(std::max(2 * idleness.nap, shortest), kLongestNapNanos);
  worker.asleep = true;
  worker.napping = in_run_ || idleness.nap < kLongestNapNanos;
  napping_ += worker.napping ? 1 : 0;
  sleepers_.push_back(&worker);
  update_wake_at();

  const auto is_roused = [&worker] { return !worker.asleep; };
  if (!worker.napping) {
    worker.alarm.wait(held, is_roused);
  } else if (!worker.alarm.wait_for(held, std::chrono::nanoseconds(idleness.nap), is_roused)) {
    rouse(worker);
    --looking_;
    if (queue_.published() != idleness.seen) idleness.nap = 1;  // Runs are coming: keep the naps short.
    return;
  }
  --looking_;
  idleness = {};
}

void ThreadPool::rouse(Worker& worker) {
  sleepers_.erase(std::find(sleepers_.rbegin(), sleepers_.rend(), &worker).base() - 1);
  napping_ -= worker.napping ? 1 : 0;
  worker.asleep = false;
  ++looking_;
  worker.alarm.notify_one();
}

void ThreadPool::rouse_for(size_t tasks) {
  while (looking_ < tasks && !sleepers_.empty()) rouse(*sleepers_.back());
}

// Tells idle threads of ready work, and the submitter that it may go on.
void ThreadPool::announce() {
  const bool reached = goal_ != nullptr && goal_->reached();
  const size_t admissible = tiny() || stretching_ != nullptr || scheduler_.backlog() == 0 ? 0 : 1;
  const size_t wanted = scheduler_.ready_blocks() + admissible;
  if (!reached && wanted == 0) return;
  news_.store(news_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  if (reached && workers_[0]->asleep) rouse(*workers_[0]);
  if (!tiny()) rouse_for(wanted);
}

void ThreadPool::update_wake_at() {
  schedule::Node at = 0;
  if (sleepers_.empty() || looking_ > 0) {
    at = UINT64_MAX;
  } else if (tiny() && napping_ > 0) {
    at = queue_.published() + kTinyBacklog;
  }
  if (wake_at.load(std::memory_order_relaxed) != at) wake_at.store(at, std::memory_order_relaxed);
}

}  // namespace tilestitch::cpu
