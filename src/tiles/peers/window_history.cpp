#include "tiles/peers/window_history.h"

#include "tiles/check/cache_lines.h"

namespace tilestitch::tiles {
namespace {

constexpr size_t kMostRaces = 256;

// Of one piece. Past that, a new use takes the place of the last.
constexpr size_t kMostUses = 128;

// A node of the map, with a few uses.
constexpr size_t kBytesOfPiece = 256;

bool overwrites(const PeerRace::Side& side) {
  return side.event->kind == PeerEvent::Kind::Store && !side.is_rest_of_line;
}

// Whether `writer` changes bytes in a way that `other` must be ordered with.
bool disturbs(const PeerRace::Side& writer, const PeerRace::Side& other) {
  const PeerEvent& write = *writer.event;
  if (!write.writes() || writer.is_rest_of_line) return false;
  if (other.event->kind == PeerEvent::Kind::Poll) return !write.may_be_flag();
  return write.kind != PeerEvent::Kind::Add || other.event->kind != PeerEvent::Kind::Add;
}

}  // namespace

void WindowHistory::add(const Side& access, const Knowledge& known) {
  const Span& span = access.event->span;
  Side rest = access;
  rest.is_rest_of_line = true;
  for (int64_t index = 0; index < span.count; ++index) {
    const int64_t begin = span.run(index);
    const int64_t end = begin + span.bytes;
    add_run(access, known, begin, end);
    if (!access.event->writes_back_lines()) continue;
    add_run(rest, known, begin / kLineBytes * kLineBytes, begin);
    add_run(rest, known, end, (end + kLineBytes - 1) / kLineBytes * kLineBytes);
  }
}

// Gives the first piece from the place on.
WindowHistory::Pieces::iterator WindowHistory::cut(int64_t place) {
  const auto next = pieces_.lower_bound(place);
  if (next == pieces_.begin() || std::prev(next)->second.end <= place) return next;
  Piece& head = std::prev(next)->second;
  const auto tail = pieces_.emplace_hint(next, place, head);
  head.end = place;
  return tail;
}

void WindowHistory::add_run(const Side& access, const Knowledge& known, int64_t begin, int64_t end) {
  if (begin == end) return;
  cut(end);
  auto each = cut(begin);
  for (int64_t place = begin; place < end;) {
    if (each == pieces_.end() || each->first > place) {
      const int64_t gap_end = each == pieces_.end() ? end : std::min(each->first, end);
      each = pieces_.emplace_hint(each, place, Piece{gap_end, {}});
    }
    Piece& piece = each->second;
    budget_.work(1 + piece.uses.size());
    for (const Side& use : piece.uses) {
      const bool conflicts =
          use.moment.rank != access.moment.rank && (disturbs(use, access) || disturbs(access, use));
      if (conflicts && !known.includes(use.moment)) note({use, access, place});
    }
    place = piece.end;
    if (overwrites(access)) {
      each = pieces_.erase(each);
    } else {
      add_use(piece, access);
      ++each;
    }
  }
  if (overwrites(access)) pieces_.emplace_hint(each, begin, Piece{end, {access}});
  for (; most_pieces_ < pieces_.size(); ++most_pieces_) budget_.keep(kBytesOfPiece);
}

// A use stands for those of its kind that came before it in its lane, or in its rank's earlier stages.
void WindowHistory::add_use(Piece& piece, const Side& access) {
  std::erase_if(piece.uses, [&](const Side& use) {
    const bool is_alike =
        use.event->kind == access.event->kind && use.is_rest_of_line == access.is_rest_of_line;
    return is_alike && use.moment.rank == access.moment.rank &&
           (use.moment.stage < access.moment.stage || use.moment.lane == access.moment.lane);
  });
  if (piece.uses.size() == kMostUses) piece.uses.pop_back();
  const size_t room = piece.uses.capacity();
  piece.uses.push_back(access);
  if (room > 1) budget_.keep((piece.uses.capacity() - room) * sizeof(Side));
}

void WindowHistory::note(const PeerRace& race) {
  const auto& [a, b, place] = race;
  if (races_.size() < kMostRaces &&
      noted_.emplace(a.moment.rank, a.event->site, b.moment.rank, b.event->site).second)
    races_.push_back(race);
}

}  // namespace tilestitch::tiles
