#include "stitch/edge_cache.h"

#include <random>

#include <gtest/gtest.h>

#include "order.h"

namespace tilestitch::stitch {
namespace {

constexpr int kTables = 3;
constexpr int64_t kSide = 6;

struct Touch {
  int table;
  Mode mode;
  int64_t begin[2];
  int64_t end[2];

  bool conflicts_with(const Touch& other) const {
    const bool meets = begin[0] < other.end[0] && other.begin[0] < end[0] && begin[1] < other.end[1] &&
                       other.begin[1] < end[1];
    return table == other.table && meets && (mode != other.mode || mode == Mode::Write);
  }
};

using Task = std::vector<Touch>;

bool conflict(const Task& a, const Task& b) {
  for (const Touch& touch : a) {
    for (const Touch& other : b) {
      if (touch.conflicts_with(other)) return true;
    }
  }
  return false;
}

// Runs lists of tasks through one cache, each time at new addresses, and checks their order.
class Runs {
 public:
  // Returns how many tasks needed no stitching.
  size_t run(const std::vector<Task>& tasks, int64_t pitch = kSide) {
    cache_.begin_run();
    address_ += 1000;
    Table* tables[kTables];
    const Region whole{address_, 1, 2, {kSide, kSide}, {pitch, 1}};
    for (int i = 0; i < kTables; ++i) {
      tables[i] = stitcher_.open(&whole);
      cache_.attach(*tables[i], i % 2);
    }
    first_ = stitcher_.add_bare();
    order_ = {};
    nodes_.clear();
    size_t reused = 0;
    for (const Task& task : tasks) {
      add(task, tables, pitch);
      reused += cache_.reused_all() ? 1 : 0;
    }
    for (Table* table : tables) {
      cache_.detach(*table);
      stitcher_.close(table);
    }
    expect_exact_order(tasks);
    return reused;
  }

 private:
  void add(const Task& task, Table* const* tables, int64_t pitch) {
    std::vector<Region> regions;
    regions.reserve(task.size());
    std::vector<Access> accesses;
    for (const auto& [table, mode, begin, end] : task) {
      regions.push_back(
          {address_ + begin[0] * pitch + begin[1], 1, 2, {end[0] - begin[0], end[1] - begin[1]}, {pitch, 1}});
      accesses.push_back({tables[table], &regions.back(), mode});
    }
    const Step& step = cache_.add(stitcher_, accesses.data(), accesses.size(), nullptr, 0);
    Node expected = nodes_.empty() ? first_ + 1 : first_ + nodes_.back() + 1;
    for (const Join& join : step.joins) {
      EXPECT_EQ(join.node, expected++);
      for (size_t i = 0; i < join.edge_count; ++i) {
        order_.add_edge(step.join_edges[join.first_edge + i].from - first_, join.node - first_);
      }
    }
    EXPECT_EQ(step.node, expected);
    for (const Edge& edge : step.edges) order_.add_edge(edge.from - first_, step.node - first_);
    nodes_.push_back(step.node - first_);
  }

  void expect_exact_order(const std::vector<Task>& tasks) const {
    Order needed;
    for (size_t later = 0; later < tasks.size(); ++later) {
      for (size_t earlier = 0; earlier < later; ++earlier) {
        if (conflict(tasks[earlier], tasks[later])) needed.add_edge(earlier, later);
      }
      for (size_t earlier = 0; earlier < later; ++earlier) {
        if (order_.precedes(nodes_[earlier], nodes_[later]) == needed.precedes(earlier, later)) continue;
        FAIL() << "wrong order " << earlier << " -> " << later;
      }
    }
  }

  Stitcher stitcher_;
  EdgeCache cache_;
  int64_t address_ = 0;
  Node first_ = 0;
  Order order_;
  std::vector<Node> nodes_;  // From first_.
};

class RandomTasks {
 public:
  explicit RandomTasks(unsigned seed) : random_(seed) {
    while (tasks.size() < 40) {
      const Task task = any_task();
      tasks.insert(tasks.end(), pick(5) == 0 ? 5 : 1, task);  // Groups, for joins.
    }
  }

  void change() {
    const auto task = tasks.begin() + pick(static_cast<int64_t>(tasks.size()));
    const int64_t choice = pick(7);
    if (choice == 0) {
      tasks.erase(task);
    } else if (choice == 1) {
      tasks.insert(task, any_task());
    } else if (choice == 2) {
      task->push_back(any_touch());
    } else if (choice == 3 && task->size() > 1) {
      task->pop_back();
    } else if (choice == 4 && task->size() > 1) {  // The same accesses, by two tasks.
      const Task last{task->back()};
      task->pop_back();
      tasks.insert(task + 1, last);
    } else if (choice == 5) {
      task->back().mode = static_cast<Mode>(pick(3));
    } else {
      task->back() = any_touch();
    }
  }

  int64_t pick(int64_t count) { return static_cast<int64_t>(random_()) % count; }

  std::vector<Task> tasks;

 private:
  Touch any_touch() {
    Touch touch{static_cast<int>(pick(kTables)), static_cast<Mode>(pick(3)), {0, 0}, {kSide, kSide}};
    for (int axis = 0; axis < 2; ++axis) {
      if (pick(3) == 0) continue;
      touch.begin[axis] = pick(kSide);
      touch.end[axis] = touch.begin[axis] + 1 + pick(kSide - touch.begin[axis]);
    }
    return touch;
  }

  Task any_task() {
    Task task(static_cast<size_t>(1 + pick(3)));
    for (Touch& touch : task) touch = any_touch();
    return task;
  }

  std::mt19937 random_;
};

TEST(EdgeCache, KeepsTheOrderExactWhateverChanges) {
  size_t reused = 0;
  for (unsigned seed = 0; seed < 20 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomTasks program(seed);
    Runs runs;
    int64_t pitch = kSide;
    for (int run = 0; run < 30; ++run) {
      if (program.pick(2) == 0) program.change();
      if (program.pick(15) == 0) ++pitch;
      const int64_t left_out = program.pick(6) == 0 ? program.pick(20) : 0;
      reused += runs.run({program.tasks.begin(), program.tasks.end() - left_out}, pitch);
    }
  }
  EXPECT_GT(reused, 5000U);
}

TEST(EdgeCache, ATableThatChangesCostsTheOthersNothing) {
  Runs runs;
  for (int64_t position = 0; position < kSide; ++position) {
    const Touch scratch{0, Mode::Write, {0, 0}, {1, kSide}};
    const Touch appended{1, Mode::Write, {position, 0}, {position + 1, kSide}};
    const Touch prefix{1, Mode::Read, {0, 0}, {position + 1, kSide}};
    const Touch result{2, Mode::Write, {0, 0}, {kSide, kSide}};
    EXPECT_EQ(runs.run({{scratch}, {scratch, appended}, {prefix, result}, {result}}), position < 2 ? 0U : 2U);
  }
}

}  // namespace
}  // namespace tilestitch::stitch
