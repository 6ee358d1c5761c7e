// Sorting.
#include <algorithm>

#include <pto/cpu/reorder.hpp>

#include "tiles/instructions/element.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {
namespace {

// What the sorting instructions exchange: a value, padded to four bytes, and where it came from.
struct SortEntry {
  uint32_t value;
  uint32_t index;
};

// Larger for a larger value, and defined for NaN too. Both zeros are equal.
int64_t rank(const SortEntry& record, Type type) {
  const uint32_t bits = type == Type::Float16 ? record.value << 16 : record.value;
  const int64_t magnitude = bits & 0x7fffffff;
  return bits >> 31 != 0 ? -magnitude : magnitude;
}

struct List {
  const uint8_t* next;
  int left;
  uint16_t taken = 0;
};

// Writes up to `limit` records, largest first, and of equal ones that of the earlier list. Returns how many.
int merge(uint8_t* to, int limit, List* lists, int count, Type type, bool stop_when_exhausted) {
  for (int written = 0; written < limit; ++written) {
    List* best = nullptr;
    for (List* list = lists; list < lists + count; ++list) {
      if (list->left == 0 && stop_when_exhausted) return written;
      if (list->left == 0) continue;
      if (best == nullptr || rank(get<SortEntry>(list->next), type) > rank(get<SortEntry>(best->next), type))
        best = list;
    }
    if (best == nullptr) return written;
    put(to + written * sizeof(SortEntry), get<SortEntry>(best->next));
    best->next += sizeof(SortEntry);
    --best->left;
    ++best->taken;
  }
  return limit;
}

int elements_per_record(Type type) {
  return sizeof(SortEntry) / bytes_of(type);
}

}  // namespace

void sort_runs(const Instruction& instruction, const TileView& to, const TileView& from,
               const TileView& indices) {
  if (is_empty(from) || is_empty(to)) return;
  constexpr int kRun = 32;
  const int rows = from.valid_rows;
  const int cols = from.valid_cols;
  const bool shared = indices.valid_rows == 1;
  begin(instruction, {reads(from), reads(indices, shared ? 1 : rows, cols),
                      writes(to, rows, cols * elements_per_record(to.type))});

  auto* const records = reinterpret_cast<SortEntry*>(scratch(Area::Result));
  const Matrix values = matrix_of(from);
  const Matrix index = matrix_of(indices);
  const auto order = [&](const SortEntry& entry) { return std::pair(-rank(entry, from.type), entry.index); };
  for (int row = 0; row < rows; ++row) {
    SortEntry* const line = records + row * cols;
    for (int col = 0; col < cols; ++col) {
      line[col] = {0, get<uint32_t>(index.at(shared ? 0 : row, col))};
      std::memcpy(&line[col].value, values.at(row, col), values.size);
    }
    for (int first = 0; first < cols; first += kRun)
      std::ranges::sort(line + first, line + std::min(first + kRun, cols), {}, order);
  }
  copy(row_major(plane_of(to), 8), row_major({scratch(Area::Result), 8 * int64_t{cols}}, 8), rows, cols);
}

void merge_runs(const Instruction& instruction, const TileView& to, const TileView& from, int run_length) {
  if (is_empty(from) || is_empty(to)) return;
  const int cols = from.valid_cols;
  if (run_length <= 0 || run_length % 64 != 0 || cols % (4 * int64_t{run_length}) != 0) {
    fail(instruction,
         "is given runs of {} in {} columns. A run is a multiple of 64 elements, and the columns a "
         "multiple of four runs",
         run_length, cols);
  }
  begin(instruction, {reads(from, 1, cols), writes(to, 1, cols)});
  const Matrix source = detached(matrix_of(from), 1, cols, to, Area::First);
  const int records = run_length / elements_per_record(from.type);
  for (int first = 0; first < cols; first += 4 * run_length) {
    List lists[4];
    for (int run = 0; run < 4; ++run) lists[run] = {source.at(0, first + run * run_length), records};
    merge(matrix_of(to).at(0, first), 4 * records, lists, 4, from.type, false);
  }
}

pto::MrgSortExecutedNumList merge_lists(const Instruction& instruction, const TileView& to,
                                        const TileView* const* sources, int count, bool stop_when_exhausted) {
  if (is_empty(to)) return {};
  const int per_record = elements_per_record(to.type);
  List lists[4] = {};
  int total = 0;
  for (int i = 0; i < count; ++i) {
    begin(instruction, {reads(*sources[i], 1, sources[i]->valid_cols)});
    lists[i] = {sources[i]->data, sources[i]->valid_cols / per_record};
    total += lists[i].left;
  }
  uint8_t* const merged = scratch(Area::Result);
  const int kept =
      std::min(merge(merged, total, lists, count, to.type, stop_when_exhausted), to.valid_cols / per_record);
  begin(instruction, {writes(to, 1, kept * per_record)});
  std::memcpy(to.data, merged, kept * sizeof(SortEntry));
  return {lists[0].taken, lists[1].taken, lists[2].taken, lists[3].taken};
}

}  // namespace tilestitch::tiles
