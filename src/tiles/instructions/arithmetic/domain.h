// The elements that an arithmetic instruction computes, and its operands in the type that it computes in.
#pragma once

#include "tiles/instructions/arithmetic/apply.h"
#include "tiles/instructions/storage.h"

namespace tilestitch::tiles {

// Whether what the chip only copies is copied in whole blocks.
constexpr PerChip<bool> kCopiesBlocks = {true, false};

inline Type working_type(Type type) {
  if (is_floating(type)) return Type::Float32;
  return bytes_of(type) < 4 ? Type::Int32 : type;
}

inline const TileView& tile_of(Term term) {
  return *static_cast<const TileView*>(term.source);
}

inline Term whole(const TileView& tile) {
  return {Term::Whole, &tile};
}

inline bool same_valid_size(const TileView& a, const TileView& b) {
  return a.valid_rows == b.valid_rows && a.valid_cols == b.valid_cols;
}

inline bool rounds_each_step(const Instruction& instruction) {
  return instruction.row().rounds_each_step[instruction.site.chip];
}

// Copies the columns from `first` to `end` of some rows, which the chip moves with the valid ones.
void copy_tails(Plane to, Plane from, int size, int rows, int first, int end);

// Of column-major tiles, a domain's rows are their columns.
class Domain {
 public:
  // `like` gives the element type and the order of the operands. `to` is what they must not overlap.
  Domain(const TileView& to, const TileView& like, int rows, int cols, Type work)
      : type(like.type),
        work(work),
        rows(like.order == Order::DN ? cols : rows),
        cols(like.order == Order::DN ? rows : cols),
        to_(to),
        transposed_(like.order == Order::DN) {}

  Domain(const TileView& to, const TileView& like, int rows, int cols)
      : Domain(to, like, rows, cols, working_type(like.type)) {}

  Domain(const Instruction& instruction, const TileView& to, const TileView& like)
      : Domain(to, like, like.valid_rows, columns_reached(instruction, like)) {}

  Domain(const Instruction& instruction, const TileView& to) : Domain(instruction, to, to) {}

  TileAccess access_of(Term term) const;
  TileAccess written() const { return transposed_ ? writes(to_, cols, rows) : writes(to_, rows, cols); }

  // The operand as the loops take it, in `area` if it must be converted or would be overwritten.
  Source stage(Term term, Area area) const;

  Plane dense(Area area) const { return {scratch(area), int64_t{cols} * bytes_of(work)}; }
  Plane lines_of(const TileView& tile) const {
    return {tile.data, int64_t{transposed_ ? tile.rows : tile.cols} * bytes_of(tile.type)};
  }

  void apply(Op op, Plane to, Source a, Source b) const { tiles::apply(op, work, to, a, b, rows, cols); }

  // Where to compute the result, and what to do once it is there.
  Plane result() const { return type == work ? lines_of(to_) : dense(Area::Result); }
  void finish() const {
    if (type != work) store(result());
  }
  void store(Plane values) const { convert(lines_of(to_), type, values, work, rows, cols); }

  // All of an instruction after `begin`.
  void compute(const Instruction& instruction, Op op, Term a, Term b) const;

  const Type type, work;
  const int rows, cols;

 private:
  const TileView& to_;
  const bool transposed_;
};

}  // namespace tilestitch::tiles
