// A chip takes the address of tmp, and for some instructions its width. It never looks at its size.
#include "tiles/instructions/operands/work_tiles.h"

#include <pto/cpu/sort.hpp>

#include "tiles/instructions/operands/runs.h"

namespace tilestitch::tiles {
namespace {

struct WorkArea {
  Runs needed;               // It must lie within tmp.
  bool takes_width = false;  // The pitch of `needed` is that of tmp, so tmp must be wide enough.
  Runs surplus;  // Also written, though PTO asks no room for it. It is only a fault if something is there.
};

WorkArea flat(const Call& call, int64_t bytes) {
  return {{call.instruction.tmp->data, bytes}};
}

// In the rows of tmp.
WorkArea in_rows(const Call& call, int64_t rows, int64_t bytes) {
  const Plane plane = plane_of(*call.instruction.tmp);
  return {{plane.data, bytes, rows, plane.pitch}, rows > 1};
}

// In rows of 32-bit words that are as far apart as those of another tile have elements.
WorkArea words_like(const Call& call, const TileView& tile, int64_t rows, int64_t cols) {
  return {{call.instruction.tmp->data, 4 * cols, rows, 4 * int64_t{tile.cols}}};
}

int64_t row_bytes(const TileAccess& access) {
  return int64_t{access.cols} * size_of(access);
}

// A bit for each element of the source's repeats.
int64_t mask_bytes(const TileAccess& source) {
  return repeats_of(source) * elements_per_repeat(source) / 8;
}

// Four shapes of 8192 floats have routines of their own, if their sizes are static. That is not known here,
// so they are given the benefit of the doubt.
bool folds_by_blocks(const Call& call) {
  const TileAccess& source = call.source();
  return source.rows * source.cols == 8192 && source.cols >= 128 && source.cols <= 1024 &&
         source.tile->type == Type::Float32 && source.rows == source.tile->rows &&
         source.cols == source.tile->cols && call.result().tile->order == Order::DN;
}

WorkArea for_row_fold(const Call& call, bool by_pairs) {
  const TileAccess& source = call.source();
  if (!is_floating(source.tile->type)) return flat(call, kBlockBytes);
  if (!folds_in_tmp(source)) return {};
  if (folds_by_blocks(call)) return flat(call, source.rows * row_bytes(source) / 8);
  const int64_t whole = row_bytes(source) / kRepeatBytes;
  const int64_t bytes = (by_pairs ? std::max<int64_t>(whole / 2, 1) : 1) * kRepeatBytes;
  const int64_t pitch = call.instruction.tmp->cols * size_of(source) / kBlockBytes * kBlockBytes;
  // With less than two repeats and a narrower tmp, the chip does nothing at all.
  return {{call.instruction.tmp->data, bytes, source.rows, pitch}, source.rows > 1 || whole < 2};
}

// Each stage leaves a value and an index for each repeat, and then the values alone after them.
WorkArea for_row_search(const Call& call) {
  const TileAccess& source = call.source();
  const int block = elements_per_block(source), first = repeats_of(source);
  const bool gives_values = call.accesses[1].tile != nullptr;
  if (first == 1) return flat(call, gives_values ? 2 * source.rows * size_of(source) : 0);
  int elements = round_up(2 * first, block) + first;
  if (const int second = (first - 1) / elements_per_repeat(source) + 1; second > 1)
    elements = std::max(elements, round_up(first, block) + round_up(2 * second, block) + second);
  return in_rows(call, source.rows, int64_t{elements} * size_of(source));
}

// For one strip: the number of the row, the extremes, and 16-bit indices that have yet to be widened.
WorkArea for_column_search(const Call& call) {
  const TileAccess& source = call.source();
  const int cols = std::min(source.cols, elements_per_repeat(source));
  const int before_last = size_of(call.result()) > size_of(source) ? 2 : 1;
  return flat(call,
              int64_t{before_last * round_up(cols, elements_per_block(source)) + cols} * size_of(source));
}

// A block for each row, eight at a time. Many rows are taken 240 at a time.
int64_t widened_column_bytes(int rows) {
  return (is_widened_at_once(rows) ? round_up(rows, 8) : 240) * kBlockBytes;
}

// A row of quotients, and after it their signs. The chip first fills that place with its own address.
WorkArea for_remainder(const Call& call) {
  const TileAccess& result = call.result();
  const int64_t pitch = plane_of(*result.tile).pitch;
  WorkArea area = flat(call, pitch + round_up(result.tile->cols, 64) / 8);
  area.surplus = {area.needed.begin + pitch,
                  is_floating(result.tile->type) ? kRepeatBytes : row_bytes(result)};
  return area;
}

WorkArea for_conversion(const Call& call) {
  const TileAccess& source = call.source();
  constexpr int kWords = kRepeatBytes / 4;
  const int64_t chunk = std::min(source.cols, kWords);
  if (size_of(call.result()) == 1) return flat(call, 2 * (kWords + chunk));
  if (size_of(source) == 2) return flat(call, 4 * chunk);

  // The whole repeats of one row at a time, and then the rest of all rows together.
  const int64_t head = int64_t{std::min(source.cols / kWords, pto::REPEAT_MAX)} * kRepeatBytes;
  WorkArea area =
      words_like(call, *source.tile, std::min(source.rows, pto::REPEAT_MAX), source.cols % kWords);
  if (area.needed.empty() || area.needed.count == 1) return flat(call, std::max(head, area.needed.bytes));
  area.surplus = {area.needed.begin, head};
  return area;
}

// The source as integers. Before that, the widened scales.
WorkArea for_quantization(const Call& call) {
  const TileAccess& source = call.source();
  WorkArea area = words_like(call, *source.tile, source.rows, source.cols);
  area.surplus = {area.needed.begin, widened_column_bytes(source.rows)};
  return area;
}

WorkArea for_transposition(const Call& call) {
  if (call.variant.form != Form::Usual) return flat(call, call.variant.tmp_bytes);
  if (!transposes_in_tmp(call)) return {};
  const TileAccess& source = call.source();
  const int64_t line = int64_t{round_up(source.rows, square_of(source.tile->type))} * size_of(source);
  return flat(call, round_up(source.cols, elements_per_block(source)) * line);
}

WorkArea for_gather(const Call& call) {
  const TileAccess& result = call.result();
  if (call.variant.form != Form::Search) return words_like(call, *result.tile, result.rows, result.cols);

  // The mask is in tmp. After the end of tmp come an index for each element, and the converted thresholds.
  const TileAccess& source = call.source();
  const TileView& tmp = *call.instruction.tmp;
  const int64_t thresholds = is_floating(source.tile->type)
                                 ? round_up(source.rows * size_of(source), kRepeatBytes)
                                 : 4 * source.tile->rows;
  return {{tmp.data, mask_bytes(source), source.rows, tmp.cols},
          source.rows > 1,
          {tmp.data + int64_t{tmp.rows} * tmp.cols,
           4 * int64_t{source.tile->rows} * source.tile->cols + thresholds}};
}

// The first repeat of the sequence is made last, after what goes into it.
WorkArea for_sequence(const Call& call) {
  const TileAccess& result = call.result();
  uint8_t* const start = call.instruction.tmp->data;
  if (size_of(result) == 2)
    return {{start + 6 * kRepeatBytes, kRepeatBytes}, false, {start, 6 * kRepeatBytes}};
  // For a long sequence, one addition runs on for seven more repeats.
  return {{start + 2 * kRepeatBytes, kRepeatBytes},
          false,
          {start, (result.cols < elements_per_repeat(result) ? 1 : 10) * kRepeatBytes}};
}

// A row with a shorter last run is copied and filled up. Of a long row, only that run is.
WorkArea for_sort(const Call& call, int64_t length) {
  constexpr int kLongestCopy = kSortRun * pto::REPEAT_MAX;
  const TileAccess& source = call.source();
  if (source.cols % kSortRun == 0) return {};
  return flat(call,
              int64_t{length <= kLongestCopy ? round_up(source.cols, kSortRun) : kSortRun} * size_of(source));
}

// A 16-bit offset for each box, with a block before and after them.
WorkArea for_boxed_scales(const Call& call) {
  const TileAccess& result = call.result();
  if (result.tile->order != Order::ZZ) return {};
  return flat(call, 2 * kBlockBytes + int64_t{result.rows} / 16 * result.cols);
}

WorkArea work_area(const Call& call) {
  const TileView* const tmp = call.instruction.tmp;
  if (tmp == nullptr || tmp->data == nullptr) return {};
  switch (call.rule(&Row::work_tile)) {
    case WorkTile::Unused:
      break;
    case WorkTile::Block:
      return flat(call, kBlockBytes);
    case WorkTile::LikeResult:
    case WorkTile::ValidLikeResult:
      return in_rows(call, call.result().rows, row_bytes(call.result()));
    case WorkTile::OneRow:
      return flat(call, row_bytes(call.result()));
    case WorkTile::Remainder:
      return for_remainder(call);
    case WorkTile::Mask:
      return in_rows(call, call.source().rows + 1, mask_bytes(call.source()));
    case WorkTile::RowSum:
      return for_row_fold(call, true);
    case WorkTile::RowExtreme:
      return for_row_fold(call, false);
    case WorkTile::RowSearch:
      return for_row_search(call);
    case WorkTile::HalfTheRows:
      return in_rows(call, call.source().rows / 2, row_bytes(call.source()));
    case WorkTile::HalfAStrip:
      return in_rows(call, std::max(call.source().rows / 2, 1),
                     std::min<int64_t>(row_bytes(call.source()), kRepeatBytes));
    case WorkTile::ColumnSearch:
      return for_column_search(call);
    case WorkTile::WidenedColumn:
      return flat(call, widened_column_bytes(call.result().rows));
    case WorkTile::Conversion:
      return for_conversion(call);
    case WorkTile::Quantization:
      return for_quantization(call);
    case WorkTile::Transposition:
      return for_transposition(call);
    case WorkTile::Gather:
      return for_gather(call);
    case WorkTile::Sequence:
      return for_sequence(call);
    case WorkTile::SortByElements:
      return for_sort(call, call.source().cols);
    case WorkTile::SortByBytes:
      return for_sort(call, row_bytes(call.source()));
    case WorkTile::Merge:
      return flat(call, call.variant.tmp_bytes);
    case WorkTile::BoxedScales:
      return for_boxed_scales(call);
  }
  return {};
}

void check_size(const Call& call, const WorkArea& area) {
  const TileView& tmp = *call.instruction.tmp;
  const Runs& needed = area.needed;
  const int size = bytes_of(tmp.type);
  const bool fits = needed.end() - tmp.data <= storage_of(tmp);
  if (area.takes_width && (!fits || needed.pitch < needed.bytes)) {
    return object(Rule::WorkTile, call.instruction,
                  "needs a tmp of {} x {} elements on {}, but is given one of {} x {}. Make tmp a row-major "
                  "tile of at least that shape",
                  needed.count, round_up(static_cast<int>(needed.bytes), kBlockBytes) / size,
                  call.instruction.chip().name, tmp.rows, tmp.cols);
  }
  if (!fits) {
    return object(Rule::WorkTile, call.instruction,
                  "needs a tmp of {} bytes on {}, but is given one of {}, and so overwrites what follows it. "
                  "Make tmp larger",
                  needed.end() - tmp.data, call.instruction.chip().name, storage_of(tmp));
  }
  if (call.rule(&Row::work_tile) != WorkTile::ValidLikeResult) return;
  const TileAccess& result = call.result();
  if (tmp.valid_rows >= result.rows && tmp.valid_cols * size >= row_bytes(result)) return;
  object(
      Rule::WorkTile, call.instruction,
      "needs a tmp with {} x {} valid elements on {}, but is given one with {} x {}. Give it the valid size "
      "of dst",
      result.rows, result.cols, call.instruction.chip().name, tmp.valid_rows, tmp.valid_cols);
}

// A row reduction makes one pass from the source into tmp if a row has two repeats, and otherwise several.
bool folds_soundly(const Call& call, const Runs& work, const TileAccess& operand, const Runs& bytes) {
  const TileAccess& source = call.source();
  if (!folds_in_tmp(source)) return false;
  if (folds_by_blocks(call))
    return Call::is_read(operand) ? work.begin <= bytes.begin : bytes.begin <= work.begin;
  if (!Call::is_read(operand)) return !overtakes(bytes, work);
  return coincide(work, bytes) || (row_bytes(source) == 2 * kRepeatBytes && !overtakes(work, bytes));
}

// Whether the result is right although these bytes of tmp are also an operand's.
bool may_share(const Call& call, const Runs& work, const TileAccess& operand, const Runs& bytes) {
  const bool is_source = Call::is_read(operand);
  const Opcode opcode = call.instruction.opcode;
  switch (call.rule(&Row::work_tile)) {
    case WorkTile::Block:
      // A selection has loaded it before it writes a row, and TSEL fills it again for the next.
      if (is_source) return false;
      if (opcode == Opcode::TRSQRT) return false;
      return opcode == Opcode::TSELS || !meet(work, bytes.part(0, bytes.count - 1));
    case WorkTile::LikeResult:
      return opcode == Opcode::TADDDEQRELU && call.index_of(operand) != 0 && work.begin == bytes.begin;
    case WorkTile::RowSum:
    case WorkTile::RowExtreme:
      return folds_soundly(call, work, operand, bytes);
    case WorkTile::RowSearch:
      return is_source ? !overtakes(work, bytes) : !overtakes(bytes, work);
    case WorkTile::HalfTheRows:
      return !is_source || (work.begin <= bytes.begin && (work.count == 1 || work.pitch <= 2 * bytes.pitch));
    case WorkTile::HalfAStrip:
      if (is_source) return coincide(work, bytes) || (work.begin <= bytes.begin && work.bytes == bytes.bytes);
      return work.bytes == bytes.bytes;
    case WorkTile::Conversion:
      return size_of(call.source()) == 4 && work.begin == bytes.begin && (is_source || bytes.count == 1);
    case WorkTile::WidenedColumn:
      return operand.tile->order == Order::DN && is_widened_at_once(operand.rows);
    case WorkTile::Quantization:
      if (!is_source) return true;
      return operand.tile->data == call.accesses[1].tile->data && call.result().tile->type == Type::Int8;
    case WorkTile::Merge:
      return !is_source;
    case WorkTile::Transposition:
      return !is_source && call.variant.form == Form::Usual && bytes.begin <= work.begin &&
             bytes.pitch <= round_up(operand.cols, square_of(operand.tile->type)) * size_of(operand);
    case WorkTile::Gather:
      // Each row of indices becomes a row of offsets, which the chip then narrows to elements.
      return call.variant.form != Form::Search &&
             !(is_source ? overtakes(work, bytes) : overtakes(bytes, work));
    case WorkTile::Sequence:
      return work.begin == call.instruction.tmp->data;  // The surplus is dead when dst is written.
    case WorkTile::SortByElements:
    case WorkTile::SortByBytes:
      return call.index_of(operand) == 0 && work.begin == bytes.begin;
    default:
      return false;
  }
}

[[gnu::noinline]] void check_neighbour(const Call& call, const Runs& work, const TileAccess& operand) {
  const Runs bytes = runs_of(operand);
  if (!meet(work, bytes) || may_share(call, work, operand, bytes)) return;
  const uint8_t* const buffer = this_core().buffer(TileType::Vec);
  const bool is_spare = call.instruction.tmp->data == buffer + pto::TMP_UB_OFFSET;
  object(Rule::WorkTile, call.instruction,
         "uses bytes 0x{:x} to 0x{:x} as its tmp on {}, and so spoils {}. {}", work.begin - buffer,
         work.end() - buffer, call.instruction.chip().name, name_of(call, operand),
         is_spare ? "Move that tile, or pass a tmp that lies elsewhere" : "Give tmp bytes of its own");
}

void check_place(const Call& call, const Runs& work) {
  const uint8_t* const end = work.end();
  for (const TileAccess& operand : call.accesses) {
    if (operand.tile == nullptr || operand.use == TileAccess::Destroy) continue;
    const TileView& tile = *operand.tile;
    if (tile.data < end && tile.data + storage_of(tile) > work.begin) check_neighbour(call, work, operand);
  }
}

}  // namespace

void check_work_tile(const Call& call) {
  const WorkArea area = work_area(call);
  if (area.needed.empty()) return;
  check_size(call, area);
  check_place(call, area.needed);
  if (!area.surplus.empty()) check_place(call, area.surplus);
}

void spoil_work_tile(const Call& call, Checker& check) {
  const WorkArea area = work_area(call);
  for (const Runs& each : {area.needed, area.surplus}) {
    if (each.empty()) continue;
    const Runs runs = each.dense() ? each.joined() : each;
    const auto rows = static_cast<int>(runs.count), bytes = static_cast<int>(runs.bytes);
    const int pitch = std::max(static_cast<int>(runs.pitch), bytes);
    const TileView tile = {runs.begin, rows, bytes, rows, pitch, TileType::Vec, Type::UInt8, Order::ND};
    check.access_tile({&tile, TileAccess::Destroy, rows, bytes});
  }
}

}  // namespace tilestitch::tiles
