#include "tiles.h"

enum Trial { Crowd = 1, RaceAfterPrint, GetValue, Crash, BadString, Unassigned, PlainLoad };

TILESTITCH_KERNEL(ts::In<half> a, int trial) {
  Tile<TileType::Vec, half, 16, 32> tile, unassigned;
  Matrix<half, 16, 32> from(a.data()), nowhere(nullptr);
  TASSIGN(tile, 0);
  TLOAD(tile, from);
  TPRINT(tile);
  if (trial == Crowd) cce::printf("unfinished");
  if (trial == RaceAfterPrint) TADD(tile, tile, tile);
  if (trial == GetValue) cce::printf("%f\n", tile.GetValue(3));
  if (trial == Crash) TPRINT(nowhere);
  if (trial == BadString) cce::printf("%s\n", reinterpret_cast<const char*>(8));
  if (trial == Unassigned) TPRINT(unassigned);
  if (trial == PlainLoad) cce::printf("%f\n", static_cast<float>(tile.data()[3]));
}
