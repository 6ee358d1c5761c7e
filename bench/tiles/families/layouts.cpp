// Transposition and convolution.
#include "timing.h"

namespace timing {
namespace {

const Family kLayouts([] {
  tile_of<float>(0, [](int i) { return i; });  // Fills the planes.
  const auto result = tile_of<float>(1, [](int) { return 0; });
  ConvTile<TileType::Vec, float, 8192, Layout::NCHW, ConvTileShape<1, 64, 8, 16>> planes;
  ConvTile<TileType::Vec, float, 8192, Layout::NC1HWC0, ConvTileShape<1, 8, 8, 16, 8>> blocks;
  TASSIGN(planes, 0), TASSIGN(blocks, 1 << 15);
  const auto tmp = tile_of<float>(2, [](int) { return 0; });
  measure("TTRANS to NC1HWC0", result, 1, 128, [&] { TTRANS(blocks, planes, tmp); });

  // A 2 x 2 filter has 64 positions in 9 x 9 pixels, and 128 elements with 32 channels.
  ConvTile<TileType::Mat, float, 4 * 81 * 8, Layout::NC1HWC0, ConvTileShape<1, 4, 9, 9, 8>> image;
  TileLeft<float, 64, 128> left;
  TASSIGN(image, 0), TASSIGN(left, 0);
  TEXPANDS(image, 1);
  image.SetFmapH(9), image.SetFmapW(9), image.SetChannelSize(32);
  image.SetFilterH(2), image.SetFilterW(2), image.SetDstStride(4);
  SETFMATRIX(image), SET_IMG2COL_RPT(image);
  report("TIMG2COL", {[&] { TIMG2COL(left, image); }});
});

}  // namespace
}  // namespace timing
