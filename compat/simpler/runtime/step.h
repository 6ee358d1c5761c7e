// One thing that an orchestration does, and the tensors that it names.
#pragma once

#include "memory.h"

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

struct Use {
  Use() = default;  // Of an output that is yet to be allocated.
  Use(const ChipTensor& tensor, TensorArgType tag, Memory& memory, bool is_ordered)
      : tensor(&tensor),
        tag(tag),
        memory(&memory),
        view{memory.whole.handle, region_of(tensor)},
        is_ordered(is_ordered) {}

  bool is_new() const { return tag == TensorArgType::OUTPUT; }
  bool writes() const { return tag != TensorArgType::INPUT && tag != TensorArgType::NO_DEP; }

  const ChipTensor* tensor = nullptr;
  TensorArgType tag = TensorArgType::OUTPUT;
  Memory* memory = nullptr;
  detail::TensorView view{};
  bool is_ordered = false;    // By the stitcher.
  bool is_predicate = false;  // simpler makes no edge for the element that a predicate tests.
  int32_t word = detail::Operand::kNoWord;
};

}  // namespace tilestitch::simpler
