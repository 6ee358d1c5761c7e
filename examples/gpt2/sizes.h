// The model's sizes, which default to distilgpt2's, and the sizes of the pieces of work.
#pragma once

#include <tilestitch/constant.h>

TILESTITCH_CONSTANT(int, width, 768);
TILESTITCH_CONSTANT(int, inner, 3072);  // The MLP's hidden layer.
TILESTITCH_CONSTANT(int, heads, 12);
TILESTITCH_CONSTANT(int, context, 1024);

constexpr int kHeadSize = width / heads;
constexpr int kPage = 128;   // Tokens in a page of the cache, and the most that pass through a layer at once.
constexpr int kPanel = 128;  // Columns in a panel of weights.
constexpr int kBand = 8;     // Rows that a vector core takes at once.

static_assert(width % heads == 0 && kHeadSize <= 128, "heads must divide width into parts of at most 128");
static_assert(width % 8 == 0 && width <= 1792, "width must be a multiple of 8, and at most 1792");
static_assert(inner % 8 == 0 && inner <= 16384, "inner must be a multiple of 8, and at most 16384");
static_assert(context <= 2048, "context must be at most 2048");
