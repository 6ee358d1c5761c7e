#include "tiles/check/buffer_check.h"

#include <pto/cpu/table.hpp>

#include "tiles/check/barriers.h"
#include "tiles/instructions/packed_tile.h"
#include "tiles/instructions/placement.h"

namespace tilestitch::tiles {
namespace {

constexpr size_t kAssignmentsKept = 256;

constexpr PerChip<bool> kOnlyCubeLoadsMat = {false, true};

// The chip's header has no code for these on a vector core, so a mixed kernel need not guard them.
bool is_left_to_cube(const Instruction& instruction, const TileView& tile, const Core& core) {
  if (tile.location != TileType::Mat || core.neighbours[0] == nullptr) return false;
  return instruction.opcode == Opcode::TFILLPAD ||
         (instruction.opcode == Opcode::TLOAD && kOnlyCubeLoadsMat[instruction.site.chip]);
}

}  // namespace

void BufferState::clear() {
  written.clear();
  history.clear();
  tiles.clear();
}

void ClusterCheck::clear() {
  for (BufferState& buffer : buffers) buffer.clear();
}

BufferCheck::BufferCheck(const PipeClocks& clocks) : clocks_(clocks) {}

void BufferCheck::reset(Core& core, ClusterCheck* cluster) {
  core_ = &core;
  cluster_ = cluster;
  while (buffers_.size() < kLocations) buffers_.emplace_back(static_cast<TileType>(buffers_.size()));
  for (BufferState& buffer : buffers_) buffer.clear();
  assignments_.resize(kAssignmentsKept);
  assigned_ = 0;
  rewrites_.clear();
}

BufferState& BufferCheck::state_of(const Core& owner, TileType location) {
  const bool is_shared = location == (owner.kind == CoreKind::Cube ? TileType::Mat : TileType::Vec);
  return is_shared && cluster_ != nullptr ? cluster_->buffers[owner.subcore()]
                                          : buffers_[static_cast<int>(location)];
}

void BufferCheck::assign(const Instruction& instruction, const TileView& tile, int64_t offset) {
  assignments_[assigned_++ % kAssignmentsKept] = {tile.location, tile.rows, tile.cols, offset,
                                                  instruction.site};
}

void BufferCheck::check_placement(const Issue& issue, Core& owner, const TileView& tile,
                                  const Span& span) const {
  if ((tile.location == TileType::Vec) != (owner.kind == CoreKind::Vector) &&
      !is_left_to_cube(issue.instruction, tile, owner)) {
    const bool is_cube = core_->kind == CoreKind::Cube;
    object(Rule::Placement, issue.instruction,
           "uses {} on a {} core, which has no such buffer. Move the kernel to {}/, or in a mixed kernel put "
           "this under #ifdef {}",
           a_tile(tile.location), is_cube ? "cube" : "vector", is_cube ? "vector" : "cube",
           is_cube ? "__DAV_VEC__" : "__DAV_CUBE__");
  }
  if (span.end() <= capacity(tile.location, issue.instruction.site.chip)) return;
  const int64_t offset = owner.offset(tile);
  CallSite assigned = {};
  bool has_its_shape = false;  // Several tiles may lie there.
  for (size_t index = assigned_ - std::min(assigned_, kAssignmentsKept); index < assigned_; ++index) {
    const Assignment& each = assignments_[index % kAssignmentsKept];
    const bool is_alike = each.rows == tile.rows && each.cols == tile.cols;
    if (each.location != tile.location || each.offset != offset || (has_its_shape && !is_alike)) continue;
    assigned = each.site;
    has_its_shape = is_alike;
  }
  check_reach(issue.instruction, tile.location, offset, span.end(), assigned);
}

void BufferCheck::check_order(BufferState& buffer, const PipeHistory::Access& access, const TileView& tile,
                              TileAccess::Use use, const uint8_t* memory) {
  const VectorClock& known = clocks_.known(access.issue.pipe);
  if (use == TileAccess::Arrive) {
    buffer.history.check_arrival(access, clocks_.known_to_others());
  } else {
    for (const PipeHistory::Access& earlier : buffer.history.find_races(access, known)) {
      if (!access.writes || !earlier.writes || access.issue.is_of_core(earlier.issue)) {
        buffer.history.report_race(access, earlier);
        continue;
      }
      const int64_t begin = std::max(access.span.begin, earlier.span.begin);
      const int64_t end = std::min(access.span.end(), earlier.span.end());
      const std::string_view bytes = bytes_at(address_of(memory) + begin, end - begin);
      const auto covers = [&](const Rewrite& each) {
        return each.bytes.begin() <= bytes.begin() && bytes.end() <= each.bytes.end();
      };
      if (std::ranges::none_of(rewrites_, covers))
        rewrites_.push_back({&buffer.history, access, earlier, bytes, std::string(bytes)});
    }
    check_barrier(buffer.history, access, tile, known);
  }
  buffer.history.add(access, clocks_);
}

void BufferCheck::find_spans(const TileAccess& access, Core& owner) {
  spans_.clear();
  if (access.rows == 0 || access.cols == 0) return;
  const PackedTile tile(*access.tile);
  const auto [rows, cols] = tile.size_for({access.rows, access.cols});
  add_spans(spans_, tile.from(access.row, access.col), rows, cols, owner.buffer(access.tile->location));
}

bool BufferCheck::is_written(const TileAccess& access) {
  Core& owner = core_->holder(*access.tile);
  find_spans(access, owner);
  ByteSet& written = state_of(owner, access.tile->location).written;
  return std::ranges::all_of(spans_, [&](const Span& span) { return written.first_missing(span) < 0; });
}

void BufferCheck::access(const Issue& issue, const TileAccess& access) {
  const TileView& tile = *access.tile;
  Core& owner = core_->holder(tile);
  find_spans(access, owner);
  BufferState& buffer = state_of(owner, tile.location);
  const int64_t address = owner.offset(tile);
  const bool writes = access.use != TileAccess::Read;
  for (const Span& span : spans_) {
    check_placement(issue, owner, tile, span);
    if (writes) {
      buffer.written.assign(span, access.use != TileAccess::Destroy);
    } else if (const int64_t missing = buffer.written.first_missing(span); missing >= 0) {
      object(Rule::Undefined, issue.instruction,
             "reads {} before it was written: byte 0x{:x} is undefined in the tile at 0x{:x}. "
             "Check the valid sizes, and that the bytes did not serve as a tmp since",
             a_tile(tile.location), missing, address);
    }
    const PipeHistory::Access made = {span, issue, writes};
    check_order(buffer, made, tile, access.use, owner.buffer(tile.location));
    if (core_->state.in_auto_mode() || issue.pipe == PIPE_S) continue;
    if (!writes) buffer.tiles.read(tile.location, address, made);
    if (writes && access.use != TileAccess::Destroy) buffer.tiles.write(address, made);
  }
}

void BufferCheck::check_rewrites() {
  for (const Rewrite& each : rewrites_) {
    if (each.bytes != each.before) each.history->report_race(each.access, each.earlier);
  }
  rewrites_.clear();
}

void BufferCheck::expose(const TileView& tile) {
  const TileView bytes = in_bytes(tile);
  state_of(*core_, tile.location).written.assign({core_->offset(tile), storage_of(bytes)}, true);
}

void BufferCheck::discard(TileType location, int64_t offset, int64_t bytes) {
  state_of(*core_, location).written.assign({offset, bytes}, false);
}

}  // namespace tilestitch::tiles
