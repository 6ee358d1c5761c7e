#include "tiles/instructions/moves/bursts.h"

#include "tiles/instructions/moves/transfer.h"

namespace tilestitch::tiles {
namespace {

using pto::Layout;

// Whether a load that makes boxes takes the length of its bursts from the tensor.
constexpr PerChip<bool> kBoxesWholeTensor = {true, false};

bool runs_down(const TileView& tile) {
  return tile.order == Order::DN || tile.order == Order::ZN || tile.order == Order::NN;
}

}  // namespace

Bursts::Bursts(const Instruction& instruction, Way way, const TileView& tile, const GlobalView& tensor)
    : instruction_(instruction),
      tensor_(tensor),
      way_(way),
      tile_(runs_down(tile) ? transposed(tile) : tile) {
  check_extents(instruction, tensor);
  tile_.compact = pto::CompactMode::Null;
  if (tile_.order == Order::ND || tensor.layout == Layout::ND || tensor.layout == Layout::DN) {
    lay_lines(tile);
  } else {
    lay_strips(tile);
  }
  row_bytes_ = int64_t{tile_.order == Order::ND ? tile_.cols : tile_.box_cols} * global_.size;
  for (int axis = 0; axis < outer_axes_; ++axis) steps_ *= tensor.shape[axis];
  if (count_ == 0 || width_ == 0) steps_ = 0;
  if (steps_ == 0) return;

  check_strides(instruction, tensor);
  if (count_ > 1 && global_.row.inner >= kBurstPitchLimit) {
    object(instruction,
           "is given lines that are {} bytes apart, which the chip takes modulo 4 GiB. Move each by itself",
           global_.row.inner);
  }
  check_extent();
  if (kSkipsGaps[instruction.site.chip] && tile_.order == Order::ND) skip_gaps(tile);
}

// A burst is a row of the tile, or a column if its elements run down. The tensor's layout has no say.
void Bursts::lay_lines(const TileView& tile) {
  const int size = bytes_of(tile.type);
  const int across = runs_down(tile) ? 4 : 3;
  const int along = 7 - across;
  count_ = tensor_.shape[across];
  width_ = whole(tensor_.shape[along]);
  outer_axes_ = 3;
  global_ = {static_cast<uint8_t*>(tensor_.data), size, {whole(tensor_.stride[across]) * size}, {size}};

  const bool turns = tile.order == Order::NZ && tensor_.layout == Layout::DN;
  if (turns) global_ = {global_.data, size, {size}, {tensor_.stride[4] * size}};
  if (turns || tile_.valid_cols > 1) check_adjacent(instruction_, tensor_, turns ? 3 : along);

  const bool boxes = tile.location == TileType::Mat && (tile_.order != Order::ND || tile_.rows == 1);
  if (way_ == Store || !boxes || !kBoxesWholeTensor[instruction_.site.chip]) return;
  tile_.valid_cols = static_cast<int>(std::min<int64_t>(width_, tile_.cols));
  if (width_ > tile_.cols) {
    object(instruction_, "moves {} elements into each line of a tile that has {}. Give the tensor that size",
           width_, tile_.cols);
  }
  const int32_t most = instruction_.chip().isa.most_boxed_stride;
  if (count_ > 1 && (tensor_.stride[across] <= 0 || tensor_.stride[across] > most)) {
    object(instruction_,
           "fills a boxed Mat tile with a stride of {} elements, but {} takes 1 to {}. "
           "Store the tensor in narrower panels",
           tensor_.stride[across], instruction_.chip().name, most);
  }
}

// The tile and the tensor are both boxed, and a burst is the boxes along axis 2.
void Bursts::lay_strips(const TileView& tile) {
  const int size = bytes_of(tile.type);
  const int64_t* const shape = tensor_.shape;
  const int64_t values = shape[2] * shape[3] * shape[4];
  count_ = shape[1];
  width_ = whole(values);
  outer_axes_ = 1;
  global_ = {static_cast<uint8_t*>(tensor_.data), size, {whole(tensor_.stride[1]) * size}, {size}};

  const bool nz = tile_.order == Order::NZ;
  const int depth = nz ? elements_per_block(tile.type) : pto::MX_ROW_LEN;  // Of a strip.
  const TileView strips = nz ? transposed(tile_) : tile_;
  tile_ = as_one_row(tile, strips.cols * depth);
  tile_.rows = round_up(strips.rows, depth) / depth;
  tile_.valid_rows = round_up(strips.valid_rows, depth) / depth;
  tile_.valid_cols = nz ? strips.valid_cols * depth : static_cast<int>(std::min<int64_t>(width_, tile_.cols));

  if (even_run(tensor_, {4, 3, 2}, 1) != values || (nz && whole(shape[4]) != depth)) {
    object(
        instruction_,
        "is given a boxed tensor whose last three axes are not adjacent boxes like the tile's, as the chip "
        "takes them to be. Use TileShape2D and BaseShape2D");
  }
  if (!nz && width_ > tile_.cols) {
    object(instruction_,
           "is given a tensor that is larger than its tile: {} elements in a strip of boxes, for {}. Give "
           "the tensor the tile's size",
           width_, tile_.cols);
  }
}

void Bursts::check_extent() const {
  const int64_t bursts = count_ * steps_;
  if (bursts > tile_.rows) {
    object(instruction_,
           "is given a tensor of {} lines and a tile of {}, and the chip would run past the tile's end. "
           "Give the tensor the tile's valid size",
           bursts, tile_.rows);
  } else if (way_ == Store && bursts > tile_.valid_rows) {
    object(instruction_,
           "writes all {} lines of the tensor, though the tile has only {} valid ones. "
           "Give the tensor the tile's valid size",
           bursts, tile_.valid_rows);
  }
  if (tile_.valid_cols > width_) {
    object(instruction_,
           "moves {} valid elements for each line, though the tensor's lines have only {}. "
           "Give the tensor the tile's valid size",
           tile_.valid_cols, width_);
  }
}

// The gaps are computed as if a burst were as long as the tensor's lines, and some are in whole blocks.
void Bursts::skip_gaps(const TileView& tile) {
  const bool mat = tile.location == TileType::Mat;
  const bool nz = tile.order == Order::NZ;
  if (way_ == Load && (nz ? !mat : mat && tile_.rows == 1)) return;

  const int size = global_.size;
  const int64_t length = int64_t{tile_.valid_cols} * size;
  const int64_t gap = global_.row.inner - width_ * size;
  const int32_t most = instruction_.chip().isa.most_load_rows;
  if (count_ > most) {
    object(instruction_, "moves {} lines at once, but {} takes at most {}. Move them in parts", count_,
           instruction_.chip().name, most);
  }
  if (count_ > 1 && (gap < 0 || (mat && gap / kBlockBytes > UINT16_MAX))) {
    return object(instruction_,
                  "is given lines of {} elements that are {} apart, which {} cannot step through. Move each "
                  "line by itself",
                  width_, global_.row.inner / size, instruction_.chip().name);
  }
  if (!mat && tile_.valid_cols == width_) return;

  const auto floored = [](int64_t bytes) { return bytes / kBlockBytes * kBlockBytes; };
  const int64_t moved = mat ? floored(length) : length;
  if (moved != length) {
    object(instruction_,
           "is given lines of {} bytes, but {} moves only the whole 32-byte blocks of a Mat tile. Give each "
           "line a multiple of 32 bytes",
           length, instruction_.chip().name);
    tile_.valid_cols = static_cast<int>(moved / size);
  }
  if (count_ == 1) return;

  const int64_t pitch = moved + (mat ? floored(gap) : gap);
  if (pitch != global_.row.inner && tile_.valid_rows > 1) {
    object(instruction_,
           "moves lines that are {} elements apart on {}, not the tensor's {}. Give the tensor the tile's "
           "valid size{}",
           pitch / size, instruction_.chip().name, global_.row.inner / size,
           mat ? ", and a stride of whole 32-byte blocks" : "");
  }
  global_.row.inner = pitch;
  const int64_t counted = tile.order == Order::DN && width_ <= tile_.cols ? width_ * size : length;
  const int64_t tile_pitch = floored(moved + kBlockBytes - 1) + floored(row_bytes_ - counted);
  tile_.cols = static_cast<int>(std::min(tile_pitch, row_bytes_) / size);
}

}  // namespace tilestitch::tiles
