#include <bitset>
#include <random>

#include <gtest/gtest.h>

#include "runtime/overlap.h"

namespace tilestitch::simpler {
namespace {

using Bytes = std::bitset<1024>;

void mark(const Region& region, int axis, int64_t address, Bytes& bytes) {
  if (axis == region.rank) {
    for (int i = 0; i < region.element_bytes; ++i) bytes.set(static_cast<size_t>(address + i));
    return;
  }
  for (int64_t i = 0; i < region.shape[axis]; ++i) {
    mark(region, axis + 1, address + i * region.stride[axis] * region.element_bytes, bytes);
  }
}

TEST(ShareAByte, AgreesWithMarkingEveryByte) {
  std::mt19937 random(7);
  const auto below = [&random](int limit) { return static_cast<int>(random() % limit); };
  int shared = 0;
  constexpr int kPairs = 20000;
  for (int pair = 0; pair < kPairs; ++pair) {
    Region regions[2];
    Bytes bytes[2];
    for (int i = 0; i < 2; ++i) {
      Region& region = regions[i] = {below(48), 1 << below(3), below(4), {}, {}};
      for (int axis = 0; axis < region.rank; ++axis) {
        region.shape[axis] = below(5);
        region.stride[axis] = below(13);
      }
      mark(region, 0, region.address, bytes[i]);
    }
    const bool expected = (bytes[0] & bytes[1]).any();
    ASSERT_EQ(share_a_byte(regions[0], regions[1]), expected) << "pair " << pair;
    shared += expected ? 1 : 0;
  }
  EXPECT_GT(shared, kPairs / 10);
}

}  // namespace
}  // namespace tilestitch::simpler
