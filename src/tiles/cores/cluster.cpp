#include "tiles/cores/cluster.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <utility>

namespace tilestitch::tiles {
namespace {

// Meeting counts the cube cores, the vector cores, and both together.
int group_of(Channel channel, int seat) {
  return channel == Channel::Everyone ? 2 : seat == 0 ? 0 : 1;
}

bool leaves_cluster(Channel channel) {
  return channel == Channel::AllOfKind || channel == Channel::Everyone;
}

}  // namespace

void Cluster::start(const Call& call, Meeting& meeting, int32_t block) {
  call_ = &call;
  meeting_ = &meeting;
  for (int index = 0; index < kSubcores; ++index) {
    Seat& seat = seats_[index];
    seat.entry = index == 0 ? call.cube : call.vector[index - 1];
    if (seat.entry == nullptr) continue;
    Core& core = seat.core;
    core.block = block;
    core.blocks = call.blocks;
    core.kind = index == 0 ? CoreKind::Cube : CoreKind::Vector;
    core.lane = index == 2 ? 1 : 0;
    core.visible_lane = core.lane;
    core.lanes = index > 0 && call.vector[0] != nullptr && call.vector[1] != nullptr ? 2 : 1;
    core.looks = 0;
    core.cluster = this;
    core.observer = nullptr;
    seat.wait = {};
    seat.flags = {};
    seat.clocks.clear();
    seat.fibre.start(run, &seat);
  }
  races_.reset();
  const auto takes_part = [](const Seat& seat) { return seat.entry != nullptr; };
  if (call.check != nullptr && std::ranges::count_if(seats_, takes_part) > 1) races_.emplace();
}

void Cluster::run(void* argument) noexcept {
  Seat& seat = *static_cast<Seat*>(argument);
  Cluster& cluster = *seat.core.cluster;
  const Call& call = *cluster.call_;
  try {
    if (call.check == nullptr) return seat.entry(call.arguments);
    seat.check.run(*call.check, seat.entry, call.arguments, cluster.races_ ? &*cluster.races_ : nullptr);
  } catch (...) {
    cluster.error_ = std::current_exception();
  }
}

Cluster::Turn Cluster::turn() {
  Turn best = Turn::Stuck;
  Core* const outer = running_core;
  for (Seat& seat : seats_) {
    if (seat.entry == nullptr || seat.fibre.ended()) continue;
    if (seat.wait.ready != nullptr && !seat.wait.ready(seat.wait.context)) {
      if (seat.wait.kind == Wait::Outside) best = std::max(best, Turn::WaitingOutside);
      continue;
    }
    const bool was_polling = seat.wait.kind == Wait::Polling;
    seat.wait = {};
    running_core = &seat.core;
    seat.fibre.resume();
    running_core = outer;
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    best = std::max(best, was_polling && seat.wait.kind == Wait::Polling ? Turn::Polled : Turn::Advanced);
  }
  return best;
}

bool Cluster::ended() const {
  return std::ranges::all_of(seats_,
                             [](const Seat& seat) { return seat.entry == nullptr || seat.fibre.ended(); });
}

std::string Cluster::describe_waits() const {
  std::string lines;
  for (const Seat& seat : seats_) {
    if (seat.entry == nullptr) continue;
    lines += fmt::format("\n  block {}, {} ", seat.core.block, seat_name(seat.core.seat()));
    const Instruction* const instruction = seat.wait.instruction;
    lines += seat.fibre.ended()
                 ? "has ended"
                 : fmt::format("waits in {} at ", instruction->name) + position(instruction->site);
  }
  return lines;
}

void Cluster::suspend(const Wait& wait) {
  Seat& seat = seats_[this_core().seat()];
  if (seat.core.observer != nullptr) seat.check.share_touches();
  seat.wait = wait;
  seat.fibre.suspend();
}

void Cluster::send(Channel channel, int id, pipe_t pipe) {
  const int index = this_core().seat();
  Seat& seat = seats_[index];
  const uint32_t round = seat.flags.sent[static_cast<int>(channel)][id]++;
  if (seat.core.observer != nullptr) seat.clocks[{channel, id}].push_back(seat.core.observer->after(pipe));
  if (leaves_cluster(channel)) meeting_->arrive(group_of(channel, index), id, round);
}

bool Cluster::sends_to(int sender, int receiver, Channel channel) const {
  if (seats_[sender].entry == nullptr) return false;
  const bool across = (sender == 0) != (receiver == 0);
  switch (channel) {
    case Channel::AllOfKind:
      return !across;
    case Channel::BothLanes:
      return sender > 0 && receiver > 0;
    case Channel::CubeAndLanes:
      return across;
    case Channel::CubeAndLane0:
      return across && sender + receiver == 1;
    case Channel::CubeAndLane1:
      return across && sender + receiver == 2;
    default:
      return true;
  }
}

bool Cluster::has_arrived(int receiver, Channel channel, int id) const {
  const uint32_t round = seats_[receiver].flags.taken[static_cast<int>(channel)][id];
  int64_t senders = 0;
  for (int sender = 0; sender < kSubcores; ++sender) {
    if (!sends_to(sender, receiver, channel)) continue;
    if (seats_[sender].flags.sent[static_cast<int>(channel)][id] <= round) return false;
    ++senders;
  }
  if (!leaves_cluster(channel)) return senders > 0;
  return meeting_->complete(group_of(channel, receiver), id, round, senders * call_->blocks);
}

void Cluster::receive(const Instruction& instruction, std::initializer_list<Channel> channels, int id,
                      pipe_t pipe) {
  const int index = this_core().seat();
  const auto arrived = [&](Channel channel) { return has_arrived(index, channel, id); };
  wait(instruction, Wait::Inside, [&] { return std::ranges::any_of(channels, arrived); });

  const Channel channel = *std::ranges::find_if(channels, arrived);
  const uint32_t round = seats_[index].flags.taken[static_cast<int>(channel)][id]++;
  Observer* const observer = seats_[index].core.observer;
  if (observer == nullptr) return;
  if (leaves_cluster(channel)) observer->hear_from_outside();
  for (int sender = 0; sender < kSubcores; ++sender) {
    if (!sends_to(sender, index, channel)) continue;
    const std::vector<Clock>& clocks = seats_[sender].clocks[{channel, id}];
    if (round < clocks.size()) observer->wait(pipe, clocks[round]);
  }
}

Cluster& this_cluster(const Instruction& instruction) {
  Cluster* const cluster = this_core().cluster;
  if (cluster == nullptr) {
    fail(instruction, "needs another core, but the kernel was called by itself. Start it with ts::launch");
  }
  return *cluster;
}

// A futex and no mutex, since a timeout may jump out of any point of the wait.
void Backoff::pause(const std::atomic<uint32_t>* word, uint32_t unchanged) {
  constexpr int kYields = 32;
  if (++pauses_ <= kYields) {
    sched_yield();
    return;
  }
  pauses_ = std::min(pauses_, kYields + 50);
  const timespec time = {0, (pauses_ - kYields) * 20'000L};
  const uint32_t never_woken = unchanged;
  syscall(SYS_futex, word != nullptr ? static_cast<const void*>(word) : &never_woken, FUTEX_WAIT_PRIVATE,
          unchanged, &time);
}

void Backoff::wake(std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

}  // namespace tilestitch::tiles
