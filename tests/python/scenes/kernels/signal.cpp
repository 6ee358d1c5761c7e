// Adds `amount` to a peer's signal, and waits until its own is at least `least`. Then it appends a digit to
// each element of a matrix, so that the elements tell which tasks ran, and in which order.
#include <pto/pto-inst.hpp>

#include "platform_comm/comm_context.h"
#include "tensor.h"

extern "C" __aicore__ void kernel_entry(__gm__ int64_t* args) {
  const auto* x = reinterpret_cast<__gm__ ChipTensor*>(args[0]);
  const auto* context = reinterpret_cast<__gm__ CommContext*>(args[1]);
  const auto peer = static_cast<uint32_t>(args[2]);
  const auto amount = static_cast<int32_t>(args[3]);
  const auto least = static_cast<int32_t>(args[4]);
  const auto digit = static_cast<int32_t>(args[5]);
  if (context != nullptr) {
    pto::comm::Signal theirs(reinterpret_cast<__gm__ int32_t*>(context->windowsIn[peer]));
    pto::comm::Signal own(reinterpret_cast<__gm__ int32_t*>(context->windowsIn[context->rankId]));
    pto::comm::TNOTIFY(theirs, amount, pto::comm::NotifyOp::AtomicAdd);
    pto::comm::TWAIT(own, least, pto::comm::WaitCmp::GE);
  }
  __gm__ int32_t* first = reinterpret_cast<__gm__ int32_t*>(x->buffer.addr) + x->start_offset;
  for (uint32_t row = 0; row < x->shapes[0]; ++row) {
    for (uint32_t column = 0; column < x->shapes[1]; ++column) {
      __gm__ int32_t& element = first[row * x->strides[0] + column * x->strides[1]];
      element = 10 * element + digit;
    }
  }
}
