#include "tiles/cores/launch.h"

#include <sched.h>

#include <algorithm>
#include <utility>

#include <tilestitch/error.h>
#include <tilestitch_launch.h>

#include "tiles/cores/cluster.h"
#include "tiles/cores/deadlock_detector.h"
#include "tiles/instructions/moves/atomic.h"

namespace tilestitch::tiles {
namespace {

// More than the cores of the largest chip. Blocks beyond that cannot be waiting for each other on a device.
constexpr size_t kResidentBlocks = 128;

}  // namespace

struct Launch::State {
  KernelCall call;
  std::atomic<int64_t> next_block = 0;
  std::atomic<bool> failed = false;
  std::atomic<bool> has_thread = false;
  DeadlockDetector detector;
  GlobalFlags global_flags;
  LaunchTimes times;
};

namespace {

// A thread's share of a Launch. It is not on the stack, so that abandon_cores can still find it.
class LaunchThread {
 public:
  void work(Launch::State& launch, Tally* tally, const Launch::Idle& idle) {
    launch_ = &launch;
    tally_ = tally;
    launch.detector.begin_epoch(1);
    try {
      run_blocks(idle);
    } catch (...) {
      leave(true);
      throw;
    }
    leave(false);
  }

  void leave(bool failed) {
    if (launch_ == nullptr) return;
    if (failed) launch_->failed = true;
    launch_->detector.begin_epoch(-1);
    launch_ = nullptr;
    resident_ = 0;
  }

 private:
  using Turn = Cluster::Turn;

  void run_blocks(const Launch::Idle& idle) {
    DeadlockDetector& detector = launch_->detector;
    Backoff backoff;
    bool progressed = false;
    bool have_run = true;
    int64_t stuck_epoch = -1;
    while (!launch_->failed) {
      const uint32_t epoch = detector.epoch();
      const Turn turn = take_turns();
      progressed |= turn >= Turn::Polled;
      have_run |= progressed;
      if (turn == Turn::Advanced || start_block()) {
        backoff = {};
      } else if (resident_ == 0) {
        return;
      } else if (progressed) {
        progressed = false;
        detector.begin_epoch(0);
        if (turn != Turn::Polled) continue;
        if (idle) {
          idle(have_run);
        } else {
          sched_yield();
        }
      } else if (turn == Turn::Stuck && stuck_epoch != epoch) {
        stuck_epoch = epoch;
        if (detector.stuck_in(epoch) && !launch_->failed)
          throw RunError(describe_deadlock(), ErrorCode::Deadlock);
      } else if (turn == Turn::WaitingOutside && idle) {
        idle(std::exchange(have_run, false));
      } else {
        detector.sleep(backoff, epoch);
      }
    }
  }

  Turn take_turns() {
    Turn best = Turn::Stuck;
    for (size_t index = 0; index < resident_;) {
      best = std::max(best, clusters_[index]->turn());
      if (clusters_[index]->ended()) {
        std::swap(clusters_[index], clusters_[--resident_]);
      } else {
        ++index;
      }
    }
    return best;
  }

  bool start_block() {
    if (resident_ == kResidentBlocks || launch_->next_block.load() >= launch_->call.blocks) return false;
    const int64_t block = launch_->next_block.fetch_add(1);
    if (block >= launch_->call.blocks) return false;
    if (resident_ == clusters_.size()) clusters_.push_back(std::make_unique<Cluster>());
    Cluster& cluster = *clusters_[resident_++];
    cluster.start(launch_->call, launch_->global_flags, static_cast<int32_t>(block));
    if (tally_ != nullptr) cluster.start_timer(*tally_, launch_->times, static_cast<int32_t>(block));
    return true;
  }

