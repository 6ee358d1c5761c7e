// Elementwise instructions and reductions. Narrow types are widened first, and rounded once at the end.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include <pto/cpu/arithmetic.hpp>
#include <pto/cpu/reduce.hpp>

#include "tiles/instructions/element.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {
namespace {

// The type in which elements of this one are computed.
Type working_type(Type type) {
  if (is_floating(type)) return Type::Float32;
  return bytes_of(type) < 4 ? Type::Int32 : type;
}

const TileView& tile_of(Term term) {
  return *static_cast<const TileView*>(term.source);
}

Term whole(const TileView& tile) {
  return {Term::Whole, &tile};
}

// A row-major tile gives each row a block of 32 bytes, which repeats along the row.
int row_period(const TileView& tile) {
  const int block = 32 / bytes_of(tile.type);
  return tile.order == Order::ND && tile.valid_cols == block ? block : 1;
}

// For what the vector loops leave out. Division by zero gives zero, and a shift counts modulo 64.
Integer compute_integer(Op op, Integer a, Integer b) {
  const int count = static_cast<int>(b) & 63;
  switch (op) {
    case Op::Add:
      return a + b;
    case Op::Sub:
      return a - b;
    case Op::Mul:
      return static_cast<uint64_t>(a) * static_cast<uint64_t>(b);
    case Op::Div:
      return b == 0 ? 0 : a / b;
    case Op::Fmod:
      return b == 0 ? 0 : a % b;
    case Op::Recip:
      return a == 0 ? 0 : 1 / a;
    case Op::Max:
      return std::max(a, b);
    case Op::Min:
      return std::min(a, b);
    case Op::And:
      return a & b;
    case Op::Or:
      return a | b;
    case Op::Xor:
      return a ^ b;
    case Op::Shl:
      return static_cast<uint64_t>(a) << count;
    case Op::Shr:
      // In 64 bits: g++ 12 at -O1 gave wrong results for this shift in 128.
      return a < 0 ? Integer{static_cast<int64_t>(a) >> count} : static_cast<uint64_t>(a) >> count;
    case Op::Neg:
      return -a;
    case Op::Abs:
      return a < 0 ? -a : a;
    case Op::Relu:
      return a < 0 ? 0 : a;
    default:
      return ~a;
  }
}

void compute_one(Op op, Type type, uint8_t* to, const uint8_t* a, const uint8_t* b) {
  if (type != Type::Float32)
    return put_integer(to, type, compute_integer(op, get_integer(a, type), get_integer(b, type)));
  put(to, op == Op::Mul ? get<float>(a) * get<float>(b) : std::fmod(get<float>(a), get<float>(b)));
}

const uint8_t* element_of(const Source& source, int size, int row, int64_t col) {
  return source.row(row) + (source.period == 0 ? col : col % source.period) * size;
}

// A backward pass takes pieces of about a page, each of them forwards, which suits the processor's
// prefetcher.
int rows_in_piece(int rows, int cols) {
  constexpr int kPageElements = 1024;
  const int piece = std::gcd(rows, static_cast<int>(std::bit_ceil<unsigned>(kPageElements / cols)));
  return piece * cols >= kPageElements / 4 ? piece : rows;
}

void apply(Op op, Type type, Plane to, Source a, Source b, int rows, int cols, bool backwards = false) {
  const int size = bytes_of(type);
  const int64_t dense = int64_t{cols} * size;
  const auto runs_on = [&](const Source& source) {
    return source.period == 0 ? source.pitch == dense : source.period == 1 && source.pitch == 0;
  };
  if (to.pitch == dense && runs_on(a) && runs_on(b)) {
    const int joined = backwards ? rows_in_piece(rows, cols) : rows;
    cols *= joined;
    rows /= joined;
    for (Plane* plane : std::initializer_list<Plane*>{&to, &a, &b}) plane->pitch *= joined;
  }
  if ((backwards ? simd().apply_backwards : simd().apply)(op, type, to, a, b, rows, cols)) return;
  for (int row = 0; row < rows; ++row) {
    for (int64_t col = 0; col < cols; ++col) {
      compute_one(op, type, to.row(row) + col * size, element_of(a, size, row, col),
                  element_of(b, size, row, col));
    }
  }
}

// The domain of one instruction, and its operands in the working type.
class Domain {
 public:
  Domain(const TileView& to, Type type, Type work, int rows, int cols)
      : work(work), rows(rows), cols(cols), to_(to), type_(type) {}

