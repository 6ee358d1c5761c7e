// Ranks that are threads of one process, so that the sanitizers see all of them.
#include <deque>
#include <future>
#include <mutex>
#include <span>

#include <gmock/gmock.h>
#include <tilestitch/tilestitch.h>

namespace tilestitch {
namespace {

using testing::Each;
using testing::HasSubstr;

constexpr int kRanks = 3;

struct Wires {
  std::mutex mutex;
  std::deque<std::string> messages[kRanks][kRanks];  // By receiver and sender.
};

class ThreadTransport final : public detail::Transport {
 public:
  ThreadTransport(Wires& wires, int rank) : wires_(wires), rank_(rank) {}

  int rank() const override { return rank_; }
  int ranks() const override { return kRanks; }
  bool has_sent_all() override { return true; }
  void separate(bool /*is_threaded*/) override { is_separate_ = true; }
  void close() noexcept override {}

  void send(int to, std::string bytes) override {
    const std::lock_guard lock(wires_.mutex);
    wires_.messages[to][rank_].push_back(std::move(bytes));
  }

  std::optional<Delivery> receive() override {
    const std::lock_guard lock(wires_.mutex);
    for (int from = 0; from < kRanks; ++from) {
      std::deque<std::string>& messages = wires_.messages[rank_][from];
      if (messages.empty() || (std::exchange(has_heard_[from], true) && !is_separate_)) continue;
      Delivery delivery{from, std::move(messages.front())};
      messages.pop_front();
      return delivery;
    }
    return std::nullopt;
  }

 private:
  Wires& wires_;
  const int rank_;
  bool is_separate_ = false;
  bool has_heard_[kRanks] = {};
};

// The parameter says whether the ranks share windows.
class Ranks : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override { setenv("TILESTITCH_SHARE_WINDOWS", GetParam(), 1); }
  void TearDown() override { unsetenv("TILESTITCH_ARRIVAL_TIMEOUT"); }

  // Gives each rank's error, or an empty text.
  std::vector<std::string> on_ranks(int count, const std::function<void(const Program&)>& work) {
    std::vector<std::future<std::string>> ranks;
    ranks.reserve(count);
    for (int rank = 0; rank < count; ++rank)
      ranks.push_back(std::async(std::launch::async, &Ranks::run, this, rank, work));
    std::vector<std::string> errors;
    errors.reserve(count);
    for (std::future<std::string>& rank : ranks) errors.push_back(rank.get());
    return errors;
  }

 private:
  std::string run(int rank, const std::function<void(const Program&)>& work) try {
    const Group group{[=, this] { return std::make_unique<ThreadTransport>(wires_, rank); }};
    work(Device("cpu", {.threads = 1 + rank, .group = group})
             .load(TILESTITCH_SOURCE_DIR "/tests/cpp/ranks/program"));
    return "";
  } catch (const Error& error) {
    return error.what();
  }

  Wires wires_;
};

void sum(const Program& program, int64_t rows, int64_t columns, int absent = -1) {
  std::vector<int32_t> x(rows * columns, program.device().rank());
  program({{"x", Array(x.data(), {rows, columns})}, {"absent", absent}});
  EXPECT_EQ(std::ranges::count(x, 1 + 2 + 3), rows * columns);
}

TEST_P(Ranks, ExchangeSmallAndLargeRowsAlsoAfterAFailure) {
  const auto work = [](const Program& program) {
    sum(program, 300, 4);
    EXPECT_THAT([&] { sum(program, 2, 50'000, /*absent=*/1); }, testing::Throws<RunError>());
    sum(program, 3, 200'000);
  };
  EXPECT_THAT(on_ranks(kRanks, work), Each(""));
}

TEST_P(Ranks, NameOneThatLeavesWithoutItsRun) {
  const auto work = [](const Program& program) {
    if (program.device().rank() != 2) sum(program, 1, 4);
  };
  const std::vector<std::string> errors = on_ranks(kRanks, work);
  EXPECT_THAT(std::span(errors).first(2), Each(HasSubstr("rank 2 is gone: it has closed its device")));
}

TEST_P(Ranks, NameOneThatNeverOpensItsDevice) {
  setenv("TILESTITCH_ARRIVAL_TIMEOUT", "0.3", 1);
  EXPECT_THAT(on_ranks(2, {}), Each(HasSubstr("rank 2 did not open a device with this group within 0.3 s")));
}

TEST_P(Ranks, NameOneThatNeverBeginsItsRun) {
  setenv("TILESTITCH_ARRIVAL_TIMEOUT", "1.5", 1);
  std::promise<void> gave_up;
  const auto work = [&](const Program& program) {
    if (program.device().rank() == 1) return gave_up.get_future().wait();
    const std::shared_ptr<void> at_end(nullptr, [&](void*) {
      if (program.device().rank() == 0) gave_up.set_value();
    });
    sum(program, 1, 4);
  };
  EXPECT_THAT(on_ranks(kRanks, work)[0], HasSubstr("rank 1 did not begin this run within 1.5 s"));
}

INSTANTIATE_TEST_SUITE_P(SharingOrNot, Ranks, testing::Values("1", "0"));

}  // namespace
}  // namespace tilestitch
