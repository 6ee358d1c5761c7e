// Runs a few threads in every order of their atomic operations, on one real thread.
//
// A thread is a function from one small phase to the next. To take a step it is run again from the start of
// its phase, with the results of its earlier operations played back, until it has made one more.
#pragma once

#include <array>
#include <csetjmp>
#include <cstdint>
#include <functional>
#include <vector>

namespace interleavings {

struct Thread {
  int phase = 0;
  std::vector<uint64_t> results;

  auto operator<=>(const Thread&) const = default;  // NOLINT(modernize-use-nullptr): it sees a 0.
};

struct State {
  std::array<uint64_t, 6> memory{};
  std::vector<Thread> threads;

  auto operator<=>(const State&) const = default;  // NOLINT(modernize-use-nullptr): it sees a 0.
};

// Of the step that is being taken.
inline struct {
  State* state;
  Thread* thread;
  size_t played;
  bool has_moved;
  std::jmp_buf stop;
} current;

// One atomic operation on a word of the memory. It is not made unless `is_enabled`.
template <class Operation>
uint64_t operate(int word, Operation operation, bool (*is_enabled)(uint64_t) = nullptr) {
  uint64_t& value = current.state->memory[word];
  if (current.thread == nullptr) return operation(value);
  std::vector<uint64_t>& results = current.thread->results;
  if (current.played == results.size()) {
    if (current.has_moved || (is_enabled != nullptr && !is_enabled(value))) std::longjmp(current.stop, 1);
    current.has_moved = true;
    results.push_back(operation(value));
  }
  return results[current.played++];
}

// Says that the thread is where it would be without its last `count` operations, but for the very last few.
inline void forget(int count, int but_last) {
  std::vector<uint64_t>& results = current.thread->results;
  results.erase(results.end() - count, results.end() - but_last);
  current.played = results.size();
}

// The functions must own nothing with a destructor. Returns false if the thread is blocked.
[[gnu::noinline]] inline bool step(State& state, size_t index, const std::function<int(int)>& next_phase) {
  current.state = &state;
  current.thread = &state.threads[index];
  current.played = 0;
  current.has_moved = false;
  if (setjmp(current.stop) == 0) *current.thread = {next_phase(current.thread->phase), {}};
  current.thread = nullptr;
  return current.has_moved;
}

}  // namespace interleavings
