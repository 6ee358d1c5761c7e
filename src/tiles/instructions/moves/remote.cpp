// Copies between ranks.
#include <algorithm>

#include "tiles/instructions/monitor.h"
#include "tiles/instructions/moves/atomic.h"

namespace tilestitch::tiles {

void copy_global(const Instruction& instruction, const GlobalView& to, const GlobalView& from, bool atomic) {
  for (int axis = 0; axis < 5; ++axis) {
    if (from.shape[axis] > to.shape[axis])
      fail(instruction, "is given a destination that is smaller than the source");
  }
  if (CoreMonitor* monitor = this_core().monitor) monitor->write_unchecked(to);
  const int64_t* const shape = from.shape;
  const int size = bytes_of(to.type);
  for (int64_t slab = 0; slab < shape[0] * shape[1] * shape[2]; ++slab) {
    const int64_t index[] = {slab / shape[2] / shape[1], slab / shape[2] % shape[1], slab % shape[2]};
    const auto matrix = [&](const GlobalView& view) {
      const int64_t offset =
          index[0] * view.stride[0] + index[1] * view.stride[1] + index[2] * view.stride[2];
      return Matrix{static_cast<uint8_t*>(view.data) + offset * size,
                    size,
                    {view.stride[3] * size},
                    {view.stride[4] * size}};
    };
    // Pieces no larger than a tile, as on the device.
    constexpr int64_t kPiece = 1 << 15;
    for (int64_t row = 0; row < shape[3]; row += kPiece) {
      for (int64_t col = 0; col < shape[4]; col += kPiece) {
        const auto rows = static_cast<int>(std::min(kPiece, shape[3] - row));
        const auto cols = static_cast<int>(std::min(kPiece, shape[4] - col));
        if (atomic) {
          add_atomically(matrix(to).from(row, col), matrix(from).from(row, col), to.type, rows, cols);
        } else {
          copy(matrix(to).from(row, col), matrix(from).from(row, col), rows, cols);
        }
      }
    }
  }
}

}  // namespace tilestitch::tiles
