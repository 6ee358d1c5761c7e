#include "tiles/check/core_check.h"

#include <algorithm>
#include <pto/cpu/event.hpp>

#include "tiles/instructions/cube/unit_flags.h"

namespace tilestitch::tiles {
namespace {

constexpr int kEventIds = 8;

// Far more flags than a core has. The list is searched at each wait, so it must not grow without end.
constexpr size_t kMostFlags = 1024;

std::string flag_name(int from, int to, int id) {
  return fmt::format("({}, {}, EVENT_ID{})", pipe_name(from), pipe_name(to), id);
}

void check_flag(const Instruction& instruction, pipe_t from, pipe_t to, int id) {
  if ((id < 0 && id >= kAutomaticIds) || id >= kEventIds) {
    fail(instruction, "is given event id {}, which is out of range. Use EVENT_ID0 to EVENT_ID7", id);
  }
  if (from >= PIPE_ALL || to >= PIPE_ALL)
    fail(instruction, "takes two single pipes. Use pipe_barrier(PIPE_ALL)");
}

int64_t assignment_key(TileType location, int64_t offset) {
  return offset * kLocations + static_cast<int>(location);
}

}  // namespace

void CoreCheck::PipeHistory::add(const PastAccess& access) {
  if (!accesses.empty() && accesses.back().span == access.span) accesses.pop_back();
  accesses.push_back(access);
  if (accesses.size() < 2 * compacted + 16) return;
  std::ranges::sort(accesses, [](const PastAccess& a, const PastAccess& b) {
    return a.span != b.span ? a.span < b.span : a.number > b.number;
  });
  const auto same_span = [](const PastAccess& a, const PastAccess& b) { return a.span == b.span; };
  accesses.erase(std::unique(accesses.begin(), accesses.end(), same_span), accesses.end());
  std::ranges::sort(accesses, {}, &PastAccess::number);
  compacted = accesses.size();
}

void CoreCheck::run(const TaskCheck& task, detail::KernelEntry entry, const uint64_t* arguments,
                    CoreRaces* neighbours) {
  task.state().touch_views();
  begin(task, neighbours);
  core_->monitor = this;
  try {
    entry(arguments);
    check_unit_flags_clear();
  } catch (...) {
    core_->monitor = nullptr;
    throw;
  }
  core_->monitor = nullptr;
  finish();
}

void CoreCheck::begin(const TaskCheck& task, CoreRaces* neighbours) {
  const auto inside = enter_runtime();
  task_ = &task.state();
  core_ = &this_core();
  clocks_ = {};
  neighbours_ = neighbours;
  flags_.clear();
  for (auto& memory : histories_) {
    for (auto& pipe : memory) {
      for (PipeHistory& history : pipe) {
        history.accesses.clear();
        history.compacted = 0;
      }
    }
  }
  for (ByteSet& bytes : written_) bytes.clear();
  assignments_.clear();
  inner_syncs_.clear();
  unshared_.clear();
  task_->lines.begin_core();
  task_->copy_inputs(inputs_);
}

void CoreCheck::finish() {
  const auto inside = enter_runtime();
  share_accesses();
  task_->compare_inputs(inputs_);
  if (!flags_.empty()) {
    const Flag& flag = flags_.front();
    if (flag.id < kAutomaticIds)
      fail({"an Event", flag.site}, "is recorded, but never waited for. Add a Wait()");
    fail({"set_flag", flag.site},
         "{} is left set when the kernel ends, so the next kernel on this core would pass "
         "its wait too early. Add a wait_flag for it",
         flag_name(flag.from, flag.to, flag.id));
  }
  if (core_->state.in_auto_mode()) wait(PIPE_ALL, after(PIPE_ALL));
  for (const pipe_t pipe : {PIPE_MTE3, PIPE_FIX}) {
    const std::vector<PastAccess>& stores = histories_[kGlobal][pipe][1].accesses;
    if (stores.empty() || stores.back().number <= own(clocks_.known[PIPE_S], pipe)) continue;
    const std::string flag = flag_name(pipe, PIPE_S, 0);
    fail(stores.back().instruction,
         "is still in flight when the kernel ends, so the next task may read old data. End the kernel with "
         "set_flag{} and wait_flag{}, or with pipe_barrier(PIPE_ALL)",
         flag, flag);
  }
  task_->lines.end_core();
}

// The scalar unit issues everything, so whatever it has waited for is behind every later instruction.
void CoreCheck::issue(const Instruction& instruction, pipe_t pipe) {
  const auto inside = enter_runtime();
  share_accesses();
  // The device compiler then orders the pipes itself.
  if (core_->state.in_auto_mode()) wait(PIPE_ALL, after(PIPE_ALL));
  instruction_ = instruction;
  pipe_ = pipe;
  ++clocks_.issued[pipe];
  clocks_.known[pipe].merge(clocks_.known[PIPE_S]);
}

void CoreCheck::sync_within(pipe_t from, pipe_t to, SyncPlace place) {
  const auto inside = enter_runtime();
  if (place == SyncPlace::First) return apply({from, to, place});
  inner_syncs_.push_back({from, to, place});
}

void CoreCheck::apply(const InnerSync& sync) {
  VectorClock& known = clocks_.known[sync.to < PIPE_ALL ? sync.to : PIPE_S];
  for (int each = 0; each < kPipes; ++each) {
    if (each != sync.from && sync.from < PIPE_ALL) continue;
    known.merge(clocks_.known[each]);
    const uint32_t ended = clocks_.issued[each] - (each == pipe_ && sync.place != SyncPlace::Last ? 1 : 0);
    own(known, each) = std::max(own(known, each), ended);
    if (each == PIPE_S) clocks_.scalar_published = clocks_.issued[each];
  }
  clocks_.known[pipe_].merge(clocks_.known[PIPE_S]);
}

VectorClock CoreCheck::after(pipe_t pipe) {
  const auto inside = enter_runtime();
  share_accesses();
  VectorClock clock = clocks_.known[PIPE_S];
  for (int each = 0; each < kPipes; ++each) {
    if (each != pipe && pipe < PIPE_ALL) continue;
    clock.merge(clocks_.known[each]);
    own(clock, each) = clocks_.issued[each];
    if (each == PIPE_S) clocks_.scalar_published = clocks_.issued[each];
  }
  return clock;
}

void CoreCheck::wait(pipe_t pipe, const VectorClock& clock) {
  const auto inside = enter_runtime();
  share_accesses();
  clocks_.known[pipe < PIPE_ALL ? pipe : PIPE_S].merge(clock);
}

void CoreCheck::raise_flag(CallSite site, pipe_t from, pipe_t to, int id) {
  const auto inside = enter_runtime();
  check_flag({"set_flag", site}, from, to, id);
  if (flags_.size() == kMostFlags) finish();
  flags_.push_back({from, to, id, site, after(from)});
}

void CoreCheck::await_flag(CallSite site, pipe_t from, pipe_t to, int id) {
  const auto inside = enter_runtime();
  const Instruction instruction = {"wait_flag", site};
  check_flag(instruction, from, to, id);
  const auto flag = std::ranges::find_if(
      flags_, [&](const Flag& each) { return each.from == from && each.to == to && each.id == id; });
  if (flag == flags_.end()) {
    if (id < kAutomaticIds)
      fail({"an Event", site}, "is waited for, but was not recorded, so the core would hang");
    const std::string name = flag_name(from, to, id);
    fail(instruction,
         "{} waits for a flag that nothing has set, so the core would hang. Put set_flag{} before it", name,
         name);
  }
  wait(to, flag->clock);
  flags_.erase(flag);
}

void CoreCheck::record(int memory, const Span& span, bool writes) {
  for (int pipe = 0; pipe < kPipes; ++pipe) {
    if (pipe == pipe_) continue;
    const uint32_t ended = own(clocks_.known[pipe_], pipe);
    for (const bool earlier_writes : {true, false}) {
      if (!writes && !earlier_writes) continue;
      const std::vector<PastAccess>& accesses = histories_[memory][pipe][earlier_writes ? 1 : 0].accesses;
      for (auto earlier = accesses.rbegin(); earlier != accesses.rend() && earlier->number > ended;
           ++earlier) {
        if (overlap(span, earlier->span)) report_race(memory, span, writes, pipe, *earlier, earlier_writes);
      }
    }
  }

  PipeHistory& history = histories_[memory][pipe_][writes ? 1 : 0];
  if (pipe_ == PIPE_S) {
    if (!writes) return;  // The scalar unit has the value before it goes on.
    // A loop over the elements of a tile counts as one access.
    PastAccess* const last = history.accesses.empty() ? nullptr : &history.accesses.back();
    if (last != nullptr && last->number > clocks_.scalar_published && last->span.count == 1 &&
        span.count == 1 && last->span.end() == span.begin &&
        last->instruction.site.line == instruction_.site.line) {
      last->span.bytes += span.bytes;
      return;
    }
  }
  history.add({span, clocks_.issued[pipe_], instruction_});
}

void CoreCheck::report_race(int memory, const Span& span, bool writes, int pipe, const PastAccess& earlier,
                            bool earlier_writes) const {
  const std::string where = memory == kGlobal ? "global memory"
                                              : fmt::format("the {} buffer near 0x{:x}",
                                                            location_name(static_cast<TileType>(memory)),
                                                            std::max(span.begin, earlier.span.begin));
  const std::string flag = flag_name(pipe, pipe_, 0);
  fail(instruction_,
       "on {} races with {} at {} on {}: it {} bytes of {} that {} may still be {}. Between them, "
       "put set_flag{} and wait_flag{}",
       pipe_name(pipe_), earlier.instruction.name, position(earlier.instruction.site), pipe_name(pipe),
       writes ? "writes" : "reads", where, earlier.instruction.name, earlier_writes ? "writing" : "reading",
       flag, flag);
}

void CoreCheck::assign(const Instruction& instruction, TileType location, int64_t offset) {
  const auto inside = enter_runtime();
  const int room = capacity(location, task_->chip);
  if (offset >= room && !core_->state.in_auto_mode()) {
    fail(instruction, "puts a tile at byte {}, beyond the {} buffer's capacity of {} KiB on {}", offset,
         location_name(location), room / 1024, chip_of(task_->chip).name);
  }
  if (offset % 32 != 0) {
    fail(instruction, "puts {} at byte {}, which is misaligned. Use a multiple of 32", a_tile(location),
         offset);
  }
  assignments_[assignment_key(location, offset)] = instruction.site;
}

void CoreCheck::check_placement(Core& owner, const TileView& tile, const Span& span) const {
  if ((tile.location == TileType::Vec) != (owner.kind == CoreKind::Vector)) {
    fail(instruction_, "uses {} on a {} core, which has no such buffer", a_tile(tile.location),
         core_->kind == CoreKind::Vector ? "vector" : "cube");
  }
  const int room = capacity(tile.location, task_->chip);
  // In auto mode the device compiler packs tiles more tightly than they lie here.
  if (span.end() <= room || core_->state.in_auto_mode()) return;
  const auto assignment = assignments_.find(assignment_key(tile.location, owner.offset(tile)));
  const std::string assigned =
      assignment == assignments_.end() ? "" : ", assigned at " + position(assignment->second) + ",";
  fail(instruction_, "uses a tile{} that reaches byte {}, beyond the {} buffer's capacity of {} KiB on {}",
       assigned, span.end(), location_name(tile.location), room / 1024, chip_of(task_->chip).name);
}

// Other cores may write the Vec and Mat buffers, even before their own core has begun.
ByteSet& CoreCheck::written(const Core& owner, TileType location) {
  const bool shared = location == (owner.kind == CoreKind::Cube ? TileType::Mat : TileType::Vec);
  return shared && neighbours_ != nullptr ? neighbours_->written(owner.subcore())
                                          : written_[static_cast<int>(location)];
}

void CoreCheck::find_spans(const TileAccess& access, Core& owner) {
  const TileView tile = in_bytes(*access.tile);
  // Of 4-bit elements, two share a row or a column of bytes.
  const int row_shift = access.tile->rows != tile.rows ? 1 : 0;
  const int col_shift = access.tile->cols != tile.cols ? 1 : 0;
  spans_.clear();
  add_spans(spans_, matrix_of(tile).from(access.row >> row_shift, access.col >> col_shift),
            (access.rows + row_shift) >> row_shift, (access.cols + col_shift) >> col_shift,
            owner.buffer(tile.location));
}

bool CoreCheck::is_written(const TileAccess& access) {
  const auto inside = enter_runtime();
  if (access.rows == 0 || access.cols == 0) return true;
  Core& owner = core_->holder(*access.tile);
  find_spans(access, owner);
  const ByteSet& bytes = written(owner, access.tile->location);
  return std::ranges::all_of(spans_, [&](const Span& span) { return bytes.first_missing(span) < 0; });
}

void CoreCheck::access_tile(const TileAccess& access) {
  const auto inside = enter_runtime();
  if (access.rows == 0 || access.cols == 0) return;
  const TileView& tile = *access.tile;
  Core& owner = core_->holder(tile);
  find_spans(access, owner);

  const int memory = static_cast<int>(tile.location);
  for (const Span& span : spans_) {
    check_placement(owner, tile, span);
    if (access.use != TileAccess::Read) {
      written(owner, tile.location).assign(span, access.use != TileAccess::Destroy);
    } else if (const int64_t missing = written(owner, tile.location).first_missing(span); missing >= 0) {
      fail(instruction_,
           "reads {} before it was written: byte 0x{:x} is undefined in the tile at 0x{:x}. "
           "Check the valid sizes, and that the bytes did not serve as a tmp since",
           a_tile(tile.location), missing, owner.offset(tile));
    }
    if (access.use != TileAccess::Arrive) record(memory, span, access.use != TileAccess::Read);
  }
}

void CoreCheck::access_global(const Matrix& matrix, Type type, int rows, int cols, GlobalUse use) {
  const auto inside = enter_runtime();
  spans_.clear();
  add_spans(spans_, matrix, rows, cols, nullptr);
  for (const Span& span : spans_) {
    const bool writable = task_->check_access(instruction_, span, type, use);
    if (use != GlobalUse::Load) task_->lines.written_by_instruction(span);
    if (!writable || use == GlobalUse::Queue) continue;
    if ((core_->blocks > 1 || neighbours_ != nullptr) && use != GlobalUse::Extreme)
      unshared_.push_back(
          {span, use, core_->block, core_->subcore(), pipe_, clocks_.issued[pipe_], instruction_});
    // Accum::add is complete when it returns.
    if (pipe_ != PIPE_S) record(kGlobal, span, use != GlobalUse::Load);
  }
}

// Called at whatever follows an instruction, when its stores have been made.
void CoreCheck::share_accesses() {
  for (const GlobalAccess& access : unshared_) {
    if (core_->blocks > 1) task_->blocks.add(access);
    // A flag from any pipe follows an Accum::add, though its clock does not say so.
    if (neighbours_ != nullptr && access.pipe != PIPE_S) neighbours_->add(access, clocks_.known[access.pipe]);
  }
  unshared_.clear();
  for (const InnerSync& sync : inner_syncs_) apply(sync);
  inner_syncs_.clear();
}

void CoreCheck::sync_with_outside() {
  const auto inside = enter_runtime();
  share_accesses();
  task_->blocks.stop();
  if (neighbours_ != nullptr) neighbours_->sync_with_outside(core_->subcore());
}

void CoreCheck::expose(const TileView& tile) {
  const auto inside = enter_runtime();
  const TileView bytes = in_bytes(tile);
  written(*core_, tile.location)
      .assign({core_->offset(tile), int64_t{bytes.rows} * bytes.cols * bytes_of(bytes.type)}, true);
}

void CoreCheck::discard(TileType location, int64_t offset, int64_t bytes) {
  written(*core_, location).assign({offset, bytes}, false);
}

void CoreCheck::write_unchecked(const GlobalView& view) {
  const auto inside = enter_runtime();
  const int64_t size = bytes_of(view.type);
  int64_t last = 0;
  for (int axis = 0; axis < 5; ++axis) last += (view.shape[axis] - 1) * view.stride[axis];
  task_->lines.written_by_instruction({address_of(view.data), (last + 1) * size});
}

void CoreCheck::flush(CallSite site, const volatile void* address) {
  const auto inside = enter_runtime();
  task_->lines.flush(site, address_of(address));
}

}  // namespace tilestitch::tiles
