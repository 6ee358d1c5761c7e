#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include <gtest/gtest.h>

#include <tilestitch/stitch.h>

#include "order.h"
#include "stitch/table.h"

namespace tilestitch::stitch {
namespace {

constexpr Mode R = Mode::Read;
constexpr Mode A = Mode::Accumulate;
constexpr Mode W = Mode::Write;

using Edges = std::set<std::pair<Node, Node>>;

Region tensor(std::initializer_list<int64_t> shape, int element_bytes = 4) {
  Region region{0, element_bytes, static_cast<int32_t>(shape.size()), {}, {}};
  std::copy(shape.begin(), shape.end(), region.shape);
  detail::pack(region);
  return region;
}

Region slice(Region region, int axis, int64_t begin, int64_t end, int64_t step = 1) {
  region.address += begin * region.stride[axis] * region.element_bytes;
  region.shape[axis] = (end - begin + step - 1) / step;
  region.stride[axis] *= step;
  return region;
}

Region transpose(Region region, int a, int b) {
  std::swap(region.shape[a], region.shape[b]);
  std::swap(region.stride[a], region.stride[b]);
  return region;
}

struct Use {
  Mode mode;
  Region region;
};

// One table, and the graph so far.
struct Graph {
  explicit Graph(const Region& whole) : whole(whole), table(stitcher.open(&whole)) {}

  Node add(Mode mode) { return add({{mode, whole}}); }
  Node add(Mode mode, const Region& region) { return add({{mode, region}}); }

  Node add(const std::vector<Use>& uses) {
    std::vector<Access> accesses;
    accesses.reserve(uses.size());
    for (const Use& use : uses) accesses.push_back({table, &use.region, use.mode});
    const Step& step = stitcher.add(accesses.data(), accesses.size());
    for (const Join& join : step.joins) {
      for (size_t i = 0; i < join.edge_count; ++i) link(step.join_edges[join.first_edge + i].from, join.node);
    }
    for (const Edge& edge : step.edges) link(edge.from, step.node);
    forgotten += step.forgotten_edges;
    return step.node;
  }

  void link(Node from, Node to) {
    EXPECT_LT(from, to);
    EXPECT_TRUE(edges.emplace(from, to).second) << "a second edge " << from << " -> " << to;
    if (to < Order::kMostNodes) order.add_edge(from, to);
  }

  void reopen() {
    stitcher.close(table);
    table = stitcher.open(&whole);
  }

