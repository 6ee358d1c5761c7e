#include <deque>
#include <random>
#include <thread>

#include <gmock/gmock.h>

#include "schedule/local_scheduler.h"

namespace tilestitch::schedule {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr int32_t kNoWork = 0;

class Schedulers : public testing::Test {
 protected:
  Node add(const std::vector<Node>& predecessors = {}, int32_t blocks = 1) {
    const Node node = queue_.size();
    uint64_t* const room = queue_.words(predecessors.size());
    Task& task = queue_.next() = {};
    task.kernel = blocks == kNoWork ? nullptr : &kernel_;
    task.words = std::copy(predecessors.begin(), predecessors.end(), room);
    task.predecessor_count = static_cast<uint32_t>(predecessors.size());
    task.blocks = std::max(blocks, 1);
    task.file = "program.cpp";
    task.number = node;
    queue_.publish<std::memory_order_seq_cst>();
    return node;
  }

  // Runs all that is in the queues or becomes ready, and gives the node of each piece.
  static std::vector<Node> drain(LocalScheduler& local, bool only_awaited = false) {
    std::vector<Node> nodes;
    for (Work work{}; local.take(work, only_awaited); local.finish(work)) nodes.push_back(work.node);
    local.share();
    return nodes;
  }

  static Work start(LocalScheduler& local) {
    Work work{};
    EXPECT_TRUE(local.take(work));
    local.share(&work);
    return work;
  }

