// Reductions, and the positions of extremes.
#include "tiles/formulas.h"

namespace conformance {
namespace {

// Where the first extreme of a row or a column of A is.
int position(int line, bool per_row, double sign) {
  const auto at = [&](int i) { return sign * (per_row ? A(line, i) : A(i, line)); };
  int best = 0;
  for (int i = 1; i < (per_row ? A.cols : A.rows); ++i) best = at(i) > at(best) ? i : best;
  return best;
}

double row_sum(int r) {
  double sum = 0;
  const std::vector<double> row = row_of(A, r);
  if (number.type == ts::tiles::Type::Float16) {
    for (int c = 0; c < A.cols; c += 128) sum = number.nearest(sum + tree_sum(row, c, 128));
    return sum;
  }
  for (const double value : row) sum += value;
  return sum;
}

double fold_column(int c, bool multiplies) {
  const auto step = [&](double x, double y) { return number.nearest(multiplies ? x * y : x + y); };
  double result = A(0, c);
  for (int r = 1; r < A.rows; r += 2)
    result = step(result, r + 1 < A.rows ? step(A(r, c), A(r + 1, c)) : A(r, c));
  return result;
}

double pairwise_sum(int c) {
  std::vector<double> sums(A.rows);
  for (int r = 0; r < A.rows; ++r) sums[r] = A(r, c);
  for (int count = A.rows; count > 1; count /= 2) {
    for (int i = 0; i < count / 2; ++i) sums[i] = number.nearest(sums[2 * i] + sums[2 * i + 1]);
    if (count % 2 != 0) sums[count / 2 - 1] = number.nearest(sums[count / 2 - 1] + sums[count - 1]);
  }
  return sums[0];
}

// The product of the columns of a row that are `first` modulo `step`.
double product_of(int r, int first, int step) {
  const int lanes = number.type == ts::tiles::Type::Float16 ? 128 : 64;
  if (step < lanes)
    return number.nearest(product_of(r, first, 2 * step) * product_of(r, first + step, 2 * step));
  double product = 1;
  for (int c = first; c < A.cols; c += step) product = number.nearest(product * A(r, c));
  return product;
}

void reduce_every_type(Extent extent) {
  const auto [rows, cols] = extent;
  A = random_grid(rows, cols, number.is_signed ? -40 : 20, 40, number.is_integer ? 1 : 0.25);
  const auto a = tile_of(0, A), d = tile_of(1, rows, 1), row = tile_of(2, 1, cols),
             tmp = tile_of(3, rows, cols);
  const auto v = tile_of<Column<float>>(4, rows, 1);
  CASE_IN(v, TROWSUM(v, a, tmp), row_sum(r));
  CASE(TROWMAX(d, a, tmp), A(r, position(r, true, 1)));
  CASE_IN(v, TROWMIN(v, a, tmp), A(r, position(r, true, -1)));
  CASE_IN(row, TCOLSUM(row, a, tmp, false), fold_column(c, false));
  CASE_IN(row, TCOLSUM(row, a, tmp, true), pairwise_sum(c));
  CASE_IN(row, TCOLMAX(row, a), A(position(c, false, 1), c));
  CASE_IN(row, TCOLMIN(row, a), A(position(c, false, -1), c));

  const auto indices = make<Vec<int32_t>>(5, rows, cols);
  CASE_IN(v, TROWARGMAX(v, indices, a, tmp), A(r, position(r, true, 1)));
  expect("TROWARGMAX", get(indices, rows, 1), [](int r, int) { return position(r, true, 1); });
  TCOLARGMIN(indices, a, tmp);
  expect("TCOLARGMIN", get(indices, 1, cols), [](int, int c) { return position(c, false, -1); });
}

// Values with all their bits set at random, so that the order of the steps shows.
void orders(const Number& type, Extent extent) {
  number = type;
  const auto [rows, cols] = extent;
  using Wide = Vec<float, 16, 512>;
  A = random_grid(rows, cols, 960, 1090, 0x1p-10);
  const auto a = tile_of<Wide>(0, A), row = tile_of<Wide>(1, 1, cols), tmp = tile_of<Wide>(2, rows, cols);
  const auto v = tile_of<Column<float>>(3, rows, 1);
  CASE_IN(v, TROWSUM(v, a, tmp), row_sum(r));
  CASE_IN(v, TROWPROD(v, a, tmp), product_of(r, 0, 1));
  CASE_IN(row, TCOLSUM(row, a), fold_column(c, false));
  CASE_IN(row, TCOLSUM(row, a, tmp, true), pairwise_sum(c));
  CASE_IN(row, TCOLPROD(row, a), fold_column(c, true));
  CASE_IN(tmp, TPAIRREDUCESUM(tmp, a), c < A.cols / 2 ? A(r, 2 * c) + A(r, 2 * c + 1) : NAN);
}

void packed_pairs() {
  number = kNumber<float>;
  A = random_grid(4, 8, -40, 40);
  Tile<TileType::Vec, float, 4, 8> a, d;
  a.view_.data = tile_of<Vec<float, 32, 8>>(0, A).view_.data;
  d.view_.data = tile_of(1, 4, 8).view_.data;
  CASE(TPAIRREDUCESUM(d, a), r < 2 ? A.values[16 * r + 2 * c] + A.values[16 * r + 2 * c + 1] : NAN);
}

// Neighbours that a double cannot tell apart.
void long_integers() {
  number = kNumber<int64_t>;
  const auto a = tile_of(0, Grid(1, 4, [](int, int) { return 0x1p62; }));
  ++reinterpret_cast<int64_t*>(a.view_.data)[2];
  const auto indices = make<Vec<int32_t>>(1, 1, 1);
  TROWARGMAX(indices, a, a);
  expect("TROWARGMAX of int64_t", get(indices), [](int, int) { return 2; });
}

// An index is its value plus 100 for the first source, and plus 200 for the second.
void partial_extremes(const Number& values, const Number& positions) {
  A = random_grid(7, 37, -9, 9);
  B = random_grid(5, 20, -9, 9);
  number = values;
  const auto a = tile_of(0, A), b = tile_of(1, B), d = tile_of(2, 7, 37);
  number = positions;
  const auto i = tile_of<Vec<int32_t>>(3, Grid(7, 37, [](int r, int c) { return A(r, c) + 100; }));
  const auto j = tile_of<Vec<int32_t>>(4, Grid(5, 20, [](int r, int c) { return B(r, c) + 200; }));
  const auto k = tile_of<Vec<int32_t>>(5, 7, 37);
  CASE_IN(k, TPARTARGMAX(d, a, b, k, i, j), y > x ? y + 200 : x + 100);
  CASE_IN(k, TPARTARGMIN(d, b, a, k, j, i), y <= x ? y + 200 : x + 100);
  number = values;
  expect_formula("TPARTARGMIN's values", d.view_, FORMULA(std::fmin(x, y)));
  expect_failure("valid indices", [&] { TPARTARGMAX(d, a, b, k, i, i); });
  auto on_indices = d;
  on_indices.view_.data = i.view_.data;
  number = positions;
  CASE_IN(k, TPARTARGMAX(on_indices, a, b, k, i, j), y > x ? y + 200 : x + 100);
}

const Cases kReductionsCases([] {
  for (const Number& type : {kNumber<float>, kNumber<half>, kNumber<bfloat16_t>, kNumber<int32_t>,
                             kNumber<int16_t>, kNumber<uint8_t>, kNumber<uint32_t>, kNumber<int64_t>}) {
    number = type;
    for (const Extent extent : kExtents) reduce_every_type(extent);
  }
  for (const Extent extent : {Extent{7, 37}, {14, 421}, {1, 128}, {3, 1}}) {
    orders(kNumber<float>, extent);
    orders(kNumber<half>, extent);
  }
  packed_pairs();
  long_integers();
  partial_extremes(kNumber<float>, kNumber<uint32_t>);
  partial_extremes(kNumber<half>, kNumber<int16_t>);
});

}  // namespace
}  // namespace conformance
