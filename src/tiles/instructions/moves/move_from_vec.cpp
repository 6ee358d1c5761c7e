// Moves from a Vec tile, to another or to the cube's Mat buffer.
//
// The chips copy blocks of 32 bytes and mostly do not look at layouts. Where that can serve a kernel, the
// same bytes move here. Where it only scrambles the tile, the elements move as the call reads, and it is
// reported.
#include <algorithm>

#include "tiles/instructions/moves/window.h"

namespace tilestitch::tiles {
namespace {

// Most of these moves take the sizes of a 4-bit tile for numbers of bytes.
TileView counting_bytes(TileView tile) {
  if (!has_four_bits(tile.type)) return tile;
  tile.type = Type::UInt8;
  if (tile.box_rows == 64) tile.box_rows = 32;
  if (tile.box_cols == 64) tile.box_cols = 32;
  return tile;
}

// The others count the values along a box's depth, but keep the pitch.
Window counting_values(const Window& window, Order order) {
  if (!has_four_bits(window.tile.type)) return window;
  Window bytes = {counting_bytes(window.tile), window.row, window.col};
  (order == Order::ZN ? bytes.row : bytes.col) /= 2;
  (order == Order::ZN ? bytes.tile.valid_rows : bytes.tile.valid_cols) /= 2;
  return bytes;
}

TileView reshaped(TileView tile, Order order, int rows, int cols) {
  tile.order = order;
  tile.rows = rows;
  tile.cols = cols;
  return tile;
}

// The storage of a tile as rows of its width, whatever its layout.
Window as_rows(const Window& window) {
  return {reshaped(window.tile, Order::ND, window.tile.rows, window.tile.cols), window.row, window.col};
}

bool same_storage(const TileView& a, const TileView& b) {
  const auto is_line = [](const TileView& tile) {
    return tile.order <= Order::DN && std::min(tile.rows, tile.cols) == 1;
  };
  return a.order == b.order || (is_line(a) && is_line(b));
}

void copy_run(const Instruction& instruction, pipe_t pipe, const TileView& to, const TileView& from,
              int first, int count) {
  copy_window(instruction, pipe, {as_one_row(to, to.rows * to.cols)},
              {as_one_row(from, from.rows * from.cols), 0, first}, {1, count},
              {1, round_up(count, elements_per_block(to.type))});
}

void copy_unlike_chip(const Instruction& instruction, pipe_t pipe, const Window& to, const Window& from,
                      Size size) {
  object(instruction,
         "cannot move between these layouts on {}. Use row-major tiles, or NZ ones of one height",
         instruction.chip().name);
  copy_window(instruction, pipe, to, from, size, size);
}

// From ND into NZ. The vector unit makes the boxes only as tall as the valid rows need.
void make_boxes(const Instruction& instruction, Window to, const Window& from, Size size) {
  if (instruction.chip().isa.reshapes_in_moves) {
    const int rows =
        round_up(to.tile.valid_rows, 16) + (to.tile.compact == pto::CompactMode::RowPlusOne ? 1 : 0);
    if (size.cols > elements_per_block(to.tile.type) && rows != to.tile.rows) {
      if (rows > to.tile.rows || to.tile.compact == pto::CompactMode::Null) {
        object(instruction, "lays out an NZ tile of {} rows as if it had {}. Give the tile that many",
               to.tile.rows, rows);
      }
      if (to.tile.valid_rows <= to.tile.rows) to.tile.rows = rows;
    }
  }
  copy_window(instruction, PIPE_V, to, from, size, size);
}

// From ND into ZN, with the valid columns for both pitches.
void make_column_boxes(const Instruction& instruction, const TileView& to, const TileView& from) {
  const Size size = {to.valid_rows / elements_per_block(to.type) * elements_per_block(to.type),
                     to.valid_cols / 16 * 16};
  if (size.rows != to.valid_rows || to.valid_cols != from.cols ||
      (to.valid_cols != to.cols && size.rows > elements_per_block(to.type))) {
    object(instruction,
           "makes only whole ZN boxes, and takes the valid columns for the width of both tiles. Give both "
           "tiles only valid columns, in whole boxes");
  }
  begin(instruction, PIPE_V,
        {reads(from, 0, 0), {&to, TileAccess::Write, 0, 0, to.valid_rows, to.valid_cols}});
  copy_window(instruction, PIPE_V, {reshaped(to, Order::ZN, to.rows, size.cols)},
              {reshaped(from, Order::ND, from.rows * from.cols / to.valid_cols, to.valid_cols)}, size, size);
}

void move_within(const Instruction& instruction, const TileView& to, const TileView& from) {
  const Chip::Isa& isa = instruction.chip().isa;
  if (isa.reshapes_in_moves && from.order == Order::ND && to.order == Order::NZ)
    return make_boxes(instruction, {to}, {from}, {std::min(from.valid_rows, to.rows), to.valid_cols});
  if (isa.reshapes_in_moves && from.order == Order::ND && to.order == Order::ZN)
    return make_column_boxes(instruction, to, from);

  const Size size = {std::min(to.valid_rows, from.valid_rows), std::min(to.valid_cols, from.valid_cols)};
  if (to.order == Order::ND && from.order == Order::ND) {
    const int cols = isa.moves_whole_blocks ? round_up(size.cols, elements_per_block(to.type)) : size.cols;
    return copy_window(instruction, PIPE_V, {to}, {from}, size, {size.rows, cols});
  }
  if (!isa.moves_whole_blocks || size.cols != to.cols || to.cols != from.cols)
    return copy_unlike_chip(instruction, PIPE_V, {to}, {from}, size);
  if (!same_storage(to, from) || (to.cols > 1 && size.rows < to.rows))
    object(instruction, "on {} copies the first bytes of the tile, whatever its layout. Use row-major tiles",
           instruction.chip().name);
  copy_run(instruction, PIPE_V, to, from, 0, size.rows * size.cols);
}

void move_window_within(const Instruction& instruction, const TileView& whole_to, const TileView& whole_from,
                        Placement place) {
  const bool boxed = whole_to.order == Order::NZ;
  Window to = target_of(boxed ? whole_to : counting_bytes(whole_to), place);
  Window from = source_of(boxed ? whole_from : counting_bytes(whole_from), place);
  const Size named = valid_size(place.kind == Placement::Extract ? whole_to : whole_from);
  const bool single = named.rows == 1 && named.cols == 1;  // The scalar unit moves it.
  to = single ? target_of(counting_bytes(whole_to), place) : counting_values(to, Order::NZ);
  from = single ? source_of(counting_bytes(whole_from), place) : counting_values(from, Order::NZ);
  const Size size = valid_size(place.kind == Placement::Extract ? to.tile : from.tile);

  if (single) return copy_window(instruction, PIPE_V, to, from, size, size);
  if (boxed && from.tile.order == Order::ND && place.kind == Placement::Extract)
    return make_boxes(instruction, to, from, size);
  if (to.tile.order != from.tile.order || (to.tile.order != Order::ND && !boxed))
    return copy_unlike_chip(instruction, PIPE_V, to, from, size);

  const bool by_elements = instruction.chip().isa.reshapes_in_moves;
  const int block = elements_per_block(to.tile.type);
  if ((boxed || !by_elements) && (to.col + from.col) % block != 0) {
    object(instruction, "starts at column {}, but {} needs a multiple of 32 bytes there", place.col,
           instruction.chip().name);
  }
  if (!by_elements && bytes_of(to.tile.type) == 1 && size.cols % 2 != 0) {
    object(instruction,
           "moves bytes in pairs on {}, and so leaves out the last of {} columns. Move an even number",
           instruction.chip().name, size.cols);
  }
  copy_window(instruction, PIPE_V, to, from, size,
              {size.rows, boxed && by_elements ? round_up(size.cols, block) : size.cols});
}

// TMOV and TEXTRACT into Mat.
void extract_to_mat(const Instruction& instruction, const TileView& to, Window from) {
  const int block = elements_per_block(to.type);
  const Size size = valid_size(to);
  if (from.tile.order == Order::ND) {
    const int count = size.rows * size.cols;
    const bool dense = size.rows == 1 || (size.cols == to.cols && size.cols == from.tile.cols);
    if (to.order != Order::ND || !dense || count % block != 0 ||
        (from.row > 0 && from.tile.valid_cols != from.tile.cols)) {
      object(instruction,
             "copies a row-major tile to Mat as one run of 32-byte blocks, whatever the layouts. "
             "First TMOV it to an NZ Vec tile");
    }
    const int64_t first = int64_t{from.row} * from.tile.valid_cols + from.col;
    return copy_run(instruction, PIPE_MTE3, to, from.tile,
                    static_cast<int>(std::min<int64_t>(first, 1 << 30)), count / block * block);
  }
  if (from.tile.order != Order::NZ) return copy_unlike_chip(instruction, PIPE_MTE3, {to}, from, size);

  check_starts_box(instruction, from);

  // Both pitches shrink by the destination's rows that are not valid, in whole boxes.
  const int rows = round_up(size.rows, 16);
  const int spare = to.rows - rows;
  if (spare > 0 && size.cols > block && to.compact == pto::CompactMode::Null)
    object(instruction,
           "lays out a Mat tile of {} rows as if it had {}. Give the tile that many, or use TINSERT", to.rows,
           rows);
  begin(instruction, PIPE_MTE3,
        {from.access(TileAccess::Read, {0, 0}), {&to, TileAccess::Write, 0, 0, size.rows, size.cols}});
  from.tile.data = from.matrix().at(0, 0);
  const Window source = {reshaped(from.tile, Order::NZ, from.tile.rows - spare, from.tile.cols - from.col)};
  TileView target = reshaped(to, Order::NZ, rows, to.cols);
  target.box_cols = block;
  copy_window(instruction, PIPE_MTE3, {target}, source, size, {rows, round_up(size.cols, block)});
}

// Of a tile that is row-major, boxed or not.
void insert_rows_in_mat(const Instruction& instruction, const Window& to, const Window& from) {
  const int block = elements_per_block(to.tile.type);
  const Size size = valid_size(from.tile);
  const bool dense = size.cols == from.tile.cols && size.cols == to.tile.cols;
  const bool whole_blocks =
      dense ? size.rows * size.cols % block == 0 : size.cols % block == 0 || size.rows == 1;
  if (!whole_blocks || !same_storage(to.tile, from.tile) || (from.tile.order != Order::ND && !dense)) {
    object(instruction,
           "copies a row-major tile to Mat in whole blocks of 32 bytes, whatever the layouts. "
           "For an NZ destination, first TMOV it to an NZ Vec tile");
  }
  const int cols = dense || size.cols < block ? size.cols : size.cols / block * block;
  copy_window(instruction, PIPE_MTE3, as_rows(to), as_rows(from), {size.rows, cols}, {size.rows, cols});
}

void insert_in_mat(const Instruction& instruction, const Window& whole_to, const TileView& whole_from,
                   bool by_boxes) {
  const Order order = whole_from.order;
  if (order == Order::ND || order == Order::ZZ)
    return insert_rows_in_mat(instruction, {counting_bytes(whole_to.tile), whole_to.row, whole_to.col},
                              {counting_bytes(whole_from)});

  Window to = counting_values(whole_to, order);
  Window from = counting_values({whole_from}, order);
  const Size size = valid_size(from.tile);
  const int block = elements_per_block(to.tile.type);
  if (order == Order::ZN && to.tile.order == Order::ZN) {
    if (from.tile.compact != pto::CompactMode::Null)
      from.tile.cols = round_up(size.cols, 16) + (from.tile.compact == pto::CompactMode::RowPlusOne ? 1 : 0);
    return copy_window(instruction, PIPE_MTE3, to, from, size, {round_up(size.rows, block), size.cols});
  }
  if (order != Order::NZ) return copy_unlike_chip(instruction, PIPE_MTE3, to, from, size);

  // The boxes are those of NZ, so a ZN destination holds the transpose.
  if (to.tile.order != Order::NZ) {
    const bool transposes = to.tile.order != Order::DN && to.tile.order != Order::NN;
    to.tile = reshaped(to.tile, Order::NZ, transposes ? to.tile.cols : to.tile.rows,
                       transposes ? to.tile.rows : to.tile.cols);
    to.tile.box_cols = block;
  }
  check_starts_box(instruction, to);
  copy_window(instruction, PIPE_MTE3, to, from, size,
              {by_boxes ? round_up(size.rows, 16) : size.rows, round_up(size.cols, block)});
}

}  // namespace

void move_from_vec(const Instruction& instruction, const TileView& to, const TileView& from,
                   Placement place) {
  const bool inserts = place.kind >= Placement::Insert;
  if (is_empty(inserts ? from : to) || (place.kind == Placement::Whole && is_empty(from))) return;
  if (to.location == TileType::Vec) {
    if (place.kind == Placement::Whole)
      return move_within(instruction, counting_bytes(to), counting_bytes(from));
    return move_window_within(instruction, to, from, place);
  }
  if (inserts)
    return insert_in_mat(instruction, target_of(in_owner(to), place), from,
                         place.kind == Placement::InsertBoxes);
  extract_to_mat(instruction, counting_bytes(in_owner(to)), source_of(counting_bytes(from), place));
}

// The source is dense, with its valid columns for a pitch. So is the destination.
void box_scales(const Instruction& instruction, const TileView& to, const TileView& from, int axis) {
  const Size size = valid_size(axis == 0 ? from : to);
  if (size.rows == 0 || size.cols == 0) return;
  const Size whole = axis == 0 ? Size{size.rows / 2 * 2, size.cols / 16 * 16}
                               : Size{round_up(size.rows, 16), size.cols / 2 * 2};
  const int64_t count = int64_t{whole.rows} * whole.cols;
  if (size.rows < 0 || size.cols < 0 || count > int64_t{to.rows} * to.cols ||
      count > address_limit(TileType::Vec))
    reject(instruction, writes(to, whole.rows, whole.cols));

  if (from.rows > 1 && size.rows > 1 && from.cols != size.cols)
    object(instruction,
           "takes the rows of scales to be {} apart, not the tile's {}. Give it a tile of one row", size.cols,
           from.cols);

  const TileView source = reshaped(from, Order::ND, whole.rows, axis == 0 ? size.cols : whole.cols);
  TileView target = reshaped(to, axis == 0 ? Order::NN : Order::ZZ, whole.rows, whole.cols);
  target.box_rows = axis == 0 ? 2 : 16;
  target.box_cols = axis == 0 ? 16 : 2;

  // The chip first clears the source's rows up to a whole box.
  const TileAccess cleared = {&source, TileAccess::Write, std::max(whole.rows - size.rows, 0), whole.cols,
                              std::min(size.rows, whole.rows)};
  begin(instruction, PIPE_V, {cleared});
  const uint8_t zero = 0;
  fill(matrix_of(source).from(cleared.row, 0), &zero, cleared.rows, cleared.cols);
  copy_window(instruction, PIPE_V, {target}, {source}, whole, whole);
}

}  // namespace tilestitch::tiles
