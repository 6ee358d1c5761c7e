// Sorting.
#include <algorithm>

#include <pto/cpu/sort.hpp>

#include "tiles/instructions/element.h"
#include "tiles/instructions/storage.h"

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

// Sorts `count` values, and fills the run up with values that come after all others.
void sort_run(SortEntry* to, const uint8_t* values, const uint8_t* indices, int count, Type type) {
  SortEntry entries[kSortRun];
  int64_t keys[kSortRun];  // The low bits hold the position, so that equal values keep their order.
  const bool halves = type == Type::Float16;
  for (int64_t i = 0; i < kSortRun; ++i) {
    entries[i] = {halves ? 0xffff : 0xffffffff, get<uint32_t>(indices + 4 * i)};
    if (i < count) entries[i].value = halves ? get<uint16_t>(values + 2 * i) : get<uint32_t>(values + 4 * i);
    keys[i] = -rank(entries[i], type) * kSortRun + i;
  }
  std::ranges::sort(keys);
  for (const int64_t key : keys) *to++ = entries[key & (kSortRun - 1)];
}

}  // namespace

void sort_runs(const Instruction& instruction, const TileView& to, const TileView& from,
               const TileView& indices) {
  if (is_empty(from) || is_empty(to)) return;
  const int rows = to.valid_rows;
  const int cols = instruction.tmp != nullptr ? from.valid_cols : from.valid_cols / kSortRun * kSortRun;
  if (cols != from.valid_cols) {
    object(instruction, "leaves out the last {} of {} columns, which are not a whole run of 32. Pass a tmp",
           from.valid_cols - cols, from.valid_cols);
  }
  const bool shared = indices.valid_rows == 1;
  const int64_t per_record = elements_per_record(to.type);
  const TileAccess results = writes(to, rows, static_cast<int>(cols * per_record));
  CoreMonitor* const monitor =
      begin(instruction, {reads(from, rows, cols), reads(indices, shared ? 1 : rows, cols), results});

  const int padded = round_up(cols, kSortRun);
  const Matrix values = matrix_of(from);
  auto* const records = reinterpret_cast<SortEntry*>(scratch(Area::Result));
  for (int64_t row = 0; row < rows; ++row) {
    for (int first = 0; first < cols; first += kSortRun) {
      sort_run(records + row * padded + first, values.at(row, first),
               matrix_of(indices).at(shared ? 0 : row, first), std::min(kSortRun, cols - first), from.type);
    }
  }
  // In a narrow destination, the filling of a last run spills into the next row.
  const TileAccess::Use filling = padded * per_record <= to.cols ? TileAccess::Write : TileAccess::Destroy;
  for (int64_t row = 0; row < rows; ++row) {
    use_storage(instruction, to, filling, row * to.cols + cols * per_record, (padded - cols) * per_record);
    std::memcpy(plane_of(to).row(row), records + row * padded, padded * sizeof(SortEntry));
  }
  if (monitor != nullptr) monitor->access_tile(results);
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

void merge_lists(const Instruction& instruction, const TileView& to, const TileView& tmp,
                 const TileView* const* sources, int count, pto::MrgSortExecutedNumList* taken) {
  if (is_empty(to)) return;
  const int per_record = elements_per_record(to.type);
  List lists[4] = {};
  TileAccess read[4] = {};
  int total = 0;
  for (int i = 0; i < count; ++i) {
    const TileView& source = *sources[i];
    read[i] = reads(source, 1, source.valid_cols);
    if (source.data == nullptr || source.valid_cols < 0 || source.valid_cols > source.cols)
      reject(instruction, read[i]);
    lists[i] = {source.data, source.valid_cols / per_record};
    total += lists[i].left;
  }
  uint8_t* const merged = scratch(Area::Result);
  const int made = per_record * merge(merged, total, lists, count, to.type, taken != nullptr);
  if (taken != nullptr) *taken = {lists[0].taken, lists[1].taken, lists[2].taken, lists[3].taken};

  // The chip merges into tmp, and then copies whole blocks from there, however many records it made.
  const size_t size = bytes_of(to.type);
  const int copied = round_up(to.valid_cols, elements_per_block(to.type));
  TileView work =
      as_one_row(tmp, tmp.data == nullptr ? 0 : tmp.rows * tmp.cols * bytes_of(tmp.type) / bytes_of(to.type));
  work.type = to.type;
  const int stale = std::max(std::min(copied, work.cols) - made, 0);
  const int kept = std::min(made, work.cols);
  Instruction call = instruction;
  call.tmp = &tmp;
  begin(call,
        {read[0],
         read[1],
         read[2],
         read[3],
         work.cols > 0 ? writes(work, 1, kept) : TileAccess{},
         {&to, TileAccess::Destroy, 1, copied},
         writes(to, 1, std::min(made, copied))},
        {taken != nullptr ? Form::Exhausting : Form::Usual, made * bytes_of(to.type)});
  if (work.cols > 0) {
    std::memcpy(work.data, merged, kept * size);
    std::memcpy(merged + made * size, work.data + kept * size, stale * size);
  }
  std::memcpy(to.data, merged, std::min(made + stale, copied) * size);
}

}  // namespace tilestitch::tiles
