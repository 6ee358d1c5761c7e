// One operation on planes of a working type: Float32, or an integer of 32 or 64 bits.
#pragma once

#include "tiles/instructions/element.h"

namespace tilestitch::tiles {

inline const uint8_t* element_of(const Source& source, int size, int row, int64_t col) {
  return source.row(row) + (col & (source.period - 1)) * size;
}

// The columns from `col` on.
inline Plane from_column(Plane plane, int size, int64_t col) {
  return {plane.data + col * size, plane.pitch};
}

// `to` may be one of the sources.
void apply(Op op, Type type, Plane to, Source a, Source b, int rows, int cols);

// Rounds elements of a working type in place, if `type` is a narrower floating one.
void round_to(Type type, Plane plane, int rows, int cols);

bool same_bytes(Plane a, Plane b, int rows, int64_t bytes);

template <class T, class Function>
void for_each_element(Plane to, Source a, Source b, int rows, int cols, Function function) {
  for (int row = 0; row < rows; ++row) {
    for (int64_t col = 0; col < cols; ++col) {
      const T x = get<T>(element_of(a, sizeof(T), row, col));
      const T y = get<T>(element_of(b, sizeof(T), row, col));
      put<T>(to.row(row) + col * sizeof(T), function(x, y));
    }
  }
}

// Calls `function` with a zero of the working type, which must be an integer.
template <class Function>
void with_integer_type(Type type, Function function) {
  if (type == Type::Int32) return function(int32_t{});
  if (type == Type::UInt32) return function(uint32_t{});
  if (type == Type::Int64) return function(int64_t{});
  if (type == Type::UInt64) return function(uint64_t{});
  __builtin_trap();
}

}  // namespace tilestitch::tiles
