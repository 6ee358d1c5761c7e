#include <algorithm>
#include <stdexcept>
#include <utility>

#include <tilestitch/stitch.h>

#include "stitch/stamps.h"
#include "stitch/table.h"

namespace tilestitch::stitch {
namespace {

// A write over more cells than this merges them, and a read gets an overlay. Stencils stay below it.
constexpr size_t kFewCells = 8;
// Each access to a table looks through all its overlays.
constexpr size_t kMaxOverlays = 64;
// How far back open() looks for a closed table whose cuts may serve again.
constexpr size_t kTablesCompared = 8;

}  // namespace

// One box of an access.
struct Piece {
  Box box;
  Table* table;
  Mode mode;
  int32_t access;
  Overlay* overlay;
  size_t first_cell;
  size_t end_cell;
};

// Adds a task in three passes: find its cells, gather whom it waits for, and only then record it. So it never
// waits for itself, and the joins that it needs get lower numbers.
class Stitcher::Matcher final : public TableOwner {
 public:
  explicit Matcher(Node& next) : next_(next) {}

  Table* open(const Coordinates& coordinates) {
    if (closed_.empty()) {
      // So that close() never allocates.
      if (closed_.capacity() == tables_.size()) closed_.reserve(2 * tables_.size() + 1);
      closed_.push_back(&tables_.emplace_back(*this));
    }
    const auto last = closed_.rbegin() + static_cast<ptrdiff_t>(std::min(closed_.size(), kTablesCompared));
    const auto alike = std::find_if(closed_.rbegin(), last, [&](const Table* table) {
      return table->coordinates().same_pitches(coordinates);
    });
    const auto chosen = (alike == last ? closed_.rbegin() : alike).base() - 1;
    Table* table = *chosen;
    closed_.erase(chosen);
    table->reset(coordinates);
    return table;
  }

  void close(Table* table) {
    for (Overlay* overlay : table->overlays) overlays_.give_back(overlay);
    table->overlays.clear();
    if (table->trees != nullptr) trees.give_back(std::exchange(table->trees, nullptr));
    closed_.push_back(table);
  }

  const Step& add(const Access* accesses, size_t count, const Node* after, size_t after_count) {
    clear(step_);
    if (!add_tiles(accesses, count)) add_any(accesses, count);
    for (size_t i = 0; i < after_count; ++i) link(after[i], Edge::kExplicit, Mode::Write);
    return step_;
  }

  const Step& recall(const Access* accesses, size_t count, Node node) override {
    clear(step_);
    match_any(accesses, count);
    step_.node = node;
    record_any();
    return step_;
  }

  void fold(Group& group, Mode mode) override {
    if (group.size() <= Group::kSmall) return;
    step_.forgotten_edges += group.forgotten();
    group.assign(join(group.begin(), group.size(), mode));
  }

  Node join(const Node* members, size_t count, Mode mode) override {
    const size_t first_edge = step_.join_edges.size();
    joined_.clear();
    // A task may be a member twice: through two boxes, or both directly and through an overlay.
    for (size_t i = 0; i < count; ++i) {
      if (joined_.insert(members[i])) step_.join_edges.push_back({members[i], access_, mode});
    }
    return end_join(first_edge);
  }

  Node horizon = 0;

 private:
  // The common case, without the bookkeeping of add_any(): each access is exactly one cell.
  [[gnu::always_inline]] bool add_tiles(const Access* accesses, size_t count) {
    constexpr size_t kMostTiles = 16;
    if (count > kMostTiles) return false;
    Cell* tiles[kMostTiles];
    for (size_t i = 0; i < count; ++i) {
      Table& table = *accesses[i].table;
      tiles[i] = table.overlays.empty() ? table.find(*accesses[i].region) : nullptr;
      if (tiles[i] == nullptr) return false;
      if (table.trees != nullptr && !tiles[i]->shields(accesses[i].mode)) return false;
    }
    for (size_t i = 0; i < count; ++i) match(*tiles[i], accesses[i].mode, static_cast<int32_t>(i));
    const Node node = step_.node = next_++;
    for (size_t i = 0; i < count; ++i) record(*tiles[i], accesses[i].mode, node);
    return true;
  }

  [[gnu::noinline]] void add_any(const Access* accesses, size_t count) {
    match_any(accesses, count);
    step_.node = next_++;
    record_any();
  }

