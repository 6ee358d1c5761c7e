#pragma once

// A task's part of c, which fills the Acc buffer, and how much of K one step takes. A step multiplies a tile
// of a by two of b, and each of those fills the Right buffer.
struct ManyRows {
  static constexpr int kRows = 128, kCols = 256, kDepth = 128;
};

// Such a product is bound by reading b, so it takes long runs of b's rows.
struct FewRows {
  static constexpr int kRows = 16, kCols = 2048, kDepth = 16;
};
