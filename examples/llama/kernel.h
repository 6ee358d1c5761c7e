// What all the kernels share: views of memory, the division of work, and double buffering.
#pragma once

#include <tilestitch/kernel.h>

#include <pto/pto-inst.hpp>

#include "sizes.h"

using namespace pto;

using Extents = Shape<1, 1, 1, DYNAMIC, DYNAMIC>;

// Made as Matrix<T>(first element, {rows, columns}, {row stride}).
template <class T>
using Matrix = GlobalTensor<T, Extents, Stride<1, 1, 1, DYNAMIC, 1>>;

// A part of a tensor of rank 2.
template <template <class> class Role, class T>
AICORE Matrix<T> window(Role<T> tensor, int64_t row, int64_t col, int64_t rows, int64_t cols) {
  return Matrix<T>(tensor.data() + row * tensor.stride(0) + col, {rows, cols}, {tensor.stride(0)});
}

AICORE constexpr int64_t smaller(int64_t a, int64_t b) {
  return a < b ? a : b;
}

AICORE constexpr int64_t pieces(int64_t total, int64_t each) {
  return (total + each - 1) / each;
}

AICORE constexpr int64_t round_up(int64_t total, int64_t each) {
  return pieces(total, each) * each;
}

struct Range {
  int64_t begin, end;
};

// One of `parts` even shares of `count` things. By default it is this block's.
AICORE inline Range share(int64_t count, int64_t part = ts::block_index(),
                          int64_t parts = ts::block_count()) {
  return {count * part / parts, count * (part + 1) / parts};
}

// Work queued on kTo after this starts once the work queued on kFrom before it has ended.
template <pipe_t kFrom, pipe_t kTo>
AICORE void order(int event = 0) {
  set_flag(kFrom, kTo, static_cast<event_t>(event));
  wait_flag(kFrom, kTo, static_cast<event_t>(event));
}

// Slots of a buffer that are used in turn, so that kWriter fills one while kReader empties another.
template <pipe_t kWriter, pipe_t kReader, int kSlots = 2>
class Ring {
 public:
  AICORE int slot() const { return uses_ % kSlots; }

  // Holds kWriter until slot() is free.
  AICORE void acquire() const {
    if (uses_ >= kSlots) wait_flag(kReader, kWriter, static_cast<event_t>(slot()));
  }

  // Holds kReader until slot() is filled.
  AICORE void publish() const { order<kWriter, kReader>(slot()); }

  // Frees slot() once kReader is done with it, and turns to the next.
  AICORE void release() {
    set_flag(kReader, kWriter, static_cast<event_t>(slot()));
    ++uses_;
  }

  // A kernel must leave no flag set.
  AICORE void finish() const {
    for (int used = 0; used < smaller(uses_, kSlots); ++used) {
      wait_flag(kReader, kWriter, static_cast<event_t>(used));
    }
  }

 private:
  int uses_ = 0;
};

// A tile with the given valid size, at a byte of its buffer.
template <class OnChip>
AICORE OnChip place(int64_t address, int64_t rows, int64_t cols) {
  OnChip tile(rows, cols);
  TASSIGN(tile, address);
  return tile;
}