  std::string describe_deadlock() const {
    constexpr size_t kShown = 3;
    std::string message = "deadlock: every core that has not ended waits for another";
    for (size_t index = 0; index < std::min(resident_, kShown); ++index)
      message += clusters_[index]->describe_waits();
    if (resident_ > kShown) message += fmt::format("\n  and {} more blocks", resident_ - kShown);
    if (launch_->next_block.load() < launch_->call.blocks) {
      message += fmt::format(
          "\nOnly {} of the {} blocks can be on cores at once, so use fewer if they wait for each other",
          kResidentBlocks, launch_->call.blocks);
    }
    return message;
  }

  Launch::State* launch_ = nullptr;
  Tally* tally_ = nullptr;
  std::vector<std::unique_ptr<Cluster>> clusters_;  // The first `resident_` have unfinished blocks.
  size_t resident_ = 0;
};

thread_local LaunchThread launch_thread;
thread_local CoreMonitors monitors;
thread_local BlockTimer block_timer;

[[gnu::noinline]] void run_monitored(detail::KernelEntry entry, const Core& core, Tally* tally) {
  if (tally == nullptr) return monitors.run(entry, /*cluster=*/nullptr, /*timer=*/nullptr);
  block_timer.start(*core.call, core.block, *tally, /*launch=*/nullptr);
  monitors.run(entry, /*cluster=*/nullptr, &block_timer.core(core.subcore()));
  block_timer.finish();
}

}  // namespace

RuntimeDepth& prepare_thread() {
  abandon_cores();  // There are none, but it uses each of our thread-local variables.
  [[maybe_unused]] volatile const int uses_those_of_exceptions = std::uncaught_exceptions();
  return runtime_depth;
}

void run_block(const KernelCall& call, int32_t block, Tally* tally) {
  Core& core = this_core();
  core.block = block;
  core.blocks = call.blocks;
  core.state.reset();
  core.kind = call.cube != nullptr ? CoreKind::Cube : CoreKind::Vector;
  core.lane = call.cube == nullptr && call.vector[0] == nullptr ? 1 : 0;
  // The thread may later call a kernel as a plain function, when the program is gone.
  struct Lent {
    Core& core;
    ~Lent() { core.end_call(); }
  } const lent{core};
  core.call = &call;
  const detail::KernelEntry entry = call.cube != nullptr ? call.cube : call.vector[core.lane];
  if (call.check != nullptr || call.nans != nullptr || tally != nullptr) [[unlikely]] {
    return run_monitored(entry, core, tally);
  }
  entry(call.arguments);
}

Launch::Launch(const KernelCall& call) : state_(std::make_unique<State>()) {
  state_->call = call;
}

Launch::~Launch() = default;

void Launch::work(Tally* tally, const Idle& idle) {
  const KernelCall& call = state_->call;
  const bool needs_one_thread = call.may_poll && (call.check != nullptr || tally != nullptr);
  if (needs_one_thread && state_->has_thread.exchange(true)) return;
  launch_thread.work(*state_, tally, idle);
}

void before_jump() {
  Fibre::before_jump();
}

void abandon_cores() {
  thread_core().end_call();
  thread_core().drop_monitors();
  AddressLock::release_abandoned();
  launch_thread.leave(true);
}

}  // namespace tilestitch::tiles

namespace tilestitch {

void launch(int blocks, const std::function<void()>& cube, const std::function<void()>& vector) {
  if (blocks < 1 || (!cube && !vector))
    throw ArgumentError("ts::launch needs at least one block and one function");
  using Function = const std::function<void()>;
  const uint64_t functions[] = {reinterpret_cast<uintptr_t>(&cube), reinterpret_cast<uintptr_t>(&vector)};
  tiles::KernelCall call = {.arguments = functions, .blocks = blocks};
  if (cube) call.cube = [](const uint64_t* words) { (*reinterpret_cast<Function*>(words[0]))(); };
  if (vector) call.vector[0] = [](const uint64_t* words) { (*reinterpret_cast<Function*>(words[1]))(); };
  if (cube) call.vector[1] = call.vector[0];
  tiles::Launch(call).work();
}

}  // namespace tilestitch
