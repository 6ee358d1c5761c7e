// Matrix products, and the moves into Left and Right that pack their operands.
//
// No kernel reads Left or Right through another shape, so both are kept in the form of Product: as floats, or
// as words of two or four elements where the CPU has a dot product for them.
#include <algorithm>

#include <pto/cpu/cube.hpp>

#include "tiles/instructions/element.h"
#include "tiles/instructions/monitor.h"
#include "tiles/instructions/packing.h"

namespace tilestitch::tiles {
namespace {

// The packed form of a Left or Right tile.
struct Packed {
  explicit Packed(const TileView& tile) {
    const bool dot = (tile.type == Type::BFloat16 && simd().bfloat16_words) ||
                     (tile.type == Type::Int8 && simd().int8_words);
    word = dot ? tile.type : Type::Float32;
    per_word = 4 / bytes_of(word);
    const int64_t pitch =
        tile.location == TileType::Left ? 4 * tile.cols / per_word : 64 * tile.rows / per_word;
    plane = {this_core().packed(tile), pitch};
  }

  // Only when a word is one float.
  Matrix floats(TileType location) const {
    if (location == TileType::Left) return row_major(plane, 4);
    return {plane.data, 4, {64}, boxed_axis(4, plane.pitch, 16)};
  }

  Type word;
  int per_word;
  Plane plane{};
};

// The 8-bit and 4-bit floats, one at a time.
void pack_small_floats(const TileView& to, const TileView& source, int row, int col) {
  const Matrix target = Packed(to).floats(to.location);
  const TileView bytes = in_bytes(source);
  const Matrix from = matrix_of(bytes);
  const bool nibbles = source.type == kE2M1;
  const bool along_rows = bytes.cols != source.cols;
  float values[256];
  for (int bits = 0; bits < 256; ++bits) {
    const auto byte = static_cast<uint8_t>(bits);
    values[bits] = static_cast<float>(get_real(&byte, source.type));
  }
  const auto bits_at = [&](int r, int c) -> int {
    if (!nibbles) return *from.at(r, c);
    return along_rows ? *from.at(r, c / 2) >> (c % 2 * 4) : *from.at(r / 2, c) >> (r % 2 * 4);
  };
  for (int r = row; r < row + to.valid_rows; ++r) {
    for (int c = col; c < col + to.valid_cols; ++c) {
      put(target.at(r - row, c - col), values[bits_at(r, c)]);
    }
  }
}

bool is_nz(const Matrix& matrix) {
  return !matrix.row.boxed() && matrix.row.inner == 32 && matrix.col.inner == matrix.size &&
         matrix.col.start == 0;
}

// `from` itself if it is NZ, or else an NZ copy.
Matrix as_nz(const Matrix& from, int rows, int cols) {
  if (is_nz(from)) return from;
  const Matrix copied = {
      scratch(Area::First), from.size, {32}, boxed_axis(from.size, 32 * rows, 32 / from.size)};
  copy(copied, from, rows, cols);
  return copied;
}

void pack_left(const Packed& to, const Matrix& from, Type type, int rows, int cols) {
  if (type == to.word) return copy(row_major(to.plane, from.size), from, rows, cols);
  const Plane dense = {scratch(Area::First), to.plane.pitch / 4 * from.size};
  copy(row_major(dense, from.size), from, rows, cols);
  convert(to.plane, Type::Float32, dense, type, rows, cols);
}

// Each strip of a ZN source is 32 bytes deep, and holds the columns one after another.
void pack_right_from_zn(const Packed& to, const Matrix& from, Type type, int rows, int cols) {
  const Simd& loops = simd();
  const int depth = 32 / from.size;
  const int boxes = (cols + 15) / 16;
  for (int row = 0; row < rows; row += depth) {
    const Plane target = {to.plane.data + 64 * row / to.per_word, 64};
    if (type == to.word) {
      loops.transpose_boxes(target, to.plane.pitch, from.at(row, 0), boxes);
      continue;
    }
    // Widen the strip, and break it into strips of 8 floats.
    const Plane wide = {scratch(Area::First), 4 * depth};
    const Lines strips = {{scratch(Area::Second), 32}, 32, 512 * int64_t{boxes}};
    convert(wide, Type::Float32, {from.at(row, 0), 32}, type, cols, depth);
    loops.copy(strips, {wide}, cols, wide.pitch);
    for (int strip = 0; strip < depth / 8; ++strip) {
      loops.transpose_boxes({target.row(8 * strip), 64}, to.plane.pitch, strips.data + strip * strips.step,
                            boxes);
    }
  }
}

void pack_right(const Packed& to, const Matrix& source, Type type, int rows, int cols) {
  if (is_nz(source.transposed())) return pack_right_from_zn(to, source, type, rows, cols);
  if (type == Type::Float32) return copy(to.floats(TileType::Right), source, rows, cols);
  const Matrix from = as_nz(source, rows, cols);
  for (int col = 0; col < cols; col += 16) {
    uint8_t* const block = to.plane.row(col / 16);
    if (type == to.word) {
      simd().interleave(block, from.at(0, col), from.size, (rows + to.per_word - 1) / to.per_word);
    } else {
      convert({block, 64}, Type::Float32, {from.at(0, col), 32}, type, rows, 16);
    }
  }
}

// Int8 words count each element of a as 128 more than it is. This takes that out again, through the bias.
void multiply_words(Product product) {
  if (product.word == Type::Int8) {
    auto* const zeros = scratch(Area::Third);
    auto* const excess = reinterpret_cast<uint32_t*>(scratch(Area::Result));
    std::memset(zeros, 0, 4 * static_cast<size_t>(product.k));
    simd().multiply({.c = {scratch(Area::Result), 64},
                     .a = {zeros, 0},
                     .b = product.b,
                     .m = 1,
                     .k = product.k,
                     .n = product.n,
                     .word = Type::Int8});
    for (int col = 0; col < product.n; ++col) {
      excess[col] = (product.bias != nullptr ? get<uint32_t>(product.bias + 4 * col) : 0) - excess[col];
    }
    product.bias = scratch(Area::Result);
  }
  simd().multiply(product);
}

// Adds the products of the first `count` elements of word `k`. The others may be anything, even NaN.
void multiply_part_of_word(Product product, int count) {
  const uint32_t mask = (1U << 8 * bytes_of(product.word) * count) - 1;
  const Plane a = {scratch(Area::First), 4};
  const Plane b = {scratch(Area::Second), 64};
  for (int row = 0; row < product.m; ++row)
    put(a.row(row), get<uint32_t>(product.a.row(row) + 4 * product.k) & mask);
  for (int col = 0; col < product.n; ++col) {
    put(b.data + 4 * col, get<uint32_t>(product.b.row(col / 16) + 64 * product.k + col % 16 * 4) & mask);
  }
  product.a = a;
  product.b = b;
  product.bias = nullptr;
  product.k = 1;
  product.accumulates = true;
  multiply_words(product);
}

// Sums of up to 1024 products of Int8 are exact in float.
void multiply_int8_as_floats(const Product& product) {
  constexpr int kExactDepth = 1024;
  const Simd& loops = simd();
  const int blocks = (product.n + 15) / 16;
  const int length = 16 * product.m;
  const Plane sums = {scratch(Area::First), 4 * int64_t{length}};
  for (int k = 0; k < product.k; k += kExactDepth) {
    loops.multiply({.c = sums,
                    .a = {product.a.data + 4 * k, product.a.pitch},
                    .b = {product.b.data + 64 * k, product.b.pitch},
                    .m = product.m,
                    .k = std::min(kExactDepth, product.k - k),
                    .n = product.n,
                    .word = Type::Float32});
    const bool adds = product.accumulates || k > 0;
    loops.convert(adds ? sums : product.c, Type::Int32, sums, Type::Float32, pto::RoundMode::CAST_TRUNC,
                  blocks, length);
    if (adds) loops.apply(Op::Add, Type::Int32, product.c, {product.c}, {sums}, blocks, length);
  }
  if (product.bias == nullptr) return;
  const Source bias = {{product.bias, 64}, 16};
  loops.apply(Op::Add, Type::Int32, product.c, {product.c}, bias, blocks, length);
}

// Checks the operands, and gives the product with k still in elements.
Product prepare(const Instruction& instruction, const TileView& c, const TileView* start, const TileView& a,
                const TileView& b, TileAccess a_scale = {}, TileAccess b_scale = {}) {
  const int m = a.valid_rows;
  const int k = a.valid_cols;
  const int n = b.valid_cols;
  if (std::max({m, k, n}) > 4095)
    fail(instruction, "is given valid sizes M, K, N = {}, {}, {}. Keep each below 4096", m, k, n);
  const bool biased = start != nullptr && start->location == TileType::Bias;
  if (start != nullptr && !biased && instruction.chip().isa.accumulates_in_place) start = &c;
  begin(instruction, {reads(a), reads(b, k, n), a_scale, b_scale,
                      start != nullptr ? reads(*start, biased ? 1 : m, n) : TileAccess{}, writes(c, m, n)});
  if (start != nullptr && !biased && start->data != c.data) {
    copy(matrix_of(c), detached(matrix_of(*start), m, n, c, Area::First), m, n);
  }
  const Packed left(a);
  return {.c = {c.data, 64 * int64_t{c.rows}},
          .a = left.plane,
          .b = Packed(b).plane,
          .bias = biased ? start->data : nullptr,
          .m = m,
          .k = k,
          .n = n,
          .word = left.word,
          .accumulates = start != nullptr && !biased};
}

}  // namespace

void pack(const TileView& to, const TileView& source, int row, int col) {
  if (is_small_float(source.type)) return pack_small_floats(to, source, row, col);
  const Matrix from = matrix_of(source).from(row, col);
  (to.location == TileType::Left ? pack_left : pack_right)(Packed(to), from, source.type, to.valid_rows,
                                                           to.valid_cols);
}

void matmul(const Instruction& instruction, const TileView& c, const TileView* start, const TileView& a,
            const TileView& b) {
  if (is_empty(a) || b.valid_cols == 0) return;
  Product product = prepare(instruction, c, start, a, b);
  if (a.type == Type::Int8 && product.word != Type::Int8) return multiply_int8_as_floats(product);
  const int per_word = 4 / bytes_of(product.word);
  const int left_over = product.k % per_word;
  product.k /= per_word;
  multiply_words(product);
  if (left_over != 0) multiply_part_of_word(product, left_over);
}

void matmul_scaled(const Instruction& instruction, const TileView& c, const TileView* start,
                   const TileView& a, const TileView& a_scale, const TileView& b, const TileView& b_scale) {
  if (is_empty(a) || b.valid_cols == 0) return;
  constexpr int kGroup = 32;
  const int groups = (a.valid_cols + kGroup - 1) / kGroup;
  Product product = prepare(instruction, c, start, a, b, reads(a_scale, a.valid_rows, groups),
                            reads(b_scale, groups, b.valid_cols));

  // Both are indexed by (row of a or column of b, k).
  const auto scale = [&](const Matrix& values, const Matrix& scales, int count, Area area) {
    Matrix scaled = values;
    scaled.data = scratch(area);
    for (int line = 0; line < count; ++line) {
      for (int first = 0; first < product.k; first += kGroup) {
        const auto factor = static_cast<float>(get_real(scales.at(line, first / kGroup), kE8M0));
        for (int k = first; k < std::min(first + kGroup, product.k); ++k) {
          put(scaled.at(line, k), get<float>(values.at(line, k)) * factor);
        }
      }
    }
    return scaled.data;
  };
  product.a.data = scale(Packed(a).floats(TileType::Left), matrix_of(a_scale), product.m, Area::First);
  product.b.data = scale(Packed(b).floats(TileType::Right).transposed(), matrix_of(b_scale).transposed(),
                         product.n, Area::Second);
  simd().multiply(product);
}

}  // namespace tilestitch::tiles
