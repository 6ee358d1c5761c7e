// Shows the bytes 0 to 255 as each element type, and in each layout.
#include "tiles.h"

template <class T, int kPerByte = 1>
void show() {
  Tile<TileType::Vec, T, 8, kPerByte * 32 / sizeof(T)> typed;
  TASSIGN(typed, 0);
  TPRINT<PrintFormat::Width10_Precision6>(typed);  // stop: typed
}

template <class... Types>
void show_each() {
  (show<Types>(), ...);
}

TILESTITCH_KERNEL(ts::In<uint8_t> codes, ts::In<half> a, ts::In<half> turned) {
  Tile<TileType::Vec, uint8_t, 8, 32> bytes;
  Matrix<uint8_t, 8, 32> all_codes(codes.data());
  TASSIGN(bytes, 0);
  TLOAD(bytes, all_codes);
  show_each<float, half, bfloat16_t, int8_t, uint16_t, int32_t, uint64_t>();
  show_each<float8_e4m3_t, float8_e5m2_t, float8_e8m0_t, hifloat8_t>();
  show<int4b_t, 2>();
  show<float4_e2m1x2_t, 2>();
  show<float4_e1m2x2_t, 2>();

  Tile<TileType::Vec, uint8_t, 8, 32, BLayout::RowMajor, DYNAMIC, DYNAMIC> part(2, 3);
  Tile<TileType::Vec, uint8_t, 32, 8, BLayout::ColMajor> columns;
  Tile<TileType::Vec, int4b_t, 64, 8, BLayout::ColMajor> nibbles;
  ConvTile<TileType::Vec, uint8_t, 256, Layout::NCHW, ConvTileShape<1, 2, 4, 32>> image;
  TASSIGN(part, 0);
  TASSIGN(columns, 0);
  TASSIGN(nibbles, 0);
  TASSIGN(image, 0);
  GlobalTensor<half, Shape<1, 1, 2, 2, 3>, Stride<1, 1, 256, 32, 2>> strided(a.data());
  GlobalTensor<half, TileShape2D<half, 16, 32, Layout::NZ>, BaseShape2D<half, 16, 32, Layout::NZ>, Layout::NZ>
      boxes(a.data());
  Matrix<int4b_t, 8, 64> packed(reinterpret_cast<int4b_t*>(codes.data()));
  const bfloat16_t scale = 2.5F;
  TPRINT(part);  // stop: layouts
  TPRINT(columns);
  TPRINT(nibbles);
  TPRINT(image);
  TPRINT<PrintFormat::Width8_Precision2>(strided);
  TPRINT(boxes);
  TPRINT(packed);
  cce::printf("%f %.1f %d %3d|%-3d|%x %s %.2s %c%%\n", scale, a.data()[1], turned.shape(1), block_idx, -1, -1,
              "text", "text", 'c');
  cce::printf("%*.*f %d %f %llu %y %d\n", 6, 2, 0.5F, 1.5F, 2, ~uint64_t{0});
}