  Stitcher stitcher;
  Region whole;
  Table* table;
  Edges edges;
  Order order;
  uint64_t forgotten = 0;
};

TEST(Stitcher, ReadersWaitForTheWriterAndTheNextWriterForThem) {
  Graph graph(tensor({64}));
  for (const Mode mode : {W, R, R, W, R}) graph.add(mode);
  EXPECT_EQ(graph.edges, (Edges{{0, 1}, {0, 2}, {1, 3}, {2, 3}, {3, 4}}));
}

TEST(Stitcher, AccumulatingWritesRunTogether) {
  Graph graph(tensor({64}));
  for (const Mode mode : {W, A, A, R, R, A}) graph.add(mode);
  EXPECT_EQ(graph.edges, (Edges{{0, 1}, {0, 2}, {1, 3}, {2, 3}, {1, 4}, {2, 4}, {3, 5}, {4, 5}}));
}

TEST(Stitcher, NothingCrossesAGeneration) {
  Graph graph(tensor({64}));
  for (const Mode mode : {W, R}) graph.add(mode);
  graph.reopen();
  for (const Mode mode : {R, W, W}) graph.add(mode);
  EXPECT_EQ(graph.edges, (Edges{{0, 1}, {2, 3}, {3, 4}}));
}

TEST(Stitcher, UnalignedNeighboursGetNoEdge) {
  Graph graph(tensor({256}));
  graph.add(W, slice(graph.whole, 0, 0, 128));
  graph.add(W, slice(graph.whole, 0, 128, 256));
  graph.add(R, slice(graph.whole, 0, 32, 160));
  graph.add(W, slice(graph.whole, 0, 160, 192));
  EXPECT_EQ(graph.edges, (Edges{{0, 2}, {1, 2}, {1, 3}}));
}

TEST(Stitcher, AReaderOfTheRestWaitsForTheWholeWriteOnly) {
  Graph graph(tensor({8, 8}));
  graph.add(W);
  graph.add(W, slice(graph.whole, 1, 0, 3));
  graph.add(R, transpose(slice(graph.whole, 1, 3, 8), 0, 1));
  graph.add(W, slice(graph.whole, 0, 4, 4));
  EXPECT_EQ(graph.edges, (Edges{{0, 1}, {0, 2}}));
}

TEST(Stitcher, NoFanInIsCutOff) {
  for (const int64_t writers : {17, 65, 129, 255, 256, 70'000}) {
    Graph graph(tensor({writers}));
    for (int64_t i = 0; i < writers; ++i) graph.add(W, slice(graph.whole, 0, i, i + 1));
    graph.add({{R, graph.whole}, {R, graph.whole}});
    EXPECT_EQ(graph.edges.size(), static_cast<size_t>(writers));
  }
}

// Whether each side uses the whole tensor or one tile for each task.
TEST(Stitcher, GroupsCostTheirSumNotTheirProduct) {
  for (const size_t count : {128, 129, 254, 255, 256}) {
    for (const auto& [first_tiled, second_tiled] : {std::pair{false, false}, {true, false}, {false, true}}) {
      Graph graph(tensor({static_cast<int64_t>(count)}));
      const auto add_group = [&](Mode mode, bool tiled) {
        std::vector<Node> nodes(count);
        for (size_t i = 0; i < count; ++i) {
          const auto at = static_cast<int64_t>(i);
          nodes[i] = graph.add(mode, tiled ? slice(graph.whole, 0, at, at + 1) : graph.whole);
        }
        return nodes;
      };
      const std::vector<Node> first = add_group(A, first_tiled);
      const std::vector<Node> second = add_group(R, second_tiled);
      EXPECT_LE(graph.edges.size(), 3 * count);
      const std::vector<Node> third = add_group(A, first_tiled);
      EXPECT_LE(graph.edges.size(), 6 * count);
      for (size_t i = 0; i < count * count; i += 7) {
        ASSERT_TRUE(graph.order.precedes(first[i / count], second[i % count]));
        ASSERT_TRUE(graph.order.precedes(second[i / count], third[i % count]));
        ASSERT_FALSE(graph.order.precedes(second[i / count], second[i % count]));
      }
    }
  }
}

TEST(Stitcher, AnyNumberOfBoxesMayEachHaveAGroup) {
  constexpr int64_t kRows = 150;
  constexpr int64_t kGroup = 24;
  Graph graph(tensor({kRows, kGroup}));
  const auto row = [&](int64_t index) { return slice(graph.whole, 0, index, index + 1); };
  std::vector<std::vector<Node>> groups(kRows);
  for (int64_t index = 0; index < kRows; ++index) {
    for (int64_t i = 0; i < kGroup; ++i) graph.add(W, slice(row(index), 1, i, i + 1));
    for (int64_t i = 0; i < kGroup; ++i) groups[index].push_back(graph.add(index % 2 ? R : A, row(index)));
  }
  EXPECT_LE(graph.edges.size(), size_t{4 * kRows * kGroup});

  // Whether its box is still kept or not, the next write waits for the whole group, directly or by a join.
  for (int64_t index = 0; index < kRows; ++index) {
    const Node write = graph.add(W, slice(row(index), 1, 3, 4));
    for (const Node member : groups[index]) {
      const auto reaches_write = [&](const auto& edge) {
        return edge.second == write || graph.edges.count({edge.second, write}) > 0;
      };
      ASSERT_TRUE(std::any_of(graph.edges.lower_bound({member, 0}), graph.edges.lower_bound({member + 1, 0}),
                              reaches_write));
    }
  }
}

TEST(Stitcher, TinyTilesOnAHugeTensorCostOnlyWhatIsTouched) {
  Graph graph(tensor({1 << 20, 1 << 20}));
  std::mt19937 random(1);
  std::vector<int64_t> rows(5000);
  std::iota(rows.begin(), rows.end(), 0);
  std::shuffle(rows.begin(), rows.end(), random);
  for (const Mode mode : {W, R}) {
    for (const int64_t row : rows)
      graph.add(mode, slice(slice(graph.whole, 0, 200 * row, 200 * row + 1), 1, row, row + 1));
  }
  Edges expected;
  for (Node i = 0; i < rows.size(); ++i) expected.emplace(i, i + rows.size());
  EXPECT_EQ(graph.edges, expected);
}

TEST(Stitcher, AReshapedFlatTensorHasExactColumns) {
  Graph graph(tensor({96}));
  for (int64_t column = 0; column < 12; column += 4)
    graph.add(W, slice(tensor({8, 12}), 1, column, column + 4));
  EXPECT_EQ(graph.edges, Edges{});
}

TEST(Stitcher, EndedReadersAreForgottenButCounted) {
  Graph graph(tensor({1}));
  for (Node i = 0; i < 100'000; ++i) {
    graph.stitcher.forget_before(i < 100 ? 0 : i - 100);
    graph.add(R);
  }
  const Node writer = graph.add(W);
  EXPECT_LT(graph.edges.size(), 1000U);
  EXPECT_EQ(graph.edges.size() + graph.forgotten, 100'000U);
  for (Node reader = writer - 100; reader < writer; ++reader)
    EXPECT_EQ(graph.edges.count({reader, writer}), 1U);
}

// Patterns in which a task meets most of the earlier ones, on n by n elements of each of two heads.
class Sweeps {
 public:
  using Submit = std::function<void(Mode, const Region&)>;
  using Pattern = void (Sweeps::*)() const;

  Sweeps(int64_t n, Submit submit) : n_(n), submit_(std::move(submit)) {}

  static Region whole(int64_t n) { return tensor({n, 2, n}); }

  static std::map<std::string, Pattern> patterns() {
    return {{"rows and columns", &Sweeps::rows_and_columns},
            {"accumulated rows", &Sweeps::accumulated_rows},
            {"prefixes and suffixes", &Sweeps::prefixes_and_suffixes},
            {"cache", &Sweeps::cache},
            {"window", &Sweeps::window},
            {"elimination", &Sweeps::elimination}};
  }

 private:
  Region rows(int64_t begin, int64_t end) const { return slice(whole(n_), 0, begin, end); }
  Region row(int64_t i) const { return rows(i, i + 1); }
  Region column(int64_t i) const { return slice(whole(n_), 2, i, i + 1); }

  void sweeps(Mode of_rows, Mode of_columns) const {
    for (int sweep = 0; sweep < 2; ++sweep) {
      for (int64_t i = 0; i < n_; ++i) submit_(of_rows, row(i));
      for (int64_t i = 0; i < n_; ++i) submit_(of_columns, column(i * 7 % n_));
    }
  }

  void rows_and_columns() const { sweeps(W, W); }
  void accumulated_rows() const { sweeps(A, R); }

  void prefixes_and_suffixes() const {
    for (int64_t i = 0; i < n_; ++i) submit_(W, row(i));
    for (int64_t i = 0; i < n_; ++i) submit_(R, rows(0, i + 1));
    for (int64_t i = 0; i < n_; ++i) submit_(R, rows(i, n_));
    for (int64_t i = 0; i < n_; ++i) submit_(W, row(i));
  }

  void cache() const {
    for (int64_t i = 0; i < n_; ++i) {
      for (const int64_t head : {0, 1}) {
        submit_(W, slice(row(i), 1, head, head + 1));
        submit_(R, slice(rows(0, i + 1), 1, head, head + 1));
      }
    }
  }

  void window() const {
    for (int64_t i = 0; i < 2 * n_; ++i) {
      submit_(W, row(i % n_));
      submit_(R, rows(i % n_ / 2, i % n_ + 1));
    }
  }

  void elimination() const {
    for (int64_t i = 0; i < n_; ++i) {
      submit_(W, slice(column(i), 0, i, n_));
      submit_(W, slice(row(i), 2, i, n_));
      submit_(A, slice(rows(i, n_), 2, i, n_));
    }
  }

  int64_t n_;
  Submit submit_;
};

// With an edge for each conflict, a task would have about a thousand.
TEST(WideAccesses, HaveAFewEdgesEach) {
  constexpr int64_t kSize = 3000;
  for (const auto& [name, pattern] : Sweeps::patterns()) {
    Stitcher stitcher;
    const Region whole = Sweeps::whole(kSize);
    Table* table = stitcher.open(&whole);
    size_t tasks = 0;
    size_t edges = 0;
    const Sweeps sweeps(kSize, [&](Mode mode, const Region& region) {
      const Access access{table, &region, mode};
      const Step& step = stitcher.add(&access, 1);
      ++tasks;
      edges += step.edges.size() + step.join_edges.size();
    });
    (sweeps.*pattern)();
    EXPECT_LE(edges, 16 * tasks) << name;
  }
}

// Compares a graph's order with that of the conflicts between its tasks' boxes.
void expect_exact_order(const Graph& graph, const std::vector<std::pair<Node, Use>>& tasks) {
  const Coordinates& coordinates = graph.table->coordinates();
  Order needed;
  for (size_t later = 0; later < tasks.size(); ++later) {
    const auto& [node, use] = tasks[later];
    ASSERT_LT(node, Order::kMostNodes);
    for (size_t earlier = 0; earlier < later; ++earlier) {
      const Use& other = tasks[earlier].second;
      const bool modes_conflict = use.mode != other.mode || use.mode == W;
      if (modes_conflict && coordinates.overlap(use.region, other.region)) needed.add_edge(earlier, later);
    }
    for (size_t earlier = 0; earlier < later; ++earlier) {
      if (graph.order.precedes(tasks[earlier].first, node) == needed.precedes(earlier, later)) continue;
      FAIL() << (needed.precedes(earlier, later) ? "missed order " : "false order ") << earlier << " -> "
             << later;
    }
  }
}

TEST(WideAccesses, AreOrderedExactly) {
  constexpr int64_t kSize = 200;
  for (const auto& [name, pattern] : Sweeps::patterns()) {
    SCOPED_TRACE(name);
    Graph graph(Sweeps::whole(kSize));
    std::vector<std::pair<Node, Use>> tasks;
    const Sweeps sweeps(kSize, [&](Mode mode, const Region& region) {
      tasks.push_back({graph.add(mode, region), {mode, region}});
    });
    (sweeps.*pattern)();
    EXPECT_NE(graph.table->trees, nullptr);
    expect_exact_order(graph, tasks);
  }
}

TEST(WideAccesses, RowsAndColumnsOfTilesAreSearchedForOnce) {
  constexpr int64_t kSize = 24;
  Graph graph(tensor({kSize, kSize}));
  graph.table->move_to_trees();
  std::vector<std::pair<Node, Use>> tasks;
  const auto add = [&](Mode mode, const Region& region) {
    tasks.push_back({graph.add(mode, region), {mode, region}});
  };
  const auto line = [&](int axis, int64_t i) { return slice(graph.whole, axis, i, i + 1); };
  for (int64_t i = 0; i < kSize * kSize; ++i) add(W, slice(line(0, i / kSize), 1, i % kSize, i % kSize + 1));
  size_t edges_before = 0;
  for (int round = 0; round < 3; ++round) {
    edges_before = graph.edges.size();
    for (int64_t i = 0; i < 2 * kSize; ++i) add(R, line(i % 2 == 0 ? 0 : 1, i / 2));
  }
  EXPECT_LE(graph.edges.size() - edges_before, size_t{4 * kSize});
  add(W, slice(line(0, 3), 1, 5, 6));
  for (int64_t i = 0; i < 2 * kSize; ++i) add(R, line(i % 2 == 0 ? 0 : 1, i / 2));
  expect_exact_order(graph, tasks);
}

TEST(WideAccesses, TilesAfterThemGoBackToCellsAndStillWaitForThem) {
  Graph graph(tensor({200}));
  const auto element = [&](int64_t i) { return slice(graph.whole, 0, i, i + 1); };
  std::vector<Node> writers;
  for (int64_t i = 0; i < 200; ++i) {
    writers.push_back(graph.add(W, element(i)));
    graph.add(R, slice(graph.whole, 0, 0, i + 1));
  }
  const Node last_reader = graph.add(R, element(199));
  EXPECT_FALSE(graph.table->uses_cells());
  for (int i = 0; i < 2000; ++i) graph.add(W, element(0));
  EXPECT_TRUE(graph.table->uses_cells());
  for (int i = 0; i < 2; ++i) EXPECT_EQ(graph.edges.count({writers[199], graph.add(R, element(199))}), 1U);
  EXPECT_EQ(graph.edges.count({last_reader, graph.add(W, element(199))}), 1U);
}

TEST(WideAccesses, EndedReadersAreForgotten) {
  Graph graph(tensor({64}));
  graph.table->move_to_trees();
  for (int64_t i = 0; i < 64; ++i) graph.add(W, slice(graph.whole, 0, i, i + 1));
  Node reader = 0;
  for (int i = 0; i < 20'000; ++i) {
    graph.stitcher.forget_before(reader < 100 ? 0 : reader - 100);
    reader = graph.add(R);
  }
  const size_t before = graph.edges.size();
  const Node writer = graph.add(W);
  EXPECT_LT(graph.edges.size() - before, 1000U);
  for (Node live = reader - 100; live <= reader; ++live) EXPECT_EQ(graph.edges.count({live, writer}), 1U);
}

TEST(Stitcher, ExplicitEdgesMergeWithFoundOnes) {
  Graph graph(tensor({4}));
  const Node after[] = {graph.add(W), graph.stitcher.add_bare(), 1};
  const Access read{graph.table, &graph.whole, R};
  const Step& step = graph.stitcher.add(&read, 1, after, 3);
  ASSERT_EQ(step.edges.size(), 2U);
  EXPECT_EQ(step.edges[0].access, 0);
  EXPECT_EQ(step.edges[1].access, Edge::kExplicit);
}

TEST(Stitcher, RefusesAnAccessBelowItsTable) {
  Graph graph(slice(tensor({8}), 0, 4, 8));
  EXPECT_THROW(graph.add(W, tensor({8})), std::out_of_range);
}

// Random tasks, judged byte by byte.
class RandomGraph {
 public:
  RandomGraph(unsigned seed, bool only_boxes, bool with_trees = false)
      : random_(seed), only_boxes_(only_boxes), with_trees_(with_trees) {
    const Region shapes[] = {tensor({700}, 1),        tensor({9, 11}),
                             tensor({4, 5, 6}, 2),    tensor({300, 2}, 1),
                             tensor({2, 3, 2, 3, 2}), slice(tensor({6, 7, 4}, 2), 1, 0, 7, 3)};
    whole_ = shapes[pick(std::size(shapes))];
    favourite_mode_ = static_cast<Mode>(pick(3));
  }

  void check() {
    // Two overlapping tensors, so that the table does not start at the start of a row.
    const Region tensors[] = {whole_ = trimmed(whole_), box_of(whole_)};
    Graph graph(whole_);
    graph.stitcher.close(graph.table);
    for (int generation = 0; generation < 2; ++generation) {
      graph.table = graph.stitcher.open(tensors, 2);
      check_generation(graph);
      graph.stitcher.close(graph.table);
    }
  }

 private:
  static constexpr size_t kMostBytes = 1024;
  using Bytes = std::bitset<kMostBytes>;

  struct Task {
    Node node;
    Bytes by_mode[3];
  };

  size_t pick(size_t count) { return random_() % count; }
  int64_t pick_signed(int64_t count) { return static_cast<int64_t>(pick(static_cast<size_t>(count))); }

  Region trimmed(const Region& region) {
    const int last = region.rank - 1;
    return slice(region, last, pick_signed(2), region.shape[last]);
  }

  Region box_of(Region region) {
    for (int axis = 0; axis < region.rank; ++axis) {
      if (pick(3) == 0) continue;
      const int64_t begin = pick_signed(region.shape[axis]);
      region = slice(region, axis, begin, begin + 1 + pick_signed(region.shape[axis] - begin));
    }
    return region;
  }

  Region any_view() {
    if (!used_.empty() && pick(2) == 0) return used_[pick(std::min<size_t>(used_.size(), 4))];
    Region region = box_of(whole_);
    const int axis = static_cast<int>(pick(static_cast<size_t>(region.rank)));
    switch (only_boxes_ ? pick(2) : pick(6)) {
      case 1:  // Backwards.
        region.address += (region.shape[axis] - 1) * region.stride[axis] * region.element_bytes;
        region.stride[axis] = -region.stride[axis];
        break;
      case 2:
        region = slice(region, axis, 0, region.shape[axis], 2 + pick_signed(3));
        break;
      case 3:
        region.stride[axis] = 0;
        break;
      case 4:  // Another shape and element size, at any byte.
        region = box_of(tensor({2 + pick_signed(4), 2 + pick_signed(5)}, 1 << pick(3)));
        region.address += whole_.address + pick_signed(40);
        break;
      default:
        break;
    }
    return used_.emplace_back(transpose(region, 0, axis));
  }

  static void mark(const Region& region, int axis, int64_t address, Bytes& bytes) {
    if (axis == region.rank) {
      for (int i = 0; i < region.element_bytes; ++i) bytes.set(static_cast<size_t>(address + i));
      return;
    }
    for (int64_t i = 0; i < region.shape[axis]; ++i) {
      mark(region, axis + 1, address + i * region.stride[axis] * region.element_bytes, bytes);
    }
  }

  static bool conflict(const Task& a, const Task& b) {
    const auto& [a_read, a_added, a_written] = a.by_mode;
    const auto& [b_read, b_added, b_written] = b.by_mode;
    return ((a_written & (b_read | b_added | b_written)) | (a_read & (b_added | b_written)) |
            (a_added & (b_read | b_written)))
        .any();
  }

  // From cells to trees or back, long before the table would choose to.
  static void change_over(Table& table) {
    if (table.uses_cells()) {
      while (!table.overspent()) table.spend(1000);
    } else {
      while (!table.uses_cells()) table.count_access();
    }
  }

  void check_generation(Graph& graph) {
    // Enough cuts to fill several pages.
    if (whole_.shape[0] > 256 && pick(4) == 0) {
      for (int64_t i = 0; i < whole_.shape[0]; ++i) narrow_reads_.push_back({R, slice(whole_, 0, i, i + 1)});
    }
    std::vector<Task> tasks(with_trees_ ? 150 : 60);
    for (Task& task : tasks) {
      if (with_trees_ && pick(20) == 0) change_over(*graph.table);
      std::vector<Use> uses;
      uses.swap(narrow_reads_);
      for (size_t count = 1 + pick(3) * pick(2); count > 0; --count) {
        uses.push_back({pick(4) > 0 ? favourite_mode_ : static_cast<Mode>(pick(3)), any_view()});
      }
      if (pick(12) == 0) favourite_mode_ = static_cast<Mode>(pick(3));
      for (const Use& use : uses)
        mark(use.region, 0, use.region.address, task.by_mode[static_cast<int>(use.mode)]);
      task.node = graph.add(uses);
      ASSERT_LT(task.node, Order::kMostNodes);
    }

    Order needed;
    for (size_t later = 0; later < tasks.size(); ++later) {
      for (size_t earlier = 0; earlier < later; ++earlier) {
        if (conflict(tasks[earlier], tasks[later])) needed.add_edge(earlier, later);
      }
      for (size_t earlier = 0; earlier < later; ++earlier) {
        const bool ordered = graph.order.precedes(tasks[earlier].node, tasks[later].node);
        if (ordered == needed.precedes(earlier, later) || (ordered && !only_boxes_)) continue;
        FAIL() << (ordered ? "false order " : "missed order ") << earlier << " -> " << later;
      }
      for (const Node old : last_generation_) ASSERT_FALSE(graph.order.precedes(old, tasks[later].node));
    }
    for (const Task& task : tasks) last_generation_.push_back(task.node);
  }

  std::mt19937 random_;
  bool only_boxes_;
  bool with_trees_;
  Region whole_;
  Mode favourite_mode_;
  std::vector<Region> used_;
  std::vector<Use> narrow_reads_;
  std::vector<Node> last_generation_;
};

TEST(RandomGraphs, BoxesAreOrderedExactly) {
  for (unsigned seed = 0; seed < 150 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph(seed, /*only_boxes=*/true).check();
  }
}

TEST(RandomGraphs, NoViewMissesAnEdge) {
  for (unsigned seed = 0; seed < 150 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph(seed, /*only_boxes=*/false).check();
  }
}

TEST(RandomGraphs, TreesKeepTheOrder) {
  for (unsigned seed = 0; seed < 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomGraph(seed, /*only_boxes=*/seed % 4 != 0, /*with_trees=*/true).check();
  }
}

}  // namespace
}  // namespace tilestitch::stitch
