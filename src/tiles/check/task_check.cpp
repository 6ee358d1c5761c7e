#include "tiles/check/task_check.h"

#include <algorithm>
#include <map>
#include <mutex>

#include <fmt/ranges.h>
#include <tilestitch/error.h>

#include "tiles/instructions/moves/atomic.h"

namespace tilestitch::tiles {
namespace {

using detail::Role;

// A signalling NaN as float and as bfloat16_t, and a NaN as half.
constexpr uint64_t kUndefined = 0xffa5ffa5ffa5ffa5;

// The most that the checker copies of one view for each task.
constexpr int64_t kMostBytesCopied = 16 << 10;

constexpr unsigned bit(Role role) {
  return 1U << static_cast<int>(role);
}

constexpr unsigned kOverwritable = bit(Role::Out) | bit(Role::InOut);

unsigned roles_for(GlobalUse use) {
  if (use == GlobalUse::Load) return kOverwritable | bit(Role::In);
  return use == GlobalUse::Add ? kOverwritable | bit(Role::Accum) : kOverwritable;
}

}  // namespace

struct RunCheck::State {
  explicit State(std::function<bool(uint64_t, uint64_t)> ordered) : lines(std::move(ordered)) {}

  SharedLines lines;
  std::mutex mutex;
  std::map<int64_t, int64_t> undefined;  // From the start of scratch to its end.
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
  state_->undefined.erase(state_->undefined.lower_bound(begin), state_->undefined.lower_bound(end));
  if (!has_values) state_->undefined[begin] = end;
}

TaskCheck::TaskCheck(RunCheck& run, ChipId chip, std::string kernel, uint64_t task,
                     std::vector<CheckedView> views)
    : state_(std::make_unique<State>(*run.state_, chip, std::move(kernel), task, std::move(views))) {}

TaskCheck::~TaskCheck() = default;

TaskCheck::State::State(RunCheck::State& run, ChipId chip, std::string kernel, uint64_t task,
                        std::vector<CheckedView> views)
    : chip(chip), lines(run.lines, task, std::move(kernel)) {
  views_.reserve(views.size());
  for (CheckedView& view : views) {
    const ViewBytes bytes(view);
    views_.push_back({std::move(view), bytes});
    lines.add(views_.back(), bytes);
  }
  const std::lock_guard lock(run.mutex);
  for (View& view : views_) {
    const auto after = run.undefined.upper_bound(view.bytes.begin);
    view.undefined = after != run.undefined.begin() && view.bytes.begin < std::prev(after)->second;
    view.read_only = std::ranges::none_of(views_, [&](const View& other) {
      return other.role != Role::In && other.bytes.begin < view.bytes.end &&
             view.bytes.begin < other.bytes.end;
    });
    const int64_t runs = view.bytes.runs();
    if (view.read_only && runs * view.bytes.run_bytes <= kMostBytesCopied) view.runs_copied = runs;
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

bool TaskCheck::State::check_access(const Instruction& instruction, const Span& span, Type type,
                                    GlobalUse use) const {
  const unsigned roles = roles_for(use);
  auto view = std::ranges::find_if(views_, [&](const View& each) {
    return (bit(each.role) & roles) != 0 && each.bytes.plainly_contains(span);
  });
  const bool in_one_view = view != views_.end();
  if (!in_one_view) {
    if (const int64_t outside = first_outside(span, roles); outside != -1)
      reject_access(instruction, outside, use);
    view = std::ranges::find_if(views_, [&](const View& each) { return each.bytes.room(span.begin) > 0; });
  }
  if (view->undefined && (use == GlobalUse::Load || use == GlobalUse::Add)) {
    check_defined(instruction, *view, span, type);
  }
  return !in_one_view || !view->read_only;
}

void TaskCheck::State::reject_access(const Instruction& instruction, int64_t address, GlobalUse use) const {
  const View* nearest = nullptr;
  const auto distance = [&](const View& view) {
    return std::max<int64_t>({view.bytes.begin - address, address - view.bytes.end + 1, 0});
  };
  for (const View& view : views_) {
    if (view.bytes.room(address) > 0) {
      const char* const name = view.name.c_str();
      if (view.role == Role::In)
        fail(instruction, "stores to {}, which is an In. Declare it Out or InOut", name);
      if (use == GlobalUse::Load) {
        fail(instruction, "loads from {}, which is an Accum that others may be adding to. Declare it InOut",
             name);
      }
      fail(instruction,
           "is a plain store to {}, which is an Accum. Store with AtomicType::AtomicAdd, "
           "or declare it Out or InOut",
           name);
    }
    if (nearest == nullptr || distance(view) < distance(*nearest)) nearest = &view;
  }

  const char* const verb = use == GlobalUse::Load ? "loads" : "stores";
  if (nearest == nullptr) fail(instruction, "{} outside the views that the task was given", verb);
  fail(instruction,
       "{} outside the views that the task was given: at offset {} from {}, which has shape ({}) and "
       "strides ({})",
       verb, (address - address_of(nearest->data)) / nearest->element_bytes, nearest->name,
       fmt::join(nearest->shape, nearest->shape + nearest->rank, ", "),
       fmt::join(nearest->stride, nearest->stride + nearest->rank, ", "));
}

void TaskCheck::State::check_defined(const Instruction& instruction, const View& view, const Span& span,
                                     Type type) {
  // Any one integer could be the pattern by chance, but not eight bytes of them.
  const bool has_nan = type <= Type::BFloat16 && view.element_bytes == bytes_of(type);
  const int width = has_nan ? bytes_of(type) : 8;
  const Simd& loops = simd();
  AddressLock lock;  // Another task may be adding to the same bytes.
  for (int64_t index = 0; index < span.count; ++index) {
    const auto* const run = reinterpret_cast<const uint8_t*>(span.run(index));
    if (view.role == Role::Accum) lock.cover(run, run + span.bytes - 1);
    if (loops.contains(run, span.bytes, kUndefined, width)) {
      fail(instruction,
           "reads scratch that nothing has written, in {}. Write it first, or make it with g.zeros",
           view.name);
    }
  }
}

// Other tasks may be writing these bytes, but their values are not used.
[[gnu::no_sanitize_thread]] void TaskCheck::State::touch_views() const {
  for (const View& view : views_) {
    if (view.bytes.begin == view.bytes.end) continue;
    for (const int64_t address : {view.bytes.begin, view.bytes.end - 1}) {
      [[maybe_unused]] const uint8_t byte = *reinterpret_cast<const volatile uint8_t*>(address);
    }
  }
}

void TaskCheck::State::copy_inputs(std::string& copy) const {
  copy.clear();
  for (const View& view : views_) {
    for (int64_t index = 0; index < view.runs_copied; ++index) copy += view.bytes.contents(index);
  }
}

void TaskCheck::State::compare_inputs(std::string_view copy) const {
  for (const View& view : views_) {
    for (int64_t index = 0; index < view.runs_copied; ++index) {
      if (!copy.starts_with(view.bytes.contents(index))) {
        throw RunError(
            fmt::format("the kernel stores to {}, which is an In. Declare it Out or InOut", view.name));
      }
      copy.remove_prefix(view.bytes.run_bytes);
    }
  }
}

}  // namespace tilestitch::tiles
