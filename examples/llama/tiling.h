// The rows and outputs of one product of a linear layer, and how deep each of its steps is.
#pragma once

#include <tilestitch/constant.h>

TILESTITCH_CONSTANT(int, width, 576);
TILESTITCH_CONSTANT(int, inner, 1536);  // The MLP's hidden layer.

constexpr int kFewRows = 16;

// Bound by memory, so a step fills Right with whole rows of weights, or with even parts of long ones.
template <class Weight, int kInputs>
struct FewRows {
  static constexpr int kRightBytes = 64 * 1024;
  static constexpr int kMostDepth = sizeof(Weight) == 4 ? 1024 : 2048;
  static constexpr int kSteps = (kInputs + kMostDepth - 1) / kMostDepth;

  static constexpr int kRows = kFewRows;
  // kInputs / kSteps, rounded up to a multiple of 64.
  static constexpr int kDepth = (kInputs + 64 * kSteps - 1) / (64 * kSteps) * 64;
  // The outputs whose weights fit in Right, in whole boxes of 16.
  static constexpr int kFitting = kRightBytes / (kDepth * sizeof(Weight)) / 16 * 16;
  static constexpr int kCols = kFitting < 128 ? kFitting : 128;
};

// Bound by the cube, so a step fills half of each of its buffers.
template <class Weight>
struct ManyRows {
  static constexpr int kRows = 128, kCols = 128, kDepth = 256 / sizeof(Weight);
};
