#include "cpu/reachability.h"

#include <bitset>
#include <functional>
#include <random>

#include <gtest/gtest.h>

namespace {

using tilestitch::cpu::Reachability;
using Node = Reachability::Node;
using Nodes = std::vector<Node>;

// Questions come between additions, and long thin graphs make the paths that searches label.
TEST(Reachability, AgreesWithTheTransitiveClosure) {
  constexpr Node kNodes = 400;
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    Reachability graph;
    std::vector<std::bitset<kNodes>> ancestors(kNodes);
    const Node reach = 1 + round % 12;
    for (Node node = 0; node < kNodes; ++node) {
      Nodes predecessors;
      for (Node count = random() % 50 == 0 ? 0 : 1 + random() % 2; count > 0 && node > 0; --count) {
        const Node earlier = node - 1 - random() % std::min(node, random() % 40 == 0 ? node : reach);
        predecessors.push_back(earlier);
        ancestors[node] |= ancestors[earlier];
        ancestors[node].set(earlier);
      }
      graph.add(predecessors);
      for (int question = 0; question < 3 && node > 0; ++question) {
        const Node to = 1 + random() % node;
        const Node from = random() % to;
        ASSERT_EQ(graph.leads(from, to), ancestors[to][from]) << round << ": " << from << " to " << to;
      }
    }
  }
}

// Each shape passes over n rows twice, and adds a task for a row given the last task of its chain.
struct Shape {
  const char* name;
  std::function<Node(Reachability&, Node& chain)> add_row;
};

Node add(Reachability& graph, const Nodes& predecessors) {
  return graph.add(predecessors);
}

TEST(Reachability, WorkGrowsWithTheTasks) {
  const Shape shapes[] = {
      {"a chain", [](Reachability& graph, Node& chain) { return chain = add(graph, {chain}); }},
      {"diamonds",
       [](Reachability& graph, Node& chain) {
         const Node left = add(graph, {chain});
         const Node right = add(graph, {chain});
         chain = add(graph, {left, right});
         return left;
       }},
      {"a chain with dead ends", [](Reachability& graph, Node& chain) {
         add(graph, {chain});
         return chain = add(graph, {chain});
       }}};
  constexpr int kRows = 4000;
  for (const Shape& shape : shapes) {
    for (const int chains : {1, 5}) {
      for (const bool backwards : {false, true}) {
        Reachability graph;
        Nodes ends(chains, add(graph, {}));
        Nodes first_pass;
        for (int row = 0; row < kRows; ++row) first_pass.push_back(shape.add_row(graph, ends[row % chains]));
        for (int step = 0; step < kRows; ++step) {
          const int row = backwards ? kRows - 1 - step : step;
          ASSERT_TRUE(graph.leads(first_pass[row], shape.add_row(graph, ends[row % chains])));
        }
        EXPECT_LT(graph.steps(), 50U * kRows) << shape.name << ", " << chains << ", " << backwards;
      }
    }
  }
}

}  // namespace
