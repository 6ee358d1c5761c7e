#include "tiles/check/nan_tracer.h"

namespace tilestitch::tiles {
namespace {

// Calls visit(row, col, address) for each element.
template <class Visit>
void for_each_element(const Matrix& matrix, int rows, int cols, const Visit& visit) {
  for (int row = 0; row < rows; ++row) {
    const uint8_t* const line = matrix.data + matrix.row.offset(row);
    for (int col = 0; col < cols; ++col) visit(row, col, line + matrix.col.offset(col));
  }
}

// Moves towards the cube may only have been noted, so those buffers are taken to hold what went in.
bool shows_its_values(const TileView& tile) {
  return tile.location == TileType::Vec || tile.location == TileType::Acc;
}

}  // namespace

NanTracer::Reach NanTracer::reach_of(const Instruction& instruction, Variant variant) {
  const Opcode opcode = instruction.opcode;
  const bool reorders = opcode == Opcode::TINTERLEAVE || opcode == Opcode::TDEINTERLEAVE ||
                        opcode == Opcode::TPAIRREDUCESUM || variant.form != Form::Usual;
  if (reorders) return Reach::Any;
  switch (instruction.row().cost) {
    case Cost::RowFold:
    case Cost::RowBroadcast:
      return Reach::SameRow;
    case Cost::ColumnFold:
      return Reach::SameColumn;
    case Cost::Product:
    case Cost::Gather:
    case Cost::Transposition:
    case Cost::Sort:
    case Cost::ScalarLoop:
      return Reach::Any;
    default:
      return Reach::SamePlace;
  }
}

// A single row or column is broadcast. With any other difference in shape, every element may reach it.
NanTracer::Maker NanTracer::Source::reaching(const Part& result, int row, int col, Reach reach) const {
  if (makers.empty()) return first;
  const bool rows_match = rows == result.rows || rows == 1;
  const bool cols_match = cols == result.cols || cols == 1;
  if (reach == Reach::SamePlace && rows_match && cols_match) return at(row % rows, col % cols);
  Maker found = nullptr;
  if (reach == Reach::SameRow && rows == result.rows) {
    for (int each = 0; each < cols && found == nullptr; ++each) found = at(row, each);
  } else if (reach == Reach::SameColumn && cols == result.cols) {
    for (int each = 0; each < rows && found == nullptr; ++each) found = at(each, col);
  } else {
    found = first;
  }
  return found;
}

NanTracer& NanTracer::start(NanLog& log) {
  const auto inside = enter_runtime();
  log_ = &log;
  nans_.clear();
  taints_.clear();
  results_.clear();
  makers_.clear();
  scalar_ = nullptr;
  return *this;
}

void NanTracer::begin(const Instruction& instruction, pipe_t pipe, std::initializer_list<TileAccess> accesses,
                      Variant variant) {
  const auto inside = enter_runtime();
  for (const Part& result : results_) note_result(result);
  results_.clear();
  sources_.clear();
  instruction_ = instruction;
  reach_ = reach_of(instruction, variant);
  itself_ = nullptr;
  last_read_has_nan_ = false;
  for (const TileAccess& access : accesses) {
    // A gather does not tell which part of its source it reads.
    const bool is_gathered = access.tile != nullptr && instruction.row().cost == Cost::Gather &&
                             access.use == TileAccess::Read && access.rows == 0;
    access_tile(is_gathered ? reads(*access.tile) : access);
  }
  if (pipe == PIPE_S && last_read_has_nan_) scalar_ = sources_.back().first;
}

void NanTracer::access_tile(const TileAccess& access) {
  if (access.is_empty() || has_four_bits(access.tile->type)) return;
  const auto inside = enter_runtime();
  const Part part = {*access.tile, access.rows, access.cols, access.row, access.col};
  if (access.use == TileAccess::Write || access.use == TileAccess::Arrive) results_.push_back(part);
  if (access.use == TileAccess::Arrive) sources_.push_back({.first = named("")});
  if (access.use != TileAccess::Read) return;
  Source source = read(part);
  last_read_has_nan_ = source.first != nullptr;
  if (last_read_has_nan_) sources_.push_back(std::move(source));
}

NanTracer::Source NanTracer::read(const Part& part) {
  Source source = {part.rows, part.cols};
  const Type type = part.tile.type;
  if (!shows_its_values(part.tile)) {
    for (const Taint& taint : taints_) {
      if (taint.bytes.meets(part.bytes())) source.first = taint.maker;
    }
    return source;
  }
  // An intrinsic tells only of bytes, so for it what was noted counts.
  const bool is_untyped = instruction_.opcode == Opcode::None && !nans_.empty();
  if (!can_be_nan(type) && !is_untyped) return source;
  for_each_element(part.matrix(), part.rows, part.cols, [&](int row, int col, const uint8_t* element) {
    if (can_be_nan(type) ? !is_nan(element, type) : !nans_.contains(element)) return;
    const auto noted = nans_.find(element);
    const Maker maker = noted != nans_.end() ? noted->second : named("");  // Such as by plain C++.
    source.makers.resize(int64_t{part.rows} * part.cols);
    source.makers[int64_t{row} * part.cols + col] = maker;
    if (source.first == nullptr) source.first = maker;
  });
  return source;
}

void NanTracer::access_global(const Matrix& matrix, int rows, int cols, GlobalUse use) {
  const auto inside = enter_runtime();
  if (use != GlobalUse::Load) return note_store(matrix, rows, cols);
  if (results_.empty() || !sources_.empty()) return;
  const Type type = results_.back().tile.type;
  if (!can_be_nan(type) || matrix.size != bytes_of(type)) return;
  for_each_element(matrix, rows, cols, [&](int /*row*/, int /*col*/, const uint8_t* element) {
    if (sources_.empty() && is_nan(element, type))
      sources_.push_back({.first = named(log_->maker_at(element))});
  });
}

// Unless the source has the same shape, any stored element that turns out to be a NaN counts as its first.
void NanTracer::note_store(const Matrix& matrix, int rows, int cols) {
  if (!last_read_has_nan_) return;
  const Source& source = sources_.back();
  const bool keeps_places =
      reach_ == Reach::SamePlace && !source.makers.empty() && rows <= source.rows && cols <= source.cols;
  AddressRange run;
  Maker run_maker = nullptr;
  for_each_element(matrix, rows, cols, [&](int row, int col, const uint8_t* element) {
    const Maker maker = keeps_places ? source.at(row, col) : source.first;
    if (maker != run_maker || element != run.end) {
      if (run_maker != nullptr) log_->add(run.begin, run.end, *run_maker);
      run.begin = element;
      run_maker = maker;
    }
    run.end = element + matrix.size;
  });
  if (run_maker != nullptr) log_->add(run.begin, run.end, *run_maker);
}

NanTracer::Maker NanTracer::maker_of(const Part& result, int row, int col) {
  for (const Source& source : sources_) {
    if (const Maker maker = source.reaching(result, row, col, reach_)) return maker;
  }
  if (scalar_ != nullptr) return scalar_;
  if (itself_ == nullptr)
    itself_ = named(fmt::format("{} at {}", instruction_.name, position(instruction_.site)));
  return itself_;
}

void NanTracer::note_result(const Part& result) {
  const Type type = result.tile.type;
  if (!shows_its_values(result.tile)) {
    std::erase_if(taints_, [&](const Taint& taint) { return result.bytes().contains(taint.bytes); });
    if (!sources_.empty()) taints_.push_back({result.bytes(), sources_.front().first});
    return;
  }
  if (!can_be_nan(type) && nans_.empty()) return;
  const int size = bytes_of(type);
  for_each_element(result.matrix(), result.rows, result.cols, [&](int row, int col, const uint8_t* element) {
    if (!nans_.empty()) nans_.erase(nans_.lower_bound(element), nans_.lower_bound(element + size));
    if (is_nan(element, type)) nans_[element] = maker_of(result, row, col);
  });
}

}  // namespace tilestitch::tiles