  void match_any(const Access* accesses, size_t count) {
    find_pieces(accesses, count);
    for (const Piece& piece : pieces_) flush_overlays_against(piece);
    for (Piece& piece : pieces_) piece.overlay = find_overlay(piece);
    find_cells();

    for (const Piece& piece : pieces_) {
      if (piece.table->trees != nullptr) match_in_trees(piece);
      if (piece.overlay != nullptr) {
        for (const Edge& edge : piece.overlay->edges) link(edge.from, piece.access, edge.earlier);
      }
      for (size_t i = piece.first_cell; i < piece.end_cell; ++i) match(*cells_[i], piece.mode, piece.access);
    }
  }

  void record_any() {
    for (const Piece& piece : pieces_) {
      if (!piece.table->uses_cells()) record_in_tree(piece);
      if (piece.overlay != nullptr) enrol(piece.overlay->members, step_.node);
      for (size_t i = piece.first_cell; i < piece.end_cell; ++i) record(*cells_[i], piece.mode, step_.node);
    }
    for (const Piece& piece : pieces_) {
      if (piece.end_cell - piece.first_cell <= kFewCells) continue;
      if (piece.mode == Mode::Write) {
        piece.table->merge(piece.box);
      } else {
        start_overlay(piece);
      }
    }
  }

  void find_pieces(const Access* accesses, size_t count) {
    pieces_.clear();
    for (size_t i = 0; i < count; ++i) {
      Table& table = *accesses[i].table;
      table.adapt(*accesses[i].region);
      if (table.overspent()) move_to_trees(table);
      table.count_access();
    }
    for (size_t i = 0; i < count; ++i) {
      const Access& access = accesses[i];
      Placement placement;
      if (access.table->coordinates().place(*access.region, placement) == Fit::Empty) continue;
      if (placement.offset < 0) throw std::out_of_range("an access starts below the memory of its table");
      access.table->coordinates().cover(placement, [&](const Box& box) {
        pieces_.push_back({box, access.table, access.mode, static_cast<int32_t>(i)});
      });
    }
  }

  // A piece's cuts may divide cells that an earlier piece has found, and then all look again.
  void find_cells() {
    bool again = true;
    while (again) {
      again = false;
      cells_.clear();
      for (auto piece = pieces_.begin(); piece != pieces_.end(); ++piece) {
        piece->first_cell = cells_.size();
        access_ = piece->access;
        const bool visits_cells = piece->overlay == nullptr && piece->table->uses_cells();
        if (visits_cells && piece->table->collect(piece->box, cells_)) {
          const auto shares_table = [&](const Piece& other) { return other.table == piece->table; };
          again = again || std::any_of(pieces_.begin(), piece, shares_table);
        }
        piece->end_cell = cells_.size();
      }
    }
  }

  void move_to_trees(Table& table) {
    table.move_to_trees();
    for (Overlay* overlay : table.overlays) {
      for (const Node member : overlay->members) table.trees->of(overlay->mode).insert(overlay->box, member);
      overlays_.give_back(overlay);
    }
    table.overlays.clear();
  }

  void match_in_trees(const Piece& piece) {
    const bool writes = piece.mode == Mode::Write;
    access_ = piece.access;
    for (BoxTree& tree : piece.table->trees->all) {
      if (tree.mode() == piece.mode && !writes) continue;
      for (const Node node : tree.search(piece.box, writes, *this)) link(node, piece.access, tree.mode());
      if (tree.mode() != Mode::Read) piece.table->count_writes_met(tree.met());
    }
  }

  // A write removes those of its own box, so only the others can pile up without end.
  void record_in_tree(const Piece& piece) const {
    BoxTree& tree = piece.table->trees->of(piece.mode);
    if (piece.mode != Mode::Write) tree.forget_before(horizon);
    tree.insert(piece.box, step_.node);
  }

  [[gnu::always_inline]] void match(Cell& cell, Mode mode, int32_t access) {
    const bool joins_current = cell.admits(mode);
    const Group& awaited = joins_current ? cell.previous : cell.current;
    const Mode earlier = joins_current ? cell.previous_mode : cell.mode;
    if (awaited.size() > Group::kSmall) return match_large(cell, joins_current, access);
    for (const Node member : awaited) link(member, access, earlier);
  }

  [[gnu::noinline]] void match_large(Cell& cell, bool joins_current, int32_t access) {
    if (joins_current) {
      access_ = access;
      fold(cell.previous, cell.previous_mode);
      return link(cell.previous.back(), access, cell.previous_mode);
    }
    for (const Node member : cell.current) link(member, access, cell.mode);
    step_.forgotten_edges += cell.current.forgotten();
  }

  [[gnu::always_inline]] void link(Node from, int32_t access, Mode earlier) {
    linked_.add(step_.edges, from, access, earlier);
  }

