#include "tiles/check/core_check.h"

#include <algorithm>
#include <pto/cpu/event.hpp>

#include "tiles/cores/flags.h"
#include "tiles/cores/kernel_call.h"
#include "tiles/instructions/cube/unit_flags.h"

namespace tilestitch::tiles {
namespace {

// Far more flags than a core has. The list is searched at each wait, so it must not grow without end.
constexpr size_t kMostFlags = 1024;

[[gnu::noinline]] void call_below_room(detail::KernelEntry entry, const uint64_t* arguments) {
  [[maybe_unused]] volatile char room[kStackAboveKernel];
  room[0] = 0;
  entry(arguments);
  room[0] = 0;  // So that the room outlasts the call.
}

}  // namespace

void watch(const volatile void* address, size_t bytes, PlainUse use, const void* code) noexcept {
  // A kernel's static constructors run on no core.
  if (running_core == nullptr || running_core->check == nullptr) return;
  running_core->check->access_plainly(address, static_cast<int64_t>(bytes), use, code);
}

// As enter_runtime, but it looks at the stack only when the kernel has gone deeper than before.
inline DepthScope CoreCheck::enter() {
  const int64_t frame = address_of(__builtin_frame_address(0));
  if (frame >= deepest_frame_) return DepthScope::runtime(*depth_);
  deepest_frame_ = frame;
  return enter_runtime();
}

void CoreCheck::run(detail::KernelEntry entry, ClusterCheck* cluster) {
  this_core().call->check->state().touch_views();
  start(cluster);
  stack_top_ = address_of(__builtin_frame_address(0));
  core_->check = this;
  try {
    if (setjmp(way_out_) != 0) std::rethrow_exception(std::exchange(error_, nullptr));
    call_below_room(entry, core_->call->arguments);
    check_unit_flags_clear();
  } catch (...) {
    core_->check = nullptr;
    throw;
  }
  core_->check = nullptr;
  finish();
}

void CoreCheck::start(ClusterCheck* cluster) {
  const auto inside = enter_runtime();
  depth_ = &runtime_depth;
  deepest_frame_ = INT64_MAX;
  core_ = &this_core();
  task_ = &core_->call->check->state();
  clocks_.reset(core_->block, core_->subcore());
  buffers_.reset(*core_, cluster);
  global_.reset(*task_, *core_);
  inner_syncs_.clear();
  flags_.clear();
}

void CoreCheck::finish() {
  const auto inside = enter();
  end_turn();
  for (const Flag& flag : flags_) report_left_set(flag);
  if (core_->state.in_auto_mode()) hand_over(PIPE_ALL, PIPE_ALL);
  global_.finish();
  task_->end_core();
}

void CoreCheck::end_instruction() {
  global_.end_instruction();
  for (const InnerSync& sync : inner_syncs_) clocks_.sync_within(issue_, sync.from, sync.to, sync.place);
  inner_syncs_.clear();
}

void CoreCheck::settle() {
  end_instruction();
  global_.end_plain_runs();
}

void CoreCheck::end_turn() {
  settle();
  buffers_.check_rewrites();
}

void CoreCheck::begin(const Instruction& instruction, pipe_t pipe, std::initializer_list<TileAccess> accesses,
                      Variant variant) {
  describe(instruction, pipe, accesses, variant, *this);
}

void CoreCheck::issue(const Instruction& instruction, pipe_t pipe) {
  const auto inside = enter();
  settle();
  // The device compiler then orders the pipes itself.
  if (core_->state.in_auto_mode()) hand_over(PIPE_ALL, PIPE_ALL);
  issue_ = clocks_.issue(instruction, pipe);
}

void CoreCheck::sync_within(pipe_t from, pipe_t to, SyncPlace place) {
  const auto inside = enter();
  if (const auto flag = find_flag(from, to, EVENT_ID0); flag != flags_.end()) {
    report({Rule::Flag, issue_.instruction, flag->site},
           "uses the flag {} itself on {}, while set_flag at {} has it set. Give that one another id",
           flag_name(from, to, EVENT_ID0), issue_.instruction.chip().name, position(flag->site));
  }
  if (place == SyncPlace::First) return clocks_.sync_within(issue_, from, to, place);
  inner_syncs_.push_back({from, to, place});
}

void CoreCheck::access_tile(const TileAccess& access) {
  const auto inside = enter();
  buffers_.access(issue_, access);
}

bool CoreCheck::is_written(const TileAccess& access) {
  const auto inside = enter();
  return buffers_.is_written(access);
}

void CoreCheck::access_global(const Matrix& matrix, int rows, int cols, GlobalUse use) {
  const auto inside = enter();
  spans_.clear();
  add_spans(spans_, matrix, rows, cols, nullptr);
  for (const Span& span : spans_) global_.access(issue_, span, use);
}

void CoreCheck::assign(const Instruction& instruction, const TileView& tile, int64_t offset) {
  buffers_.assign(instruction, tile, offset);
}

void CoreCheck::expose(const TileView& tile) {
  const auto inside = enter();
  buffers_.expose(tile);
}

void CoreCheck::discard(TileType location, int64_t offset, int64_t bytes) {
  buffers_.discard(location, offset, bytes);
}

bool CoreCheck::is_local(const void* address) const {
  return task_->must_be_in_view(address_of(address));
}

void CoreCheck::access_remote(const Matrix& matrix, int rows, int cols, GlobalUse use) {
  const auto inside = enter();
  spans_.clear();
  add_spans(spans_, matrix, rows, cols, nullptr);
  for (const Span& span : spans_) global_.access_remote(issue_, span, use);
}

// A copy counts as made both when it starts and when it has ended, so another core is ordered only before the
// one or after the other.
void CoreCheck::access_by_engine(const AsyncCopy& copy) {
  issue(copy.instruction, PIPE_MTE3);
  for (const auto& [data, use] : {std::pair(copy.from, GlobalUse::Load), {copy.to, GlobalUse::Store}}) {
    const Span span = {address_of(data), copy.bytes};
    if (is_local(data)) {
      global_.access(issue_, span, use);
    } else {
      global_.access_remote(issue_, span, use);
    }
  }
  hand_over(PIPE_ALL, PIPE_ALL);
  fence();
}

void CoreCheck::start_copy(const AsyncCopy& copy) {
  const auto inside = enter();
  for (const AsyncCopy& ended : global_.copies().make_room(copy.event)) access_by_engine(ended);
  access_by_engine(copy);
  global_.copies().add(copy);
}

void CoreCheck::await_copies(const CopyEvent& event) {
  const auto inside = enter();
  for (const AsyncCopy& ended : global_.copies().take_up_to(event)) access_by_engine(ended);
}

void CoreCheck::access_plainly(const volatile void* data, int64_t bytes, PlainUse use,
                               const void* code) noexcept {
  const int64_t address = address_of(data);
  const bool is_on_stack = address < stack_top_ && address > address_of(__builtin_frame_address(0));
  if (is_on_stack || bytes <= 0) return;
  const std::optional<TileType> location = core_->location_of(address);
  if (!location && global_.is_exempt(address, bytes, code)) return;
  try {
    return check_plainly({address, bytes}, use, code, location);
  } catch (...) {
    error_ = std::current_exception();
  }
  std::longjmp(way_out_, 1);
}

void CoreCheck::check_plainly(const Span& span, PlainUse use, const void* code,
                              std::optional<TileType> location) {
  const auto inside = enter();
  end_instruction();
  if (core_->state.in_auto_mode()) clocks_.wait(PIPE_ALL, clocks_.after(PIPE_ALL));
  if (!location) return global_.access_plainly(span, use, code);

  const auto bytes = static_cast<int32_t>(std::min<int64_t>(span.bytes, address_limit(*location)));
  auto* const data = reinterpret_cast<uint8_t*>(span.begin);  // NOLINT(performance-no-int-to-ptr)
  const TileView elements = {data, 1, bytes, 1, bytes, *location, Type::UInt8, Order::ND};
  issue_ = clocks_.issue({"plain C++", site_of_code(code, task_->chip)}, PIPE_S);
  buffers_.access(issue_, only_loads(use) ? reads(elements) : writes(elements));
}

void CoreCheck::flush(CallSite site, const volatile void* address, bool everything) {
  const auto inside = enter();
  settle();
  global_.flush({"dcci", site}, address_of(address), everything);
}

void CoreCheck::fence() {
  const auto inside = enter();
  end_instruction();
  if (core_->state.in_auto_mode()) hand_over(PIPE_ALL, PIPE_ALL);
  global_.fence();
}

std::vector<CoreCheck::Flag>::iterator CoreCheck::find_flag(pipe_t from, pipe_t to, int id) {
  return std::ranges::find_if(
      flags_, [&](const Flag& each) { return each.from == from && each.to == to && each.id == id; });
}

void CoreCheck::report_left_set(const Flag& flag) {
  if (flag.id < kAutomaticIds)
    return object(Rule::Flag, {"an Event", flag.site}, "is recorded, but never waited for. Add a Wait()");
  object(
      Rule::Flag, {"set_flag", flag.site},
      "{} is left set when the kernel ends, so the next kernel on this core would pass its wait too early. "
      "Add a wait_flag for it",
      flag_name(flag.from, flag.to, flag.id));
}

void CoreCheck::raise_flag(CallSite site, pipe_t from, pipe_t to, int id) {
  const auto inside = enter();
  if (const auto flag = find_flag(from, to, id); flag != flags_.end()) {
    const bool is_event = id < kAutomaticIds;
    report({Rule::Flag, {is_event ? "an Event" : "set_flag", site}, flag->site},
           "{} again before the wait for the one at {}. A flag is one bit, so one of the two is lost and the "
           "core may hang. Wait between them, or use another {}",
           is_event ? "is recorded" : flag_name(from, to, id) + " sets its flag", position(flag->site),
           is_event ? "Event" : "id");
  }
  if (flags_.size() == kMostFlags) {
    report_left_set(flags_.front());
    flags_.erase(flags_.begin());
  }
  settle();
  flags_.push_back({from, to, id, site, clocks_.after(from)});
}

void CoreCheck::await_flag(CallSite site, pipe_t from, pipe_t to, int id) {
  const auto inside = enter();
  const auto flag = find_flag(from, to, id);
  if (flag == flags_.end()) return report_never_set(site, from, to, id);
  settle();
  clocks_.wait(to, flag->clock);
  flags_.erase(flag);
}

void CoreCheck::hand_over(pipe_t from, pipe_t to) {
  const auto inside = enter();
  settle();
  clocks_.wait(to, clocks_.after(from));
}

BlockClocks CoreCheck::publish(pipe_t pipe) {
  const auto inside = enter();
  end_turn();
  global_.publish();
  return clocks_.publish(pipe);
}

void CoreCheck::learn(pipe_t pipe, const BlockClocks& clocks) {
  const auto inside = enter();
  settle();
  global_.learn(pipe, clocks);
}

void CoreCheck::send_signal(const Instruction& instruction, const void* word, int bytes, SignalUse use,
                            std::optional<Change> change) {
  const auto inside = enter();
  settle();
  global_.send_signal(instruction, {address_of(word), bytes}, use, change);
}

void CoreCheck::read_signal(const Instruction& instruction, const void* word, int bytes) {
  const auto inside = enter();
  settle();
  global_.read_signal(instruction, {address_of(word), bytes});
}

void CoreCheck::take_signal(const Instruction& instruction, const void* word, int bytes,
                            std::optional<Condition> awaited) {
  const auto inside = enter();
  global_.take_signal(instruction, {address_of(word), bytes}, awaited);
}

}  // namespace tilestitch::tiles
