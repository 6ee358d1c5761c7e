#include "tiles/check/byte_set.h"

#include <random>

#include <gtest/gtest.h>

namespace {

using tilestitch::tiles::ByteSet;
using tilestitch::tiles::Span;

// Short spans make more ranges than the set keeps, and long ones join them.
TEST(ByteSet, AgreesWithAnArrayOfBooleans) {
  std::mt19937 random(2);
  const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
  ByteSet set;
  for (int round = 0; round < 300; ++round) {
    set.clear();
    std::vector<bool> members(8192);
    const int64_t longest = round % 2 == 0 ? 8 : 600;
    for (int step = 0; step < 200; ++step) {
      Span span = {below(4096), 1 + below(longest)};
      if (below(3) == 0) span = {span.begin, span.bytes, 2 + below(4), span.bytes + 1 + below(64)};
      const int64_t action = below(8);
      int64_t missing = -1;
      for (int64_t run = 0; run < span.count; ++run) {
        for (int64_t byte = span.run(run); byte < span.run(run) + span.bytes; ++byte) {
          if (action < 5) members[byte] = action < 4;
          if (missing < 0 && !members[byte]) missing = byte;
        }
      }
      if (action < 5) set.assign(span, action < 4);
      if (action >= 4) {
        ASSERT_EQ(set.first_missing(span), missing) << round << ", " << step;
      }
    }
    ASSERT_EQ(set.count(), std::ranges::count(members, true));
  }
}

}  // namespace
