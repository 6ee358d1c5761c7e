#include "tiles/estimate/costs.h"

#include "tiles/instructions/operands/call.h"

namespace tilestitch::tiles {
namespace {

constexpr int64_t kSectorBytes = 128;
constexpr int kBoxSide = 16;
constexpr double kProductLatency = 6;
constexpr double kMoveLatency = 24;

// Where the rows of a tile have gaps between them, a5 runs a loop for each.
constexpr PerChip<double> kGapCycles = {0, 4};

// The cycles of the vector unit, by the size of an instruction's widest operand.
struct VectorRate {
  double latency;
  double repeat;       // For each 256 bytes.
  double row = 0;      // If it is set, a repeat never spans two rows.
  double strip = 0;    // For each repeat of a row but the first.
  double element = 0;  // Of a loop on the scalar unit.
  int flops = 1;       // For each element.
};

constexpr PerChip<VectorRate> rate_of(Cost cost) {
  switch (cost) {
    case Cost::Issue:
    case Cost::Product:
    case Cost::Move:
      return {{.latency = 24, .repeat = 1, .flops = 0}, {.latency = 54, .repeat = 1, .flops = 0}};
    case Cost::OneSource:
      return {{24, 1}, {54, 1.2}};
    case Cost::TwoSources:
      return {{24, 2}, {54, 1.5}};
    case Cost::TwoSteps:
      return {{.latency = 48, .repeat = 4, .flops = 2}, {.latency = 60, .repeat = 2.5, .flops = 2}};
    case Cost::ManySteps:
      return {{120, 10}, {90, 8}};
    case Cost::Function:
      return {{31, 2}, {62, 2}};
    case Cost::Division:
      return {{31, 4}, {65, 2}};
    case Cost::ReciprocalRoot:
      return {{24, 1}, {76, 4}};
    case Cost::Conversion:
      return {{.latency = 29, .repeat = 1, .flops = 0}, {.latency = 54, .repeat = 1.5, .flops = 0}};
    case Cost::Selection:
      return {{.latency = 3, .repeat = 2, .row = 14}, {54, 2}};
    case Cost::RowFold:
      return {{.latency = 44, .repeat = 2, .row = 5, .strip = 18}, {.latency = 76, .repeat = 1.5, .row = 4}};
    case Cost::ColumnFold:
      return {{.latency = 17, .repeat = 2, .row = 16}, {54, 1.5}};
    case Cost::RowBroadcast:
      return {{.latency = 37, .repeat = 1, .row = 13, .flops = 0},
              {.latency = 54, .repeat = 1, .row = 4, .flops = 0}};
    case Cost::RowExpansion:
      return {{.latency = 42, .repeat = 2, .row = 0.125}, {.latency = 54, .repeat = 1.5, .row = 4}};
    case Cost::CostlyRowExpansion:
      return {{.latency = 49, .repeat = 4, .row = 0.125}, {.latency = 65, .repeat = 2, .row = 4}};
    case Cost::Gather:
      return {{.latency = 0, .repeat = 8, .row = 39, .flops = 0}, {.latency = 54, .repeat = 8, .flops = 0}};
    case Cost::Transposition:
      return {{.latency = 24, .repeat = 1.9, .flops = 0}, {.latency = 54, .repeat = 2, .flops = 0}};
    case Cost::Sort:
      return {{.latency = 20, .repeat = 19.5, .flops = 0}, {.latency = 42, .repeat = 17.6, .flops = 0}};
    case Cost::ScalarLoop:
      return {{.latency = 24, .repeat = 0, .element = kScalarAccessCycles, .flops = 0},
              {.latency = 54, .repeat = 8, .flops = 0}};
  }
  __builtin_unreachable();
}

// A load is much quicker than the switch.
constexpr auto kRates = [] {
  std::array<PerChip<VectorRate>, static_cast<size_t>(Cost::ScalarLoop) + 1> rates = {};
  for (size_t cost = 0; cost < rates.size(); ++cost) rates[cost] = rate_of(static_cast<Cost>(cost));
  return rates;
}();

constexpr bool every_row_has_a_cost() {
  return std::ranges::all_of(kRows, [](const Row& row) {
    return static_cast<size_t>(row.cost) < kRates.size() && (row.pipe == PIPE_S || row.cost != Cost::Issue);
  });
}
static_assert(every_row_has_a_cost());

int64_t divide_up(int64_t value, int64_t unit) {
  return (value + unit - 1) / unit;
}

int64_t bytes_of_elements(int64_t count, Type type) {
  return has_four_bits(type) ? divide_up(count, 2) : count * bytes_of(type);
}

int64_t bytes_in(const TileAccess& access) {
  if (access.tile == nullptr || access.use == TileAccess::Arrive) return 0;
  return bytes_of_elements(int64_t{access.rows} * access.cols, access.tile->type);
}

bool has_gaps(const TileAccess& access) {
  if (access.tile->order == Order::DN) return access.cols > 1 && access.rows < access.tile->rows;
  return access.rows > 1 && access.cols < access.tile->cols;
}

// The one that sets the time: of those that are equally wide, one with gaps. Null if all are empty.
const TileAccess* widest_of(std::span<const TileAccess> accesses) {
  const TileAccess* widest = nullptr;
  int64_t most = 0;
  for (const TileAccess& access : accesses) {
    const int64_t bytes = bytes_in(access);
    if (bytes > most || (bytes == most && bytes > 0 && has_gaps(access) && !has_gaps(*widest))) {
      widest = &access;
      most = bytes;
    }
  }
  return widest;
}

Duration vector_duration(const VectorRate& rate, const TileAccess& operand, ChipId chip) {
  const bool runs_down = operand.tile->order == Order::DN;
  const int64_t rows = runs_down ? operand.cols : operand.rows;
  const int64_t cols = runs_down ? operand.rows : operand.cols;
  const int64_t strips = divide_up(bytes_of_elements(cols, operand.tile->type), pto::REPEAT_BYTE);
  const int64_t repeats =
      has_gaps(operand) || rate.row > 0 ? rows * strips : divide_up(bytes_in(operand), pto::REPEAT_BYTE);
  const double row_cycles = std::max(rate.row, has_gaps(operand) ? kGapCycles[chip] : 0);
  const double cycles = rate.repeat * static_cast<double>(repeats) + row_cycles * static_cast<double>(rows) +
                        rate.strip * static_cast<double>(strips - 1) +
                        rate.element * static_cast<double>(rows * cols);
  return {cycles, rate.latency, rate.flops * rows * cols, rate.element > 0};
}

// The cube multiplies one box of each operand in a cycle.
Duration product_duration(const Chip::Timing& timing, const TileAccess& left, const TileAccess& right) {
  const Type type = left.tile->type;
  const int64_t boxes = divide_up(left.rows, kBoxSide) * divide_up(right.cols, kBoxSide) *
                        divide_up(bytes_of_elements(left.cols, type), pto::BLOCK_BYTE_SIZE);
  const bool has_whole_floats =
      type == Type::Float32 && this_core().short_products == pto::RoundMode::CAST_NONE;
  return {static_cast<double>(boxes) * (has_whole_floats ? timing.float_box_cycles : 1), kProductLatency,
          2 * int64_t{left.rows} * left.cols * right.cols};
}

// Whole boxes travel.
double move_cycles(const Chip::Timing& timing, TileAccess access) {
  const TileView& tile = *access.tile;
  access.rows = round_up(access.rows, tile.box_rows);
  access.cols = round_up(access.cols, tile.box_cols);
  const double rate = tile.location == TileType::Left    ? timing.left_rate
                      : tile.location == TileType::Right ? timing.right_rate
                                                         : timing.move_rate;
  return static_cast<double>(bytes_in(access)) / rate;
}

}  // namespace

Duration duration_of(const Instruction& instruction, pipe_t pipe, std::span<const TileAccess> accesses,
                     Variant variant) {
  const TileAccess* const widest = widest_of(accesses);
  if (widest == nullptr) return {};
  const ChipId chip = instruction.site.chip;
  const Chip::Timing& timing = chip_of(chip).timing;
  const Cost cost = variant.form == Form::Pattern ? Cost::TwoSources : instruction.row().cost;
  if (cost == Cost::Product) return product_duration(timing, accesses[0], accesses[1]);
  if (pipe == PIPE_S) return {kScalarAccessCycles * widest->rows * widest->cols};
  if (pipe == PIPE_V) return vector_duration(kRates[static_cast<size_t>(cost)][chip], *widest, chip);
  const Call call = {instruction, accesses, variant};
  const bool has_result = std::ranges::any_of(accesses, Call::is_written);
  return {has_result ? move_cycles(timing, call.result()) : 0, kMoveLatency};
}

double intrinsic_cycles(const Chip::Timing& timing, pipe_t pipe, const TileAccess& access) {
  if (pipe == PIPE_V) return static_cast<double>(divide_up(bytes_in(access), pto::REPEAT_BYTE));
  return access.use == TileAccess::Write ? move_cycles(timing, access) : 0;
}

int64_t traffic_of(const Matrix& global, int rows, int cols) {
  const bool runs_down = global.col.inner != global.size && global.row.inner == global.size;
  const Matrix lines = runs_down ? global.transposed() : global;
  if (runs_down) std::swap(rows, cols);
  const int64_t line_bytes = int64_t{cols} * global.size;
  const bool is_dense = !is_row_major(lines) || lines.row.inner == line_bytes;
  if (is_dense) return divide_up(rows * line_bytes, kSectorBytes) * kSectorBytes;
  return rows * divide_up(line_bytes, kSectorBytes) * kSectorBytes;
}

double global_rate(const Chip::Timing& timing, CoreKind core, pipe_t pipe) {
  if (pipe == PIPE_FIX) return timing.store_acc_rate;
  if (pipe == PIPE_MTE3) return timing.store_rate;
  return core == CoreKind::Cube ? timing.load_mat_rate : timing.load_vec_rate;
}

}  // namespace tilestitch::tiles
