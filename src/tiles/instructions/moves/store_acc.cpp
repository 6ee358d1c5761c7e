// Stores of Acc tiles. The chip writes the tile's valid region, and takes one stride from the tensor.
#include <pto/cpu/transfer.hpp>

#include "tiles/instructions/cube/accumulator.h"
#include "tiles/instructions/moves/drain.h"
#include "tiles/instructions/moves/transfer.h"

namespace tilestitch::tiles {
namespace {

// Whether a store as NZ needs whole boxes of the Acc tile's columns.
constexpr PerChip<bool> kStoresWholeBoxes = {true, false};

// Where the chip writes, and how many rows and columns of that are the tensor's own elements.
struct Target {
  Matrix matrix;
  int64_t rows, cols;
};

Target strided(const GlobalView& to, int64_t row_stride, int64_t col_stride,
               std::initializer_list<int> row_axes, std::initializer_list<int> col_axes) {
  const int size = bytes_of(to.type);
  return {{static_cast<uint8_t*>(to.data), size, {row_stride * size}, {col_stride * size}},
          even_run(to, row_axes, row_stride),
          even_run(to, col_axes, col_stride)};
}

// Strips of `width` columns, each with room for `height` rows.
Target in_strips(const Instruction& instruction, const GlobalView& to, int64_t width, int64_t height,
                 std::initializer_list<int> row_axes, std::initializer_list<int> strip_axes) {
  if (__builtin_popcountll(width) != 1)
    fail(instruction,
         "is given a boxed global tensor whose last extent is {}, which is not a power of two. Give it the "
         "width of a box",
         width);
  Target target = strided(to, width, width * height, row_axes, strip_axes);
  target.matrix.col = boxed_axis(target.matrix.size, target.matrix.col.inner, width);
  target.cols *= width;
  return target;
}

// The rows of a strip of an image, whose planes are on the given axis, and its columns two further on.
int64_t image_rows(const Instruction& instruction, const GlobalView& to, int planes) {
  if (to.stride[planes + 2] == 0)
    fail(instruction, "is given an image whose columns have a stride of 0. Give the tensor its strides");
  return to.shape[0] * to.stride[planes] / to.stride[planes + 2];
}

Target target_of(const Instruction& instruction, const GlobalView& to) {
  const int64_t* const shape = to.shape;
  const int64_t* const stride = to.stride;
  if (to.layout == Layout::ND || to.layout == Layout::NHWC)
    return strided(to, stride[3], 1, {3, 2, 1, 0}, {4});
  if (to.layout == Layout::NCHW) return strided(to, 1, stride[2], {4, 3, 1}, {2});
  if (to.layout == Layout::NCDHW) return strided(to, 1, stride[1], {4, 3, 2, 0}, {1});
  if (to.layout == Layout::NZ)
    return in_strips(instruction, to, shape[4], shape[2] * shape[3], {3, 2}, {1, 0});
  if (to.layout == Layout::NC1HWC0)
    return in_strips(instruction, to, shape[4], image_rows(instruction, to, 1), {3, 2, 0}, {1});
  const int width = to.type == Type::Int32 ? pto::ACC_C0_SIZE : elements_per_block(to.type);
  return in_strips(instruction, to, width, image_rows(instruction, to, 2), {4, 3, 0}, {2, 1});
}

}  // namespace

void store_acc(const Instruction& instruction, const GlobalView& to, const TileView& from,
               const StoreMode& mode) {
  if (is_empty(from)) return;
  if (mode.handshake) hand_over(PIPE_M, PIPE_FIX);
  const int rows = from.valid_rows;
  const int cols = from.valid_cols;
  const TileView* const scales = mode.drain.columns;
  const TileView scale_row =
      scales != nullptr ? as_one_row(*scales, scales->rows * scales->cols) : TileView{};
  const int scale_count = scales != nullptr ? cols * 8 / bytes_of(scales->type) : 0;
  check_pitch(instruction, from, cols);
  CoreMonitor* const monitor =
      begin(instruction, PIPE_FIX,
            {reads(from), scales != nullptr ? reads(scale_row, 1, scale_count) : TileAccess{}});
  if (scales != nullptr) check_scales(instruction, *scales);

  check_extents(instruction, to);
  check_strides(instruction, to);
  const Target target = target_of(instruction, to);
  if (target.rows == 0 || target.cols == 0) return;
  if (rows > target.rows || cols > target.cols) {
    object(
        instruction,
        "writes {} x {} valid elements of an Acc tile, but the tensor has only {} x {} where the chip puts "
        "them. Give the tensor the tile's valid size, and dense inner axes",
        rows, cols, target.rows, target.cols);
  } else if (to.layout == Layout::ND && cols < to.shape[4]) {
    object(instruction,
           "is given an Acc tile of {} valid columns and a tensor of {}, which the chip counts as no matrix "
           "to store. Give the tensor the tile's valid size",
           cols, to.shape[4]);
  } else if (to.layout == Layout::NZ && cols % from.box_cols != 0 &&
             kStoresWholeBoxes[instruction.site.chip]) {
    object(instruction, "is given an Acc tile of {} valid columns, but {} stores only multiples of {} as NZ",
           cols, instruction.chip().name, from.box_cols);
  }
  store_part(monitor, target.matrix, to.type, drained(from, to.type, mode.drain), rows, cols, mode.atomic);
  if (mode.handshake) hand_over(PIPE_FIX, PIPE_M);
}

}  // namespace tilestitch::tiles
