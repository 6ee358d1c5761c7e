// TTRANS.
#include <algorithm>

#include <pto/cpu/layouts.hpp>

#include "tiles/instructions/cube/conv_view.h"

namespace tilestitch::tiles {
namespace {

using pto::Layout;

// The two operands as series of elements. The source is a copy if they overlap.
class Operands {
 public:
  Operands(const Instruction& instruction, const ConvView& to, int64_t written, const ConvView& from,
           int64_t read, Variant variant)
      : size_(bytes_of(to.tile.type)), to_(to.tile.data) {
    const TileView target = as_rows(instruction, to, 1, written);
    const TileView source = as_rows(instruction, from, 1, read);
    begin(instruction, {reads(source), writes(target)}, variant);
    from_ = detached(matrix_of(source), 1, source.cols, target, Area::First).data;
  }

  // Each takes the first element of a matrix and the elements between its rows.
  Matrix to(int64_t first, int64_t pitch) const {
    return row_major({to_ + first * size_, pitch * size_}, size_);
  }
  Matrix from(int64_t first, int64_t pitch) const {
    return row_major({from_ + first * size_, pitch * size_}, size_);
  }

 private:
  int size_;
  uint8_t* to_;
  uint8_t* from_ = nullptr;
};

constexpr uint64_t kZero = 0;

// Both are row-major, and `from` has this size.
void copy_transposed(const Matrix& to, const Matrix& from, int rows, int cols) {
  simd().transpose(to.plane(), from.plane(), to.size, rows, cols);
}

// How much of tmp one matrix passes through, on a chip that uses it. Odd shapes take a scalar loop.
int bytes_in_tmp(Type type, int rows, int cols) {
  const int block = elements_per_block(type);
  if (rows % block != 0 || cols % block != 0 || cols / block > pto::REPEAT_MAX) return 0;
  return cols * round_up(rows, std::max(block, pto::BLOCK_LEN)) * bytes_of(type);
}

// Transposes each of `count` adjacent matrices.
void transpose_each(const Instruction& instruction, const ConvView& to, const ConvView& from, int64_t count,
                    int rows, int cols) {
  const int64_t each = int64_t{rows} * cols;
  const Operands operands(instruction, to, count * each, from, count * each,
                          {Form::Images, bytes_in_tmp(to.tile.type, rows, cols)});
  for (int64_t i = 0; i < count; ++i)
    copy_transposed(operands.to(i * each, rows), operands.from(i * each, cols), rows, cols);
}

// `channels` is the axis after those of the groups and the images.
void block_channels(const Instruction& instruction, const ConvView& to, const ConvView& from, int channels) {
  check_axes(instruction, from, channels + 3);
  check_axes(instruction, to, channels + 4);
  const int block = static_cast<int>(to.shape[channels + 3]);
  const int padded = round_up(static_cast<int>(from.shape[channels]), block);
  const int64_t images = extent_of(from, 0, channels);
  if (images > 1 && padded != from.shape[channels]) {
    object(instruction, "takes each image to have {} channels, not {}. Pad them to a multiple of C0", padded,
           from.shape[channels]);
  }
  transpose_each(instruction, to, from, images * padded / block, block,
                 static_cast<int>(extent_of(from, channels + 1, channels + 3)));
}

void unblock_channels(const Instruction& instruction, const ConvView& to, const ConvView& from,
                      int channels) {
  check_axes(instruction, from, channels + 4);
  const int64_t given = from.shape[channels + 3];
  const int block =
      from.layout == Layout::GNC1HWC0 ? elements_per_block(from.tile.type) : static_cast<int>(given);
  if (block != given) object(instruction, "takes the C0 of groups to be {}, not {}", block, given);
  transpose_each(instruction, to, from, extent_of(from, 0, channels + 1),
                 static_cast<int>(extent_of(from, channels + 1, channels + 3)), block);
}

// Moves the axis of the filters to just before C0. Only groups are padded with filters of zeros.
void interleave_filters(const Instruction& instruction, const ConvView& to, const ConvView& from,
                        int channels) {
  check_axes(instruction, from, channels + 4);
  check_axes(instruction, to, 4);
  const int64_t groups = extent_of(from, 0, channels - 1);
  const int64_t filters = from.shape[channels - 1];
  const int64_t room = extent_of(to, 1, 3);
  const int rows = static_cast<int>(extent_of(from, channels, channels + 3));
  const int block = static_cast<int>(from.shape[channels + 3]);
  if (filters > room)
    fail(instruction, "is given {} filters, and a destination for {}. Enlarge it", filters, room);
  if (groups > 1 && filters != room)
    object(instruction, "takes each group to have {} filters, not {}. Pad the groups", room, filters);

  const int64_t filter = int64_t{rows} * block;
  const Operands operands(instruction, to, groups * room * filter, from,
                          ((groups - 1) * room + filters) * filter,
                          {block % elements_per_block(to.tile.type) == 0 ? Form::Filters : Form::Images});
  for (int64_t group = 0; group < groups; ++group) {
    for (int64_t n = 0; n < room; ++n) {
      const Matrix target = operands.to(group * room * filter + n * block, room * block);
      if (n < filters) {
        copy(target, operands.from((group * room + n) * filter, block), rows, block);
      } else if (from.layout == Layout::GNC1HWC0) {
        fill(target, &kZero, rows, block);
      }
    }
  }
}

// From N, C, D, H, W to D, C1, H, W, N, C0, padded with zeros.
void block_deep_filters(const Instruction& instruction, const ConvView& to, const ConvView& from) {
  check_axes(instruction, from, 5);
  check_axes(instruction, to, 4);
  const int filters = static_cast<int>(from.shape[0]);
  const int channels = static_cast<int>(from.shape[1]);
  const int64_t depth = from.shape[2];
  const int pixels = static_cast<int>(extent_of(from, 3, 5));
  const int block = static_cast<int>(to.shape[3]);
  const int64_t pitch = int64_t{round_up(filters, static_cast<int>(to.shape[2]))} * block;
  const int64_t planes = round_up(channels, block) / block;
  const int64_t written = depth * planes * pixels * pitch;
  // In tmp the chip pads one slice of depth. After that it puts one transposed matrix, or else all of them.
  const auto slice = static_cast<int>(filters * planes * block * pixels * bytes_of(to.tile.type));
  const int matrix = bytes_in_tmp(to.tile.type, block, pixels);
  const Operands operands(instruction, to, written, from, extent_of(from, 0, 5),
                          {Form::DeepFilters, slice + (matrix != 0 ? matrix : slice)});
  fill(operands.to(0, 0), &kZero, 1, static_cast<int>(written));
  for (int64_t plane = 0; plane < depth * planes; ++plane) {
    const int first = static_cast<int>(plane % planes) * block;
    for (int64_t n = 0; n < filters; ++n) {
      const int64_t source = ((n * channels + first) * depth + plane / planes) * pixels;
      copy_transposed(operands.to(plane * pixels * pitch + n * block, pitch),
                      operands.from(source, depth * pixels), std::min(block, channels - first), pixels);
    }
  }
}

}  // namespace

void transpose(const Instruction& instruction, const TileView& to, const TileView& from) {
  if (is_empty(from) || is_empty(to)) return;
  const int rows = from.valid_rows;
  const int cols = from.valid_cols;
  if (to.order == Order::DN && rows > 1)
    object(instruction,
           "is given a column-major destination, whose columns the chip writes over each other. Use a "
           "row-major one");

  // Through tmp, whole blocks come back. Rows that are not a whole number of squares take a scalar loop.
  const int block = elements_per_block(to.type);
  const bool by_blocks = !kTransposesByIndex[instruction.site.chip] && to.order == Order::ND &&
                         to.cols % std::max(block, pto::BLOCK_LEN) == 0;
  const TileAccess rest = {&to, TileAccess::Destroy, cols, by_blocks ? -rows & (block - 1) : 0, 0, rows};
  begin(instruction, {reads(from), writes(to, cols, rows), rest});
  const Matrix source = detached(matrix_of(from), rows, cols, to, Area::First);
  if (to.order == Order::DN) return copy(matrix_of(to).transposed(), source, rows, cols);
  copy_transposed(matrix_of(to), source, rows, cols);
}

void transpose_conv_tile(const Instruction& instruction, const ConvView& to, const ConvView& from) {
  const int channels = from.layout == Layout::GNCHW || from.layout == Layout::GNC1HWC0 ? 2 : 1;
  if (to.layout == Layout::FRACTAL_Z_3D) return block_deep_filters(instruction, to, from);
  if (to.layout == Layout::FRACTAL_Z) return interleave_filters(instruction, to, from, channels);
  const bool blocks = to.layout == Layout::NC1HWC0 || to.layout == Layout::GNC1HWC0;
  (blocks ? block_channels : unblock_channels)(instruction, to, from, channels);
}

}  // namespace tilestitch::tiles
