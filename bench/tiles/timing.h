// What the timings of tile instructions share.
#pragma once

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include <pto/pto-inst.hpp>

namespace timing {

using namespace pto;
using Work = std::function<void()>;

// Prints the best time of each rival. The first is ours.
void report(const std::string& name, const std::vector<Work>& rivals);
void require(bool right, const std::string& name);

// Times work whose peer is the NumPy expression of the same name, and then checks one element of its result.
template <class Result>
void measure(const char* name, const Result& result, int index, double expected, const Work& work) {
  report(name, {work});
  require(std::fabs(result.data()[index] - expected) <= 1e-6 * std::fabs(expected), name);
}

// A tile in the given 32 KiB of the Vec buffer, whose element i is value(i).
template <class T, int kRows = 64, int kCols = 128, class Value>
Tile<TileType::Vec, T, kRows, kCols> tile_of(int slot, const Value& value) {
  Tile<TileType::Vec, T, kRows, kCols> tile;
  TASSIGN(tile, slot << 15);
  for (int i = 0; i < kRows * kCols; ++i) tile.data()[i] = value(i);
  return tile;
}

// Each file in families/ defines one of these. It is compiled for a5, which has the most instructions.
struct Family {
  explicit Family(void (*time)());
};

void time_families();

}  // namespace timing
