#include "tiles/check/task_check.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>

#include <fmt/ranges.h>

#include "tiles/cores/kernel_call.h"
#include "tiles/instructions/moves/atomic.h"

namespace tilestitch::tiles {
namespace {

using detail::Role;
using View = TaskCheck::State::View;

// A signalling NaN as float and as bfloat16_t, and a NaN as half.
constexpr uint64_t kUndefined = 0xffa5ffa5ffa5ffa5;

constexpr unsigned bit(Role role) {
  return 1U << static_cast<int>(role);
}

constexpr unsigned kOverwritable = bit(Role::Out) | bit(Role::InOut);
constexpr unsigned kAnyRole = kOverwritable | bit(Role::In) | bit(Role::Accum);

unsigned roles_for(GlobalUse use) {
  if (use == GlobalUse::Load) return kOverwritable | bit(Role::In);
  return use == GlobalUse::Add ? kOverwritable | bit(Role::Accum) : kOverwritable;
}

bool may_overlap(const View& view, int64_t begin, int64_t end) {
  return view.bytes.begin < end && begin < view.bytes.end;
}

// With an element's worth on each side, where an allocator keeps nothing that a kernel may use.
std::pair<int64_t, int64_t> tensor_range(const View& view) {
  constexpr int64_t kMargin = 8;
  const int64_t begin = view.origin != nullptr ? address_of(view.origin) : view.bytes.begin;
  return {begin - kMargin, std::max(begin + view.tensor_bytes, view.bytes.end) + kMargin};
}

// The program, or code that the checker does not see, may have written what no kernel has. So a byte is
// undefined only if the unwritten bytes of its word all still hold the pattern.
bool is_undefined_word(const View& view, int64_t word) {
  const WrittenBytes& written = *view.scratch;
  const int64_t origin = address_of(view.origin);
  AddressLock lock;  // Another task may be adding to the same bytes.
  bool has_unwritten = false;
  for (int64_t offset = word; offset < std::min(word + 8, written.size()); ++offset) {
    if (written.first_missing({offset, 1}) < 0) continue;
    const auto* const byte = static_cast<const uint8_t*>(view.origin) + offset;
    if (view.role == Role::Accum) lock.cover(byte, byte);
    if (*byte != static_cast<uint8_t>(kUndefined >> 8 * ((origin + offset) % 2))) return false;
    has_unwritten = true;
  }
  return has_unwritten;
}

// The first undefined byte of the span, counted from the start of the scratch, or -1.
int64_t first_undefined(const View& view, Span span) {
  span.begin -= address_of(view.origin);
  if (span.begin < 0 || span.end() > view.scratch->size() || view.scratch->first_missing(span) < 0) return -1;
  for (int64_t index = 0; index < span.count; ++index) {
    const int64_t end = span.run(index) + span.bytes;
    for (int64_t begin = span.run(index); begin < end;) {
      const int64_t missing = view.scratch->first_missing({begin, end - begin});
      if (missing < 0) break;
      if (is_undefined_word(view, missing / 8 * 8)) return missing;
      begin = missing / 8 * 8 + 8;
    }
  }
  return -1;
}

// "(3, 0)"
std::string index_of(const View& view, int64_t address) {
  std::vector<int> axes(view.rank);
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, std::greater(), [&](int axis) { return view.stride[axis]; });
  int64_t index[kMaxRank] = {};
  int64_t rest = (address - address_of(view.data)) / view.element_bytes;
  for (const int axis : axes) {
    if (view.stride[axis] > 0) index[axis] = std::min(rest / view.stride[axis], view.shape[axis] - 1);
    rest -= index[axis] * view.stride[axis];
  }
  return fmt::format("({})", fmt::join(index, index + view.rank, ", "));
}

}  // namespace

struct RunCheck::State {
  explicit State(std::function<bool(uint64_t, uint64_t)> ordered) : lines(std::move(ordered)) {}

  SharedLines lines;
  std::mutex mutex;
  std::map<int64_t, std::shared_ptr<WrittenBytes>> scratch;  // By its first byte.
};

RunCheck::RunCheck(std::function<bool(uint64_t, uint64_t)> ordered)
    : state_(std::make_unique<State>(std::move(ordered))) {}

RunCheck::~RunCheck() = default;

void RunCheck::allocated(void* data, size_t bytes, bool has_values) {
  const int64_t begin = address_of(data);
  const int64_t end = begin + static_cast<int64_t>(bytes);
  if (!has_values) simd().fill({static_cast<uint8_t*>(data), 0}, kUndefined, 1, end - begin);

  // Forget whatever had this memory before.
  state_->lines.forget(begin, end);
  const std::lock_guard lock(state_->mutex);
  state_->scratch.erase(state_->scratch.lower_bound(begin), state_->scratch.lower_bound(end));
  if (!has_values) state_->scratch[begin] = std::make_shared<WrittenBytes>(end - begin);
}

