// TPRINT. It tells the checker nothing, and changes nothing that a later instruction or report could notice.
#include <functional>

#include <fmt/format.h>
#include <pto/cpu/print.hpp>

#include "tiles/instructions/cube/conv_view.h"
#include "tiles/instructions/cube/noted_loads.h"
#include "tiles/instructions/cube/snapshot.h"
#include "tiles/instructions/element.h"
#include "tiles/instructions/packed_tile.h"
#include "tiles/instructions/print/output.h"
#include "tiles/instructions/type_name.h"

namespace tilestitch::tiles {
namespace {

using pto::Layout;
using pto::PrintFormat;

// Gives the bits of the element at a row and a column. Those of a 4-bit value are the lowest.
using ElementReader = std::function<uint64_t(int64_t row, int64_t col)>;

std::string cell_of(uint64_t bits, Type type, PrintFormat format) {
  const int width = format == PrintFormat::Width10_Precision6 ? 10 : 8;
  if (!is_floating(type)) return fmt::format("{:{}}", get_integer(&bits, type), width);
  constexpr int kPrecisions[] = {4, 2, 6};
  return fmt::format("{:{}.{}f}", get_real(&bits, type), width, kPrecisions[static_cast<int>(format)]);
}

std::string rows_of(const ElementReader& read, int64_t rows, int64_t cols, Type type, PrintFormat format) {
  std::string text;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t col = 0; col < cols; ++col) {
      text += cell_of(read(row, col), type, format);
      text += col + 1 < cols ? ' ' : '\n';
    }
  }
  return text;
}

void print_operand(const Instruction& instruction, const std::string& heading, const std::string& rows) {
  print_paragraph(fmt::format("{}: {}\n{}", position(instruction.site), heading, rows));
}

std::string valid_region_of(const Instruction& instruction, const TileView& tile, PrintFormat format) {
  const bool fits = std::min(tile.valid_rows, tile.valid_cols) >= 0 && tile.valid_rows <= tile.rows &&
                    tile.valid_cols <= tile.cols;
  if (tile.data == nullptr || !fits) reject(instruction, reads(tile));
  if (tile.location == TileType::Mat) settle_buffer_of(tile);
  if (tile.location == TileType::Left || tile.location == TileType::Right) show_noted_moves();

  const PackedTile packed(tile);
  const auto read = [&](int row, int col) {
    uint64_t bits = 0;
    std::memcpy(&bits, packed.at(row, col), bytes_of(tile.type));
    return bits >> packed.first_bit(row, col);
  };
  return rows_of(read, tile.valid_rows, tile.valid_cols, tile.type, format);
}

// `offset` counts values, also those of 4 bits.
uint64_t element_at(const GlobalView& tensor, int64_t offset) {
  const int64_t first_bit = offset * bits_of(tensor.type);
  const uint8_t* const address = static_cast<const uint8_t*>(tensor.data) + (first_bit >> 3);
  uint64_t bits = 0;
  // A bad pointer is the kernel's crash.
  DepthScope::call_user_code(runtime_depth, [&] { std::memcpy(&bits, address, bytes_of(tensor.type)); });
  return bits >> (first_bit & 7);
}

// The boxes are put together: axes 2 and 3 are the rows, and 1 and 4 the columns.
std::string boxed_matrices_of(const GlobalView& tensor, PrintFormat format) {
  const int64_t* const shape = tensor.shape;
  const int64_t* const stride = tensor.stride;
  std::string text;
  for (int64_t index = 0; index < shape[0]; ++index) {
    if (shape[0] > 1) text += fmt::format("[{}]\n", index);
    const auto read = [&](int64_t row, int64_t col) {
      const int64_t down = row / shape[3] * stride[2] + row % shape[3] * stride[3];
      const int64_t across = col / shape[4] * stride[1] + col % shape[4] * stride[4];
      return element_at(tensor, index * stride[0] + down + across);
    };
    text += rows_of(read, shape[2] * shape[3], shape[1] * shape[4], tensor.type, format);
  }
  return text;
}

std::string matrices_of(const GlobalView& tensor, PrintFormat format) {
  const int64_t* const shape = tensor.shape;
  const int64_t* const stride = tensor.stride;
  const int64_t count = shape[0] * shape[1] * shape[2];
  std::string text;
  for (int64_t matrix = 0; matrix < count; ++matrix) {
    const int64_t index[] = {matrix / (shape[1] * shape[2]), matrix / shape[2] % shape[1], matrix % shape[2]};
    if (count > 1) text += fmt::format("[{}]\n", fmt::join(index, ", "));
    const int64_t first = index[0] * stride[0] + index[1] * stride[1] + index[2] * stride[2];
    const auto read = [&](int64_t row, int64_t col) {
      return element_at(tensor, first + row * stride[3] + col * stride[4]);
    };
    text += rows_of(read, shape[3], shape[4], tensor.type, format);
  }
  return text;
}

}  // namespace

void show_noted_moves() {
  Core& core = this_core();
  settle_loads(core);
  for (const std::vector<NotedMove>& side : core.state.noted.moves) std::ranges::for_each(side, write_tile);
}

void print_tile(const Instruction& instruction, const TileView& tile, PrintFormat format) {
  const DepthScope inside = enter_runtime();
  const std::string heading = fmt::format(
      "{} tile of {}, {}, {} x {} valid of {} x {}", location_name(tile.location), type_name(tile.type),
      order_name(tile.order), tile.valid_rows, tile.valid_cols, tile.rows, tile.cols);
  print_operand(instruction, heading, valid_region_of(instruction, tile, format));
}

void print_conv_tile(const Instruction& instruction, const ConvView& tile, PrintFormat format) {
  const DepthScope inside = enter_runtime();
  check_axes(instruction, tile, 1);
  const int last = tile.axes - 1;
  const TileView rows = as_rows(instruction, tile, extent_of(tile, 0, last), tile.shape[last]);
  const std::string heading =
      fmt::format("{} ConvTile of {}, {}", location_name(rows.location), type_name(rows.type),
                  fmt::join(tile.shape, tile.shape + tile.axes, " x "));
  print_operand(instruction, heading, valid_region_of(instruction, rows, format));
}

void print_tensor(const Instruction& instruction, PrintedTensor tensor, PrintFormat format) {
  const DepthScope inside = enter_runtime();
  const GlobalView& view = tensor.view;
  const bool is_boxed = view.layout == Layout::NZ;
  const std::string heading = fmt::format("GlobalTensor of {}, {}{}", type_name(view.type),
                                          is_boxed ? "NZ, " : "", fmt::join(view.shape, " x "));
  if (std::ranges::min(view.shape) < 0) fail(instruction, "is given a negative extent: a {}", heading);
  print_operand(instruction, heading, is_boxed ? boxed_matrices_of(view, format) : matrices_of(view, format));
}

}  // namespace tilestitch::tiles
