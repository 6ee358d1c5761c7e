#include "tiles/estimate/core_timer.h"

#include <cmath>

#include "tiles/estimate/costs.h"

namespace tilestitch::tiles {
namespace {

constexpr double kIssueCycles = 8;  // The scalar unit sets up an instruction's masks, strides and addresses.
constexpr double kFlagCycles = 1;

// Far more flags than a core has. A kernel that leaves more set is wrong.
constexpr size_t kMostFlags = 1024;

// Where in its buffer the bytes of an access end.
int64_t end_of(const TileAccess& access) {
  const TileView tile = in_bytes(*access.tile);
  const int64_t begin = this_core().holder(tile).offset(tile);
  if (tile.order != Order::ND || has_four_bits(access.tile->type)) return begin + storage_of(tile);
  const int64_t last_row = access.row + access.rows - 1;
  return begin + (last_row * tile.cols + access.col + access.cols) * bytes_of(tile.type);
}

}  // namespace

void CoreTimer::start(ChipId chip, int subcore, KernelTally& totals, std::vector<device::PipeSlice>* slices,
                      LaunchTimes* launch) {
  chip_ = &chip_of(chip);
  subcore_ = subcore;
  totals_ = &totals;
  slices_ = slices;
  launch_ = launch;
  for (int pipe = 0; pipe < device::kPipes; ++pipe) free_[pipe] = ended_[pipe] = busy_[pipe] = 0;
  read_traffic_ = write_traffic_ = 0;
  current_ = {};
  flags_.clear();
  if (!tiles_.empty()) tiles_ = {};
  current_tiles_.clear();
  last_acc_ = nullptr;
}

void CoreTimer::finish(BlockTime& block) {
  end_instruction();
  block.cycles = std::max<int64_t>(block.cycles, std::llround(after(PIPE_ALL)));
  block.read_traffic += read_traffic_;
  block.write_traffic += write_traffic_;
  for (int pipe = 0; pipe < device::kPipes; ++pipe)
    totals_->busy[subcore_][pipe] += std::llround(busy_[pipe]);
}

void CoreTimer::begin(const Instruction& instruction, pipe_t pipe, std::initializer_list<TileAccess> accesses,
                      Variant variant) {
  end_instruction();
  const bool is_intrinsic = instruction.opcode == Opcode{};
  const double issue = is_intrinsic ? kFlagCycles : kIssueCycles;
  free_[PIPE_S] += issue;
  busy_[PIPE_S] += issue;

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

void CoreTimer::note_peak(const TileAccess& access) {
  if (access.tile == nullptr || access.rows == 0 || access.cols == 0) return;
  if (access.tile->location == TileType::Acc) last_acc_ = access.tile->data;
  int64_t& peak = totals_->buffer_peaks[static_cast<int>(access.tile->location)];
  peak = std::max(peak, end_of(access));
}

double CoreTimer::wait_for_tiles(std::initializer_list<TileAccess> accesses) {
  const bool in_auto_mode = this_core().state.in_auto_mode();
  if (!in_auto_mode && tiles_.empty()) return 0;
  double ready = 0;
  for (const TileAccess& access : accesses) {
    if (access.tile == nullptr) continue;
    const bool is_written = access.use != TileAccess::Read;
    if (const auto found = tiles_.find(access.tile->data); found != tiles_.end())
      ready = std::max({ready, found->second.written, is_written ? found->second.read : 0});
    if (!in_auto_mode) continue;
    const auto inside = enter_runtime();
    current_tiles_.emplace_back(access.tile->data, is_written);
  }
  return ready;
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
  (loads ? read_traffic_ : write_traffic_) += traffic;
  (loads ? totals_->bytes_loaded : totals_->bytes_stored) += int64_t{rows} * cols * matrix.size;
  const double rate = global_rate(chip_->timing, this_core().kind, current_.pipe);
  current_.global_cycles += static_cast<double>(traffic) / rate;
  current_.latency = chip_->timing.memory_latency;
  extend();
}

void CoreTimer::extend() {
  const pipe_t pipe = current_.pipe;
  free_[pipe] = std::max(free_[pipe], current_.start + current_.cycles());
  ended_[pipe] = std::max(ended_[pipe], current_.end());
  if (current_.holds_scalar_unit) wait(PIPE_S, current_.end());
  if (current_.has_slice) (*slices_)[slice_].end = current_.start + current_.cycles();
}

void CoreTimer::end_instruction() {
  busy_[current_.pipe] += current_.cycles() + (current_.pipe == PIPE_S ? current_.latency : 0);
  for (const auto& [tile, is_written] : current_tiles_) {
    const auto inside = enter_runtime();
    double& time = is_written ? tiles_[tile].written : tiles_[tile].read;
    time = std::max(time, current_.end());
  }
  current_tiles_.clear();
}

double CoreTimer::after(pipe_t pipe) const {
  if (pipe < PIPE_ALL) return std::max({free_[PIPE_S], free_[pipe], ended_[pipe]});
  return std::max(std::ranges::max(free_), std::ranges::max(ended_));
}

// The scalar unit issues everything, so all pipes wait with it.
void CoreTimer::wait(pipe_t pipe, double time) {
  double& free = free_[pipe < PIPE_ALL ? pipe : PIPE_S];
  free = std::max(free, time);
}

void CoreTimer::raise_flag(pipe_t from, pipe_t to, int id) {
  free_[PIPE_S] += kFlagCycles;
  busy_[PIPE_S] += kFlagCycles;
  if (flags_.capacity() < kMostFlags) {
    const auto inside = enter_runtime();
    flags_.reserve(kMostFlags);
  }
  if (flags_.size() < kMostFlags) flags_.push_back({from, to, id, after(from)});
}

void CoreTimer::await_flag(pipe_t from, pipe_t to, int id) {
  free_[PIPE_S] += kFlagCycles;
  busy_[PIPE_S] += kFlagCycles;
  const auto is_it = [&](const Flag& flag) { return flag.from == from && flag.to == to && flag.id == id; };
  const auto flag = std::ranges::find_if(flags_, is_it);
  if (flag == flags_.end()) return;
  wait(to, flag->time);
  flags_.erase(flag);
}

void CoreTimer::hand_over(pipe_t from, pipe_t to) {
  if (from != PIPE_FIX || to != PIPE_M) return wait(to, after(from));
  // A unit flag holds up only the products into the tile that is being stored.
  const auto inside = enter_runtime();
  tiles_[last_acc_].read = free_[PIPE_FIX];
}

void CoreTimer::send_signal(const void* word, Change change) {
  if (launch_ != nullptr) launch_->change(word, change, free_[PIPE_S] + chip_->timing.memory_latency);
}

void CoreTimer::take_signal(const void* word, Condition awaited) {
  if (launch_ != nullptr) wait(PIPE_S, launch_->holds_since(word, awaited));
}

}  // namespace tilestitch::tiles