TaskCheck::TaskCheck(RunCheck& run, ChipId chip, std::vector<CheckedView> views, bool sees_plain_code,
                     PeerStrand peers)
    : state_(std::make_unique<State>(*run.state_, chip, std::move(views), sees_plain_code, peers)) {}

TaskCheck::~TaskCheck() = default;

bool TaskCheck::use_whole_views() const {
  return state_->use_whole_views();
}

TaskCheck::State::State(RunCheck::State& run, ChipId chip, std::vector<CheckedView> views,
                        bool sees_plain_code, PeerStrand peers)
    : chip(chip), sees_plain_code(sees_plain_code), peers(peers), lines(run.lines) {
  views_.reserve(views.size());
  for (CheckedView& view : views) {
    const ViewBytes bytes(view);
    takes_symmetric_ |= view.is_symmetric;
    views_.push_back({std::move(view), bytes});
  }
  const std::lock_guard lock(run.mutex);
  for (View& view : views_) {
    const auto scratch = run.scratch.find(address_of(view.origin));
    if (scratch != run.scratch.end()) view.scratch = scratch->second;
    const bool has_one_role = std::ranges::none_of(views_, [&](const View& other) {
      return other.role != view.role && may_overlap(other, view.bytes.begin, view.bytes.end);
    });
    view.read_only = has_one_role && view.role == Role::In;
    view.adds_only = has_one_role && view.role == Role::Accum;
    if (view.role == Role::Out && sees_plain_code && view.bytes.has_separate_runs())
      view.out = std::make_unique<WrittenBytes>(view.bytes.size());
  }
}

int64_t TaskCheck::State::first_outside(const Span& span, unsigned roles) const {
  for (int64_t index = 0; index < span.count; ++index) {
    for (int64_t address = span.run(index); address < span.run(index) + span.bytes;) {
      int64_t room = 0;
      for (const View& view : views_) {
        if ((bit(view.role) & roles) != 0) room = std::max(room, view.bytes.room(address));
      }
      if (room == 0) return address;
      address += room;
    }
  }
  return -1;
}

const View* TaskCheck::State::admit(const Instruction& instruction, const Span& span, GlobalUse use,
                                    bool is_signal) const {
  const unsigned roles = is_signal && use == GlobalUse::Load ? kAnyRole : roles_for(use);
  for (const View& view : views_) {
    if ((bit(view.role) & roles) != 0 && view.bytes.plainly_contains(span)) return &view;
  }
  if (const int64_t outside = first_outside(span, roles); outside != -1)
    reject_access(instruction, outside, use);
  const auto view =
      std::ranges::find_if(views_, [&](const View& each) { return each.bytes.room(span.begin) > 0; });
  return view == views_.end() ? nullptr : &*view;
}

void TaskCheck::State::reject_access(const Instruction& instruction, int64_t address, GlobalUse use) const {
  // The memory may be read-only, or another object's.
  const Severity severity = use == GlobalUse::Load ? Severity::Error : Severity::Fatal;
  const View* nearest = nullptr;
  const auto distance = [&](const View& view) {
    return std::max<int64_t>({view.bytes.begin - address, address - view.bytes.end + 1, 0});
  };
  for (const View& view : views_) {
    if (view.bytes.room(address) > 0) {
      const char* const name = view.name.c_str();
      if (view.role == Role::In)
        return report({Rule::Role, instruction, {}, severity},
                      "stores to {}, which is an In. Declare it Out or InOut", name);
      if (use == GlobalUse::Load) {
        return object(Rule::Role, instruction,
                      "loads from {}, which is an Accum that others may be adding to. Declare it InOut",
                      name);
      }
      return object(Rule::Role, instruction,
                    "is a plain store to {}, which is an Accum. Store with AtomicType::AtomicAdd, "
                    "or declare it Out or InOut",
                    name);
    }
    if (nearest == nullptr || distance(view) < distance(*nearest)) nearest = &view;
  }

  const std::string where =
      nearest == nullptr
          ? ""
          : fmt::format(": at offset {} from {}, which has shape ({}) and strides ({})",
                        (address - address_of(nearest->data)) / nearest->element_bytes, nearest->name,
                        fmt::join(nearest->shape, nearest->shape + nearest->rank, ", "),
                        fmt::join(nearest->stride, nearest->stride + nearest->rank, ", "));
  report(
      {Rule::View, instruction, {}, severity},
      "{} outside the views that the task was given{}. Check its sizes, or pass the view that it really uses",
      use == GlobalUse::Load ? "loads" : "stores", where);
}

