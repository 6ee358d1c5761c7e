// One block of a Launch: a cube core and two vector cores, or some of them, and the flags between them.
#pragma once

#include <atomic>
#include <exception>
#include <map>
#include <vector>

#include "tiles/cores/fibre.h"
#include "tiles/cores/kernel_call.h"
#include "tiles/cores/monitors.h"
#include "tiles/estimate/block_timer.h"
#include "tiles/instructions/moves/slots.h"

namespace tilestitch::tiles {

inline constexpr int kFlagIds = 16;

// The id of SYNCALL's flag, which no kernel can name.
inline constexpr int kBarrierId = kFlagIds;

// Which cores receive a flag. The first three are the modes of ffts_cross_core_sync.
enum class FlagScope : uint8_t {
  AllOfKind,
  BothLanes,
  CubeAndLanes,
  CubeAndLane0,
  CubeAndLane1,
  Everyone,
};

// The flags that reach beyond a cluster. Any thread may use it.
class GlobalFlags {
 public:
  // Rounds count from 0 for each core. A core may be up to 15 rounds ahead, as on the device.
  void arrive(int group, int id, uint32_t round) { arrivals_[group][id][round % kRounds].fetch_add(1); }
  bool complete(int group, int id, uint32_t round, int64_t cores) const {
    return arrivals_[group][id][round % kRounds].load() >= (round / kRounds + 1) * cores;
  }

 private:
  static constexpr uint32_t kRounds = 16;
  std::atomic<uint32_t> arrivals_[3][kFlagIds + 1][kRounds] = {};
};

// Why a core does not run.
struct Wait {
  enum Kind : uint8_t {
    Inside,   // For a core of the same Launch.
    Outside,  // For anything else.
    Polling,  // It can run, but may be looping until another has.
  };

  Kind kind;
  bool (*ready)(const void* context);
  const void* context;
  const Instruction* instruction;
};

// A slot of a TPipe. It has bytes only if there is no ring in global memory.
struct QueueSlot {
  std::vector<uint8_t> bytes;
  int rows = 0, cols = 0;
  SlotUses uses;
};

// Belongs to one thread, which uses it for one block after another.
class Cluster {
 public:
  // What a turn achieved, from least to most.
  enum class Turn : uint8_t { Stuck, WaitingOutside, Polled, Advanced };

  void start(const KernelCall& call, GlobalFlags& global_flags, int32_t block);
  // After start(), for a run that is estimated.
  void start_timer(Tally& tally, LaunchTimes& times, int32_t block);

  // Runs each core that can run until it waits or ends. Throws what a core threw.
  Turn turn();
  bool ended() const;

  // A line for each core.
  std::string describe_waits() const;

  // The rest is called on a core.

  const KernelCall& call() const { return *call_; }

  template <class Ready>
  void wait(const Instruction& instruction, Wait::Kind kind, const Ready& ready) {
    const auto test = [](const void* context) { return (*static_cast<const Ready*>(context))(); };
    if (!ready()) suspend({kind, test, &ready, &instruction});
  }
  void suspend(const Wait& wait);

  // Once the work on `pipe` so far has ended.
  void send(const Instruction& instruction, FlagScope scope, int id, pipe_t pipe);

  // Holds up `pipe` until the flag comes on one of the scopes.
  void receive(const Instruction& instruction, std::initializer_list<FlagScope> scopes, int id, pipe_t pipe);

  QueueSlot& queue_slot(int flag, uint32_t slot) { return queue_slots_[{flag, slot}]; }

 private:
  static constexpr int kScopes = static_cast<int>(FlagScope::Everyone) + 1;

  struct Flags {
    uint32_t sent[kScopes][kFlagIds + 1];
    uint32_t taken[kScopes][kFlagIds + 1];
  };

  // The chip counts no further, so the clocks of older rounds are not needed.
  static constexpr uint32_t kMostPending = 15;
  static constexpr uint32_t kRoundsKept = 32;

  struct SentFlag {
    Instruction last_sender{};
    std::map<uint32_t, BlockClocks> clocks;  // By round, modulo kRoundsKept.
  };

  struct Member {
    detail::KernelEntry entry = nullptr;
    Core core;
    Fibre fibre;
    CoreMonitors monitors;
    Wait wait{};
    Flags flags{};
    std::map<std::pair<FlagScope, int>, SentFlag> sent_flags;  // If checked.
  };

  static void run(void* argument) noexcept;
  bool sends_to(int sender, int receiver, FlagScope scope) const;
  bool has_arrived(int receiver, FlagScope scope, int id) const;
  uint32_t pending(int sender, FlagScope scope, int id) const;
  void check_send(const Instruction& instruction, FlagScope scope, int id, pipe_t pipe, uint32_t round);
  void end_block();
  void check_flags_taken() const;

  const KernelCall* call_ = nullptr;
  GlobalFlags* global_flags_ = nullptr;
  Member members_[kSubcores];
  ClusterCheck check_;
  BlockTimer timer_;
  bool is_timed_ = false;
  int running_cores_ = 0;
  std::exception_ptr error_;
  std::map<std::pair<int, uint32_t>, QueueSlot> queue_slots_;
};

// The cluster of the running core. Fails if it has none to wait for.
Cluster& this_cluster(const Instruction& instruction);

}  // namespace tilestitch::tiles
