// The labels and the call stacks from which a program's tasks come. A task holds only a number for each.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string_view>
#include <tuple>

#include "base/origin.h"

namespace tilestitch::schedule {

// The labels and recorded functions that are open. 0 is none.
using ScopeId = uint32_t;
// The return addresses in the program's code, up to its entry or a recorded function's. 0 is unknown.
using StackId = uint16_t;

// describe() is for any thread, and the rest for the one that runs the program.
class Origins {
 public:
  // For each return address, the lines of the program that it lies in: several where functions were inlined.
  using Locate =
      std::function<std::vector<std::vector<std::string>>(const std::vector<uintptr_t>& addresses)>;

  static constexpr size_t kLongestLabel = 4096;

  // Without this no stack is known. The code must keep frame pointers.
  void find_stacks_in(uintptr_t code_begin, uintptr_t code_end, Locate locate);

  // `top` is a frame above all of the program's. Scopes of earlier runs may be forgotten.
  void begin_run(const void* top);

  // Of the function with this frame, which the program has called.
  StackId stack_of(const void* frame);

  // A label, or with no text a recorded function that is called from `stack`.
  ScopeId open(ScopeId outer, std::string_view text, StackId stack);
  ScopeId outer_of(ScopeId scope) const { return scopes_[scope].outer; }
  const std::string& label_of(ScopeId scope) const { return scopes_[scope].label; }

  Origin describe(ScopeId scope, StackId stack);

 private:
  // Of a deeper recursion, the innermost calls are kept.
  static constexpr int kMostFrames = 8;
  static constexpr int kRecentBits = 8;

  struct Scope {
    ScopeId outer;
    StackId stack;
    std::string label;  // With those around it.
  };

  struct RecentStack {
    uint64_t hash = 0;
    StackId id = 0;
  };

  template <class Visit>
  void walk(const void* frame, const Visit& visit) const;
  StackId add_stack(const void* frame);
  void locate_all();
  std::vector<std::string> lines_of(StackId stack);

  uintptr_t code_begin_ = 0, code_bytes_ = 0;
  uintptr_t top_ = 0;
  Locate locate_;
  RecentStack recent_[1 << kRecentBits];
  std::map<std::vector<uintptr_t>, StackId> stack_ids_;
  // The text of a key is the end of its scope's label.
  std::map<std::tuple<ScopeId, StackId, std::string_view>, ScopeId> scope_ids_;

  std::mutex mutex_;  // Held to add to these, and by other threads to read them.
  std::deque<Scope> scopes_{1};
  std::vector<std::vector<uintptr_t>> stacks_{1};
  std::map<uintptr_t, std::vector<std::string>> lines_;
  size_t located_stacks_ = 0;
};

// A frame begins with the caller's frame and the return address, on x86-64 and on aarch64.
template <class Visit>
[[gnu::no_sanitize_address]] void Origins::walk(const void* frame, const Visit& visit) const {
  const auto* record = static_cast<const uintptr_t*>(frame);
  for (int depth = 0; depth < kMostFrames && record[1] - code_begin_ < code_bytes_; ++depth) {
    visit(record[1]);
    const uintptr_t caller = record[0];
    if (caller <= reinterpret_cast<uintptr_t>(record) || caller >= top_ || caller % sizeof caller != 0)
      return;
    record = reinterpret_cast<const uintptr_t*>(caller);
  }
}

// It is on the path of every task.
inline StackId Origins::stack_of(const void* frame) {
  constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
  uint64_t hash = 0;
  walk(frame, [&](uintptr_t address) { hash = (hash + address) * kOddMultiplier; });
  RecentStack& recent = recent_[hash >> (64 - kRecentBits)];
  if (recent.hash != hash) recent = {hash, add_stack(frame)};
  return recent.id;
}

}  // namespace tilestitch::schedule
