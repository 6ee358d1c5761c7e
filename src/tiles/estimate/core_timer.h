// When each pipe of one core would be free on the chip. A pipe takes its instructions in order, once the
// scalar unit has issued them, and flags and barriers make it wait for the results of earlier ones.
#pragma once

#include <vector>

#include "tiles/estimate/launch_times.h"
#include "tiles/estimate/tally.h"

namespace tilestitch::tiles {

// Times are cycles from the start of the block.
class CoreTimer final : public CoreMonitor {
 public:
  // The core adds to `tally` and its kernel's `totals`, and to `slices` if that is given. `launch` is null if
  // the core waits for no other.
  void start(Tally& tally, int subcore, KernelTally& totals, std::vector<device::PipeSlice>* slices,
             LaunchTimes* launch);
  // Adds the core's part.
  void finish(BlockTime& block);

  void begin(const Instruction& instruction, pipe_t pipe, std::initializer_list<TileAccess> accesses,
             Variant variant) override;
  void access_tile(const TileAccess& access) override;
  void access_global(const Matrix& matrix, int rows, int cols, GlobalUse use) override;

  void raise_flag(pipe_t from, pipe_t to, int id);
  void await_flag(pipe_t from, pipe_t to, int id);
  void hand_over(pipe_t from, pipe_t to);
  void send_signal(const void* word, int32_t before);
  void take_signal(const void* word, Condition awaited);

  // When the pipe's work so far has ended; and that its later work waits for such a time.
  double after(pipe_t pipe) const;
  void wait(pipe_t pipe, double time);

 private:
  struct Flag {
    pipe_t from, to;
    int id;
    double time;
  };

  // The instruction that began last. It grows as its accesses are told.
  struct Current {
    pipe_t pipe = PIPE_S;
    bool is_intrinsic = false;
    bool holds_scalar_unit = false;
    bool has_slice = false;
    double start = 0;
    double core_cycles = 0, global_cycles = 0;  // They pass together.
    double latency = 0;

    double cycles() const { return std::max(core_cycles, global_cycles); }
    double end() const { return start + cycles() + latency; }
  };

  // When the last instructions to read and to write some bytes end.
  struct TileTimes {
    AddressRange bytes;
    double read = 0, written = 0;
  };

  void occupy_scalar_unit(double cycles);
  void use_element(const TileAccess& element);
  void note_peak(const TileAccess& access);
  double wait_for_tiles(std::initializer_list<TileAccess> accesses);
  TileTimes& times_of(AddressRange bytes);
  void add_to_operand(const uint8_t* address, int64_t traffic, bool loads);
  void add_slice(const Instruction& instruction);
  void extend();
  void end_instruction();

  const Chip* chip_ = nullptr;
  Core* core_ = nullptr;  // From its first instruction on.
  Tally* tally_ = nullptr;
  int subcore_ = 0;
  KernelTally* totals_ = nullptr;
  std::vector<device::PipeSlice>* slices_ = nullptr;
  size_t slice_ = 0;  // The current instruction's.
  LaunchTimes* launch_ = nullptr;

  double free_[device::kPipes] = {};
  double ended_[device::kPipes] = {};
  double busy_[device::kPipes] = {};
  double latest_ = 0;  // Until which any pipe but the scalar unit works or waits.
  int64_t traffic_ = 0;
  Current current_;
  std::vector<Flag> flags_;

  // Tiles order instructions only in auto mode, and an Acc tile after a store with a unit flag.
  std::vector<TileTimes> tiles_;
  std::vector<std::pair<AddressRange, bool>> current_tiles_;  // In auto mode, with whether it is written.
  AddressRange last_acc_;
};

}  // namespace tilestitch::tiles
