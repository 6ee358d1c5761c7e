// Gathers and scatters between Vec tiles, by indices and by offsets.
#include <algorithm>

#include <pto/cpu/gather.hpp>

#include "tiles/instructions/element.h"
#include "tiles/instructions/operands/runs.h"
#include "tiles/instructions/reorder/places.h"
#include "tiles/instructions/storage.h"

namespace tilestitch::tiles {
namespace {

constexpr PerChip<bool> kScatterIndicesKeepSign = {true, false};
constexpr PerChip<bool> kGathersWholeRepeats = {true, false};

// Whether a row of 32-bit elements is first filled with the offsets from which it then gathers.
constexpr PerChip<bool> kGathersByOffsetsInPlace = {true, false};

// Whether the address is in a valid row of `to` before `row`, or in the first `bytes` of that row.
bool is_written(const TileView& to, int64_t row, int64_t bytes, const uint8_t* address) {
  if (address < to.data) return false;
  const auto [at_row, at_byte] = std::div(address - to.data, plane_of(to).pitch);
  return at_byte < int64_t{to.valid_cols} * bytes_of(to.type) &&
         (at_row < row || (at_row == row && at_byte < bytes));
}

void object_to_overlap(const Instruction& instruction, int64_t row) {
  object(
      Rule::Overlap, instruction,
      "has dst on src. On {} row {} takes what the instruction has itself overwritten. Give dst bytes of its "
      "own",
      instruction.chip().name, row);
}

void check_taken_elements(const Instruction& instruction, const TileView& to, int cols, const TileView& from,
                          Places places) {
  const int64_t size = bytes_of(to.type);
  const bool fills_first = size == 4 && kGathersByOffsetsInPlace[instruction.site.chip];
  for (int64_t index = 0; index < std::ssize(places); ++index) {
    const int64_t done = fills_first ? cols * size : index % cols * size / kRepeatBytes * kRepeatBytes;
    if (is_written(to, index / cols, done, from.data + places[index] * size))
      return object_to_overlap(instruction, index / cols);
  }
}

void check_taken_blocks(const Instruction& instruction, const TileView& to, const TileView& from,
                        const TileView& offsets, int blocks) {
  for (int64_t row = 0; row < to.valid_rows; ++row) {
    for (int64_t block = 0; block < blocks; ++block) {
      const int64_t done = block * kBlockBytes / kRepeatBytes * kRepeatBytes;
      if (is_written(to, row, done, from.data + get<uint32_t>(plane_of(offsets).row(row) + 4 * block)))
        return object_to_overlap(instruction, row);
    }
  }
}

// Copies blocks from a tile's address plus each of a list of offsets, as they were before `to` was written.
class BlockSource {
 public:
  BlockSource(const Instruction& instruction, const TileView& tile, const TileView& to)
      : instruction_(instruction),
        bytes_(retyped(tile, Type::UInt8)),
        last_offset_(reach_of(bytes_) - kBlockBytes),
        to_(to),
        to_before_(detached(to, tile, Area::First).data),
        by_vectors_(this_core().check == nullptr && to_before_ == to.data) {}

  void take(uint8_t* to, const uint8_t* offsets, int bytes) const {
    const int64_t done =
        by_vectors_ ? simd().take_blocks(to, bytes_.data, offsets, bytes / kBlockBytes, last_offset_) : 0;
    for (int64_t block = done; block * kBlockBytes < bytes; ++block) {
      const auto offset = get<uint32_t>(offsets + 4 * block);
      if (!is_usable(offset)) {
        fail(instruction_, "is given offset {}. Use a multiple of 32 bytes, within the Vec buffer", offset);
      }
      const int64_t count = std::min<int64_t>(kBlockBytes, bytes - block * kBlockBytes);
      std::memmove(to + block * kBlockBytes,
                   as_it_was(use_storage(instruction_, bytes_, TileAccess::Read, offset, count)), count);
    }
  }

  // Blocks that the kernel did not ask for, so that their offsets may be anything.
  void take_surplus(uint8_t* to, const uint8_t* offsets, int blocks) const {
    for (; blocks > 0; --blocks, to += kBlockBytes, offsets += 4) {
      const auto offset = get<uint32_t>(offsets);
      if (is_usable(offset)) std::memmove(to, as_it_was(bytes_.data + offset), kBlockBytes);
    }
  }

 private:
  bool is_usable(uint32_t offset) const { return offset % kBlockBytes == 0 && offset <= last_offset_; }

  const uint8_t* as_it_was(const uint8_t* block) const {
    const int64_t distance = block - to_.data;
    return distance >= 0 && distance < storage_of(to_) ? to_before_ + distance : block;
  }

