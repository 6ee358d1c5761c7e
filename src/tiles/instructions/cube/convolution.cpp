// The operands of a convolution's product.
#include <algorithm>
#include <cstring>

#include <pto/cpu/convolution.hpp>

#include "tiles/instructions/cube/conv_view.h"
#include "tiles/instructions/cube/operand_buffers.h"

namespace tilestitch::tiles {
namespace {

// Whether each bank has its own padding and repeat, and the repeat says where the boxes go.
constexpr PerChip<bool> kHasWholeBanks = {false, true};

// How a filter slides along one axis of the image.
struct Slide {
  Slide(int size, int before, int after, int taps, int stride, int dilation)
      : size(size), before(before), stride(stride), dilation(dilation) {
    const int slack = size + before + after - dilation * (taps - 1) - 1;
    if (slack >= 0 && taps > 0 && stride > 0 && dilation > 0) positions = slack / stride + 1;
  }

  // The index in the image, which may lie outside it.
  int at(int position, int tap) const { return position * stride + tap * dilation - before; }
  bool holds(int index) const { return index >= 0 && index < size; }

  int size, before, stride, dilation;
  int positions = 0;
};

void check_supported(const Instruction& instruction, const TileView& to, const Filter& filter,
                     const Img2colRepeat& repeat) {
  const int block = elements_per_block(to.type);
  if (repeat.times != 1 || repeat.target_row != 0 || filter.transposes) {
    fail(instruction,
         "with SetRepeatTime, SetDstMposition or SetTranspose is not supported on the CPU device. "
         "Call it once for each part");
  }
  if (filter.channels == 0 || filter.channels % block != 0) {
    fail(instruction, "is given {} channels, but the CPU device needs a multiple of {}. Call SetChannelSize",
         filter.channels, block);
  }
  const int boxes = round_up(to.valid_rows, pto::FRACTAL_NZ_ROW) / pto::FRACTAL_NZ_ROW;
  if (kHasWholeBanks[instruction.site.chip] && to.valid_cols > block && repeat.target_stride != boxes) {
    object(instruction, "writes strips {} boxes apart, but a product reads them {} apart. Call SetDstStride",
           repeat.target_stride, boxes);
  }
}

// One block for each of `rows` positions of the filter from `first` on: what lies under one of its pixels.
void gather_tap(uint8_t* to, const uint8_t* plane, const uint8_t* pad, const Slide down, const Slide across,
                int tap_row, int tap_col, int first, int rows) {
  int out_row = first / across.positions;
  for (int out_col = first % across.positions; rows > 0; ++out_row, out_col = 0) {
    const int y = down.at(out_row, tap_row);
    const int count = std::min(rows, across.positions - out_col);
    for (int i = 0, x = across.at(out_col, tap_col); i < count; ++i, x += across.stride, to += kBlockBytes) {
      std::memcpy(to, down.holds(y) && across.holds(x) ? plane + (y * across.size + x) * kBlockBytes : pad,
                  kBlockBytes);
    }
    rows -= count;
  }
}

}  // namespace

void set_img2col(const Instruction& instruction, int bank, Img2colRegisters which,
                 const Img2colSettings& settings) {
  auto& banks = this_core().img2col;
  if ((which & kFmatrix) != 0) banks[bank].fmatrix = settings.fmatrix;
  for (int each = 0; each < 2; ++each) {
    if (each != bank && kHasWholeBanks[instruction.site.chip]) continue;
    if ((which & kRepeat) != 0) banks[each].repeat = settings.repeat;
    if ((which & kPadding) != 0) banks[each].padding = settings.padding;
  }
}

void img2col(const Instruction& instruction, TileView& to, const ConvView& from, const Filter& filter,
             int bank, int row, int col) {
  if (is_empty(to)) return;
  const auto& [image, repeat, padding] = this_core().img2col[bank];
  if (image.height == 0 || image.width == 0)
    fail(instruction,
         "has no image size in its bank of registers. Call SetFmapH and SetFmapW, and then SETFMATRIX");
  check_supported(instruction, to, filter, repeat);
  const Slide down(image.height, image.pads[2], image.pads[3], filter.height, filter.stride_down,
                   filter.dilation_down);
  const Slide across(image.width, image.pads[0], image.pads[1], filter.width, filter.stride_across,
                     filter.dilation_across);
  if (down.positions == 0 || across.positions == 0)
    fail(instruction,
         "is given a filter that has no position in the padded image. Check its size and strides");
  const int block = elements_per_block(to.type);
  if (col % block != 0) fail(instruction, "begins at column {}, which is not a multiple of {}", col, block);

  // A strip of the result is one pixel of the filter over one plane of the image.
  const int64_t taps = int64_t{filter.height} * filter.width;
  const int strips = round_up(to.valid_cols, block) / block;
  const int first_strip = col / block;
  const int first_plane = static_cast<int>(first_strip / taps);
  const int end_plane =
      std::min(static_cast<int>((first_strip + strips - 1) / taps) + 1, filter.channels / block);
  const int top = std::clamp(down.at(row / across.positions, 0), 0, down.size);
  const int bottom = std::clamp(down.at((row + to.valid_rows - 1) / across.positions, filter.height - 1) + 1,
                                top, down.size);
  const TileView planes = as_rows(instruction, from, end_plane, int64_t{image.height} * image.width * block);
  const int line = image.width * block;
  const int read = std::max(end_plane - first_plane, 0);
  begin(instruction,
        {{&planes, TileAccess::Read, read, (bottom - top) * line, end_plane - read, top * line}, writes(to)});

  uint8_t pad[kBlockBytes];
  fill(row_major({pad, 0}, bytes_of(to.type)), &padding, 1, block);
  TileView gathered = as_boxes(from.tile, to.valid_rows, to.valid_cols);
  gathered.data = scratch(Area::Third);
  const Matrix target = matrix_of(gathered);
  for (int strip = 0; strip < strips; ++strip) {
    const int64_t plane = (first_strip + strip) / taps;
    const int tap = static_cast<int>((first_strip + strip) % taps);
    if (plane >= end_plane) {
      fill(target.from(0, strip * block), &padding, to.valid_rows, block);
    } else {
      gather_tap(target.at(0, strip * block), plane_of(planes).row(plane), pad, down, across,
                 tap / filter.width, tap % filter.width, row, to.valid_rows);
    }
  }
  to.compact = pto::CompactMode::Normal;
  write_operand(to, gathered, 0, 0);
}

// FRACTAL_Z is the ZN layout of a matrix with a column for each filter.
void extract_filter(const Instruction& instruction, TileView& to, const ConvView& from, int row, int col) {
  if (is_empty(to)) return;
  check_axes(instruction, from, 4);
  const int block = elements_per_block(to.type);
  const int64_t given = from.axes == 4 ? extent_of(from, 1, 3) : from.shape[3];
  const int filters = static_cast<int>(given) / pto::FRACTAL_NZ_ROW * pto::FRACTAL_NZ_ROW;
  if (row % block != 0 || col % pto::FRACTAL_NZ_ROW != 0 || filters != given) {
    object(instruction,
           "is given a position of ({}, {}) in {} filters, and the chip rounds all three down to whole "
           "boxes. Give it whole boxes",
           row, col, given);
    row -= row % block;
    col -= col % pto::FRACTAL_NZ_ROW;
  }
  // The chip does not know how many rows there are, and kernels read past the last where they round k up.
  TileView boxes = as_rows(instruction, from, round_up(row + to.valid_rows, block), filters);
  boxes.order = Order::ZN;
  boxes.box_rows = static_cast<uint8_t>(block);
  boxes.box_cols = pto::FRACTAL_NZ_ROW;
  begin(instruction, PIPE_MTE1,
        {{&boxes, TileAccess::Read, to.valid_rows, to.valid_cols, row, col}, writes(to)});
  to.compact = pto::CompactMode::Normal;
  write_operand(to, boxes, row, col);
}

}  // namespace tilestitch::tiles
