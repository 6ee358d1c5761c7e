// The device memory and register values through which the host, the AICPU and the AICores talk. No cache line
// has two writers, since a core writes back whole lines.
//
// In each run, a core writes its greeting. The AICPU, which only now knows the core's register window, writes
// the run's welcome to the core's task register, and the core echoes it in its state register. After that the
// AICPU fills the assignment and writes a new ticket; the core echoes it, and adds kFinished when the kernel
// has ended. It echoes kStop and leaves. What an earlier run left in a register is never this run's welcome.
#pragma once

#include <stdint.h>

#include <tilestitch/detail/abi.h>

namespace tilestitch::ascend {

inline constexpr uint32_t kMostCores = 108;
inline constexpr uint32_t kMostWords = detail::kMaxParameters * (2 + 2 * kMaxRank);

inline constexpr uint32_t kTicketMask = 0x3FFFFFFF;
inline constexpr uint32_t kFinished = 0x80000000;
inline constexpr uint32_t kWelcome = 0x40000000;  // With the run's number, under kRunMask.
inline constexpr uint32_t kRunMask = 0x0FFFFFFF;
inline constexpr uint32_t kStop = 0x7FFFFFF0;
inline constexpr uint32_t kIdle = 0x7FFFFFFD;

struct alignas(64) Greeting {
  uint64_t run;
  uint64_t core_id;
};

struct alignas(64) Assignment {
  uint64_t entry;
  int32_t block_index;
  int32_t block_count;
  int32_t vector_lane;
  int32_t vector_lanes;
  // For prints. The name is in the AICPU's memory, which only an emulated core can read.
  uint64_t kernel_name;
  uint64_t task_number;
  bool is_mixed;
  uint64_t words[kMostWords];
};

// A kernel's TILESTITCH_GLOBAL_VARIABLE.
struct alignas(64) Workspace {
  uint64_t words[576];
};

inline constexpr uint64_t kNoSlot = ~uint64_t{0};
inline constexpr uint32_t kMostGrantedWindows = 256;

// The AICPU cannot allocate memory that AICores can reach, so it asks the host, which polls while it waits.
// A copy is not atomic, so each side writes the count last, and the other reads it first.
struct alignas(64) MemoryMessage {
  uint64_t count;    // Of requests, or of grants, since the board was made.
  uint64_t address;  // Of a grant; 0 if the device is full.
  uint64_t size;
  uint64_t slot;  // Of a window for g.symmetric, which a size of 0 closes; or kNoSlot.
};

// An encoded AicpuReply, which is at `address` if it does not fit here.
struct alignas(64) ReplySlot {
  uint64_t run;
  uint64_t address;
  uint64_t size;
  char bytes[4072];
};

// Zeros at first. Runs are numbered from 1, so nothing has to be cleared between them.
struct Board {
  alignas(64) uint64_t abandoned_run;  // The host wants this run to end.
  alignas(64) uint64_t active_run;     // The AICPU is in this run, or 0.
  MemoryMessage memory_request;
  MemoryMessage grant;
  alignas(64) uint64_t granted_windows[kMostGrantedWindows];  // By rank.
  ReplySlot reply;
  alignas(64) int32_t lock_claims;           // Only added to, atomically.
  alignas(64) uint64_t windows[kMostCores];  // By core id; 0 for a disabled core.
  Assignment assignments[kMostCores];        // By core id too.
  Workspace workspaces[kMostCores];          // And these.
  Greeting greetings[kMostCores];            // Three for each block: its cube core, then its vector cores.
};

// The parameters of the executor's entry points.
struct ExecutorArguments {
  uint64_t board;
  uint64_t run;
  uint64_t sync_base;
};

}  // namespace tilestitch::ascend
