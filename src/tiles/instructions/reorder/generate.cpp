// Instructions that make elements from nothing.
#include <algorithm>

#include <pto/cpu/generate.hpp>

#include "tiles/instructions/element.h"
#include "tiles/instructions/storage.h"

namespace tilestitch::tiles {
namespace {

// Whether a short or descending TCI with a tmp leaves the vector mask counting.
constexpr PerChip<bool> kSequenceLeavesMask = {true, false};
// Whether what lies before the diagonal is cut at the end of a repeat, and not at the valid columns.
constexpr PerChip<bool> kTriangleFillsRepeats = {false, true};

__extension__ using Counter = unsigned __int128;

// Four words from each counter on.
void make_random(uint8_t* to, Philox state, Counter counter, int count) {
  while (count > 0) {
    std::memcpy(state.counter, &counter, sizeof counter);
    const int64_t until_carry = (int64_t{1} << 32) - state.counter[0];
    const auto made = static_cast<int>(std::min<int64_t>(count, until_carry));
    simd().random_words(to, state, made);
    to += made * sizeof counter;
    counter += made;
    count -= made;
  }
}

}  // namespace

void fill_sequence(const Instruction& instruction, const TileView& to, double start, bool descending) {
  if (is_empty(to)) return;
  const bool has_tmp = instruction.tmp != nullptr;
  begin(instruction, has_tmp ? PIPE_V : PIPE_S, {writes(to, 1, to.valid_cols)},
        {descending ? Form::Negated : Form::Usual});
  if (has_tmp && descending && kCountsUpInTmp[instruction.site.chip] && start != 0) {
    object(instruction, "descends from {}, and not from {}, when it has a tmp on {}. Call it without tmp",
           -start, start, instruction.chip().name);
    start = -start;
  }
  const int size = bytes_of(to.type);
  if (has_tmp && kSequenceLeavesMask[instruction.site.chip] &&
      (to.valid_cols * size < kRepeatBytes || (descending && size == 4))) {
    VectorMask& mask = this_core().state.mask;
    mask.is_left_counting = true;
    mask.left_at = instruction.site;
  }
  const int64_t step = descending ? -1 : 1;
  for (int64_t col = 0; col < to.valid_cols; ++col) {
    uint8_t* const element = to.data + col * bytes_of(to.type);
    if (is_floating(to.type)) {
      put_real(element, to.type, start + static_cast<double>(step * col));
    } else {
      put_integer(element, to.type, static_cast<int64_t>(start) + step * col);
    }
  }
}

void fill_triangle(const Instruction& instruction, const TileView& to, int diagonal, bool upper) {
  if (is_empty(to)) return;
  const int cols = columns_reached(instruction, to.type, to.valid_cols);
  CoreMonitor* const monitor = begin(instruction, {writes(to, to.valid_rows, cols)});
  const Matrix target = matrix_of(to);
  const bool overruns = kTriangleFillsRepeats[instruction.site.chip] && !takes_one_step(instruction, to.type);
  const int reach = overruns ? round_up(cols, elements_per_repeat(to.type)) : cols;
  uint64_t before = 0;
  uint64_t after = 0;
  put_real(upper ? &after : &before, to.type, 1);
  for (int64_t row = 0; row < to.valid_rows; ++row) {
    const auto edge = static_cast<int>(std::clamp<int64_t>(row + diagonal + (upper ? 0 : 1), 0, reach));
    if (edge > cols) use_storage(instruction, to, TileAccess::Destroy, row * to.cols + cols, edge - cols);
    fill(target.from(row, 0), &before, 1, edge);
    fill(target.from(row, edge), &after, 1, cols - edge);
  }
  if (monitor != nullptr && reach > cols) monitor->access_tile(writes(to));
}

void fill_random(const Instruction& instruction, const TileView& to, const pto::TRandomKey& key,
                 const pto::TRandomCounter& counter, int rounds) {
  if (is_empty(to)) return;
  begin(instruction, {writes(to)});
  constexpr int kLanes = 64;
  const int cols = to.valid_cols;
  const int used = (cols + 3) / 4;
  const int advance = (cols - 1) / (4 * kLanes) * kLanes + (cols - 1) % kLanes + 1;
  if (advance < used && to.valid_rows > 1) {
    object(instruction, "repeats values from row to row with {} valid columns. Use a multiple of {}", cols,
           kLanes);
  }
  uint8_t* const words = scratch(Area::Result);
  for (int64_t row = 0; row < to.valid_rows; ++row) {
    make_random(words, {{key[0], key[1]}, {}, rounds}, get<Counter>(counter) + row * advance, used);
    std::memcpy(plane_of(to).row(row), words, 4 * static_cast<size_t>(cols));
  }
}

}  // namespace tilestitch::tiles
