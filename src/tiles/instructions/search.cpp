// Instructions whose addresses depend on the data: gathers, the position of an extreme, and sorting.
#include <algorithm>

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

void gather(const Instruction& instruction, const TileView& to, const TileView& from,
            const TileView& indices) {
  if (is_empty(to)) return;
  const int rows = to.valid_rows;
  const int cols = to.valid_cols;
  CoreMonitor* const monitor = begin(instruction, PIPE_V, {reads(from, 0, 0), reads(indices, rows, cols)});

  // An index counts elements of storage, and may run on into whatever follows the tile.
  const int size = bytes_of(to.type);
  const auto reach = static_cast<int>((2 * address_limit(TileType::Vec) - this_core().offset(from)) / size);
  const TileView flat = as_one_row(from, reach);
  const Matrix index = matrix_of(indices);
  const Matrix gathered = row_major({scratch(Area::Result), int64_t{cols} * size}, size);
  for (int row = 0; row < rows; ++row) {
    for (int col = 0; col < cols; ++col) {
      const auto at = static_cast<int64_t>(get_integer(index.at(row, col), indices.type));
      if (at < 0 || at >= reach) {
        fail(instruction, "is given index {}, which is outside the Vec buffer", at);
      }
      if (monitor != nullptr) monitor->access_tile({&flat, TileAccess::Read, 1, 1, 0, static_cast<int>(at)});
      std::memcpy(gathered.at(row, col), from.data + at * size, size);
    }
  }
  begin(instruction, PIPE_V, {writes(to)});
  copy(matrix_of(to), gathered, rows, cols);
}

void gather_columns(const Instruction& instruction, const TileView& to, const TileView& from,
                    pto::MaskPattern pattern) {
  if (is_empty(from) || is_empty(to)) return;
  constexpr int kFirst[] = {0, 1, 0, 1, 2, 3, 0};
  constexpr int kStep[] = {2, 2, 4, 4, 4, 4, 1};
  const int first = kFirst[static_cast<int>(pattern) - 1];
  const int step = kStep[static_cast<int>(pattern) - 1];
  const int rows = from.valid_rows;
  const int cols = (from.valid_cols - first + step - 1) / step;

  // The results follow each other with no gap, whatever the destination's shape.
  const TileView flat = as_one_row(to, to.rows * to.cols);
  begin(instruction, PIPE_V, {reads(from), writes(flat, 1, rows * cols)});
  Matrix source = detached(matrix_of(from), rows, from.valid_cols, to, Area::First).from(0, first);
  source.col.inner *= step;
  copy(row_major({to.data, int64_t{cols} * source.size}, source.size), source, rows, cols);
}

void find_extreme(const Instruction& instruction, const TileView* values, const TileView& indices, Op op,
                  const TileView& from, bool per_row) {
  if (is_empty(from)) return;
  const int lines = per_row ? from.valid_rows : from.valid_cols;
  const int length = per_row ? from.valid_cols : from.valid_rows;
  const auto result = [&](const TileView* tile) {
    return TileAccess{tile, TileAccess::Write, per_row ? lines : 1, per_row ? 1 : lines};
  };
  const auto oriented = [&](const Matrix& matrix) { return per_row ? matrix : matrix.transposed(); };
  begin(instruction, PIPE_V, {reads(from), result(values), result(&indices)});

  const int size = bytes_of(from.type);
  const Matrix source = row_major({scratch(Area::First), int64_t{length} * size}, size);
  copy(source, oriented(matrix_of(from)), lines, length);
  for (int line = 0; line < lines; ++line) {
    int best = 0;
    double extreme = get_real(source.at(line, 0), from.type);
    for (int at = 1; at < length; ++at) {
      const double value = get_real(source.at(line, at), from.type);
      if (op == Op::Max ? value > extreme : value < extreme) {
        best = at;
        extreme = value;
      }
    }
    put_integer(oriented(matrix_of(indices)).at(line, 0), indices.type, best);
    if (values != nullptr) std::memcpy(oriented(matrix_of(*values)).at(line, 0), source.at(line, best), size);
  }
}

void sort_runs(const Instruction& instruction, const TileView& to, const TileView& from,
               const TileView& indices) {
  if (is_empty(from) || is_empty(to)) return;
  constexpr int kRun = 32;
  const int rows = from.valid_rows;
  const int cols = from.valid_cols;
  const bool shared = indices.valid_rows == 1;
  begin(instruction, PIPE_V,
        {reads(from), reads(indices, shared ? 1 : rows, cols),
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
  begin(instruction, PIPE_V, {reads(from, 1, cols), writes(to, 1, cols)});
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
    begin(instruction, PIPE_V, {reads(*sources[i], 1, sources[i]->valid_cols)});
    lists[i] = {sources[i]->data, sources[i]->valid_cols / per_record};
    total += lists[i].left;
  }
  uint8_t* const merged = scratch(Area::Result);
  const int kept =
      std::min(merge(merged, total, lists, count, to.type, stop_when_exhausted), to.valid_cols / per_record);
  begin(instruction, PIPE_V, {writes(to, 1, kept * per_record)});
  std::memcpy(to.data, merged, kept * sizeof(SortEntry));
  return {lists[0].taken, lists[1].taken, lists[2].taken, lists[3].taken};
}

}  // namespace tilestitch::tiles
