#include "schedule/task.h"

#include <cstring>

namespace tilestitch::schedule {

std::string describe(Site site) {
  return site.line == 0 ? site.file : std::string(site.file) + ":" + std::to_string(site.line);
}

std::string describe(const Task& task) {
  Origins* const origins = task.kernel->origins;
  const Origin origin = origins == nullptr ? Origin() : origins->describe(task.scope, task.stack);
  const std::string& name = task.kernel->name;
  return (task.kernel->is_exchange ? name : "kernel '" + name + "'") + " (task " +
         std::to_string(task.number) + ", called at " + describe(Site{task.file, task.line}) + origin.text() +
         ")";
}

std::string describe_current_exception() {
  try {
    throw;
  } catch (const std::exception& error) {
    return std::string("threw an exception: ") + error.what();
  } catch (...) {
    return "threw something other than a std::exception";
  }
}

bool should_run(const Task& task) {
  if (task.extras == nullptr || !task.extras->has_condition) return true;
  const detail::Condition& condition = task.extras->condition;
  uint64_t bits = 0;
  std::memcpy(&bits, reinterpret_cast<const void*>(condition.address), static_cast<size_t>(condition.bytes));
  const int unused_bits = 64 - 8 * condition.bytes;
  const int64_t value = static_cast<int64_t>(bits << unused_bits) >> unused_bits;

  using Test = detail::Condition::Test;
  switch (condition.test) {
    case Test::Equal:
      return value == condition.value;
    case Test::NotEqual:
      return value != condition.value;
    case Test::Greater:
      return value > condition.value;
    case Test::Less:
      return value < condition.value;
    case Test::GreaterOrEqual:
      return value >= condition.value;
    case Test::LessOrEqual:
      return value <= condition.value;
  }
  return true;
}

}  // namespace tilestitch::schedule
