#include "tensor.h"

extern "C" __aicore__ void kernel_entry(__gm__ int64_t* args) {
  *reinterpret_cast<__gm__ float*>(reinterpret_cast<__gm__ ChipTensor*>(args[0])->buffer.addr) = 42;
}
