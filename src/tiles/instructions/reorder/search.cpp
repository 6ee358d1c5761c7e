// TGATHER by comparison: the indices of the elements of each row that pass a test.
#include <algorithm>
#include <bit>
#include <span>

#include <pto/cpu/gather.hpp>

#include "tiles/instructions/element.h"
#include "tiles/instructions/storage.h"

namespace tilestitch::tiles {
namespace {

// The search runs in vector registers of 64 unsigned words. Otherwise it compares the elements as they are.
constexpr PerChip<bool> kSearchesWords = {false, true};
constexpr PerChip<int> kCountPerMatch = {1, 4};

// A way to search a row. Elements are read as `stored`, converted to `widened`, and then tested.
struct Method {
  Type stored, widened;
  Comparison test;
  int cols;
};

Method as_written(const TileView& from, bool greater, uint32_t threshold) {
  Method method = {from.type, Type::UInt32, {Type::UInt32, greater, threshold}, from.valid_cols};
  if ((only(from.type) & (kUInt8 | kUInt16 | kUInt32)) != 0) return method;
  const int spare_bits = 32 - 8 * bytes_of(from.type);
  const int32_t value = static_cast<int32_t>(threshold << spare_bits) >> spare_bits;
  const bool floating = is_floating(from.type);
  method.widened = method.test.type = floating ? Type::Float32 : Type::Int32;
  method.test.threshold = floating ? std::bit_cast<uint32_t>(static_cast<float>(value)) : value;
  return method;
}

// How many indices a row takes up in a search by words.
int span_in_words(const TileView& from) {
  return round_up(from.valid_cols, bytes_of(from.type) == 1 ? 128 : 64);
}

Method in_words(const TileView& from, Method method, uint32_t threshold) {
  const int size = bytes_of(from.type);
  if (size < 4) method.cols = span_in_words(from);
  if (from.type == Type::Float16) return method;
  method.test = {Type::UInt32, method.test.greater && from.type != Type::UInt16, threshold};
  method.widened = Type::Int32;
  if (size < 4) {
    method.stored = size == 1 ? Type::UInt8 : Type::UInt16;
  } else if (from.type != Type::Float32) {
    method.stored = Type::Int32;
  }
  return method;
}

Method with_rounded_threshold(Method method) {
  uint32_t element = 0;
  put_real(&element, method.stored, std::bit_cast<float>(method.test.threshold));
  method.test.threshold = std::bit_cast<uint32_t>(static_cast<float>(get_real(&element, method.stored)));
  return method;
}

std::span<const uint32_t> matches(Area area, uint8_t* row, const Method& method, uint32_t first) {
  if (method.stored != method.widened) {
    uint8_t* const words = scratch(Area::First);
    convert({words, 0}, method.widened, {row, 0}, method.stored, 1, method.cols, {.saturates = true});
    row = words;
  }
  auto* const indices = reinterpret_cast<uint32_t*>(scratch(area));
  return {indices, static_cast<size_t>(simd().find_matches(indices, row, method.cols, method.test, first))};
}

std::span<const uint32_t> search_row(const Instruction& instruction, const TileView& from, int row,
                                     bool greater, uint32_t threshold, uint32_t first) {
  uint8_t* const elements = plane_of(from).row(row);
  const Method written = as_written(from, greater, threshold);
  if (!kSearchesWords[instruction.site.chip]) {
    return matches(Area::Result, elements,
                   from.type == Type::Float16 ? with_rounded_threshold(written) : written, first);
  }
  const auto found = matches(Area::Result, elements, in_words(from, written, threshold), first);
  if (!std::ranges::equal(found, matches(Area::Second, elements, written, first))) {
    object(instruction,
           "finds other elements in row {} on {} than the comparison says. That chip rounds a float to an "
           "integer, compares integers as unsigned, tests uint16_t only for equality, and takes narrower "
           "elements past the valid columns",
           row, instruction.chip().name);
  }
  return found;
}

}  // namespace

void gather_matches(const Instruction& instruction, const TileView& to, const TileView& from,
                    const Search& search) {
  if (is_empty(from) || is_empty(to)) return;
  const ChipId chip = instruction.site.chip;
  const int rows = from.valid_rows;
  const TileView thresholds = as_one_row(search.thresholds, search.thresholds.rows * search.thresholds.cols);
  const TileView counts = as_one_row(search.counts, search.counts.rows * search.counts.cols);
  begin(instruction, {reads(from), reads(thresholds, 1, rows), writes(to, rows, 0), writes(counts, 1, rows)},
        {Form::Search});

  const int span = kSearchesWords[chip] ? span_in_words(from) : from.cols;
  if (rows > 1 && span != from.cols && span != from.valid_cols) {
    object(instruction, "numbers rows of {} elements as if they had {} on {}. Use rows of that length",
           from.valid_cols, span, instruction.chip().name);
  }
  const TileView source = detached(from, to, counts, Area::Third);
  const Matrix limits = matrix_of(detached(thresholds, to, counts, Area::Transposition));
  for (int row = 0; row < rows; ++row) {
    const auto threshold = static_cast<uint32_t>(get_integer(limits.at(0, row), thresholds.type));
    const uint32_t first = static_cast<uint32_t>(search.first_index) + row * span;
    const auto found = search_row(instruction, source, row, search.greater, threshold, first);
    const int64_t count = std::ssize(found);
    const int64_t start = int64_t{row} * to.cols;
    if (start + count > int64_t{to.rows} * to.cols) {
      object(instruction,
             "finds {} elements in row {}, and writes their indices past the end of dst. Widen dst", count,
             row);
    }
    std::memcpy(use_storage(instruction, to, TileAccess::Write, start, count), found.data(),
                found.size_bytes());
    put(counts.data + 4 * int64_t{row}, static_cast<uint32_t>(count * kCountPerMatch[chip]));
  }
}

}  // namespace tilestitch::tiles
