// Atomic additions to global memory: a lock for a range of addresses, and vector adds under it.
//
// Other processes do not see that lock. So a call that meets other ranks also swaps each element in. It still
// takes the lock, since a call that meets none may be adding to the same tensor.
#pragma once

#include "tiles/instructions/matrix.h"

namespace tilestitch::tiles {

// Adds atomically, against every other call.
void add_atomically(const Matrix& to, const Matrix& from, Type type, int rows, int cols);

// As atomically, keeps the larger of each two elements of one row, or the smaller.
void keep_extreme_atomically(const Matrix& to, const Matrix& from, Type type, int cols, bool keeps_larger);

// The lock of add_atomically, over the bytes from `first` to `last`.
class AddressLock {
 public:
  AddressLock() = default;
  AddressLock(const AddressLock&) = delete;
  AddressLock& operator=(const AddressLock&) = delete;
  ~AddressLock() { release(); }

  // Lets go of what it held, unless that covers these bytes.
  void cover(const uint8_t* first, const uint8_t* last);

  // For a thread that jumped out of a kernel.
  static void release_abandoned();

 private:
  void release();

  uintptr_t begin_ = 0, end_ = 0;  // In granules.
};

}  // namespace tilestitch::tiles
