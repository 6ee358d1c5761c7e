#include "cpu/thread_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <future>
#include <system_error>
#include <utility>

#include "base/cpus.h"
#include "schedule/busy_wait.h"

namespace tilestitch::cpu {
namespace {

using schedule::Node;
using schedule::now_nanos;
using schedule::pause_for;

// Address space that nothing else can take while this lives.
class Headroom {
 public:
  Headroom() : start_(mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (start_ == MAP_FAILED) throw std::system_error(errno, std::generic_category());
  }
  Headroom(const Headroom&) = delete;
  Headroom& operator=(const Headroom&) = delete;
  ~Headroom() { munmap(start_, kBytes); }

 private:
  static constexpr size_t kBytes = 4 << 20;  // malloc may grow by 1 MiB at a time.
  void* start_;
};

}  // namespace

ThreadPool::Worker::Worker(ThreadPool& pool, int index)
    : local(pool.scheduler_),
      index(index),
      victim(static_cast<size_t>(index)),
      batch(local, [this, &pool](const schedule::Work& running) { pool.share(*this, &running); }) {}

ThreadPool::ThreadPool(schedule::Scheduler& scheduler, const schedule::TaskQueue& queue, BatchRunner& runner,
                       int count, bool serial)
    : scheduler_(scheduler),
      queue_(queue),
      runner_(runner),
      serial_(serial),
      may_spin_(count <= usable_cpus()),
      batch_nanos_(std::max(kBatchNanos, count * kNanosBetweenClaims)),
      look_nanos_((count - 1) * kNanosBetweenLooks) {
  for (int index = 0; index < count; ++index) workers_.push_back(std::make_unique<Worker>(*this, index));
  try {
    for (int index = 1; index < count; ++index) start(*workers_[index]);
  } catch (...) {
    stop();
    throw;
  }
}

// glibc aborts if it cannot allocate a thread's local variables. So room for them is set aside while the
// stack is mapped, and the next thread waits until this one has them.
void ThreadPool::start(Worker& worker) {
  std::packaged_task<void()> prepare([this, &worker] { runner_.start_thread(worker.index); });
  std::future<void> prepared = prepare.get_future();
  {
    const Lock held(mutex_);
    const Headroom headroom;
    worker.thread = std::thread([this, &worker, prepare = std::move(prepare)]() mutable {
      Lock(mutex_).unlock();  // The headroom is free once the lock is.
      prepare();
      serve(worker);
    });
  }
  prepared.get();
}

ThreadPool::~ThreadPool() {
  stop();
}

void ThreadPool::stop() {
  stopping_ = true;
  notifier_.notify(workers_.size());
  for (const auto& worker : workers_) {
    if (worker->thread.joinable()) worker->thread.join();
  }
}

void ThreadPool::begin_run(int64_t task_nanos) {
  set_task_nanos(task_nanos);
  const Lock held(mutex_);
  // The tasks of earlier runs have ended, and are no reason to wake a worker.
  if (has_watcher_ && tiny()) wake_at.store(queue_.published() + kTinyBacklog, std::memory_order_relaxed);
}

void ThreadPool::poll() {
  if (workers_.size() > 1) return std::this_thread::yield();
  Worker& caller = *workers_[0];
  if (fill(caller)) run(caller);
  share(caller);
}

void ThreadPool::serve(Worker& worker) {
  while (take(worker) || (!has_few_tiny_tasks() && fill(worker)) || search(worker)) run(worker);
}

// Fills the worker's batch, however long that takes. False if the pool stops first.
bool ThreadPool::search(Worker& worker) {
  notifier_.begin_search();
  int64_t spin_until = now_nanos() + kSpinNanos;
  Node seen = 0;
  bool has_slept = false;  // Then others probably still do.
  while (!stopping_) {
    const bool spins = may_spin_ && now_nanos() < spin_until;
    note_roll(worker);
    bool waits_for_more = false;
    if (spins && has_few_tiny_tasks()) {
      const Node seen_before = std::exchange(seen, queue_.published());
      waits_for_more = seen != seen_before;
    }
    if (!waits_for_more && fill(worker)) {
      notifier_.end_search();
      if (has_slept && !tiny()) {
        notifier_.notify(std::min(scheduler_.backlog() / tasks_in(batch_nanos_), kMostWokenForBacklog));
      }
      return true;
    }
    if (!waits_for_more && scheduler_.messenger() != nullptr && wait_for_peers(worker, /*waiting=*/nullptr)) {
      spin_until = now_nanos() + kSpinNanos;
    } else if (spins) {
      spin(worker, [this] { return has_exchanges(); });
    } else if (sleep_as_worker(worker)) {
      has_slept = true;
      spin_until = now_nanos() + kSpinNanos;
    }
  }
  return false;
}

void ThreadPool::work_until(const schedule::Goal& goal) {
  Worker& caller = *workers_[0];
  const auto set_awaiting = [&](bool is_awaiting) {
    const Lock held(mutex_);
    is_awaiting_ = is_awaiting;
    // What it awaits from another rank may need any task of this one.
    caller.only_awaited = is_awaiting && scheduler_.messenger() == nullptr;
  };
  if (goal.awaited && !serial_) {
    set_awaiting(true);
    cut_stretch();
    if (scheduler_.await(*goal.awaited)) {
      for (const auto& worker : workers_) worker->local.promote_awaited();
    }
  }
  int64_t spin_until = 0;
  caller.idle_since = 0;
  while (!goal.reached()) {
    note_roll(caller);
    if (fill(caller)) {
      run(caller);
      spin_until = 0;
      continue;
    }
    if (goal.reached() || (goal.only_while_busy && stretching_ == nullptr)) break;
    if (schedule::Messenger* const messenger = scheduler_.messenger()) {
      if (goal.is_limit && messenger->overrules_limit()) break;
      if (wait_for_peers(caller, /*waiting=*/nullptr)) continue;
      if (const int64_t nap = nap_nanos(caller); nap > 0) sleep_as_caller(goal, nap);
      continue;
    }
    const int64_t now = now_nanos();
    if (spin_until == 0) spin_until = now + kSpinNanos;
    if (may_spin_ && now < spin_until) {
      spin(caller, goal.reached);
    } else if (sleep_as_caller(goal)) {
      spin_until = 0;
    }
  }
  if (goal.awaited && !serial_) set_awaiting(false);
  share(caller);
  if (has_exchanges()) notifier_.notify(1);
}

// False when there is nothing that the thread should do now.
bool ThreadPool::fill(Worker& worker) {
  const bool alone = workers_.size() == 1;
  while (!take(worker)) {
    const bool in_order = (alone || (tiny() && !has_exchanges())) && !worker.only_awaited;
    if (in_order && take_stretch(worker)) return true;
    // While tasks are tiny, those that are linked drain first, so that stretches can start.
    if (in_order && !alone && !scheduler_.quiet()) {
      if (!any_overdue()) return steal(worker);
      set_task_nanos(kBatchNanos);
      continue;
    }
    if (!in_order && stretching_ != nullptr) cut_stretch();

    // Long tasks are worth a search for an earlier one, which keeps them near their written order.
    const size_t most = in_order ? 1 : tasks_in(batch_nanos_);
    if (most == 1 && steal(worker)) return true;
    const bool admitted = admit(worker, most);
    if (take(worker) || (most > 1 && steal(worker))) return true;
    if (!admitted) return false;
  }
  return true;
}

bool ThreadPool::take(Worker& worker) {
  if (has_exchanges()) advance_exchanges(worker, /*is_idle=*/false);
  const bool took = worker.batch.fill(tasks_in(batch_nanos_), worker.only_awaited);
  share(worker, took ? &worker.batch.first_piece() : nullptr);
  if (took && has_exchanges()) notifier_.notify(1);  // To advance them meanwhile.
  return took;
}

// Each look at the end of the queue takes a cache line from the submitter. So a worker that has caught up
// with it, or run into another, stays away for a while, and the longer the more workers there are.
bool ThreadPool::admit(Worker& worker, size_t most) {
  if (worker.next_claim != 0 && now_nanos() < worker.next_claim) return false;
  const size_t admitted = worker.local.admit(most);
  worker.next_claim = admitted < most && worker.index != 0 ? now_nanos() + look_nanos_ : 0;
  return admitted > 0;
}

bool ThreadPool::steal(Worker& thief) {
  const size_t most = tasks_in(batch_nanos_) == 1 ? 1 : SIZE_MAX;
  for (size_t tried = 0; tried < workers_.size(); ++tried) {
    schedule::LocalScheduler& victim = workers_[thief.victim]->local;
    if (thief.local.steal(victim, most, thief.only_awaited) && take(thief)) return true;
    if (++thief.victim == workers_.size()) thief.victim = 0;
  }
  return false;
}

bool ThreadPool::take_stretch(Worker& worker) {
  if (stretching_ != nullptr || scheduler_.backlog() == 0 || !scheduler_.quiet()) return false;
  const Lock held(mutex_);
  const bool any_blocks = workers_.size() == 1;
  if (is_awaiting_ || !worker.batch.fill(scheduler_.take_stretch(tasks_in(kBatchNanos), any_blocks))) {
    return false;
  }
  stretching_ = &worker;
  return true;
}

void ThreadPool::cut_stretch() {
  const Lock held(mutex_);
  if (Worker* worker = stretching_.exchange(nullptr)) worker->batch.cut(scheduler_);
}

bool ThreadPool::any_overdue() const {
  const int64_t now = now_nanos();
  return std::any_of(workers_.begin(), workers_.end(), [now](const std::unique_ptr<Worker>& worker) {
    const int64_t started = worker->started.load(std::memory_order_relaxed);
    return started != 0 && now - started >= kOverdueNanos;
  });
}

void ThreadPool::run(Worker& worker) {
  const int64_t started = now_nanos();
  worker.started.store(started, std::memory_order_relaxed);
  runner_.run(worker.batch, worker.index);
  worker.started.store(0, std::memory_order_relaxed);
  report_time(worker, started, now_nanos());
  worker.idle_since = 0;
  // The run may end with the batch, but its messenger lasts as long as the device.
  schedule::Messenger* const messenger = scheduler_.messenger();
  finish_batch(worker);
  if (messenger != nullptr) messenger->note_activity();
}

void ThreadPool::finish_batch(Worker& worker) {
  if (!worker.batch.is_stretch()) return worker.batch.finish();
  const Lock held(mutex_);
  worker.batch.finish_stretch(scheduler_);
  if (stretching_ == &worker) stretching_ = nullptr;
}

// A moving average that rises at once and falls by halves, which errs on the side of running in parallel.
void ThreadPool::report_time(Worker& worker, int64_t started, int64_t ended) {
  if (ended - worker.last_report < batch_nanos_ && !tiny()) return;
  worker.last_report = ended;
  const int64_t each = std::clamp<int64_t>(worker.batch.nanos_of_a_task(started, ended), 0, 8 * batch_nanos_);
  const int64_t before = task_nanos_.load();
  const int64_t after = std::max(each, (before + each) / 2);
  // Every thread reads it, so a small change is not worth taking their copies.
  if (8 * std::abs(after - before) > before) set_task_nanos(after);
}

void ThreadPool::set_task_nanos(int64_t nanos) {
  const bool was_tiny = task_nanos_.exchange(nanos) < kTinyTaskNanos;
  if (was_tiny && nanos >= kTinyTaskNanos) notifier_.notify(1);  // Tasks may have been put off.
}

size_t ThreadPool::tasks_in(int64_t nanos) const {
  return static_cast<size_t>(std::max<int64_t>(1, nanos / std::max<int64_t>(1, task_nanos_.load())));
}

bool ThreadPool::has_few_tiny_tasks() const {
  return may_spin_ && tiny() && scheduler_.quiet() && scheduler_.backlog() < kTinyBacklog / 4;
}

bool ThreadPool::has_exchanges() const {
  const schedule::Messenger* const messenger = scheduler_.messenger();
  return messenger != nullptr && messenger->has_tasks();
}

bool ThreadPool::advance_exchanges(Worker& worker, bool is_idle) {
  schedule::Messenger* const messenger = scheduler_.messenger();
  if (messenger == nullptr || !messenger->advance(worker.local, is_idle)) return false;
  worker.idle_since = 0;
  return true;
}

void ThreadPool::note_roll(Worker& worker) const {
  if (const schedule::Messenger* const messenger = scheduler_.messenger()) worker.roll = messenger->roll();
}

// The caller keeps waking the workers, since any sleeper may take a wake-up that was meant for another.
void ThreadPool::answer_roll(schedule::Messenger& messenger, const Worker& worker,
                             const schedule::Task* waiting) {
  messenger.answer(worker.index, worker.roll, waiting);
  const auto may_be_asleep = [&](const std::unique_ptr<Worker>& other) {
    return other->index != 0 && messenger.expects_answer(other->index) && other->started.load() == 0;
  };
  if (worker.index == 0 && std::any_of(workers_.begin(), workers_.end(), may_be_asleep))
    notifier_.notify(workers_.size());
}

// For a thread that has looked for work in vain. Returns whether it should look again at once.
bool ThreadPool::wait_for_peers(Worker& worker, const schedule::Task* waiting) {
  if (advance_exchanges(worker, /*is_idle=*/true)) {
    share(worker);
    return true;
  }
  schedule::Messenger* const messenger = scheduler_.messenger();
  if (messenger != nullptr) answer_roll(*messenger, worker, waiting);
  const int64_t now = now_nanos();
  if (worker.idle_since == 0) worker.idle_since = now;
  if (now - worker.idle_since > schedule::kPeerPauseNanos)
    std::this_thread::yield();  // The peer may need this CPU.
  return false;
}

// 0 while the thread should go on polling. Many threads together look as often as a few.
int64_t ThreadPool::nap_nanos(const Worker& worker) const {
  const int64_t waited = now_nanos() - worker.idle_since;
  const int64_t nap = std::min(waited / schedule::kWaitsInNap, schedule::kLongestNapNanos);
  if (worker.index == 0) return waited < schedule::kPeerSpinNanos ? 0 : nap;
  return std::max(nap, schedule::kPeerSpinNanos / schedule::kWaitsInNap) * std::max(1, width() / 4);
}

void ThreadPool::wait_in_task(int thread, const schedule::Task& task, bool has_run) {
  Worker& worker = *workers_[static_cast<size_t>(thread)];
  if (has_run) {
    worker.idle_since = 0;
    if (schedule::Messenger* const messenger = scheduler_.messenger()) messenger->note_activity();
  }
  const bool is_busy =
      wait_for_peers(worker, &task) || now_nanos() - worker.idle_since < schedule::kPeerSpinNanos;
  if (has_run) std::this_thread::yield();
  if (!is_busy) std::this_thread::sleep_for(std::chrono::nanoseconds(nap_nanos(worker)));
  note_roll(worker);
}

// Wakes whom the thread's changes call for.
void ThreadPool::share(Worker& worker, const schedule::Work* running) {
  if (const size_t offered = worker.local.share(running); offered > 0) notifier_.notify(tiny() ? 1 : offered);
  if (sleeper_goal_.load() == nullptr) return;
  const Lock held(mutex_);
  if (sleeper_goal_.load() != nullptr &&
      (worker.local.offers(workers_[0]->only_awaited) || caller_can_go_on())) {
    sleeper_goal_.store(nullptr);
    caller_woken_.notify_one();
  }
}

// Returns when there may be work, or after a while. It looks at one thread's offer at a time, or all the idle
// threads would rush to the same lock. A worker that waits for tiny tasks looks at nothing.
template <class Heard>
void ThreadPool::spin(Worker& worker, const Heard& heard) const {
  if (tiny() && worker.index != 0) {
    pause_for(kTinyPollNanos);
    return std::this_thread::yield();
  }
  int64_t now = now_nanos();
  const int64_t end = now + std::max(kOverdueNanos / 2, 2 * look_nanos_);
  for (int64_t next_look = now + look_nanos_; now < end; now = now_nanos()) {
    pause_for(kNanosBetweenOffers);
    worker.victim = (worker.victim + 1) % workers_.size();
    if (heard() || workers_[worker.victim]->local.offers(worker.only_awaited)) return;
    if (now < next_look) continue;
    if (stretching_ == nullptr && scheduler_.backlog() > 0) return;
    next_look = now + look_nanos_;
  }
  std::this_thread::yield();  // The submitter or another process may be waiting for this CPU.
}

// Returns whether it was woken.
bool ThreadPool::sleep_as_worker(const Worker& worker) {
  Lock held(mutex_);
  const Node seen = queue_.published();
  const bool tasks_keep_coming = std::exchange(length_at_last_sleep_, seen) != seen;
  const bool is_tiny = tiny();
  const bool watches = is_tiny && !has_watcher_ && (tasks_keep_coming || !scheduler_.all_ended());
  has_watcher_ |= watches;
  const bool gathers = is_tiny && has_watcher_;
  const Node wanted = seen + (gathers ? kTinyBacklog : 1);
  notifier_.prepare_wait(wanted);
  held.unlock();

  const bool may_admit = gathers ? !tiny() || queue_.published() >= wanted : scheduler_.backlog() > 0;
  bool woken = true;
  if (may_admit || stopping_ || any_offers(/*only_awaited=*/false)) {
    notifier_.cancel_wait();
  } else if (has_exchanges()) {
    woken = notifier_.commit_wait_for(std::min(nap_nanos(worker), watches ? kWatchNanos : INT64_MAX));
  } else if (watches) {
    woken = notifier_.commit_wait_for(kWatchNanos);
  } else {
    notifier_.commit_wait();
  }
  if (watches) {
    held.lock();
    has_watcher_ = false;
  }
  return woken;
}

// Returns whether it was woken. Nothing is published meanwhile, so with no backlog nothing can be put off.
bool ThreadPool::sleep_as_caller(const schedule::Goal& goal, int64_t nap) {
  const auto is_woken = [this] { return sleeper_goal_.load() == nullptr; };
  Lock held(mutex_);
  sleeper_goal_.store(&goal);
  if (caller_can_go_on() || any_offers(workers_[0]->only_awaited)) {
    sleeper_goal_.store(nullptr);
  } else if (nap > 0 || scheduler_.backlog() > 0) {
    caller_woken_.wait_for(held, std::chrono::nanoseconds(nap > 0 ? nap : kWatchNanos), is_woken);
  } else {
    caller_woken_.wait(held, is_woken);
  }
  return sleeper_goal_.exchange(nullptr) == nullptr;
}

bool ThreadPool::any_offers(bool only_awaited) const {
  const auto offers = [only_awaited](const auto& worker) { return worker->local.offers(only_awaited); };
  return std::any_of(workers_.begin(), workers_.end(), offers);
}

// Under the lock, while it sleeps.
bool ThreadPool::caller_can_go_on() const {
  return sleeper_goal_.load()->reached() || (!tiny() && scheduler_.backlog() > 0);
}

}  // namespace tilestitch::cpu