void TaskCheck::State::check_defined(const Instruction& instruction, const View& view, const Span& span,
                                     GlobalUse use) const {
  if (view.scratch && !view.scratch->is_full() && first_undefined(view, span) >= 0) {
    return object(Rule::Undefined, instruction,
                  "reads scratch that nothing has written, in {}. Write it first, or make it with g.zeros",
                  view.name);
  }
  if (!view.out || view.out->is_full()) return;
  bool is_written = true;
  view.bytes.for_each_packed(span,
                             [&](const Span& part) { is_written &= view.out->first_missing(part) < 0; });
  if (is_written || first_outside(span, kAnyRole & ~bit(Role::Out)) == -1) return;
  object(Rule::Role, instruction,
         "{} {}, which is an Out, before the task has written those bytes. An Out's old values may be lost: "
         "declare it {}",
         use == GlobalUse::Load ? "loads from" : "adds to", view.name,
         use == GlobalUse::Load ? "InOut" : "Accum or InOut");
}

void TaskCheck::State::mark_written(const Span& span) const {
  const WrittenBytes* marked = nullptr;
  for (const View& view : views_) {
    if (!view.may_be_undefined() || !may_overlap(view, span.begin, span.end())) continue;
    if (view.out) view.bytes.for_each_packed(span, [&](const Span& part) { view.out->add(part); });
    Span within = span;
    within.begin -= address_of(view.origin);
    if (!view.scratch || view.scratch.get() == marked || within.begin < 0 ||
        within.end() > view.scratch->size())
      continue;
    view.scratch->add(within);
    marked = view.scratch.get();
  }
}

bool TaskCheck::State::use_whole_views() const {
  bool is_defined = true;
  for (const View& view : views_) {
    if (view.role == Role::Out || !view.may_be_undefined()) continue;
    view.bytes.for_each_span([&](const Span& span) { is_defined &= first_undefined(view, span) < 0; });
  }
  for (const View& view : views_) {
    if (view.role != Role::In) view.bytes.for_each_span([&](const Span& span) { mark_written(span); });
  }
  return is_defined;
}

const View* TaskCheck::State::view_of_tensor_at(int64_t address) const {
  for (const View& view : views_) {
    const auto [begin, end] = tensor_range(view);
    if (address >= begin && address < end) return &view;
  }
  return nullptr;
}

std::pair<int64_t, int64_t> TaskCheck::State::gap_around(int64_t address) const {
  std::pair<int64_t, int64_t> gap = {0, INT64_MAX};
  for (const View& view : views_) {
    const auto [begin, end] = tensor_range(view);
    if (end <= address) gap.first = std::max(gap.first, end);
    if (begin > address) gap.second = std::min(gap.second, begin);
  }
  return gap;
}

// Other tasks may be writing these bytes, but their values are not used.
[[gnu::no_sanitize_thread]] void TaskCheck::State::touch_views() const {
  for (const View& view : views_) {
    if (view.bytes.begin == view.bytes.end || view.scratch) continue;
    for (const int64_t address : {view.bytes.begin, view.bytes.end - 1}) {
      [[maybe_unused]] const uint8_t byte = *reinterpret_cast<const volatile uint8_t*>(address);
    }
  }
}

void TaskCheck::State::end_core() const {
  const KernelCall& call = *this_core().call;
  if (++ended_cores_ < int64_t{call.blocks} * call.cores()) return;
  signals.check_untaken();
  check_outs_written();
}

// What is left of undefined scratch is reported only if something reads it.
void TaskCheck::State::check_outs_written() const {
  std::vector<std::string> gaps;
  for (const View& view : views_) {
    if (!view.out || view.out->is_full() || (view.scratch && !view.scratch->is_full())) continue;
    const int64_t missing = view.out->first_missing({0, view.out->size()});
    if (missing < 0) continue;
    const int64_t first = view.bytes.run(missing / view.bytes.run_bytes) + missing % view.bytes.run_bytes;
    gaps.push_back(fmt::format("{} of the {} elements of {} unwritten, the first at {}",
                               (view.out->count_missing() + view.element_bytes - 1) / view.element_bytes,
                               view.out->size() / view.element_bytes, view.name, index_of(view, first)));
  }
  if (gaps.empty()) return;
  const KernelCall& call = *this_core().call;
  caution(
      Rule::Unwritten, {"the call", {call.task.file, call.task.line}},
      "leaves {}, though an Out is declared to be overwritten. Check its number of blocks, here {}, or pass "
      "only the part that it writes, or declare it InOut",
      fmt::format("{}", fmt::join(gaps, "; and ")), call.blocks);
}

}  // namespace tilestitch::tiles
