#include "tiles/check/nan_tracer.h"

namespace tilestitch::tiles {
namespace {

struct Position {
  int row, col;
};

// Calls found(position) for each NaN, until it returns false.
template <class Found>
void for_each_nan(const Matrix& matrix, Type type, int rows, int cols, const Found& found) {
  if (!can_be_nan(type) || matrix.size != bytes_of(type)) return;
  for (int row = 0; row < rows; ++row) {
    const uint8_t* const line = matrix.data + matrix.row.offset(row);
    for (int col = 0; col < cols; ++col) {
      if (is_nan(line + matrix.col.offset(col), type) && !found(Position{row, col})) return;
    }
  }
}

std::optional<Position> first_nan(const Matrix& matrix, Type type, int rows, int cols) {
  std::optional<Position> first;
  for_each_nan(matrix, type, rows, cols, [&](Position position) {
    first = position;
    return false;
  });
  return first;
}

// Moves towards the cube may only have been noted, so those buffers are taken to hold what went in.
bool shows_its_values(const TileView& tile) {
  return tile.location == TileType::Vec || tile.location == TileType::Acc;
}

}  // namespace

NanTracer& NanTracer::start(NanLog& log) {
  const auto inside = enter_runtime();
  log_ = &log;
  taints_.clear();
  results_.clear();
  return *this;
}

void NanTracer::begin(const Instruction& instruction, pipe_t /*pipe*/,
                      std::initializer_list<TileAccess> accesses, Variant /*variant*/) {
  const auto inside = enter_runtime();
  end_instruction();
  instruction_ = instruction;
  source_.reset();
  inherited_.reset();
  for (const TileAccess& access : accesses) access_tile(access);
}

void NanTracer::access_tile(const TileAccess& access) {
  if (access.tile == nullptr || access.rows == 0 || access.cols == 0 || !can_be_nan(access.tile->type))
    return;
  const auto inside = enter_runtime();
  const Part part = {*access.tile, access.rows, access.cols, access.row, access.col};
  if (access.use == TileAccess::Write || access.use == TileAccess::Arrive) results_.push_back(part);
  if (access.use == TileAccess::Arrive) inherited_ = "";
  if (access.use != TileAccess::Read) return;

  source_ = part;
  AddressRange bytes = part.bytes();
  if (shows_its_values(part.tile)) {
    const std::optional<Position> nan = first_nan(part.matrix(), part.tile.type, part.rows, part.cols);
    if (!nan) return;
    bytes.begin = part.matrix().at(nan->row, nan->col);
    bytes.end = bytes.begin + 1;
    inherited_ = inherited_.value_or("");  // Plain C++ or another core may have put it there.
  }
  const auto holds_it = [&](const Taint& taint) { return taint.bytes.meets(bytes); };
  const auto latest = std::find_if(taints_.rbegin(), taints_.rend(), holds_it);
  if (latest != taints_.rend() && inherited_.value_or("").empty()) inherited_ = latest->maker;
}

void NanTracer::access_global(const Matrix& matrix, int rows, int cols, GlobalUse use) {
  const auto inside = enter_runtime();
  if (use != GlobalUse::Load) return note_store(matrix, rows, cols);
  if (results_.empty() || inherited_) return;
  if (const std::optional<Position> nan = first_nan(matrix, results_.back().tile.type, rows, cols))
    inherited_ = log_->maker_at(reinterpret_cast<int64_t>(matrix.at(nan->row, nan->col)));
}

void NanTracer::note_store(const Matrix& matrix, int rows, int cols) {
  if (!inherited_ || !source_ || !shows_its_values(source_->tile)) return;
  std::optional<NanStore> store;
  const auto add = [&](Position nan) {
    const auto address = reinterpret_cast<int64_t>(matrix.at(nan.row, nan.col));
    if (!store) store = {address, address, *inherited_};
    store->first = std::min(store->first, address);
    store->last = std::max(store->last, address);
    return true;
  };
  for_each_nan(source_->matrix(), source_->tile.type, std::min(rows, source_->rows),
               std::min(cols, source_->cols), add);
  if (store) log_->add(std::move(*store));
}

void NanTracer::end_instruction() {
  for (const Part& result : results_) {
    const AddressRange bytes = result.bytes();
    std::erase_if(taints_, [&](const Taint& taint) { return bytes.contains(taint.bytes); });
    const bool has_nan =
        shows_its_values(result.tile)
            ? first_nan(result.matrix(), result.tile.type, result.rows, result.cols).has_value()
            : inherited_.has_value();
    if (!has_nan) continue;
    taints_.push_back({bytes, inherited_
                                  ? *inherited_
                                  : fmt::format("{} at {}", instruction_.name, position(instruction_.site))});
  }
  results_.clear();
}

}  // namespace tilestitch::tiles
