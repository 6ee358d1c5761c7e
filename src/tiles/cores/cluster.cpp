#include "tiles/cores/cluster.h"

#include <algorithm>
#include <utility>

namespace tilestitch::tiles {
namespace {

// GlobalFlags counts the cube cores, the vector cores, and both together.
int group_of(FlagScope scope, int subcore) {
  if (scope == FlagScope::Everyone) return 2;
  return subcore == 0 ? 0 : 1;
}

bool leaves_cluster(FlagScope scope) {
  return scope == FlagScope::AllOfKind || scope == FlagScope::Everyone;
}

TimedFlag timed_flag(FlagScope scope, int sender, int id, uint32_t round) {
  const bool is_global = leaves_cluster(scope);
  return {is_global, is_global ? group_of(scope, sender) : sender, static_cast<int>(scope), id, round};
}

}  // namespace

void Cluster::start(const KernelCall& call, GlobalFlags& global_flags, int32_t block) {
  call_ = &call;
  global_flags_ = &global_flags;
  for (auto& [place, slot] : queue_slots_) slot.uses.forget();
  for (int index = 0; index < kSubcores; ++index) {
    Member& member = members_[index];
    member.entry = index == 0 ? call.cube : call.vector[index - 1];
    if (member.entry == nullptr) continue;
    Core& core = member.core;
    core.block = block;
    core.blocks = call.blocks;
    core.kind = index == 0 ? CoreKind::Cube : CoreKind::Vector;
    core.lane = index == 2 ? 1 : 0;
    core.lanes = index > 0 && call.vector[0] != nullptr && call.vector[1] != nullptr ? 2 : 1;
    core.polls = 0;
    core.state.reset();
    core.cluster = this;
    for (int other = 0; other < kSubcores; ++other) {
      const bool takes_part = (other == 0 ? call.cube : call.vector[other - 1]) != nullptr;
      core.neighbours[other] = takes_part ? &members_[other].core : nullptr;
    }
    core.drop_monitors();
    core.call = &call;
    member.wait = {};
    member.flags = {};
    member.sent_flags.clear();
    member.fibre.start(run, &member);
  }
  running_cores_ = call.cores();
  is_timed_ = false;
  if (call.check != nullptr) check_.clear();
}

void Cluster::start_timer(Tally& tally, LaunchTimes& times, int32_t block) {
  timer_.start(*call_, block, tally, &times);
  is_timed_ = true;
}

void Cluster::run(void* argument) noexcept {
  Member& member = *static_cast<Member*>(argument);
  Cluster& cluster = *member.core.cluster;
  try {
    DepthScope::call_user_code(runtime_depth, [&] {
      CoreTimer* const timer = cluster.is_timed_ ? &cluster.timer_.core(member.core.subcore()) : nullptr;
      member.monitors.run(member.entry, &cluster.check_, timer);
      if (--cluster.running_cores_ == 0) cluster.end_block();
    });
  } catch (...) {
    cluster.error_ = std::current_exception();
  }
}

void Cluster::end_block() {
  if (call_->check != nullptr) check_flags_taken();
  if (is_timed_) timer_.finish();
}

Cluster::Turn Cluster::turn() {
  Turn best = Turn::Stuck;
  Core* const outer = running_core;
  for (Member& member : members_) {
    if (member.entry == nullptr || member.fibre.ended()) continue;
    if (member.wait.ready != nullptr && !member.wait.ready(member.wait.context)) {
      if (member.wait.kind == Wait::Outside) best = std::max(best, Turn::WaitingOutside);
      continue;
    }
    const bool was_polling = member.wait.kind == Wait::Polling;
    member.wait = {};
    running_core = &member.core;
    {
      const auto own_depth = DepthScope::runtime(runtime_depth);  // Each fibre leaves another behind.
      member.fibre.resume();
    }
    running_core = outer;
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    best = std::max(best, was_polling && member.wait.kind == Wait::Polling ? Turn::Polled : Turn::Advanced);
  }
  return best;
}

bool Cluster::ended() const {
  return std::ranges::all_of(
      members_, [](const Member& member) { return member.entry == nullptr || member.fibre.ended(); });
}

std::string Cluster::describe_waits() const {
  std::string lines;
  for (const Member& member : members_) {
    if (member.entry == nullptr) continue;
    lines += fmt::format("\n  block {}, {} ", member.core.block, subcore_name(member.core.subcore()));
    const Instruction* const instruction = member.wait.instruction;
    lines += member.fibre.ended()
                 ? "has ended"
                 : fmt::format("waits in {} at ", instruction->name) + position(instruction->site);
  }
  return lines;
}

void Cluster::suspend(const Wait& wait) {
  const auto inside = enter_runtime();
  Member& member = members_[this_core().subcore()];
  if (member.core.check != nullptr) member.monitors.check.end_turn();
  member.wait = wait;
  member.fibre.suspend();
}

void Cluster::send(const Instruction& instruction, FlagScope scope, int id, pipe_t pipe) {
  const auto inside = enter_runtime();
  const int index = this_core().subcore();
  const uint32_t round = members_[index].flags.sent[static_cast<int>(scope)][id]++;
  if (call_->check != nullptr) check_send(instruction, scope, id, pipe, round);
  if (is_timed_) timer_.send(index, pipe, timed_flag(scope, index, id, round));
  if (leaves_cluster(scope)) global_flags_->arrive(group_of(scope, index), id, round);
}

void Cluster::check_send(const Instruction& instruction, FlagScope scope, int id, pipe_t pipe,
                         uint32_t round) {
  const int index = this_core().subcore();
  Member& member = members_[index];
  SentFlag& flag = member.sent_flags[{scope, id}];
  flag.last_sender = instruction;
  BlockClocks clocks = member.monitors.check.publish(pipe);
  if (leaves_cluster(scope)) {
    call_->check->state().signals.arrive({group_of(scope, index), id, round % kRoundsKept}, clocks);
  } else {
    flag.clocks[round % kRoundsKept] = std::move(clocks);
  }
  if (pending(index, scope, id) > kMostPending) {
    caution(Rule::Flag, instruction,
            "can set flag {} more than {} times before the other core waits for it, which overflows the "
            "chip's count. Make this core wait for an answer sooner",
            id, kMostPending);
  }
}

// The most times that a core has yet to wait for the sender's flag.
uint32_t Cluster::pending(int sender, FlagScope scope, int id) const {
  const uint32_t sent = members_[sender].flags.sent[static_cast<int>(scope)][id];
  uint32_t most = 0;
  for (int receiver = 0; receiver < kSubcores; ++receiver) {
    if (members_[receiver].entry == nullptr || !sends_to(sender, receiver, scope)) continue;
    most = std::max(most, sent - members_[receiver].flags.taken[static_cast<int>(scope)][id]);
  }
  return most;
}

void Cluster::check_flags_taken() const {
  const auto inside = enter_runtime();
  for (int sender = 0; sender < kSubcores; ++sender) {
    if (members_[sender].entry == nullptr) continue;
    for (const auto& [name, flag] : members_[sender].sent_flags) {
      const auto [scope, id] = name;
      if (pending(sender, scope, id) == 0) continue;
      object(Rule::Flag, flag.last_sender,
             "on {} leaves flag {} set for another core when the kernel ends, so a later kernel would pass "
             "its wait too early. Wait for it as often as it is set: here {} more",
             subcore_name(sender), id, pending(sender, scope, id));
    }
  }
}

bool Cluster::sends_to(int sender, int receiver, FlagScope scope) const {
  if (members_[sender].entry == nullptr) return false;
  const bool across = (sender == 0) != (receiver == 0);
  switch (scope) {
    case FlagScope::AllOfKind:
      return !across;
    case FlagScope::BothLanes:
      return sender > 0 && receiver > 0;
    case FlagScope::CubeAndLanes:
      return across;
    case FlagScope::CubeAndLane0:
      return across && sender + receiver == 1;
    case FlagScope::CubeAndLane1:
      return across && sender + receiver == 2;
    default:
      return true;
  }
}

bool Cluster::has_arrived(int receiver, FlagScope scope, int id) const {
  const uint32_t round = members_[receiver].flags.taken[static_cast<int>(scope)][id];
  int64_t senders = 0;
  for (int sender = 0; sender < kSubcores; ++sender) {
    if (!sends_to(sender, receiver, scope)) continue;
    if (members_[sender].flags.sent[static_cast<int>(scope)][id] <= round) return false;
    ++senders;
  }
  if (!leaves_cluster(scope)) return senders > 0;
  return global_flags_->complete(group_of(scope, receiver), id, round, senders * call_->blocks);
}

void Cluster::receive(const Instruction& instruction, std::initializer_list<FlagScope> scopes, int id,
                      pipe_t pipe) {
  const auto inside = enter_runtime();
  const int index = this_core().subcore();
  const auto arrived = [&](FlagScope scope) { return has_arrived(index, scope, id); };
  wait(instruction, Wait::Inside, [&] { return std::ranges::any_of(scopes, arrived); });

  const FlagScope scope = *std::ranges::find_if(scopes, arrived);
  const uint32_t round = members_[index].flags.taken[static_cast<int>(scope)][id]++;
  for (int sender = 0; is_timed_ && sender < kSubcores; ++sender) {
    if (sends_to(sender, index, scope)) timer_.receive(index, pipe, timed_flag(scope, sender, id, round));
  }
  if (call_->check == nullptr) return;
  CoreCheck& check = members_[index].monitors.check;
  if (leaves_cluster(scope)) {
    const Signals& signals = call_->check->state().signals;
    return check.learn(pipe, signals.arrived({group_of(scope, index), id, round % kRoundsKept}));
  }
  for (int sender = 0; sender < kSubcores; ++sender) {
    if (sends_to(sender, index, scope))
      check.learn(pipe, members_[sender].sent_flags[{scope, id}].clocks[round % kRoundsKept]);
  }
}

Cluster& this_cluster(const Instruction& instruction) {
  Cluster* const cluster = this_core().cluster;
  if (cluster == nullptr) {
    fail(instruction, "needs another core, but the kernel was called by itself. Start it with ts::launch");
  }
  return *cluster;
}

}  // namespace tilestitch::tiles
