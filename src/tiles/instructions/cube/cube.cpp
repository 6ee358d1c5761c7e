// Matrix products.
#include <algorithm>

#include <pto/cpu/cube.hpp>

#include "tiles/instructions/convert/small_types.h"
#include "tiles/instructions/cube/accumulator.h"
#include "tiles/instructions/cube/matrix_product.h"
#include "tiles/instructions/cube/operand_buffers.h"
#include "tiles/instructions/cube/product_rules.h"
#include "tiles/instructions/element.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {
namespace {

// Checks the operands.
MatrixProduct prepare(const Instruction& instruction, const TileView& tile, const TileView* start,
                      const TileView& a, const TileView& b, TileAccess a_scale = {},
                      TileAccess b_scale = {}) {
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

  const NotedMove& left = read_operand(a, m, k);
  return {.c = {c.data, 64 * int64_t{c.rows}},
          .a = left.source,
          .b = read_operand(b, k, n).source,
          .a_move = left.number,
          .bias = biased ? start->data : nullptr,
          .m = m,
          .k = k,
          .n = n,
          .accumulates = accumulates};
}

// A dense copy as floats, in the transposition that the operand has. Its elements are floats, or small ones.
Factor as_floats(const Factor& operand, int rows, int cols, Area area) {
  const bool by_rows = operand.matrix.col.inner == operand.matrix.size;
  const Matrix from = by_rows ? operand.matrix : operand.matrix.transposed();
  if (!by_rows) std::swap(rows, cols);
  const Matrix to = row_major({scratch(area), 4 * int64_t{cols}}, 4);
  if (operand.type == Type::Float32) {
    copy(to, from, rows, cols);
  } else {
    const Plane codes = {scratch(Area::Conversion), cols};
    copy(row_major(codes, 1), from, rows, cols);
    decode_bytes(to.plane(), codes, operand.type, rows, cols);
  }
  return {by_rows ? to : to.transposed(), Type::Float32};
}

void copy_as_floats(MatrixProduct& product) {
  product.a = as_floats(product.a, product.m, product.k, Area::First);
  product.b = as_floats(product.b, product.k, product.n, Area::Second);
  product.a_move.reset();
}

// Leaves dense floats fewer bits of fraction.
void shorten(uint8_t* floats, int64_t count, int fraction_bits, pto::RoundMode mode) {
  constexpr uint32_t kExponent = 0x7f800000;
  const int dropped = 23 - fraction_bits;
  const uint32_t away = mode == pto::RoundMode::CAST_ROUND ? 1 : 0;
  for (uint8_t* at = floats; at != floats + 4 * count; at += 4) {
    const auto bits = get<uint32_t>(at);
    const uint32_t rounded =
        (bits + (1U << (dropped - 1)) - 1 + (away | (bits >> dropped & 1))) >> dropped << dropped;
    put(at, (bits & kExponent) == kExponent ? bits : rounded);
  }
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
  MatrixProduct product = prepare(instruction, c, start, a, b);
  const pto::RoundMode mode = this_core().short_products;
  const bool shortens = mode != pto::RoundMode::CAST_NONE && a.type == Type::Float32;
  if (shortens || is_small_float(a.type)) copy_as_floats(product);
  if (shortens) {
    const int bits = instruction.chip().isa.short_fraction_bits;
    shorten(product.a.matrix.data, int64_t{product.m} * product.k, bits, mode);
    shorten(product.b.matrix.data, int64_t{product.k} * product.n, bits, mode);
  }
  multiply(product);
}

void matmul_scaled(const Instruction& instruction, const TileView& c, const TileView* start,
                   const TileView& a, const TileView& a_scale, const TileView& b, const TileView& b_scale) {
  if (is_empty(a) || b.valid_cols == 0) return;
  check_scale_address(instruction, a_scale, a);
  check_scale_address(instruction, b_scale, b);
  const int groups = (a.valid_cols + kScaleGroup - 1) / kScaleGroup;
  MatrixProduct product = prepare(instruction, c, start, a, b, reads(a_scale, a.valid_rows, groups),
                                  reads(b_scale, groups, b.valid_cols));

  copy_as_floats(product);

  // Both are indexed by (row of a or column of b, k).
  const auto scale = [&](const Matrix& values, const Matrix& scales, int count) {
    for (int line = 0; line < count; ++line) {
      for (int first = 0; first < product.k; first += kScaleGroup) {
        const float factor = format_of(kE8M0).values[*scales.at(line, first / kScaleGroup)];
        uint8_t* value = values.at(line, first);
        for (int left = std::min(kScaleGroup, product.k - first); left > 0; --left, value += values.col.inner)
          put(value, get<float>(value) * factor);
      }
    }
  };
  scale(product.a.matrix, matrix_of(a_scale), product.m);
  scale(product.b.matrix.transposed(), matrix_of(b_scale).transposed(), product.n);
  multiply(product);
}

}  // namespace tilestitch::tiles
