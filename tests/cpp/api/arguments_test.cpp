#include <unistd.h>

#include <random>
#include <set>

#include <gmock/gmock.h>
#include <tilestitch/tilestitch.h>

#include "run/layout.h"

namespace tilestitch {
namespace {

using run::Layout;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Layout random_layout(std::mt19937& random) {
  const auto between = [&](int low, int high) { return std::uniform_int_distribution(low, high)(random); };
  Region region{between(1000, 1060), 1 << between(0, 3), between(0, kMaxRank)};
  for (int axis = 0; axis < region.rank; ++axis) {
    region.shape[axis] = between(0, 30) == 0 ? 0 : between(1, 3);
    region.stride[axis] = between(-40, 40);
  }
  return Layout(region, /*strides_count_bytes=*/between(0, 1) == 1);
}

void add_bytes(const Layout& layout, int axis, int64_t address, std::vector<int64_t>& bytes) {
  const bool is_element = axis == layout.rank;
  for (int64_t i = 0; i < (is_element ? layout.element_bytes : layout.shape[axis]); ++i) {
    if (is_element) {
      bytes.push_back(address + i);
    } else {
      add_bytes(layout, axis + 1, address + i * layout.byte_stride[axis], bytes);
    }
  }
}

TEST(Overlap, AgreesWithListingEveryByte) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 5000; ++trial) {
    const Layout a = random_layout(random);
    const Layout b = random_layout(random);
    std::vector<int64_t> of_a;
    std::vector<int64_t> of_b;
    add_bytes(a, 0, a.address, of_a);
    add_bytes(b, 0, b.address, of_b);
    const std::set<int64_t> distinct(of_a.begin(), of_a.end());
    ASSERT_EQ(overlaps_itself(a), distinct.size() < of_a.size()) << trial;
    ASSERT_EQ(overlap(a, b), std::ranges::any_of(of_b, [&](int64_t at) { return distinct.contains(at); }))
        << trial;
  }
}

TEST(Overlap, AnswersYesAtItsWorkLimit) {
  // Each stride is 1 more than a multiple of 2^24, and they cannot be taken 2^23 times, so no byte is shared.
  constexpr int64_t kUnit = int64_t{1} << 24;
  const Layout spread(Region{0, 1, 3, {9999, 9999, 9999}, {5 * kUnit + 1, 3 * kUnit + 1, 2 * kUnit + 1}});
  EXPECT_TRUE(overlap(spread, Layout(Region{50'000 * kUnit + kUnit / 2, 1, 0})));
  EXPECT_FALSE(overlap(spread, Layout(Region{50 * kUnit + kUnit / 2, 1, 0})));
}

Results bump(const std::vector<Argument>& arguments) {
  return Device().load(TILESTITCH_SOURCE_DIR "/tests/cpp/api/bump")(arguments);
}

TEST(Arguments, InterleavedInOutsGetTheirCopiesBackEvenIfTheRunFails) {
  int32_t data[] = {0, 0, 0, 0, 0, 50};
  const std::vector<Argument> arguments = {{"a", Array(data, {2}, {3})}, {"b", Array(data + 4, {2}, {-3})}};
  EXPECT_EQ(bump(arguments).at("b").data<int32_t>(), data + 4);
  EXPECT_THAT(data, ElementsAre(1, 10, 0, 1, 10, 50));
  data[0] = 100;
  EXPECT_THAT([&] { bump(arguments); }, ThrowsMessage<ArgumentError>(HasSubstr("too much")));
  EXPECT_THAT(data, ElementsAre(101, 20, 0, 2, 20, 50));
}

TEST(Arguments, OneSwappedViewWithUnevenStridesMayBeGivenTwice) {
  uint8_t bytes[] = {9, 0, 0, 0, 1, 9, 0, 0, 0, 2};
  const int64_t shape = 2;
  const int64_t stride = 5;
  const Array view = Array::from_bytes(bytes + 1, Element::Int32, 1, &shape, &stride, true, /*swapped=*/true);
  bump({{"a", view}, {"b", view}});
  EXPECT_THAT(bytes, ElementsAre(9, 0, 0, 0, 12, 9, 0, 0, 0, 13));
  EXPECT_EQ(view.copy().data<int32_t>()[1], 13);
  EXPECT_THAT([&] { view.data<int32_t>(); }, ThrowsMessage<ArgumentError>(HasSubstr("use copy()")));
}

TEST(Arguments, WhatCannotBeRunIsRefused) {
  int32_t data[2] = {};
  const Argument a("a", Array(data, {1}));
  const Argument broadcast("b", Array(data + 1, {3}, {0}));
  EXPECT_THAT([&] { bump({a, broadcast}); }, ThrowsMessage<ArgumentError>(HasSubstr("overlap each other")));
  Argument absent("b", 0);
  absent.refusal = "b was not loaded";
  EXPECT_THAT([&] { bump({a, absent}); }, ThrowsMessage<ArgumentError>("b was not loaded (program.cpp:5)"));
  EXPECT_THROW(Array(data, {int64_t{1} << 40, int64_t{1} << 40}, {0, 0}), ArgumentError);
  EXPECT_THAT(data, ElementsAre(0, 0));
}

TEST(Host, CallsAKernelAloneAndLoadsAProgramFile) {
  const std::filesystem::path folder = TILESTITCH_SOURCE_DIR "/tests/cpp/api/bump";
  const Device device("cpu", {.threads = 1});
  int32_t words[2] = {};
  const Array both(words, {2});
  device.kernel(folder / "vector/bump.cpp").blocks(3)(both, 2);
  EXPECT_THAT(words, ElementsAre(6, 6));

  const std::filesystem::path file = testing::TempDir() + "bump-" + std::to_string(getpid()) + ".zip";
  build_file(folder, file);
  const Program program = device.load(file);
  remove(file);
  program({{"a", both.slice(0, 0, 1)}, {"b", both.slice(0, 1, 2)}});
  EXPECT_THAT(words, ElementsAre(7, 16));
}

}  // namespace
}  // namespace tilestitch
