// One thing that an orchestration does, as the order check is told of it.
#pragma once

#include <tilestitch_simpler/memories.h>

namespace tilestitch::simpler {

struct Step {
  // A marker takes part in the order but touches nothing. A read or a write is the orchestration's own.
  enum class Kind : uint8_t { Kernel, Marker, Read, Write };

  detail::TaskId id;
  Kind kind;
  const char* name;
  Site site;
  bool manual;
};

// A tensor that a task names.
struct Use {
  const ChipTensor* tensor;
  TensorArgType tag;
  Memory* memory;
  detail::TensorView view;
  int32_t word = detail::Operand::kNoWord;
  bool is_predicate = false;  // simpler makes no edge for the element that a predicate tests.

  bool writes() const { return tag != TensorArgType::INPUT && tag != TensorArgType::NO_DEP; }
};

// Stands in for OrderCheck, which takes a while to compile.
struct NoCheck {
  static constexpr bool kOn = false;

  void add(const Step& /*step*/, const std::vector<Use>& /*uses*/, const std::vector<detail::TaskId>& /*after*/) {}
  void forget(const Memory& /*memory*/) {}
};

}  // namespace tilestitch::simpler
