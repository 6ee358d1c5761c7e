// What the fixed-function pipe does to an Acc tile's elements on their way out.
#include "tiles/instructions/moves/drain.h"

#include <algorithm>
#include <bit>

#include "tiles/instructions/element.h"

namespace tilestitch::tiles {
namespace {

// The fields of the word that says how to scale a column.

float scale_of(uint64_t word) {
  return std::bit_cast<float>(static_cast<uint32_t>(word) & 0xffffe000);
}

int32_t shift_of(uint64_t word) {
  return static_cast<int32_t>(word >> 32 & 15) + 1;
}

int32_t offset_of(uint64_t word) {
  return (static_cast<int32_t>(word >> 37 & 511) ^ 256) - 256;
}

int32_t lowest_byte_of(uint64_t word) {
  return (word >> 46 & 1) != 0 ? INT8_MIN : 0;
}

int32_t highest_byte_of(uint64_t word) {
  return lowest_byte_of(word) + UINT8_MAX;
}

// The elements on their way, which are floats or int32_t.
struct Stream {
  Plane plane;
  Type type;
  int rows, cols;
  const Drain& drain;

  uint64_t word(int col) const {
    if (drain.scale == Drain::Scalar) return drain.scalar;
    const TileView& words = *drain.columns;
    const int64_t offset = 8 * int64_t{col};
    return offset < storage_of(words) ? get<uint64_t>(words.data + offset) : 0;
  }

  template <class T>
  void apply_field(Op op, T (*field)(uint64_t)) const {
    const Plane operands = {scratch(Area::Conversion), 0};
    for (int col = 0; col < cols; ++col) put(operands.data + sizeof(T) * col, field(word(col)));
    simd().apply(op, type, plane, {plane}, {operands}, rows, cols);
  }

  void bound(Op op, int32_t limit) const {
    simd().apply(op, type, plane, {plane}, {{reinterpret_cast<uint8_t*>(&limit), 0}, 1}, 1, rows * cols);
  }

  void shift() const {
    for (int col = 0; col < cols; ++col) {
      const int bits = shift_of(word(col));
      for (int row = 0; row < rows; ++row) {
        uint8_t* const element = plane.row(row) + 4 * int64_t{col};
        put(element, std::clamp(get<int32_t>(element) >> bits, INT16_MIN, INT16_MAX));
      }
    }
  }

  void become(Type other) {
    if (other != type) simd().convert(plane, other, plane, type, pto::RoundMode::CAST_RINT, 1, rows * cols);
    type = other;
  }

  void scale_for(Type target) {
    if (target == Type::Int16) return shift();
    become(Type::Float32);
    apply_field(Op::Mul, scale_of);
    if (is_floating(target)) return;

    // The word's sign bit sets the range, whichever of the two types the bytes are called.
    become(Type::Int32);
    bound(Op::Max, -256);
    bound(Op::Min, 255);
    apply_field(Op::Add, offset_of);
    apply_field(Op::Max, lowest_byte_of);
    apply_field(Op::Min, highest_byte_of);
  }
};

}  // namespace

Matrix drained(const TileView& from, Type type, const Drain& drain) {
  const bool scaled = drain.scale != Drain::Unscaled;
  if (!drain.relu && !scaled && type == from.type) return matrix_of(from);
  const int rows = from.valid_rows;
  const int cols = from.valid_cols;
  const Plane dense = {scratch(Area::Second), 4 * int64_t{cols}};
  copy(row_major(dense, 4), matrix_of(from), rows, cols);

  Stream stream = {dense, from.type, rows, cols, drain};
  if (scaled) stream.scale_for(type);
  if (drain.relu) simd().apply(Op::Relu, stream.type, dense, {dense}, {dense}, 1, rows * cols);
  const Plane result = {scratch(Area::Result), int64_t{cols} * bytes_of(type)};
  const bool saturates = scaled && (type == Type::Float16 || is_small_float(type));
  convert(result, type, dense, stream.type, rows, cols, {.saturates = saturates});
  return row_major(result, bytes_of(type));
}

}  // namespace tilestitch::tiles