  const Instruction& instruction_;
  TileView bytes_;
  int64_t last_offset_;
  const TileView& to_;
  const uint8_t* to_before_;  // A copy, if it lies on the source.
  bool by_vectors_;
};

// The last part of each row, from byte `head` on. One step takes it for up to 255 rows, with a whole repeat
// for each, and with offsets that follow each other.
void gather_tails(const Instruction& instruction, const TileView& to, const BlockSource& source,
                  const TileView& offsets, int head) {
  constexpr int kBlocks = kRepeatBytes / kBlockBytes;
  if (to.valid_rows > 1 && offsets.cols != kBlocks) {
    object(
        instruction,
        "takes the offsets for the end of each row as if their tile had 8 columns, not {}, on {}. Make each "
        "row a multiple of 256 bytes",
        offsets.cols, instruction.chip().name);
  }
  const int size = bytes_of(to.type);
  const int bytes = to.valid_cols * size - head;
  for (int64_t row = 0; row < to.valid_rows; ++row) {
    const int64_t in_step = row % pto::REPEAT_MAX;
    const uint8_t* const list =
        plane_of(offsets).row(row - in_step) + 4 * (head / kBlockBytes + in_step * kBlocks);
    uint8_t* const target = use_storage(instruction, to, TileAccess::Destroy, row * to.cols + head / size,
                                        elements_per_repeat(to.type));
    source.take_surplus(target, list, kBlocks);
    source.take(target, list, bytes);
  }
}

}  // namespace

void gather(const Instruction& instruction, const TileView& to, const TileView& from,
            const TileView& indices) {
  if (is_empty(to)) return;
  const TileView target = taken_as_row_major(instruction, to);
  const TileView index = taken_as_row_major(instruction, indices);
  const int rows = to.valid_rows;
  const int cols = columns_reached(instruction, to.type, to.valid_cols);
  const int size = bytes_of(to.type);
  const int index_size = bytes_of(index.type);
  if ((size == 1 && index_size == 4) || (size == 4 && index_size == 2)) {
    object(instruction, "misreads {}-bit indices for {}-bit elements on the chip. Use {}-bit indices",
           8 * index_size, 8 * size, size == 1 ? 16 : 32);
  }
  begin(instruction, {reads(from, 0, 0), reads(index, rows, cols), writes(target, rows, cols)});

  // An index counts elements of storage, and may run on into whatever follows the tile.
  const Places places = places_of(matrix_of(index), rows, cols);
  const uint32_t highest = highest_place(places);
  if (highest >= static_cast<uint32_t>(reach_of(from))) {
    fail(instruction,
         "is given index {}, which is outside the Vec buffer. An index counts elements, not bytes",
         static_cast<int32_t>(highest));
  }
  if (meet(runs_of(writes(target, rows, cols)), {from.data, (highest + int64_t{1}) * size}))
    check_taken_elements(instruction, target, cols, from, places);
  if (this_core().check != nullptr) {
    for (const uint32_t place : places) use_storage(instruction, from, TileAccess::Read, place, 1);
  }
  take_elements(matrix_of(target), rows, cols, from.data, places, /*may_overlap=*/true);
}

void gather_blocks(const Instruction& instruction, const TileView& to, const TileView& from,
                   const TileView& offsets) {
  if (is_empty(to)) return;
  const int bytes = to.valid_cols * bytes_of(to.type);
  const int blocks = round_up(bytes, kBlockBytes) / kBlockBytes;
  CoreMonitor* const monitor =
      begin(instruction, {reads(from, 0, 0), reads(offsets, to.valid_rows, blocks), writes(to)});
  if (meet(runs_of(writes(to)), {from.data, from.rows * plane_of(from).pitch}))
    check_taken_blocks(instruction, to, from, offsets, blocks);

  const BlockSource source(instruction, from, to);
  const TileView kept_offsets = detached(offsets, to, Area::Second);
  const int head = kGathersWholeRepeats[instruction.site.chip] ? bytes / kRepeatBytes * kRepeatBytes : bytes;
  for (int row = 0; row < to.valid_rows; ++row)
    source.take(plane_of(to).row(row), plane_of(kept_offsets).row(row), head);
  if (head == bytes) return;
  gather_tails(instruction, to, source, kept_offsets, head);
  if (monitor != nullptr) monitor->access_tile(writes(to));
}

void scatter(const Instruction& instruction, const TileView& to, const TileView& from,
             const TileView& indices) {
  if (is_empty(to)) return;
  const TileView source = taken_as_row_major(instruction, from);
  const TileView index = taken_as_row_major(instruction, indices);
  const int rows = index.valid_rows;
  const int cols = columns_reached(instruction, to.type, index.valid_cols);
  begin(instruction, {reads(source, rows, cols), reads(index, rows, cols), writes(to, to.rows, to.cols)});

  const Places places = places_of(matrix_of(index), rows, cols);
  const uint32_t highest = highest_place(places);
  const bool is_short = index.type == Type::Int16 && kScatterIndicesKeepSign[instruction.site.chip];
  const int64_t worst = is_short ? static_cast<int16_t>(highest) : static_cast<int32_t>(highest);
  const int64_t count = int64_t{to.rows} * to.cols;
  if (worst < 0 || worst >= count) {
    fail(instruction,
         "is given index {}, but the destination has only {} elements. Keep each index below that", worst,
         count);
  }
  const Matrix values = row_major(plane_of(detached(from, to, Area::First)), bytes_of(from.type));
  std::memset(to.data, 0, count * bytes_of(to.type));
  put_elements(to.data, places, values, rows, cols);
}

}  // namespace tilestitch::tiles
