// Comparison into a mask, and selection by one.
#include <algorithm>

#include <pto/cpu/compare.hpp>

#include "tiles/instructions/arithmetic/domain.h"

namespace tilestitch::tiles {
namespace {

using pto::CmpMode;

// Whether the chip compares whole repeats, and makes NE by inverting whole rows. Otherwise it stores whole
// mask registers, which are clear beyond the valid columns.
constexpr PerChip<bool> kComparesRepeats = {true, false};

constexpr PerChip<bool> kComparesShortsAsHalf = {true, false};

// Whether TCMP of 32-bit elements takes both pitches from each source in turn.
constexpr PerChip<bool> kMixesPitches = {false, true};

// Whether TSEL counts the mask's pitch, and its advance along 8-bit elements, too short.
constexpr PerChip<bool> kMiscountsMask = {false, true};

int bytes_for(int bits) {
  return (bits + 7) / 8;
}

int elements_for(const TileView& mask, int bytes) {
  return round_up(bytes, bytes_of(mask.type)) / bytes_of(mask.type);
}

template <class T>
bool holds(CmpMode mode, T a, T b) {
  const bool answers[] = {(a == b), (a != b), (a < b), (a <= b), (a > b), (a >= b)};
  return answers[static_cast<int>(mode)];
}

// `bits` are clear, and not in a tile.
void compare_into(Plane bits, const TileView& a, Term b, CmpMode mode, int cols) {
  const Domain domain(a, a, a.valid_rows, cols);
  const Source x = domain.stage(whole(a), Area::First), y = domain.stage(b, Area::Second);
  if (simd().compare(mode, domain.work, bits, x, y, domain.rows, cols)) return;
  with_integer_type(domain.work, [&]<class T>(T) {
    for (int row = 0; row < domain.rows; ++row) {
      for (int col = 0; col < cols; ++col) {
        const bool bit = holds(mode, get<T>(element_of(x, sizeof(T), row, col)),
                               get<T>(element_of(y, sizeof(T), row, col)));
        bits.row(row)[col / 8] |= (bit ? 1 : 0) << col % 8;
      }
    }
  });
}

void compare_with_mixed_pitches(const Instruction& instruction, Plane bits, const TileView& a,
                                const TileView& b, CmpMode mode) {
  object(instruction,
         "mixes up the pitches of 32-bit sources with {} and {} columns on {}. Give them one width", a.cols,
         b.cols, instruction.chip().name);
  constexpr int kRun = kRepeatBytes / 4;
  for (int first = 0; first < a.valid_cols; first += kRun) {
    TileView x = a, y = b;
    x.cols = y.cols = first / kRun % 2 == 0 ? a.cols : b.cols;
    x.data += 4 * first;
    y.data += 4 * first;
    compare_into(from_column(bits, 1, first / 8), x, whole(y), mode, std::min(kRun, a.valid_cols - first));
  }
}

void object_unless_ordered_as_half(const Instruction& instruction, const TileView& a, Term b, CmpMode mode) {
  const int bytes = bytes_for(a.valid_cols);
  const Plane integers = {scratch(Area::Third), bytes}, halves = {scratch(Area::Result), bytes};
  compare_into(integers, a, b, mode, a.valid_cols);
  compare_into(halves, retyped(a, Type::Float16), b, mode, a.valid_cols);
  if (same_bytes(integers, halves, a.valid_rows, bytes)) return;
  object(
      instruction,
      "compares the bits of 16-bit integers as half on {}, which changes its result. Convert them to float",
      instruction.chip().name);
}

void compare(const Instruction& instruction, const TileView& mask, const TileView& a, Term b,
             TileAccess b_access, CmpMode mode) {
  const ChipId chip = instruction.site.chip;
  const int size = bytes_of(a.type), rows = a.valid_rows;
  const int cols = columns_reached(instruction, a);
  const Plane target = plane_of(mask);
  const int unit = kComparesRepeats[chip]   ? elements_per_repeat(a.type) / 8
                   : size == 2 || size == 4 ? 16
                                            : 32;
  const int bytes = round_up(bytes_for(cols), unit);
  const int end = kComparesRepeats[chip] && mode == CmpMode::NE ? std::max<int>(bytes, target.pitch) : bytes;
  begin(instruction, {reads(a, rows, cols), b_access, writes(mask, rows, elements_for(mask, end))},
        {mode == CmpMode::NE ? Form::Negated : Form::Usual});

  if (!instruction.chip().isa.orders_int32 && a.type == Type::Int32 && mode > CmpMode::NE) {
    object(instruction, "compares int32_t only for equality on {}. Convert the operands to float",
           instruction.chip().name);
    mode = CmpMode::EQ;
  }
  const bool as_half =
      kComparesShortsAsHalf[chip] && (only(a.type) & kAny16) != 0 && chip_takes(instruction, a.type);
  if (as_half) object_unless_ordered_as_half(instruction, a, b, mode);

  const Plane bits = {scratch(Area::Result), bytes};
  std::memset(bits.data, 0, static_cast<size_t>(rows) * bytes);
  if (kMixesPitches[chip] && size == 4 && rows > 1 && b.kind == Term::Whole && tile_of(b).cols != a.cols) {
    compare_with_mixed_pitches(instruction, bits, a, tile_of(b), mode);
  } else {
    // A mask that no chip could hold might have more repeats than fit the scratch.
    const bool pads = kComparesRepeats[chip] && rows * kBlockBytes <= capacity(TileType::Vec, chip);
    compare_into(bits, as_half ? retyped(a, Type::Float16) : a, b, mode, pads ? 8 * bytes : cols);
  }
  copy(row_major(target, 1), row_major(bits, 1), rows, bytes);
  for (int row = 0; row < rows && bytes < end; ++row) {
    for (int byte = bytes; byte < end; ++byte) target.row(row)[byte] ^= 0xff;
  }
}

// The mask of a selection, where the destination does not overwrite it.
Plane mask_as_read(const Instruction& instruction, const TileView& to, const TileView& mask, int cols,
                   bool miscounts) {
  const int rows = to.valid_rows, bytes = bytes_for(cols);
  const Plane meant = matrix_of(mask).plane();
  const bool short_pitch = miscounts && bytes_of(mask.type) > 1;
  const bool short_steps = miscounts && bytes_of(to.type) == 1;
  if (!short_pitch && !short_steps)
    return detached(row_major(meant, 1), rows, bytes, to, Area::Third).plane();

  const Plane read = {scratch(Area::Third), bytes};
  for (int byte = 0; byte < bytes; byte += 32) {
    const Plane run = {mask.data + (short_steps ? byte / 2 : byte), mask.cols};
    copy(row_major(from_column(read, 1, byte), 1), row_major(run, 1), rows, std::min(32, bytes - byte));
  }
  if (!same_bytes(read, meant, rows, bytes)) {
    object(instruction,
           "reads the wrong bits of its mask on {}. Use a mask of uint8_t, and at most 256 columns of 8-bit "
           "elements",
           instruction.chip().name);
  }
  return read;
}

}  // namespace

void compare(const Instruction& instruction, const TileView& mask, const TileView& a, Term b, CmpMode mode) {
  if (is_empty(a)) return;
  compare(instruction, mask, a, b, Domain(a, a, a.valid_rows, a.valid_cols).access_of(b), mode);
}

void compare_with_first(const Instruction& instruction, const TileView& mask, const TileView& a,
                        const TileView& b, CmpMode mode) {
  if (is_empty(a)) return;
  if (bytes_of(a.type) < 8)
    return compare(instruction, mask, a, {Term::Scalar, b.data}, reads(b, 1, 1), mode);
  if (b.order != Order::ND || b.valid_rows < a.valid_rows || b.valid_cols < a.valid_cols) {
    fail(instruction,
         "compares 64-bit integers with a whole tile on {}, not with its first element. Pass a scalar",
         instruction.chip().name);
  }
  compare(instruction, mask, a, whole(b), mode);
}

void select(const Instruction& instruction, const TileView& to, const TileView& mask, const TileView& a,
            Term b) {
  if (is_empty(to)) return;
  const Domain domain(to, to, to.valid_rows, columns_reached(instruction, to), to.type);
  begin(instruction, {reads(mask, domain.rows, elements_for(mask, bytes_for(domain.cols))),
                      domain.access_of(whole(a)), domain.access_of(b), domain.written()});
  const int size = bytes_of(to.type);
  const bool miscounts = kMiscountsMask[instruction.site.chip] && b.kind == Term::Whole && size < 8;
  const Plane bits = mask_as_read(instruction, to, mask, domain.cols, miscounts);
  const Source x = domain.stage(whole(a), Area::First), y = domain.stage(b, Area::Second);
  const Plane target = plane_of(to);
  if (size == 4) return simd().select_words(target, bits, x, y, domain.rows, domain.cols);
  for (int row = 0; row < domain.rows; ++row) {
    for (int col = 0; col < domain.cols; ++col) {
      const bool bit = (bits.row(row)[col / 8] >> col % 8 & 1) != 0;
      std::memmove(target.row(row) + col * size, element_of(bit ? x : y, size, row, col), size);
    }
  }
}

}  // namespace tilestitch::tiles
