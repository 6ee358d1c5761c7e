// The sizes of the pieces of work, on which the program and the kernels agree.
#pragma once

constexpr int kPage = 128;  // Tokens in a page of the cache, and the most that attend at once.
constexpr int kMostHeadSize = 128;
constexpr int kMostWidth = 8192;    // A norm holds whole rows.
constexpr int kMostStride = 65535;  // Between the rows of a load into Mat, on a2a3.

// An elementwise kernel takes a band of rows and a chunk of columns at once.
constexpr int kBand = 4;
constexpr int kChunk = 2048;
constexpr int kNormBand = 16;  // Rows that are worth a block, which must first load the gain.

// A step of the softmax takes so many scores, in rows of one of two lengths.
constexpr int kScoresInStep = 8192, kShortScores = 256, kLongScores = 1024;
