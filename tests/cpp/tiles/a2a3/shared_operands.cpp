// Left and Right tiles that share bytes.
#include "tiles/conformance.h"

namespace conformance {
namespace {

// Production kernels fill some boxes of an operand one by one, through small tiles that lie inside it.
void boxes_within_an_operand() {
  using Mat = Tile<TileType::Mat, half, 32, 32, BLayout::ColMajor, DYNAMIC, DYNAMIC, SLayout::RowMajor>;
  const Grid x = random_grid(32, 32, -4, 4), y = random_grid(32, 32, -4, 4);
  auto first = make<Mat>(0, x), second = make<Mat>(1, y);
  TileLeft<half, 32, 32> left;
  TileRight<half, 32, 32> right;
  TileLeft<half, 16, 16> left_box;
  TileRight<half, 16, 16> right_box;
  TileAcc<float, 32, 32> product;
  TASSIGN(left, 0), TASSIGN(right, 0), TASSIGN(product, 0), TASSIGN(left_box, 512), TASSIGN(right_box, 512);
  TMOV(left, first), TMOV(right, second);
  TEXTRACT(left_box, second, 0, 16), TEXTRACT(right_box, first, 0, 16);
  TMATMUL(product, left, right);
  expect("TMATMUL of boxes", get(product), [&](int r, int c) {
    double sum = 0;
    for (int k = 0; k < 32; ++k) sum += (r < 16 && k >= 16 ? y : x)(r, k) * (k < 16 && c >= 16 ? x : y)(k, c);
    return sum;
  });
}

// More moves than the buffer keeps notes of, of which the first is then read.
template <class T, class Sum>
void many_operands_at_once() {
  using Mat = Tile<TileType::Mat, T, 32, 32, BLayout::ColMajor, DYNAMIC, DYNAMIC, SLayout::RowMajor>;
  const Grid x = random_grid(32, 32, -4, 4), y = random_grid(32, 32, -4, 4);
  auto first = make<Mat>(0, x), second = make<Mat>(1, y);
  TileLeft<T, 32, 32> left;
  TileRight<T, 32, 32> right;
  TileAcc<Sum, 32, 32> product;
  for (int index = 0; index < 40; ++index) {
    TASSIGN(left, index * 4096), TASSIGN(right, index * 4096);
    TMOV(left, index == 0 ? first : second), TMOV(right, index == 0 ? second : first);
  }
  TASSIGN(left, 0), TASSIGN(right, 0), TASSIGN(product, 0);
  TMATMUL(product, left, right);
  expect("TMATMUL of the first of many", get(product), [&](int r, int c) {
    double sum = 0;
    for (int k = 0; k < 32; ++k) sum += x(r, k) * y(k, c);
    return sum;
  });
}

const Cases kSharedOperandsCases([] {
  boxes_within_an_operand();
  many_operands_at_once<float, float>();
  many_operands_at_once<half, float>();
  many_operands_at_once<bfloat16_t, float>();
  many_operands_at_once<int8_t, int32_t>();
});

}  // namespace
}  // namespace conformance
