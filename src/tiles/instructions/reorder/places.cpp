#include "tiles/instructions/reorder/places.h"

#include "tiles/instructions/element.h"

namespace tilestitch::tiles {
namespace {

Matrix dense(Area area, int cols, int size) {
  return row_major({scratch(area), int64_t{cols} * size}, size);
}

// Calls `action` with an unsigned integer of that many bytes.
template <class Action>
void with_size(int size, const Action& action) {
  if (size == 1) return action(uint8_t{});
  if (size == 2) return action(uint16_t{});
  if (size == 4) return action(uint32_t{});
  action(uint64_t{});
}

template <class T>
void take_each(uint8_t* to, const uint8_t* base, Places places) {
#pragma GCC unroll 4
  for (const uint32_t place : places) {
    put(to, place != kNowhere ? get<T>(base + place * sizeof(T)) : T{});
    to += sizeof(T);
  }
}

template <class T>
void put_each(uint8_t* base, Places places, const uint8_t* from) {
#pragma GCC unroll 4
  for (const uint32_t place : places) {
    if (place != kNowhere) put(base + place * sizeof(T), get<T>(from));
    from += sizeof(T);
  }
}

}  // namespace

Places places_of(const Matrix& indices, int rows, int cols) {
  const Matrix words = dense(Area::Third, cols, 4);
  if (indices.size == 4) {
    copy(words, indices, rows, cols);
  } else {
    // The high half of each word is zero.
    const Matrix zeros = dense(Area::Result, cols, 2);
    std::memset(zeros.data, 0, zeros.row.inner);
    simd().zip(words.plane(), indices.plane(), {zeros.data, 0}, 2, rows, cols);
  }
  return {reinterpret_cast<uint32_t*>(words.data), static_cast<size_t>(rows) * cols};
}

uint32_t highest_place(Places places) {
  return simd().largest(places.data(), std::ssize(places));
}

void take_elements(const Matrix& to, int rows, int cols, const uint8_t* base, Places places,
                   bool may_overlap) {
  const bool direct = !may_overlap && !to.col.boxed() && to.col.inner == to.size;
  const Matrix taken = direct ? to : dense(Area::Result, cols, to.size);
  const bool by_vectors = to.size == 4 && highest_place(places) <= INT32_MAX;
  for (int64_t row = 0; row < rows; ++row) {
    uint8_t* const target = taken.at(row, 0);
    const Places list = places.subspan(row * cols, cols);
    const size_t done = by_vectors ? simd().take_words(target, base, list.data(), cols) : 0;
    with_size(to.size,
              [&]<class T>(T) { take_each<T>(target + done * sizeof(T), base, list.subspan(done)); });
  }
  if (!direct) copy(to, taken, rows, cols);
}

void put_elements(uint8_t* base, Places places, const Matrix& from, int rows, int cols) {
  const Matrix values = dense(Area::Result, cols, from.size);
  copy(values, from, rows, cols);
  with_size(from.size, [&]<class T>(T) { put_each<T>(base, places, values.data); });
}

}  // namespace tilestitch::tiles
