// The description of one run. call.py writes it, and passes it as the tensor argument "simpler call".
#pragma once

#include <tilestitch_simpler/basics.h>

namespace tilestitch::simpler {

// The records follow it, in the order of their counts.
struct Call {
  struct Kernel {
    char name[64];
    int32_t id;
    int32_t is_cube;
  };

  // Memory from Worker.malloc.
  struct Block {
    uint64_t address;
    uint64_t bytes;
  };

  struct Tensor {
    char name[64];              // Of the argument that holds a host tensor.
    uint64_t address;           // Of a tensor on the device, else 0.
    uint32_t must_be_restored;  // It is an input, so the caller is to see no write to it.
    uint32_t dtype;
    uint32_t ndims;
    uint32_t shapes[MAX_TENSOR_DIMS];
    uint32_t strides[MAX_TENSOR_DIMS];
  };

  const Kernel* kernels() const { return reinterpret_cast<const Kernel*>(this + 1); }
  const Block* blocks() const { return reinterpret_cast<const Block*>(kernels() + kernel_count); }
  const Tensor* tensors() const { return reinterpret_cast<const Tensor*>(blocks() + block_count); }
  const uint64_t* scalars() const { return reinterpret_cast<const uint64_t*>(tensors() + tensor_count); }

  int32_t is_waiting;  // Set while the orchestration waits for a tensor's element.
  int32_t log_level;   // As Python's logging numbers them.
  int64_t check;
  int32_t kernel_count;
  int32_t block_count;
  int32_t tensor_count;
  int32_t scalar_count;
};

}  // namespace tilestitch::simpler
