// ConvTiles of float, for the cases of both chips.
#pragma once

#include "tiles/memory.h"

namespace conformance {

template <TileType kLocation, Layout kLayout, int... kExtents>
auto conv_tile(int slot) {
  ConvTile<kLocation, float, (kExtents * ...), kLayout, ConvTileShape<kExtents...>> tile;
  TASSIGN(tile, slot << 15);
  for (int i = 0; i < tile.bufferSize; ++i) tile.data()[i] = static_cast<float>(i);
  return tile;
}

// Compares each element with a function of its indices.
template <class Conv>
void expect_conv(const char* what, const Conv& tile, const std::function<double(const int*)>& expected) {
  expect(what, grid_at(tile.data(), 1, tile.bufferSize), [&](int, int offset) {
    int at[6];
    for (int axis = tile.totalDimCount - 1; axis >= 0; offset /= static_cast<int>(tile.GetShape(axis--)))
      at[axis] = offset % static_cast<int>(tile.GetShape(axis));
    return expected(at);
  });
}

}  // namespace conformance
