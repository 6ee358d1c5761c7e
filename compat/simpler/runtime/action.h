// A task or an element access of an orchestration, and its uses of tensors.
#pragma once

#include "storage.h"

namespace tilestitch::simpler {

struct Action {
  // A marker takes part in the order but touches nothing. A read or a write is the orchestration's own.
  enum class Kind : uint8_t { Kernel, Marker, Read, Write };

  detail::TaskId id;
  Kind kind;
  const char* name;
  Site site;
  bool manual;
};

struct TensorUse {
  TensorUse(const ChipTensor& tensor, TensorArgType tag, Storage& storage, bool is_ordered)
      : tensor(&tensor),
        tag(tag),
        storage(&storage),
        view{storage.whole.handle, region_of(tensor)},
        is_ordered(is_ordered) {}

  bool is_new() const { return tag == TensorArgType::OUTPUT; }
  bool writes() const { return tag != TensorArgType::INPUT && tag != TensorArgType::NO_DEP; }

  const ChipTensor* tensor;
  TensorArgType tag;
  Storage* storage;
  detail::TensorView view;
  bool is_ordered;            // By the stitcher.
  bool is_predicate = false;  // simpler makes no edge for the element that a predicate tests.
  int32_t word = detail::Operand::kNoWord;
};

}  // namespace tilestitch::simpler
