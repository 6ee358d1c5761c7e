#include "schedule/origins.h"

#include <limits>

namespace tilestitch::schedule {
namespace {

// A label may hold a number that differs in each run.
constexpr size_t kScopesKept = 1 << 16;

}  // namespace

void Origins::find_stacks_in(uintptr_t code_begin, uintptr_t code_end, Locate locate) {
  code_begin_ = code_begin;
  code_bytes_ = code_end - code_begin;
  locate_ = std::move(locate);
}

void Origins::begin_run(const void* top) {
  top_ = reinterpret_cast<uintptr_t>(top);
  if (scopes_.size() < kScopesKept) return;
  scope_ids_.clear();
  scopes_.resize(1);
}

StackId Origins::add_stack(const void* frame) {
  std::vector<uintptr_t> addresses;
  walk(frame, [&](uintptr_t address) { addresses.push_back(address); });
  const auto known = stack_ids_.find(addresses);
  if (known != stack_ids_.end()) return known->second;
  if (addresses.empty() || stacks_.size() > std::numeric_limits<StackId>::max()) return 0;
  const std::lock_guard lock(mutex_);
  stacks_.push_back(addresses);
  return stack_ids_[addresses] = static_cast<StackId>(stacks_.size() - 1);
}

ScopeId Origins::open(ScopeId outer, std::string_view text, StackId stack) {
  const auto known = scope_ids_.find(std::make_tuple(outer, stack, text));
  if (known != scope_ids_.end()) return known->second;
  std::string label = label_of(outer);
  label.append(label.empty() || text.empty() ? "" : "/").append(text);
  const std::lock_guard lock(mutex_);
  scopes_.push_back({outer, stack, std::move(label)});
  const std::string_view kept = scopes_.back().label;
  return scope_ids_[std::make_tuple(outer, stack, kept.substr(kept.size() - text.size()))] =
             static_cast<ScopeId>(scopes_.size() - 1);
}

// All at once, as it starts a process.
void Origins::locate_all() {
  std::vector<uintptr_t> unknown;
  for (; located_stacks_ < stacks_.size(); ++located_stacks_) {
    for (const uintptr_t address : stacks_[located_stacks_]) {
      if (lines_.try_emplace(address).second) unknown.push_back(address);
    }
  }
  if (unknown.empty()) return;
  std::vector<std::vector<std::string>> found = locate_(unknown);
  for (size_t i = 0; i < found.size(); ++i) lines_[unknown[i]] = std::move(found[i]);
}

std::vector<std::string> Origins::lines_of(StackId stack) {
  std::vector<std::string> lines;
  for (const uintptr_t address : stacks_[stack])
    lines.insert(lines.end(), lines_[address].begin(), lines_[address].end());
  return lines;
}

Origin Origins::describe(ScopeId scope, StackId stack) {
  const std::lock_guard lock(mutex_);
  locate_all();
  Origin origin = {label_of(scope), lines_of(stack)};
  std::vector<std::string>& callers = origin.callers;
  if (!callers.empty()) callers.erase(callers.begin());  // The call itself.
  for (; scope != 0 && callers.size() < kMostFrames; scope = outer_of(scope)) {
    for (std::string& line : lines_of(scopes_[scope].stack)) callers.push_back(std::move(line));
  }
  return origin;
}

}  // namespace tilestitch::schedule
