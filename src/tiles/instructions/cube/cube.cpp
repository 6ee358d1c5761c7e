// Matrix products.
#include <algorithm>

#include <pto/cpu/cube.hpp>

#include "tiles/instructions/cube/accumulator.h"
#include "tiles/instructions/cube/operand_buffers.h"
#include "tiles/instructions/cube/product_rules.h"
#include "tiles/instructions/element.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {
namespace {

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
Product prepare(const Instruction& instruction, const TileView& tile, const TileView* start,
                const TileView& a, const TileView& b, TileAccess a_scale = {}, TileAccess b_scale = {}) {
  const int m = a.valid_rows;
  const int k = a.valid_cols;
  const int n = b.valid_cols;
  if (std::max({m, k, n}) > 4095)
    fail(instruction, "is given valid sizes M, K, N = {}, {}, {}. Keep each below 4096", m, k, n);
  TileView c = tile;
  c.valid_rows = m;
  c = with_box_rows(c, true);

  const bool biased = start != nullptr && start->location == TileType::Bias;
  const bool accumulates = start != nullptr && !biased;
  if (accumulates && start->data != c.data)
    object(instruction, "adds to its destination, and ignores the other Acc tile. Give the same tile twice");
  if (accumulates) check_pitch(instruction, c, n);
  begin(instruction, {reads(a), reads(b, k, n), a_scale, b_scale,
                      biased        ? reads(*start, 1, n)
                      : accumulates ? reads(c, m, n)
                                    : TileAccess{},
                      writes(c, m, n)});
  check_product_operands(instruction, c, a, b, biased ? start : nullptr);
  note_pitch(instruction, c, n);

  const Packed left = read_operand(a, m, k);
  return {.c = {c.data, 64 * int64_t{c.rows}},
          .a = left.plane,
          .b = read_operand(b, k, n).plane,
          .bias = biased ? start->data : nullptr,
          .m = m,
          .k = k,
          .n = n,
          .word = left.word,
          .accumulates = accumulates};
}

// A copy of packed floats with fewer bits of fraction.
uint8_t* shortened(const uint8_t* from, int64_t bytes, int fraction_bits, pto::RoundMode mode, Area area) {
  constexpr uint32_t kExponent = 0x7f800000;
  const int dropped = 23 - fraction_bits;
  const uint32_t away = mode == pto::RoundMode::CAST_ROUND ? 1 : 0;
  uint8_t* const to = scratch(area);
  for (int64_t byte = 0; byte < bytes; byte += 4) {
    const auto bits = get<uint32_t>(from + byte);
    const uint32_t rounded =
        (bits + (1U << (dropped - 1)) - 1 + (away | (bits >> dropped & 1))) >> dropped << dropped;
    put(to + byte, (bits & kExponent) == kExponent ? bits : rounded);
  }
  return to;
}

// The chip finds an operand's scales from the operand's address, and never looks at the scale tile's.
void check_scale_address(const Instruction& instruction, const TileView& scales, const TileView& operand) {
  Core& core = this_core();
  if (scales.data == nullptr || operand.data == nullptr || core.offset(scales) == core.offset(operand) / 16)
    return;
  object(instruction, "takes the scales of {} from the address that GetScaleAddr gives. Assign them there",
         a_tile(operand.location));
}

}  // namespace

void shorten_products(pto::RoundMode mode) {
  this_core().short_products = mode;
}

void matmul(const Instruction& instruction, const TileView& c, const TileView* start, const TileView& a,
            const TileView& b) {
  if (is_empty(a) || b.valid_cols == 0) return;
  Product product = prepare(instruction, c, start, a, b);
  if (const pto::RoundMode mode = this_core().short_products;
      mode != pto::RoundMode::CAST_NONE && a.type == Type::Float32) {
    const int bits = instruction.chip().isa.short_fraction_bits;
    product.a.data = shortened(product.a.data, product.m * product.a.pitch, bits, mode, Area::First);
    product.b.data =
        shortened(product.b.data, (product.n + 15) / 16 * product.b.pitch, bits, mode, Area::Second);
  }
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
  check_scale_address(instruction, a_scale, a);
  check_scale_address(instruction, b_scale, b);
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
  product.a.data = scale(Packed(a, product.a.data).matrix(), matrix_of(a_scale), product.m, Area::First);
  product.b.data = scale(Packed(b, product.b.data).matrix().transposed(), matrix_of(b_scale).transposed(),
                         product.n, Area::Second);
  simd().multiply(product);
}

}  // namespace tilestitch::tiles
