// Conversions to and from the small floats, and quantisation.
#include "timing.h"

namespace timing {
namespace {

using Column = Tile<TileType::Vec, float, 64, 1, BLayout::ColMajor>;

Column column_of(int address, float value) {
  Column column;
  TASSIGN(column, address);
  for (int i = 0; i < 64; ++i) column.data()[i] = value;
  return column;
}

const Family kConversions([] {
  const auto ramp = [](int i) { return i % 32; };
  const auto floats = tile_of<float>(0, ramp), results = tile_of<float>(1, ramp);
  const auto ints = tile_of<int32_t>(2, ramp);
  const auto halves = tile_of<half>(3, ramp);
  const auto bytes = tile_of<int8_t>(4, ramp);
  const auto twos = column_of(5 << 15, 2);
  Tile<TileType::Vec, float8_e4m3_t, 64, 128> small;
  TASSIGN(small, 4 << 15);

  measure("TCVT to float8", bytes, 1, 0x38, [&] { TCVT(small, floats, RoundMode::CAST_RINT); });
  measure("TCVT from float8", results, 3, 3, [&] { TCVT(results, small, RoundMode::CAST_RINT); });
  measure("TQUANT", bytes, 3, 6, [&] { TQUANT<QuantType::INT8_SYM>(bytes, floats, twos); });
  measure("TDEQUANT", results, 3, 8, [&] { TDEQUANT(results, bytes, twos, twos); });
  measure("TADDDEQRELU", halves, 3, 3, [&] { TADDDEQRELU(halves, ints, ints, 0.5F, ints); });
  measure("TADDRELUCONV", halves, 3, 6, [&] { TADDRELUCONV(halves, floats, floats); });
  measure("TSUBRELUCONV", halves, 0, 4, [&] { TSUBRELUCONV(halves, floats, results); });

  auto exp = tile_of<uint8_t, 1, 256>(5, ramp);
  auto max = tile_of<float, 1, 256>(1, ramp);
  auto scaling = tile_of<float, 1, 512>(2, ramp);
  measure("TQUANT to MXFP8", exp, 0, 123,
          [&] { TQUANT<QuantType::MXFP8>(small, floats, &exp, &max, &scaling); });
});

}  // namespace
}  // namespace timing
