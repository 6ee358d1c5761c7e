#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include <gtest/gtest.h>

#include <tilestitch/stitch.h>

#include "order.h"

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
  RandomGraph(unsigned seed, bool only_boxes) : random_(seed), only_boxes_(only_boxes) {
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

  void check_generation(Graph& graph) {
    // Enough cuts to fill several pages.
    if (whole_.shape[0] > 256 && pick(4) == 0) {
      for (int64_t i = 0; i < whole_.shape[0]; ++i) narrow_reads_.push_back({R, slice(whole_, 0, i, i + 1)});
    }
    std::vector<Task> tasks(60);
    for (Task& task : tasks) {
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

}  // namespace
}  // namespace tilestitch::stitch
