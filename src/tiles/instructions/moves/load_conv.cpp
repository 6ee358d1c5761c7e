// Loads of ConvTiles. Either the tensor has its channels in blocks already, or the load puts them there.
#include <algorithm>
#include <array>

#include <pto/cpu/transfer.hpp>

#include "tiles/instructions/cube/conv_view.h"
#include "tiles/instructions/moves/transfer.h"

namespace tilestitch::tiles {
namespace {

struct Loop {
  int64_t count = 1;
  int64_t global_stride = 0;  // In elements.
  int64_t tile_stride = 0;    // In blocks.
};

// A matrix that is loaded once for each step of three nested loops.
struct Plan {
  TileView tile;
  int64_t row_stride, col_stride;
  std::array<Loop, 3> loops;
};

// The tile's extents say how much moves, and the tensor's axes after `line_axis` are taken to be dense.
Plan plan_of_blocks(const Instruction& instruction, const ConvView& to, const GlobalView& from) {
  const int block = elements_per_block(to.tile.type);
  const bool deep = to.layout == Layout::NDC1HWC0;
  const bool boxes = to.axes == 4 && to.layout != Layout::NC1HWC0;
  check_axes(instruction, to, deep ? 5 : 4);
  const int64_t* const own = to.shape;
  using Five = std::array<int64_t, 5>;
  const Five extent = boxes  ? Five{1, own[0], own[1], own[2], block}
                      : deep ? Five{own[0], own[1], own[2], own[3], own[4]}
                             : Five{own[0], own[1], own[2], own[3], block};
  const int line_axis = boxes ? 1 : deep ? 3 : 2;

  Five stride{};
  std::copy_n(from.stride, 5, stride.begin());
  int64_t length = deep ? block : 1;
  int64_t width = length;  // Of the tensor's lines.
  for (int axis = 4; axis > line_axis; --axis) {
    stride[axis] = length;
    length *= extent[axis];
    width *= from.shape[axis];
  }
  const bool filter = !deep && to.layout != Layout::NC1HWC0;
  if (kSkipsGaps[instruction.site.chip]) {
    if (filter || stride[line_axis] != length) stride[line_axis] += length - width;
    if (filter && !boxes) stride[1] = extent[2] * stride[2];
    if (filter && !boxes && extent[0] * extent[1] * extent[2] <= instruction.chip().isa.most_load_rows)
      stride[0] = extent[1] * stride[1];
  }
  for (int axis = 0; axis < 5; ++axis) {
    if (extent[axis] <= from.shape[axis] && (extent[axis] == 1 || stride[axis] == from.stride[axis]))
      continue;
    object(instruction,
           "takes {} steps of {} along axis {} of a tensor that has {} of {}. Give the tensor the ConvTile's "
           "shape, and dense inner axes",
           extent[axis], stride[axis], axis, from.shape[axis], from.stride[axis]);
  }

  Plan plan = {as_rows(instruction, to, extent[line_axis], length), stride[line_axis], 1, {}};
  int64_t blocks = extent[line_axis] * length / block;
  for (int axis = line_axis - 1; axis >= 0; --axis) {
    plan.loops[axis] = {extent[axis], stride[axis], blocks};
    blocks *= extent[axis];
  }
  as_rows(instruction, to, blocks, block);
  return plan;
}

// Where a tensor without blocks has its axes. One that it lacks is 0, whose extent is then 1.
struct Axes {
  int images, channels, depth, height, width;
};

Axes axes_of(Layout layout) {
  if (layout == Layout::NHWC) return {1, 4, 0, 2, 3};
  return layout == Layout::NCHW ? Axes{1, 2, 0, 3, 4} : Axes{0, 1, 2, 3, 4};
}

void check_fit(const Instruction& instruction, const char* what, int64_t given, int64_t room) {
  if (given > room)
    fail(instruction, "is given a tensor with {} {}, and a ConvTile for {}. Enlarge the ConvTile", given,
         what, room);
}

// A row of the matrix is a pixel, and a column is a channel.
Plan plan_of_image(const Instruction& instruction, const ConvView& to, const GlobalView& from) {
  const Axes axes = axes_of(from.layout);
  const int planes = to.layout == Layout::NDC1HWC0 ? 2 : 1;  // The tile's axis C1.
  check_axes(instruction, to, planes + 3);
  const int64_t depth = planes == 2 ? from.shape[axes.depth] : 1;
  const int64_t width = to.shape[planes + 2];
  const int64_t plane = to.shape[planes + 1] * width;
  check_fit(instruction, "channels", from.shape[axes.channels],
            to.shape[planes] * elements_per_block(to.tile.type));
  check_fit(instruction, "layers", depth, extent_of(to, 1, planes));
  check_fit(instruction, "rows", from.shape[axes.height], to.shape[planes + 1]);
  check_fit(instruction, "columns", from.shape[axes.width], width);
  if (to.shape[0] > from.shape[axes.images])
    object(instruction, "loads {} images from a tensor that has {}. Give the ConvTile no more", to.shape[0],
           from.shape[axes.images]);
  as_rows(instruction, to, extent_of(to, 0, planes + 3), elements_per_block(to.tile.type));

  TileView tile = as_boxes(to.tile, static_cast<int>(plane), static_cast<int>(from.shape[axes.channels]));
  tile.valid_rows = static_cast<int>(from.shape[axes.width]);
  const bool channels_last = from.layout == Layout::NHWC;
  return {tile,
          channels_last ? from.stride[axes.width] : 1,
          channels_last ? 1 : from.stride[axes.channels],
          {{{to.shape[0], from.stride[axes.images], extent_of(to, 1, planes + 3)},
            {depth, from.stride[axes.depth], to.shape[planes] * plane},
            {from.shape[axes.height], from.stride[axes.height], width}}}};
}

// A row of the matrix is a filter, a column is a channel, and the loop is over the filter's pixels.
Plan plan_of_filter(const Instruction& instruction, const ConvView& to, const GlobalView& from) {
  const Axes axes = axes_of(from.layout);
  check_axes(instruction, to, 4);
  const int block = elements_per_block(to.tile.type);
  const int64_t channels = from.shape[axes.channels];
  const int64_t filters = extent_of(to, 1, 3);
  const int64_t pixels = from.stride[2] * (from.layout == Layout::NCDHW ? from.shape[axes.depth] : 1);
  check_fit(instruction, "channels", channels, to.shape[0] * block);
  const int64_t room = to.shape[0] / ((channels + block - 1) / block);
  check_fit(instruction, "filters", from.shape[axes.images], filters);
  check_fit(instruction, "elements between two planes", pixels, room);
  if (from.stride[2] != even_run(from, {4, 3}, 1))
    object(instruction,
           "is given filters that are not dense in height and width, as the chip takes them to be");
  as_rows(instruction, to, to.shape[0] * filters, block);

  TileView tile = as_boxes(to.tile, static_cast<int>(room * filters), static_cast<int>(channels));
  tile.valid_rows = static_cast<int>(from.shape[axes.images]);
  return {tile, from.stride[axes.images], from.stride[axes.channels], {{{pixels, 1, filters}, {}, {}}}};
}

Plan plan_of(const Instruction& instruction, const ConvView& to, const GlobalView& from) {
  if (to.layout == from.layout) return plan_of_blocks(instruction, to, from);
  check_adjacent(instruction, from, 4);
  const bool image = to.layout == Layout::NC1HWC0 || to.layout == Layout::NDC1HWC0;
  return (image ? plan_of_image : plan_of_filter)(instruction, to, from);
}

}  // namespace

void load_conv_tile(const Instruction& instruction, const ConvView& to, const GlobalView& from) {
  CoreMonitor* const monitor = begin(instruction, {none_of(to.tile)});
  check_extents(instruction, from);
  if (std::count(from.shape, from.shape + 5, 0) > 0) return;
  const Plan plan = plan_of(instruction, to, from);
  const int size = bytes_of(from.type);
  const auto& [outer, middle, inner] = plan.loops;
  for (int64_t i = 0; i < outer.count; ++i) {
    for (int64_t j = 0; j < middle.count; ++j) {
      for (int64_t k = 0; k < inner.count; ++k) {
        TileView part = plan.tile;
        part.data += (i * outer.tile_stride + j * middle.tile_stride + k * inner.tile_stride) * kBlockBytes;
        const int64_t first = i * outer.global_stride + j * middle.global_stride + k * inner.global_stride;
        const Matrix global = {static_cast<uint8_t*>(from.data) + first * size,
                               size,
                               {plan.row_stride * size},
                               {plan.col_stride * size}};
        load_part(monitor, part, global, 0);
      }
    }
  }
}

}  // namespace tilestitch::tiles
