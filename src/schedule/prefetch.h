// A task comes from the submitter's cache, and its words can be found only once it has come.
#pragma once

#include <algorithm>

#include "schedule/task.h"

namespace tilestitch::schedule {

// For a thread that goes through consecutive tasks: how many ahead it should fetch each.
inline constexpr size_t kTasksAhead = 16;
inline constexpr size_t kWordsAhead = 8;

// The first few cache lines of its predecessors and arguments.
inline void prefetch_words(const Task& task) {
  constexpr ptrdiff_t kLineWords = 8;
  const uint64_t* const first = task.predecessors();
  const ptrdiff_t count = std::min(task.words + task.word_count - first, 3 * kLineWords);
  for (ptrdiff_t word = 0; word < count; word += kLineWords) __builtin_prefetch(first + word);
  if (count > 0) __builtin_prefetch(first + count - 1);
}

}  // namespace tilestitch::schedule
