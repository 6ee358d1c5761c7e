#include "tiles/check/live_tiles.h"

namespace tilestitch::tiles {
namespace {

// More than a kernel has at once, unless it walks over one tile in windows.
constexpr size_t kMostTiles = 48;

bool lies_within(const Span& inner, const Span& outer) {
  return inner.begin >= outer.begin && inner.end() <= outer.end();
}

}  // namespace

bool LiveTiles::survives(Tile& tile, int64_t address, const PipeHistory::Access& access) {
  const Span& span = access.span;
  if (tile.address == address) return false;
  if (!overlap(tile.span, span)) return true;
  if (tile.damage) return tile.damage->address == address;  // Else its bytes are being put to a new use.
  if (lies_within(span, tile.span)) return true;
  if (lies_within(tile.span, span) && tile.was_read) return false;
  tile.damage = {address, span, access.issue.instruction.name, access.issue.instruction.site, tile.was_read};
  return true;
}

void LiveTiles::write(int64_t address, const PipeHistory::Access& access) {
  const Issue& issue = access.issue;
  Tile written = {address, access.span, issue.index(), issue.number};

  // An instruction may write its tile in several parts.
  if (!tiles_.empty() && tiles_.back().index == written.index && tiles_.back().number == written.number) {
    const Tile& last = tiles_.back();
    if (last.address == address && access.span.begin >= last.span.begin) {
      written.span = {last.span.begin, std::max(last.span.end(), access.span.end()) - last.span.begin};
    }
  }
  std::erase_if(tiles_, [&](Tile& tile) { return !survives(tile, address, access); });
  if (tiles_.size() == kMostTiles) tiles_.erase(tiles_.begin());
  tiles_.push_back(written);
}

void LiveTiles::read(TileType location, int64_t address, const PipeHistory::Access& access) {
  for (Tile& tile : tiles_) {
    if (!tile.was_read && overlap(tile.span, access.span)) tile.was_read = true;
    if (tile.address != address || !tile.damage || !overlap(tile.damage->span, access.span)) continue;
    const Damage damage = *std::exchange(tile.damage, std::nullopt);
    if (damage.came_after_read && lies_within(access.span, damage.span))
      continue;  // A window of the new tile.
    report(
        {Rule::Overwritten, access.issue.instruction, damage.site, Severity::Warning},
        "reads {} at bytes 0x{:x} to 0x{:x}, over which {} at {} has written another, at 0x{:x} to 0x{:x}. "
        "Move one of them: TASSIGN counts in bytes",
        a_tile(location), tile.span.begin, tile.span.end(), damage.name, position(damage.site),
        damage.span.begin, damage.span.end());
  }
}

}  // namespace tilestitch::tiles
