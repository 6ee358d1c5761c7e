// Checks the notifier's own code in every interleaving of a producer and a few workers.
#include "cpu/notifier.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include <gtest/gtest.h>

#include "cpu/interleavings.h"

namespace tilestitch::cpu {
namespace {

using interleavings::operate;
using interleavings::State;

enum Address : uint8_t { kCounts, kWakeAt, kTickets, kPublished, kClaimed, kTimeoutsLeft };

class Word {
 public:
  Word(int /*initial*/, Address address = kCounts) : address_(address) {}

  uint64_t load() const {
    return operate(address_, [](uint64_t& word) { return word; });
  }

  // These give nothing back, so that what a thread does not look at makes no new state.
  void fetch_sub(uint64_t amount) const { fetch_add(-amount); }

  void fetch_add(uint64_t amount) const {
    operate(address_, [=](uint64_t& word) {
      word += amount;
      return 0;
    });
  }

  void store(uint64_t value) const {
    operate(address_, [=](uint64_t& word) { return word = value; });
  }

  bool compare_exchange_strong(uint64_t& expected, uint64_t desired) const {
    const uint64_t found = operate(
        address_, [=](uint64_t& word) { return std::exchange(word, word == expected ? desired : word); });
    if (std::exchange(expected, found) == found) return true;
    interleavings::forget(2, /*but_last=*/1);  // The loop goes on as if its load had found this.
    return false;
  }

 private:
  Address address_;
};

struct Tickets {
  static void post() { Word(0, kTickets).fetch_add(1); }

  static void wait() {
    operate(
        kTickets,
        [](uint64_t& count) {
          --count;
          return 0;
        },
        [](uint64_t count) { return count > 0; });
  }

  static bool take_or_yield() {
    if (wait_for(0)) return true;
    interleavings::forget(2, /*but_last=*/0);  // The loop starts again.
    return false;
  }

  // The time passes at once, unless there is a ticket.
  static bool wait_for(int64_t /*nanos*/) {
    return operate(kTickets, [](uint64_t& count) { return count > 0 && count-- > 0; }) != 0;
  }
};

// What a user of the notifier might get wrong. The search must find each.
enum class Mistake : uint8_t { None, ChecksBeforePreparing, LoadsBeforePublishing, KeepsTheSearch };

class Model {
 public:
  Model(uint64_t tasks, size_t workers, Mistake mistake) : tasks_(tasks), mistake_(mistake) {
    start_.threads.resize(1 + workers);
    start_.memory[kTimeoutsLeft] = 1;
    interleavings::current.state = &start_;
    notifier_.emplace(wake_at_);
  }

  // A task may take for ever, so a busy worker may move, but nothing may depend on it.
  bool can_lose_a_wake_up() {
    std::vector<const State*> unvisited = {&*seen.insert(start_).first};
    while (!unvisited.empty()) {
      const State& state = *unvisited.back();
      unvisited.pop_back();
      bool has_sleeper = false;
      bool is_moving = false;
      for (size_t index = 0; index < state.threads.size(); ++index) {
        State next = state;
        const bool moved = interleavings::step(
            next, index, [&](int phase) { return index == 0 ? produce(phase) : work(phase); });
        const bool is_between_phases = state.threads[index].results.empty();
        const bool may_rest = is_between_phases && (index == 0 || state.threads[index].phase == kBusy);
        is_moving |= moved && !may_rest;
        has_sleeper |= !moved && index > 0;
        // Others count on a worker with a deadline, or one that has changed its mind, to come back.
        if (!moved && index > 0 && state.threads[index].phase != kSleeping) return true;
        std::sort(next.threads.begin() + 1, next.threads.end());  // Workers are all alike.
        const auto [entry, is_new] = seen.insert(std::move(next));
        if (is_new) unvisited.push_back(&*entry);
      }
      if (!is_moving && has_sleeper && state.memory[kClaimed] < state.memory[kPublished]) return true;
    }
    return false;
  }

  std::set<State> seen;

 private:
  enum Phase : uint8_t { kBusy, kSearching, kFoundWork, kCancelling, kSleeping, kWatching };

  int produce(int published) {
    if (static_cast<uint64_t>(published) == tasks_) return published;
    const uint64_t early = mistake_ == Mistake::LoadsBeforePublishing ? wake_at_.load() : 0;
    published_.store(++published);
    const uint64_t wanted = mistake_ == Mistake::LoadsBeforePublishing ? early : wake_at_.load();
    if (static_cast<uint64_t>(published) >= wanted) notifier_->wake();
    return published;
  }

  int work(int phase) {
    if (phase == kSearching) return search();
    if (phase == kFoundWork) {
      mistake_ == Mistake::KeepsTheSearch ? void(Word(0).fetch_sub(1)) : notifier_->end_search();
      return kBusy;
    }
    if (phase == kBusy) notifier_->begin_search();
    if (phase == kCancelling) notifier_->cancel_wait();
    if (phase == kSleeping) notifier_->commit_wait();
    if (phase == kWatching) notifier_->commit_wait_for(1);
    return kSearching;
  }

  Phase search() {
    const uint64_t length = published_.load();
    if (operate(kClaimed, [=](uint64_t& claimed) { return claimed < length && ++claimed > 0; }) != 0)
      return kFoundWork;
    const uint64_t early = mistake_ == Mistake::ChecksBeforePreparing ? published_.load() : 0;
    notifier_->prepare_wait(length + 1);
    const uint64_t checked = mistake_ == Mistake::ChecksBeforePreparing ? early : published_.load();
    if (checked > length) return kCancelling;
    const auto take_turn = [](uint64_t& left) { return std::exchange(left, 0); };
    return operate(kTimeoutsLeft, take_turn) != 0 ? kWatching : kSleeping;
  }

  const uint64_t tasks_;
  const Mistake mistake_;
  State start_;
  Word wake_at_{0, kWakeAt};
  Word published_{0, kPublished};
  std::optional<BasicNotifier<Word, Tickets>> notifier_;
};

TEST(Notifier, LosesNoWakeUpInAnyInterleaving) {
  for (const auto& [tasks, workers] : {std::pair{4, 1}, {3, 2}, {2, 3}}) {
    Model model(tasks, workers, Mistake::None);
    EXPECT_FALSE(model.can_lose_a_wake_up()) << tasks << " tasks, " << workers << " workers";
    EXPECT_GT(model.seen.size(), 100U);
    RecordProperty("states_" + std::to_string(workers), std::to_string(model.seen.size()));
  }
}

TEST(Notifier, EachStepOfTheProtocolIsNeeded) {
  for (const Mistake mistake :
       {Mistake::ChecksBeforePreparing, Mistake::LoadsBeforePublishing, Mistake::KeepsTheSearch}) {
    EXPECT_TRUE(Model(2, 2, mistake).can_lose_a_wake_up()) << static_cast<int>(mistake);
  }
}

}  // namespace
}  // namespace tilestitch::cpu
