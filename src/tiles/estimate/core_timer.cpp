#include "tiles/estimate/core_timer.h"

#include <cmath>

#include "tiles/cores/arguments.h"
#include "tiles/cores/kernel_call.h"
#include "tiles/estimate/costs.h"

namespace tilestitch::tiles {
namespace {

constexpr double kIssueCycles = 8;  // The scalar unit sets up an instruction's masks, strides and addresses.
constexpr double kFlagCycles = 1;

// Far more flags than a core has. A kernel that leaves more set is wrong.
constexpr size_t kMostTimedFlags = 1024;

// From the first byte of an access to its last.
AddressRange span_of(const TileAccess& access) {
  const TileView& tile = *access.tile;
  if (has_four_bits(tile.type)) return {tile.data, tile.data + storage_of(in_bytes(tile))};
  if (tile.order != Order::ND) return {tile.data, tile.data + storage_of(tile)};
  const int64_t first = int64_t{access.row} * tile.cols + access.col;
  const int64_t end = first + int64_t{access.rows - 1} * tile.cols + access.cols;
  return {tile.data + first * bytes_of(tile.type), tile.data + end * bytes_of(tile.type)};
}

}  // namespace

void CoreTimer::start(Tally& tally, int subcore, KernelTally& totals, std::vector<device::PipeSlice>* slices,
                      LaunchTimes* launch) {
  chip_ = &chip_of(tally.chip);
  tally_ = &tally;
  subcore_ = subcore;
  totals_ = &totals;
  slices_ = slices;
  launch_ = launch;
  for (int pipe = 0; pipe < device::kPipes; ++pipe) free_[pipe] = ended_[pipe] = busy_[pipe] = 0;
  latest_ = 0;
  traffic_ = 0;
  current_ = {};
  flags_.clear();
  tiles_.clear();
  current_tiles_.clear();
  last_acc_ = {};
}

void CoreTimer::finish(BlockTime& block) {
  end_instruction();
  block.cycles = std::max<int64_t>(block.cycles, std::llround(after(PIPE_ALL)));
  block.traffic += traffic_;
  for (int pipe = 0; pipe < device::kPipes; ++pipe) {
    if (busy_[pipe] > 0) totals_->busy[subcore_][pipe] += std::llround(busy_[pipe]);
  }
}

[[gnu::flatten]] void CoreTimer::begin(const Instruction& instruction, pipe_t pipe,
                                       std::initializer_list<TileAccess> accesses, Variant variant) {
  core_ = &this_core();
  end_instruction();
  const bool is_intrinsic = instruction.opcode == Opcode{};
  occupy_scalar_unit(is_intrinsic ? kFlagCycles : kIssueCycles);
  if (is_intrinsic && pipe == PIPE_S && accesses.size() == 1 && !core_->state.in_auto_mode())
    return use_element(*accesses.begin());

  Duration duration = duration_of(instruction, pipe, accesses, variant);
  double start = std::max({free_[pipe], free_[PIPE_S], wait_for_tiles(accesses)});
  if (duration.holds_scalar_unit) start = std::max(start, ended_[pipe]);
  // With no barrier to order them, vector instructions do not overlap.
  if (pipe == PIPE_V && !chip_->isa.has_vector_barrier && !is_intrinsic)
    duration.cycles += std::exchange(duration.latency, 0);

  current_ = {.pipe = pipe,
              .is_intrinsic = is_intrinsic,
              .holds_scalar_unit = duration.holds_scalar_unit || pipe == PIPE_S,
              .start = start,
              .core_cycles = duration.cycles,
              .latency = duration.latency};
  totals_->flops += duration.flops;
  for (const TileAccess& access : accesses) note_peak(access);
  if (slices_ != nullptr) add_slice(instruction);
  extend();
}

void CoreTimer::occupy_scalar_unit(double cycles) {
  free_[PIPE_S] += cycles;
  busy_[PIPE_S] += cycles;
}

// GetValue and SetValue come in long loops, so they take a short way, and have no slices.
void CoreTimer::use_element(const TileAccess& element) {
  occupy_scalar_unit(kScalarAccessCycles);
  current_ = {};
  note_peak(element);
}

void CoreTimer::note_peak(const TileAccess& access) {
  if (access.is_empty()) return;
  const TileView& tile = *access.tile;
  const AddressRange bytes = span_of(access);
  if (tile.location == TileType::Acc) last_acc_ = bytes;
  int64_t& peak = totals_->buffer_peaks[static_cast<int>(tile.location)];
  peak = std::max<int64_t>(peak, core_->holder(tile).offset(tile) + (bytes.end - tile.data));
}

double CoreTimer::wait_for_tiles(std::initializer_list<TileAccess> accesses) {
  const bool in_auto_mode = core_->state.in_auto_mode();
  if (!in_auto_mode && tiles_.empty()) return 0;
  double ready = 0;
  for (const TileAccess& access : accesses) {
    if (access.tile == nullptr) continue;
    const bool is_written = access.use != TileAccess::Read;
    // A gather does not tell which part of its source it reads.
    const AddressRange bytes = span_of(access.is_empty() ? reads(*access.tile) : access);
    for (const TileTimes& times : tiles_) {
      if (times.bytes.meets(bytes)) ready = std::max({ready, times.written, is_written ? times.read : 0});
    }
    if (!in_auto_mode) continue;
    const auto inside = enter_runtime();
    current_tiles_.emplace_back(bytes, is_written);
  }
  return ready;
}

// What has ended by the time of the scalar unit can hold nothing up, and is forgotten.
CoreTimer::TileTimes& CoreTimer::times_of(AddressRange bytes) {
  const auto inside = enter_runtime();
  const auto is_it = [&](const TileTimes& times) {
    return times.bytes.begin == bytes.begin && times.bytes.end == bytes.end;
  };
  if (const auto found = std::ranges::find_if(tiles_, is_it); found != tiles_.end()) return *found;
  std::erase_if(tiles_,
                [&](const TileTimes& times) { return std::max(times.read, times.written) <= free_[PIPE_S]; });
  return tiles_.emplace_back(TileTimes{bytes});
}

void CoreTimer::add_slice(const Instruction& instruction) {
  if (slices_->size() == device::kMostPipeSlices) return;
  const auto inside = enter_runtime();
  slice_ = slices_->size();
  current_.has_slice = true;
  slices_->push_back({instruction.name, instruction.site.file, instruction.site.line, subcore_, current_.pipe,
                      current_.start, current_.start});
}

void CoreTimer::access_tile(const TileAccess& access) {
  note_peak(access);
  if (!current_.is_intrinsic) return;
  current_.core_cycles += intrinsic_cycles(chip_->timing, current_.pipe, access);
  extend();
}

void CoreTimer::access_global(const Matrix& matrix, int rows, int cols, GlobalUse use) {
  const int64_t traffic = traffic_of(matrix, rows, cols);
  const bool loads = use == GlobalUse::Load;
  traffic_ += traffic;
  (loads ? totals_->bytes_loaded : totals_->bytes_stored) += int64_t{rows} * cols * matrix.size;
  add_to_operand(matrix.data, traffic, loads);
  const double rate = global_rate(chip_->timing, core_->kind, current_.pipe);
  current_.global_cycles += static_cast<double>(traffic) / rate;
  current_.latency = chip_->timing.memory_latency;
  extend();
}

void CoreTimer::add_to_operand(const uint8_t* address, int64_t traffic, bool loads) {
  const std::vector<ArgumentSpan>& arguments = arguments_of(*core_);
  const auto argument = std::ranges::find_if(arguments, [&](const ArgumentSpan& each) {
    return each.bytes.contains({address, address + 1});
  });
  if (argument == arguments.end()) return;
  const auto inside = enter_runtime();
  OperandTraffic& sums = tally_->traffic_with(core_->call->task.number, argument - arguments.begin());
  (loads ? sums.read : sums.written) += traffic;
}

void CoreTimer::extend() {
  const pipe_t pipe = current_.pipe;
  free_[pipe] = std::max(free_[pipe], current_.start + current_.cycles());
  ended_[pipe] = std::max(ended_[pipe], current_.end());
  latest_ = std::max(latest_, current_.end());
  if (current_.holds_scalar_unit) wait(PIPE_S, current_.end());
  if (current_.has_slice) (*slices_)[slice_].end = current_.start + current_.cycles();
}

void CoreTimer::end_instruction() {
  busy_[current_.pipe] += current_.cycles() + (current_.pipe == PIPE_S ? current_.latency : 0);
  for (const auto& [bytes, is_written] : current_tiles_) {
    double& time = is_written ? times_of(bytes).written : times_of(bytes).read;
    time = std::max(time, current_.end());
  }
  current_tiles_.clear();
}

double CoreTimer::after(pipe_t pipe) const {
  if (pipe < PIPE_ALL) return std::max({free_[PIPE_S], free_[pipe], ended_[pipe]});
  return std::max(free_[PIPE_S], latest_);
}

// The scalar unit issues everything, so all pipes wait with it.
void CoreTimer::wait(pipe_t pipe, double time) {
  double& free = free_[pipe < PIPE_ALL ? pipe : PIPE_S];
  free = std::max(free, time);
  latest_ = std::max(latest_, time);
}

void CoreTimer::raise_flag(pipe_t from, pipe_t to, int id) {
  occupy_scalar_unit(kFlagCycles);
  if (flags_.capacity() < kMostTimedFlags) {
    const auto inside = enter_runtime();
    flags_.reserve(kMostTimedFlags);
  }
  if (flags_.size() < kMostTimedFlags) flags_.push_back({from, to, id, after(from)});
}

void CoreTimer::await_flag(pipe_t from, pipe_t to, int id) {
  occupy_scalar_unit(kFlagCycles);
  const auto is_it = [&](const Flag& flag) { return flag.from == from && flag.to == to && flag.id == id; };
  const auto flag = std::ranges::find_if(flags_, is_it);
  if (flag == flags_.end()) return;
  wait(to, flag->time);
  flags_.erase(flag);
}

void CoreTimer::hand_over(pipe_t from, pipe_t to) {
  if (from != PIPE_FIX || to != PIPE_M) return wait(to, after(from));
  // A unit flag holds up only the products into the tile that is being stored.
  times_of(last_acc_).read = free_[PIPE_FIX];
}

void CoreTimer::send_signal(const void* word, int32_t before) {
  occupy_scalar_unit(chip_->timing.memory_latency);
  if (launch_ != nullptr) launch_->change(word, before, free_[PIPE_S]);
}

void CoreTimer::take_signal(const void* word, Condition awaited) {
  if (launch_ != nullptr) wait(PIPE_S, launch_->holds_since(word, awaited));
}

}  // namespace tilestitch::tiles
