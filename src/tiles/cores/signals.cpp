// Flags between cores, and signals through global memory.
#include <sched.h>

#include <cstring>

#include "tiles/cores/backoff.h"
#include "tiles/cores/cluster.h"
#include "tiles/cores/flags.h"
#include "tiles/cores/resident.h"

namespace tilestitch::tiles {
namespace {

// A core yields after this many polls, in case it is spinning until another core writes.
constexpr int kPollsPerYield = 256;

void count_poll() {
  Core& core = this_core();
  if (++core.polls % kPollsPerYield == 0) {
    if (core.cluster != nullptr) {
      core.cluster->suspend({Wait::Polling});
    } else {
      sched_yield();
    }
  }
}

int checked_id(const Instruction& instruction, int id, int limit) {
  if (id < 0 || id >= limit)
    fail(instruction, "is given flag id {}, but ids run from 0 to {}", id, limit - 1);
  return id;
}

// The cube names lane 1 by adding 16 to the id.
FlagScope lane_scope(const Instruction& instruction, int id) {
  const Core& core = this_core();
  const bool cube = core.kind == CoreKind::Cube;
  checked_id(instruction, id, cube ? 2 * kFlagIds : kFlagIds);
  return (cube ? id >= kFlagIds : core.lane == 1) ? FlagScope::CubeAndLane1 : FlagScope::CubeAndLane0;
}

bool is_among(pto::SyncCoreType cores, const Core& core) {
  return cores != (core.kind == CoreKind::Cube ? pto::SyncCoreType::AIVOnly : pto::SyncCoreType::AICOnly);
}

// Whether `test` is true of every word of the signal.
template <class Test>
bool all_words(const GlobalView& signal, const Test& test) {
  int64_t count = 1;
  for (const int64_t extent : signal.shape) count *= extent;
  for (int64_t element = 0; element < count; ++element) {
    int64_t offset = 0;
    for (int64_t axis = 4, rest = element; rest > 0; rest /= signal.shape[axis--]) {
      offset += rest % signal.shape[axis] * signal.stride[axis];
    }
    if (!test(static_cast<int32_t*>(signal.data)[offset])) return false;
  }
  return true;
}

bool all_hold(const GlobalView& signal, Condition condition) {
  return all_words(signal, [&](int32_t& word) { return condition.holds(std::atomic_ref(word).load()); });
}

// For the estimate, a signal has 32 bits.
int32_t low_word(const void* signal, int size) {
  int32_t word = 0;
  std::memcpy(&word, signal, std::min<size_t>(size, sizeof word));
  return word;
}

// Gives the word's value before.
int32_t change_signal(const Instruction& instruction, void* data, int32_t value, SignalUse use) {
  const std::atomic_ref word(*static_cast<int32_t*>(data));
  if (Checker* check = this_core().check) {
    // Only a word of the task's own tensors is waited for by its cores.
    std::optional<Change> change;
    if (check->is_local(data)) {
      const int32_t before = word.load();
      change = {before, use == SignalUse::Add ? static_cast<int32_t>(int64_t{before} + value) : value};
    }
    check->send_signal(instruction, data, sizeof value, use, change);
  }
  const int32_t before = use == SignalUse::Add ? word.fetch_add(value) : word.exchange(value);
  if (CoreTimer* timer = this_core().timer) timer->send_signal(data, before);
  return before;
}

void read_signal(const Instruction& instruction, const GlobalView& signal) {
  Checker* const check = this_core().check;
  if (check == nullptr) return;
  all_words(signal, [&](const int32_t& word) {
    check->read_signal(instruction, &word, sizeof word);
    return true;
  });
}

void take_signal(const Instruction& instruction, const GlobalView& signal, Condition awaited) {
  const Core& core = this_core();
  if (core.monitor == nullptr) return;
  all_words(signal, [&](const int32_t& word) {
    if (core.check != nullptr) core.check->take_signal(instruction, &word, sizeof word, awaited);
    if (core.timer != nullptr) core.timer->take_signal(&word, awaited);
    return true;
  });
}

}  // namespace

void reset_core() {
  this_core().polls = 0;
  this_core().state.reset();
}

void wait_until(bool (*ready)(const void*), const void* context) {
  const Instruction instruction = {"wait_until", {__FILE__, __LINE__}};
  this_cluster(instruction).wait(instruction, Wait::Outside, [&] { return ready(context); });
}

void signal_cores(const Instruction& instruction, pipe_t pipe, uint64_t message) {
  const int mode = static_cast<int>(message >> 4 & 3);
  if (mode == 3) fail(instruction, "is given mode 3, but the modes are 0, 1 and 2");
  check_pipe(instruction, pipe);
  // A kernel that runs with no cluster never waits, so nobody listens.
  if (Cluster* cluster = this_core().cluster)
    cluster->send(instruction, static_cast<FlagScope>(mode), static_cast<int>(message >> 8 & 15), pipe);
}

void set_flag_address(uint64_t address) noexcept {
  this_core().state.flag_address = address;
}

// ffts_cross_core_sync is such a store to the flags' address.
void store_uncached(const Instruction& instruction, uint64_t address, const void* value, int size) {
  Core& core = this_core();
  if (address == core.state.flag_address) {
    uint64_t message = 0;
    std::memcpy(&message, value, size);
    return signal_cores(instruction, PIPE_S, message);
  }
  void* const target = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  if (core.check != nullptr)
    core.check->send_signal(instruction, target, size, SignalUse::SetUncached, /*change=*/{});
  if (core.timer != nullptr) core.timer->send_signal(target, low_word(target, size));
  std::memcpy(target, value, size);
  __sync_synchronize();
}

void blocking::load_uncached(const Instruction& instruction, void* value, uint64_t address, int size) {
  const auto* const source = reinterpret_cast<const void*>(address);  // NOLINT(performance-no-int-to-ptr)
  Checker* const check = this_core().check;
  if (check != nullptr) check->read_signal(instruction, source, size);
  __sync_synchronize();
  count_poll();
  std::memcpy(value, source, size);
  if (check != nullptr) check->take_signal(instruction, source, size, /*awaited=*/{});
  if (CoreTimer* timer = this_core().timer)
    timer->take_signal(source, {pto::comm::WaitCmp::EQ, low_word(value, size)});
}

void signal_in_cluster(const Instruction& instruction, pipe_t pipe, int id) {
  const FlagScope scope = lane_scope(instruction, id);
  check_pipe(instruction, pipe);
  if (Cluster* cluster = this_core().cluster) cluster->send(instruction, scope, id % kFlagIds, pipe);
}

void notify(const Instruction& instruction, const GlobalView& signal, int32_t value, pto::comm::NotifyOp op) {
  change_signal(instruction, signal.data, value,
                op == pto::comm::NotifyOp::Set ? SignalUse::Set : SignalUse::Add);
  drain_pipe(PIPE_ALL);
}

void fence(bool covers_global_memory) {
  __sync_synchronize();
  Checker* const check = this_core().check;
  if (check != nullptr && covers_global_memory) check->fence();
}

void blocking::await_cores(const Instruction& instruction, int id, pipe_t pipe) {
  check_pipe(instruction, pipe);
  this_cluster(instruction)
      .receive(instruction, {FlagScope::CubeAndLanes, FlagScope::BothLanes, FlagScope::AllOfKind},
               checked_id(instruction, id, kFlagIds), pipe);
}

void blocking::await_in_cluster(const Instruction& instruction, pipe_t pipe, int id) {
  check_pipe(instruction, pipe);
  this_cluster(instruction).receive(instruction, {lane_scope(instruction, id)}, id % kFlagIds, pipe);
}

void blocking::synchronize_all(const Instruction& instruction, pto::SyncCoreType cores) {
  const Core& core = this_core();
  drain_pipe(PIPE_ALL);
  if (!is_among(cores, core) || (core.cluster == nullptr && core.blocks == 1)) return;
  const FlagScope scope = cores == pto::SyncCoreType::Mix ? FlagScope::Everyone : FlagScope::AllOfKind;
  Cluster& cluster = this_cluster(instruction);
  cluster.send(instruction, scope, kBarrierId, PIPE_ALL);
  cluster.receive(instruction, {scope}, kBarrierId, PIPE_S);
}

// The counter only grows, so each round ends at the next multiple of the number of participants.
void blocking::meet_at_counter(const Instruction& instruction, pto::SyncCoreType cores,
                               const GlobalView& counter, int32_t participants) {
  const Core& core = this_core();
  drain_pipe(PIPE_ALL);
  if (!is_among(cores, core)) return;
  if (participants < 0) fail(instruction, "is given {} cores. Give their number, or 0 for all", participants);
  if (participants == 0) participants = core.blocks * (cores == pto::SyncCoreType::Mix ? kSubcores : 1);
  const GlobalView word = {counter.data, {1, 1, 1, 1, 1}, {}, Type::Int32, pto::Layout::ND};
  const int32_t before = change_signal(instruction, word.data, 1, SignalUse::Add);
  await_signal(instruction, word, (before / participants + 1) * participants, pto::comm::WaitCmp::GE);
}

void blocking::await_signal(const Instruction& instruction, const GlobalView& signal, int32_t value,
                            pto::comm::WaitCmp test) {
  read_signal(instruction, signal);
  const auto ready = [&] { return all_hold(signal, {test, value}); };
  if (Cluster* cluster = this_core().cluster) {
    cluster->wait(instruction, cluster->call().outside_signals ? Wait::Outside : Wait::Inside, ready);
  } else {
    for (Backoff backoff; !ready();) backoff.pause();
  }
  take_signal(instruction, signal, {test, value});
}

bool blocking::test_signal(const Instruction& instruction, const GlobalView& signal, int32_t value,
                           pto::comm::WaitCmp test) {
  read_signal(instruction, signal);
  count_poll();
  const bool holds = all_hold(signal, {test, value});
  if (holds) take_signal(instruction, signal, {test, value});
  return holds;
}

void blocking::flush_cache(CallSite site, const volatile void* address, bool everything) {
  if (Checker* check = this_core().check) check->flush(site, address, everything);
  __sync_synchronize();
  count_poll();
}

}  // namespace tilestitch::tiles