  [[gnu::always_inline]] void record(Cell& cell, Mode mode, Node node) const {
    if (cell.admits(mode)) return enrol(cell.current, node);
    // A task that uses a cell in two ways conflicts with everything, as a write does.
    if (mode == Mode::Write || (!cell.current.empty() && cell.current.back() == node)) {
      cell.mode = Mode::Write;
      cell.previous.clear();
    } else {
      cell.previous_mode = cell.mode;
      cell.mode = mode;
      cell.previous.take(cell.current);
    }
    cell.current.assign(node);
  }

  [[gnu::always_inline]] void enrol(Group& group, Node node) const {
    if (group.empty() || group.back() != node) group.push(node, horizon);
  }

  Node end_join(size_t first_edge) {
    step_.joins.push_back({next_, first_edge, step_.join_edges.size() - first_edge});
    return next_++;
  }

  // Leaves the overlay's cells in cells_. Its box was cut out when it started, and no write has come since.
  void visit(Table& table, const Overlay& overlay) {
    cells_.clear();
    table.collect(overlay.box, cells_);
  }

  Overlay* find_overlay(const Piece& piece) {
    Table& table = *piece.table;
    for (Overlay* overlay : table.overlays) {
      if (overlay->mode != piece.mode || !table.coordinates().equal(overlay->box, piece.box)) continue;
      access_ = piece.access;
      if (!overlay->knows_edges) learn_edges(table, *overlay);
      return overlay;
    }
    return nullptr;
  }

  void learn_edges(Table& table, Overlay& overlay) {
    visit(table, overlay);
    std::vector<Edge>& edges = overlay.edges;
    edges.clear();
    joined_.clear();
    for (const Cell* cell : cells_) {
      for (const Node member : cell->previous) {
        if (joined_.insert(member)) edges.push_back({member, access_, cell->previous_mode});
      }
    }
    if (edges.size() > Group::kSmall) {
      const size_t first_edge = step_.join_edges.size();
      step_.join_edges.insert(step_.join_edges.end(), edges.begin(), edges.end());
      edges.resize(1);
      edges[0].from = end_join(first_edge);
    }
    overlay.knows_edges = true;
  }

  void start_overlay(const Piece& piece) {
    Table& table = *piece.table;
    for (const Piece& other : pieces_) {
      const bool conflicts = other.table == &table && other.mode != piece.mode;
      if (conflicts && table.coordinates().intersect(other.box, piece.box)) return;
    }
    Overlay* overlay = overlays_.take();
    overlay->box = piece.box;
    overlay->mode = piece.mode;
    overlay->knows_edges = false;
    overlay->members.clear();
    table.overlays.push_back(overlay);
  }

  // Ends the overlays that conflict with the piece, and those that are too many. The oldest half of the limit
  // stays, or a program that goes round more boxes than fit would never meet one again.
  void flush_overlays_against(const Piece& piece) {
    Table& table = *piece.table;
    access_ = piece.access;
    size_t count = table.overlays.size();
    size_t kept = 0;
    for (Overlay* overlay : table.overlays) {
      const bool conflicts =
          overlay->mode != piece.mode && table.coordinates().intersect(overlay->box, piece.box);
      if (conflicts || (count > kMaxOverlays && kept == kMaxOverlays / 2)) {
        flush(table, *overlay);
        --count;
      } else {
        table.overlays[kept++] = overlay;
      }
    }
    table.overlays.resize(kept);
  }

  // Moves the overlay's members into its cells.
  void flush(Table& table, Overlay& overlay) {
    if (!overlay.members.empty()) {
      fold(overlay.members, overlay.mode);
      visit(table, overlay);
      for (Cell* cell : cells_) {
        for (const Node member : overlay.members) cell->current.push(member, horizon);
      }
    }
    overlays_.give_back(&overlay);
  }

  Node& next_;
  Step step_;
  DistinctEdges linked_;
  Stamps joined_;
  int32_t access_ = 0;  // The access that the edges of a new join are put down to.
  std::vector<Piece> pieces_;
  std::vector<Cell*> cells_;
  std::deque<Table> tables_;
  std::vector<Table*> closed_;
  Pool<Overlay> overlays_;
};

Stitcher::Stitcher(Node first) : next_(first), matcher_(std::make_unique<Matcher>(next_)) {}

Stitcher::~Stitcher() = default;

Table* Stitcher::open(const Region* tensors, size_t count) {
  return matcher_->open(Coordinates(tensors, count));
}

void Stitcher::close(Table* table) {
  matcher_->close(table);
}

const Step& Stitcher::add(const Access* accesses, size_t count, const Node* after, size_t after_count) {
  return matcher_->add(accesses, count, after, after_count);
}

void Stitcher::forget_before(Node node) {
  matcher_->horizon = node;
}

}  // namespace tilestitch::stitch