  explicit Domain(const TileView& to)
      : Domain(to, to.type, working_type(to.type), to.valid_rows, to.valid_cols) {}

  TileAccess access_of(Term term) const {
    if (term.kind == Term::Scalar) return {};
    const TileView& tile = tile_of(term);
    return reads(tile, term.kind == Term::PerColumn ? 1 : rows,
                 term.kind == Term::PerRow ? row_period(tile) : cols);
  }

  Source stage(Term term, Area area) const {
    if (term.kind == Term::Scalar) {
      const Plane value = {static_cast<uint8_t*>(const_cast<void*>(term.source)), 0};
      if (type_ == work) return {value, 1};
      const Plane widened = {scratch(area), 0};
      put_real(widened.data, work, get_real(value.data, type_));
      return {widened, 1};
    }

    const TileAccess used = access_of(term);
    const Matrix matrix = matrix_of(*used.tile);
    Plane plane = matrix.plane();
    const bool in_place =
        term.kind == Term::Whole && plane.data == to_.data && plane.pitch == plane_of(to_).pitch;
    if (type_ != work) {
      plane = {scratch(area), int64_t{used.cols} * bytes_of(work)};
      convert(plane, work, matrix.plane(), type_, used.rows, used.cols);
    } else if (!in_place) {
      plane = detached(matrix, used.rows, used.cols, to_, area).plane();
    }
    if (term.kind == Term::PerColumn) plane.pitch = 0;
    return {plane, term.kind == Term::PerRow ? used.cols : 0};
  }

  Plane dense(Area area) const { return {scratch(area), int64_t{cols} * bytes_of(work)}; }

  // Where to compute the result, and what to do once it is there.
  Plane result() const { return type_ == work ? plane_of(to_) : dense(Area::Result); }
  void finish() const {
    if (type_ != work) convert(plane_of(to_), type_, result(), work, rows, cols);
  }

  const Type work;
  const int rows, cols;

 private:
  const TileView& to_;
  const Type type_;
};

// The operands of a large tile do not fit the first-level cache together. An instruction that begins where
// the last one ended finds a third of them there, where it would otherwise find none.
bool goes_backwards(const Domain& domain) {
  if (domain.rows * domain.cols < 2048) return false;
  bool& ended_at_start = this_core().ended_at_start;
  return ended_at_start = !ended_at_start;
}

void compute(const Domain& domain, Op op, Term a, Term b) {
  const Source first = domain.stage(a, Area::First);
  const Source second = op >= Op::Exp ? first : domain.stage(b, Area::Second);
  apply(op, domain.work, domain.result(), first, second, domain.rows, domain.cols, goes_backwards(domain));
  domain.finish();
}

Domain source_domain(const TileView& to, const TileView& from) {
  return {to, from.type, working_type(from.type), from.valid_rows, from.valid_cols};
}

bool holds(pto::CmpMode mode, Integer a, Integer b) {
  const bool answers[] = {(a == b), (a != b), (a < b), (a <= b), (a > b), (a >= b)};
  return answers[static_cast<int>(mode)];
}

}  // namespace

void elementwise(const Instruction& instruction, const TileView& to, Op op, Term a, Term b) {
  if (is_empty(to)) return;
  if (to.order == Order::DN) {  // Only with a scalar for b.
    const TileView source = as_row_major(tile_of(a));
    return elementwise(instruction, as_row_major(to), op, whole(source), b);
  }
  const Domain domain(to);
  begin(instruction, {domain.access_of(a), op >= Op::Exp ? TileAccess{} : domain.access_of(b), writes(to)});
  compute(domain, op, a, b);
}

