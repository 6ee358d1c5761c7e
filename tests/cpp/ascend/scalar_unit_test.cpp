// The emulator's atomic additions, against a thread that stands for another chip's process.
#include <gtest/gtest.h>

#include <latch>
#include <thread>

#include "npu/npu.h"
#include "toolchain/intrinsics.h"

namespace tilestitch::emulator {

const Part& emulated_part() {
  return kParts[0];
}

ScalarUnit& this_scalar_unit() {
  thread_local ScalarUnit unit;
  return unit;
}

namespace {

// Each of two threads adds 1 and takes it away again, and then adds it for good.
template <class T, class Add>
float sum_of_two_chips(const Add& add) {
  T sum = T(0);
  std::latch start(2);
  const auto chip = [&] {
    start.arrive_and_wait();
    for (int round = 0; round < 200'001; ++round) add(&sum, T(1 - round % 2 * 2));
  };
  std::jthread other(chip);
  chip();
  other.join();
  return static_cast<float>(sum);
}

template <class T, class Bits>
float stored_sum(atomic_type_t type) {
  return sum_of_two_chips<T>([&](T* sum, T value) {
    set_st_atomic_cfg(type, ATOMIC_SUM);
    st_atomic(std::bit_cast<Bits>(value), reinterpret_cast<Bits*>(sum));
  });
}

TEST(ScalarUnit, LosesNoAdditionToAnotherChip) {
  EXPECT_EQ((stored_sum<int8_t, int8_t>(ATOMIC_S8)), 2);
  EXPECT_EQ((stored_sum<half, int16_t>(ATOMIC_F16)), 2);
  EXPECT_EQ((stored_sum<float, int32_t>(ATOMIC_F32)), 2);
  EXPECT_EQ(sum_of_two_chips<float>(atomicAdd<float>), 2);
  EXPECT_EQ(sum_of_two_chips<int64_t>(atomicAdd<int64_t>), 2);
}

}  // namespace
}  // namespace tilestitch::emulator
