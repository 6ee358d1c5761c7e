// One thing that an orchestration does, as the order check is told of it.
#pragma once

#include "memories.h"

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

}  // namespace tilestitch::simpler
