#pragma once

#include <tilestitch/kernel.h>

#include <pto/pto-inst.hpp>

using namespace pto;

template <class T, int kRows, int kCols>
using Matrix = GlobalTensor<T, Shape<1, 1, 1, kRows, kCols>, Stride<1, 1, 1, kCols, 1>>;

template <TileType kLocation, class T, int kRows, int kCols>
using Boxed = Tile<kLocation, T, kRows, kCols, BLayout::ColMajor, kRows, kCols, SLayout::RowMajor>;