  const Kernel kernel_{"step"};
  TaskQueue queue_;
  Scheduler scheduler_{queue_};
  LocalScheduler one_{scheduler_};
  LocalScheduler other_{scheduler_};
};

TEST_F(Schedulers, FreedSuccessorsGoFirstAndInWrittenOrder) {
  add();
  add();
  add({0});
  add({0});
  add({1, 2});
  one_.admit(5);
  EXPECT_THAT(drain(one_), ElementsAre(0, 2, 3, 1, 4));
  EXPECT_TRUE(scheduler_.all_ended());
}

TEST_F(Schedulers, ANodeGoesToWhoeverEndsItsLastPredecessor) {
  add();
  add();
  add({0, 1});
  one_.admit(1);
  other_.admit(2);
  EXPECT_THAT(drain(other_), ElementsAre(1));
  EXPECT_FALSE(scheduler_.quiet());
  EXPECT_THAT(drain(one_), ElementsAre(0, 2));
  EXPECT_TRUE(scheduler_.all_ended());
}

TEST_F(Schedulers, NodesWithNoWorkPassTheirWaitersOn) {
  add();
  add({0});
  const Node join = add({0}, kNoWork);
  add({join});
  add({add({join}, kNoWork)});
  one_.admit(6);
  EXPECT_THAT(drain(one_), ElementsAre(0, 1, 3, 5));
  EXPECT_TRUE(scheduler_.all_ended());
}

TEST_F(Schedulers, AThiefTakesTheLaterBlocksAndTheLastBlockEndsTheTask) {
  add({add({}, 8)});
  one_.admit(2);
  EXPECT_EQ(one_.share(), 8U);
  ASSERT_TRUE(other_.steal(one_, 100, /*only_awaited=*/false));
  const Work stolen = start(other_);
  EXPECT_EQ(stolen.first_block, 4);
  EXPECT_THAT(drain(one_), ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(drain(other_), ElementsAre(0, 0, 0));
  EXPECT_FALSE(scheduler_.has_ended(0));
  other_.finish(stolen);
  EXPECT_THAT(drain(other_), ElementsAre(1));
}

TEST_F(Schedulers, AThiefTakesAnotherTaskWholeBeforeItSplitsOne) {
  add({}, 4);
  add({}, 3);
  one_.admit(2);
  one_.share();
  ASSERT_TRUE(other_.steal(one_, 1, /*only_awaited=*/false));
  EXPECT_THAT(drain(other_), ElementsAre(1, 1, 1));
  EXPECT_THAT(drain(one_), ElementsAre(0, 0, 0, 0));
  EXPECT_TRUE(scheduler_.all_ended());
}

TEST_F(Schedulers, SiblingsAreWokenTogetherAndStillWaitForTheirOtherPredecessors) {
  for (const bool fails : {false, true}) {
    const Node barrier = add();
    const Node late = add();
    std::vector<Node> siblings;
    for (size_t i = 0; i < kFewestSiblings; ++i) siblings.push_back(add({barrier}));
    const Node held = add({barrier, late});
    one_.admit(100);
    const Work first = start(one_);
    const Work second = start(one_);
    if (fails) scheduler_.interrupt();
    one_.finish(first);
    EXPECT_EQ(one_.share(), fails ? 0U : 1U);
    EXPECT_EQ(other_.steal(one_, 1, /*only_awaited=*/true), !fails);
    EXPECT_EQ(drain(other_), fails ? std::vector<Node>{} : siblings);
    EXPECT_TRUE(scheduler_.has_ended(siblings.back()));
    EXPECT_FALSE(scheduler_.has_ended(held));
    one_.finish(second);
    EXPECT_EQ(drain(one_).size(), fails ? 0U : 1U);
    EXPECT_TRUE(scheduler_.all_ended());
  }
}

TEST_F(Schedulers, AnAwaitFindsWhatIsAlreadyQueuedAndNothingElse) {
  add();
  const Node wanted = add({add()});
  add();
  other_.admit(4);
  other_.share();
  ASSERT_TRUE(scheduler_.await(wanted));
  other_.promote_awaited();
  ASSERT_TRUE(one_.steal(other_, 100, /*only_awaited=*/true));
  EXPECT_THAT(drain(one_, /*only_awaited=*/true), ElementsAre(1, wanted));
  EXPECT_FALSE(one_.steal(other_, 100, /*only_awaited=*/true));
  EXPECT_THAT(drain(other_), ElementsAre(0, 3));
}

TEST_F(Schedulers, AStretchNeedsQuietAndKeepsOthersOut) {
  for (Node node = 0; node < 5; ++node) add(std::vector<Node>(node > 0 ? 1 : 0, node - 1));
  one_.admit(1);
  EXPECT_EQ(scheduler_.take_stretch(9, false).count, 0U);
  drain(one_);
  const Stretch stretch = scheduler_.take_stretch(9, false);
  ASSERT_EQ(stretch.count, 4U);
  EXPECT_EQ(other_.admit(9), 0U);

  scheduler_.end_stretch(stretch, /*ended=*/1, /*started=*/2);
  other_.admit(9);
  EXPECT_THAT(drain(other_), IsEmpty());
  one_.finish(stretch.work(1));
  EXPECT_THAT(drain(one_), ElementsAre(3, 4));
  EXPECT_TRUE(scheduler_.all_ended());
}

TEST_F(Schedulers, AStretchLeavesBlocksToAllTheCores) {
  add();
  add({}, 2);
  const Stretch stretch = scheduler_.take_stretch(9, /*any_blocks=*/false);
  ASSERT_EQ(stretch.count, 1U);
  scheduler_.end_stretch(stretch, 1, 1);
  EXPECT_EQ(scheduler_.take_stretch(9, /*any_blocks=*/false).count, 0U);
  EXPECT_EQ(scheduler_.take_stretch(9, /*any_blocks=*/true).count, 1U);
}

TEST_F(Schedulers, ASlowTaskIsFoundAfterManyChunksHaveGoneBy) {
  add();
  one_.admit(1);
  const Work slow = start(one_);
  for (size_t chunk = 0; chunk < 5 * kMaxLiveChunks; ++chunk) {
    for (size_t i = 0; i < kChunkTasks; ++i) add({}, kNoWork);
    other_.admit(kChunkTasks);
    other_.share();
  }
  EXPECT_EQ(queue_.live_chunks(), 2U);
  const Node waiter = add({0});
  const Node free = add({1, kChunkTasks, 100 * kChunkTasks});
  other_.admit(2);
  EXPECT_THAT(drain(other_), ElementsAre(free));
  EXPECT_THAT(scheduler_.describe_waiters(0), testing::HasSubstr("task " + std::to_string(waiter)));
  one_.finish(slow);
  EXPECT_THAT(drain(one_), ElementsAre(waiter));
  EXPECT_TRUE(scheduler_.all_ended());
}

// Plain memory passes along the edges, so TSan also checks that each of them synchronizes.
TEST_F(Schedulers, ManyThreadsRunEachBlockOnceAndAfterItsPredecessors) {
  constexpr Node kNodes = 40 * kChunkTasks;
  constexpr size_t kThreads = 4;
  std::vector<std::array<int, 3>> runs(kNodes);
  std::atomic<bool> stop{false};
  std::deque<LocalScheduler> locals;
  for (size_t i = 0; i < kThreads; ++i) locals.emplace_back(scheduler_);

  const auto serve = [&](size_t index) {
    LocalScheduler& local = locals[index];
    for (size_t turn = 0; !stop; ++turn) {
      Work work{};
      if (!local.take(work)) {
        local.share();
        if (!local.steal(locals[turn % kThreads], 3, false) && local.admit(1 + index * 10) == 0)
          std::this_thread::yield();
        continue;
      }
      local.share(&work);
      for (const Node* node = work.task->predecessors(); node < work.task->words; ++node) {
        for (Node block = 0; block <= *node % 3; ++block) EXPECT_EQ(runs[*node][block], 1);
      }
      ++runs[work.node][work.first_block];
      if (turn % 16 == 0) std::this_thread::yield();
      local.finish(work);
    }
  };
  std::vector<std::thread> threads;
  for (size_t i = 0; i < kThreads; ++i) threads.emplace_back(serve, i);

  std::mt19937 random(0);
  for (Node node = 0; node < kNodes; ++node) {
    std::vector<Node> predecessors(node == 0 ? 0 : random() % 4);
    for (Node& earlier : predecessors)
      earlier = node - 1 - random() % std::min<Node>(node, 1 << random() % 12);
    if (node % 512 >= 256) predecessors.push_back(node / 64 * 64 - 1);  // Siblings.
    add(predecessors, static_cast<int32_t>(1 + node % 3));
    while (queue_.live_chunks() > 3) std::this_thread::yield();
  }
  while (!scheduler_.all_ended()) std::this_thread::yield();
  for (Node node = 0; node < kNodes; ++node) {
    for (Node block = 0; block < 3; ++block) EXPECT_EQ(runs[node][block], block <= node % 3 ? 1 : 0);
  }
  stop = true;
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace tilestitch::schedule