void chain(const Instruction& instruction, const TileView& to, Op first, Term a, Term b, Op second, Term c) {
  if (is_empty(to)) return;
  const Domain domain(to);
  const int rows = domain.rows;
  const int cols = domain.cols;
  begin(instruction, {domain.access_of(a), domain.access_of(b), domain.access_of(c), writes(to)});
  const Plane between = domain.dense(Area::Third);
  apply(first, domain.work, between, domain.stage(a, Area::First), domain.stage(b, Area::Second), rows, cols);
  apply(second, domain.work, domain.result(), {between}, domain.stage(c, Area::First), rows, cols);
  domain.finish();
}

void expand_rows(const Instruction& instruction, const TileView& to, Op op, const TileView& a,
                 const TileView& b) {
  if (is_empty(to)) return;
  const bool a_expands = a.order == Order::DN || (b.order == Order::ND && a.valid_cols < to.valid_cols);
  const Term first = {a_expands ? Term::PerRow : Term::Whole, &a};
  const Term second = {a_expands ? Term::Whole : Term::PerRow, &b};

  // To widen a column to a block for each row, a chip that uses tmp takes it, or else the top of the buffer.
  constexpr int kTopOfBuffer = 184 * 1024;
  uint8_t* const spare = this_core().buffer(TileType::Vec) + kTopOfBuffer;
  const int blocks = std::min(to.valid_rows, 256);
  const TileView top = {spare, blocks, 32, blocks, 32, TileType::Vec, Type::UInt8, Order::ND};
  Instruction widening = instruction;
  if (widening.tmp == nullptr) widening.tmp = &top;
  if ((a_expands ? a : b).order != Order::DN) widening.tmp = nullptr;
  const Domain domain(to);
  begin(widening, {domain.access_of(first), domain.access_of(second), writes(to)});
  compute(domain, op, first, second);
}

void partial(const Instruction& instruction, const TileView& to, Op op, const TileView& a,
             const TileView& b) {
  if (is_empty(to)) return;
  const auto covers = [&](const TileView& tile) {
    return tile.valid_rows >= to.valid_rows && tile.valid_cols >= to.valid_cols;
  };
  if (!covers(a) && !covers(b))
    fail(instruction, "needs one source that is valid wherever the destination is");
  const TileView& full = covers(a) ? a : b;
  const TileView& part = covers(a) ? b : a;
  const Domain all(to);
  const Domain some(to, to.type, all.work, std::min(part.valid_rows, all.rows),
                    std::min(part.valid_cols, all.cols));
  begin(instruction, {reads(full, all.rows, all.cols),
                      is_empty(part) ? TileAccess{} : reads(part, some.rows, some.cols), writes(to)});

  const Plane result = all.dense(Area::Result);
  convert(result, all.work, plane_of(full), to.type, all.rows, all.cols);
  if (!is_empty(part))
    apply(op, all.work, result, {result}, some.stage(whole(part), Area::First), some.rows, some.cols);
  convert(plane_of(to), to.type, result, all.work, all.rows, all.cols);
}

void compare(const Instruction& instruction, const TileView& mask, const TileView& a, Term b,
             pto::CmpMode mode) {
  if (is_empty(a)) return;
  if (!instruction.chip().isa.orders_int32 && a.type == Type::Int32 && mode != pto::CmpMode::EQ) {
    fail(instruction, "compares int32_t only for equality on {}. Convert the operands to float",
         instruction.chip().name);
  }
  const Domain domain = source_domain(mask, a);
  const int mask_bits = 8 * bytes_of(mask.type);
  begin(instruction, {reads(a), domain.access_of(b),
                      writes(mask, domain.rows, (domain.cols + mask_bits - 1) / mask_bits)});
  const Source x = domain.stage(whole(a), Area::First);
  const Source y = domain.stage(b, Area::Second);
  const Plane bits = plane_of(mask);
  if (simd().compare(mode, domain.work, bits, x, y, domain.rows, domain.cols)) return;

  const int size = bytes_of(domain.work);
  for (int row = 0; row < domain.rows; ++row) {
    for (int col = 0; col < domain.cols; ++col) {
      const bool bit = holds(mode, get_integer(element_of(x, size, row, col), domain.work),
                             get_integer(element_of(y, size, row, col), domain.work));
      uint8_t& byte = bits.row(row)[col / 8];
      byte = (col % 8 == 0 ? 0 : byte) | (bit ? 1 << col % 8 : 0);
    }
  }
}

