// The modes and the atomic store of a core's scalar unit, as toolchain/intrinsics.h declares them.
#include <atomic>

#include <tilestitch/element.h>

#include "npu/npu.h"
#include "tiles/cores/resident.h"

namespace tilestitch::emulator {
namespace {

enum AtomicType : uint8_t { kNone, kFloat, kHalf, kInt16, kInt32, kInt8, kBfloat16 };

// Another process may be adding too, through a window.
template <class T>
void add(void* address, const void* bits, int size) {
  if (size != sizeof(T))
    throw std::runtime_error("st_atomic's operand is not as wide as its configured type");
  T value;
  std::memcpy(&value, bits, sizeof value);
  const std::atomic_ref element(*static_cast<T*>(address));
  T seen = element.load();
  T sum;
  do {
    sum = seen;
    sum += value;
  } while (!element.compare_exchange_weak(seen, sum));
}

}  // namespace

TILESTITCH_API int64_t subblock_id() {
  const bool is_hidden = emulated_part().hides_lane && this_scalar_unit().in_kernel;
  return !is_hidden && tiles::core_number() % kSubcores == 2 ? 1 : 0;
}

TILESTITCH_API void check_barrier(bool is_vector_pipe) {
  if (is_vector_pipe && !emulated_part().has_vector_barrier)
    throw std::runtime_error("ccec refuses pipe_barrier(PIPE_V) for this chip");
}

TILESTITCH_API void reset_mask_mode() {
  this_scalar_unit().was_reset.mask_mode = true;
}

TILESTITCH_API void reset_atomic_mode() {
  this_scalar_unit().was_reset.atomic_mode = true;
}

TILESTITCH_API void set_control(uint64_t /*bits*/) {
  this_scalar_unit().was_reset.control = true;
}

TILESTITCH_API void set_atomic_type(int type) {
  if (!emulated_part().stores_any_atomically && type != kNone && type != kInt32)
    throw std::runtime_error("on this chip st_atomic adds only int32; use atomicAdd");
  this_scalar_unit().atomic_type = type;
}

TILESTITCH_API void store_atomically(void* address, const void* bits, int size) {
  switch (this_scalar_unit().atomic_type) {
    case kFloat:
      return add<float>(address, bits, size);
    case kHalf:
      return add<half>(address, bits, size);
    case kBfloat16:
      return add<bfloat16_t>(address, bits, size);
    case kInt8:
      return add<uint8_t>(address, bits, size);
    case kInt16:
      return add<uint16_t>(address, bits, size);
    case kInt32:
      return add<uint32_t>(address, bits, size);
    default:
      std::memcpy(address, bits, size);
  }
}

}  // namespace tilestitch::emulator
