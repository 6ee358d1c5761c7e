// What the copies between ranks share.
#pragma once

#include <algorithm>

#include "tiles/estimate/core_timer.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

inline constexpr Size kLargestPiece = {1 << 15, 1 << 15};

// Cuts `shape` into pieces no larger than `piece`. visit gets a function that finds the piece in a tensor.
template <class Visit>
void for_each_piece(const int64_t* shape, Size piece, const Visit& visit) {
  for (int64_t slab = 0; slab < shape[0] * shape[1] * shape[2]; ++slab) {
    const int64_t index[] = {slab / shape[2] / shape[1], slab / shape[2] % shape[1], slab % shape[2]};
    for (int64_t row = 0; row < shape[3]; row += piece.rows) {
      for (int64_t col = 0; col < shape[4]; col += piece.cols) {
        const auto piece_of = [&](const GlobalView& view) {
          const int size = bytes_of(view.type);
          const int64_t* const stride = view.stride;
          const int64_t offset = index[0] * stride[0] + index[1] * stride[1] + index[2] * stride[2];
          uint8_t* const first = static_cast<uint8_t*>(view.data) + offset * size;
          return Matrix{first, size, {stride[3] * size}, {stride[4] * size}}.from(row, col);
        };
        visit(piece_of, static_cast<int>(std::min<int64_t>(piece.rows, shape[3] - row)),
              static_cast<int>(std::min<int64_t>(piece.cols, shape[4] - col)));
      }
    }
  }
}

// One half of a staged copy: the loads or the stores.
void describe_moves(Checker& check, const GlobalView& tensor, const int64_t* shape,
                    std::initializer_list<const TileView*> stages, GlobalUse use);

void time_moves(CoreTimer& timer, const Instruction& instruction, const GlobalView& to,
                const GlobalView& from, const TileView& stage, const TileView* pong);

}  // namespace tilestitch::tiles