void select(const Instruction& instruction, const TileView& to, const TileView& mask, const TileView& a,
            Term b) {
  if (is_empty(to)) return;
  const Domain domain(to, to.type, to.type, to.valid_rows, to.valid_cols);
  const int mask_bits = 8 * bytes_of(mask.type);
  const TileAccess mask_use = reads(mask, domain.rows, (domain.cols + mask_bits - 1) / mask_bits);
  begin(instruction, {mask_use, domain.access_of(whole(a)), domain.access_of(b), writes(to)});
  const Source x = domain.stage(whole(a), Area::First);
  const Source y = domain.stage(b, Area::Second);
  const Plane bits = detached(matrix_of(mask), mask_use.rows, mask_use.cols, to, Area::Third).plane();
  const Plane target = plane_of(to);
  const int size = bytes_of(to.type);
  if (size == 4) return simd().select_words(target, bits, x, y, domain.rows, domain.cols);
  for (int row = 0; row < domain.rows; ++row) {
    for (int col = 0; col < domain.cols; ++col) {
      const bool bit = (bits.row(row)[col / 8] >> col % 8 & 1) != 0;
      std::memmove(target.row(row) + col * size, element_of(bit ? x : y, size, row, col), size);
    }
  }
}

void reduce_rows(const Instruction& instruction, const TileView& to, Op op, const TileView& from) {
  if (is_empty(from)) return;
  const Domain domain = source_domain(to, from);
  begin(instruction, {reads(from), writes(to, domain.rows, 1)});
  const Source source = domain.stage(whole(from), Area::First);
  const int size = bytes_of(domain.work);
  const Plane results = {scratch(Area::Result), size};
  this_core().ended_at_start = false;
  if (!simd().reduce_rows(op, domain.work, results.data, source, domain.rows, domain.cols)) {
    for (int row = 0; row < domain.rows; ++row) {
      std::memcpy(results.row(row), source.row(row), size);
      for (int col = 1; col < domain.cols; ++col) {
        compute_one(op, domain.work, results.row(row), results.row(row), element_of(source, size, row, col));
      }
    }
  }
  convert(matrix_of(to).plane(), to.type, results, domain.work, domain.rows, 1);
}

void reduce_columns(const Instruction& instruction, const TileView& to, Op op, const TileView& from,
                    bool pairwise) {
  if (is_empty(from)) return;
  const Domain domain = source_domain(to, from);
  const int cols = domain.cols;
  begin(instruction, {reads(from), writes(to, 1, cols)});
  Plane source = domain.stage(whole(from), Area::First);
  const Plane results = domain.dense(Area::Result);
  if (pairwise && domain.rows > 1) {
    for (int rows = domain.rows; rows > 1; rows = (rows + 1) / 2) {
      const Source even = {{source.data, 2 * source.pitch}}, odd = {{source.row(1), 2 * source.pitch}};
      apply(op, domain.work, results, even, odd, rows / 2, cols);
      if (rows % 2 != 0) std::memcpy(results.row(rows / 2), source.row(rows - 1), results.pitch);
      source = results;
    }
  } else if (domain.work == Type::Float32) {
    simd().reduce_float_columns(op, results.data, source, domain.rows, cols);
  } else {
    const Source running = {{results.data, 0}};
    std::memcpy(results.data, source.data, results.pitch);
    apply(op, domain.work, running, running, {{source.row(1), source.pitch}}, domain.rows - 1, cols);
  }
  convert(plane_of(to), to.type, results, domain.work, 1, cols);
}

}  // namespace tilestitch::tiles
