// The memory behind a program's views.
#pragma once

#include <string>

#include "schedule/task.h"

namespace tilestitch::run {

using schedule::describe;
using schedule::Kernel;
using schedule::Node;
using schedule::Site;
using schedule::Task;

struct Buffer : detail::Handle {
  enum class Kind : uint8_t { Input, InOut, Output, Scratch, Expired };

  Kind kind = Kind::Expired;
  // False for an input that overlaps nothing. No task can write it, so its readers need no order.
  bool tracked = true;
  bool is_symmetric = false;
  stitch::Table* table = nullptr;  // Arguments that overlap share one.
  stitch::Table* users = nullptr;  // Scratch only: the tasks that use it as an unordered operand.
  schedule::ScratchBlock* block = nullptr;
  size_t live_index = 0;  // In Runtime::live_buffers.
  Region whole{};
  Site site;
  std::string name;                    // Empty for scratch.
  const std::string* label = nullptr;  // Under which it was made.
};

inline Buffer& buffer_of(const detail::TensorView& view) {
  return *static_cast<Buffer*>(view.handle);
}

inline bool is_live(const detail::TensorView& view) {
  return view.handle != nullptr && buffer_of(view).kind != Buffer::Kind::Expired;
}

inline stitch::Mode mode_of(detail::Role role, bool deterministic) {
  if (role == detail::Role::In) return stitch::Mode::Read;
  return role == detail::Role::Accum && !deterministic ? stitch::Mode::Accumulate : stitch::Mode::Write;
}

}  // namespace tilestitch::run
