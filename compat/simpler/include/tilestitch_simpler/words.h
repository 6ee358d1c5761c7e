// How a task's arguments travel to its kernel: the number of tensors, the number of scalars, the used words
// of each ChipTensor, and the scalars. They hold no pointer to themselves, so they may be copied and
// replayed.
#pragma once

#include <tilestitch_simpler/chip_tensor.h>

namespace tilestitch::simpler {

inline constexpr uint32_t kCountWords = 2;
inline constexpr uint32_t kTensorWords = 12;
inline constexpr uint32_t kMostWords = kCountWords + MAX_TENSOR_ARGS * kTensorWords + MAX_SCALAR_ARGS;

static_assert(offsetof(ChipTensor, strides) + sizeof(ChipTensor::strides) <= kTensorWords * sizeof(uint64_t));

}  // namespace tilestitch::simpler
