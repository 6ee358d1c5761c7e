// Compiled programs on the CPU device, so that the sanitizers watch its threads, its guard and the checker.
#include <random>
#include <thread>

#include <gmock/gmock.h>

#include <tilestitch/tilestitch.h>

#include "cpu/program/faults.h"

namespace tilestitch {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr int kRows = 16;
constexpr int kColumns = 64;

// The threads, and whether runs are checked.
class CpuDevice : public testing::TestWithParam<std::tuple<int, bool>> {
 protected:
  static bool is_checked() { return std::get<1>(GetParam()); }

  static Program load(double timeout = 0) {
    const Device device("cpu",
                        {.threads = std::get<0>(GetParam()), .timeout = timeout, .check = is_checked()});
    return device.load(TILESTITCH_SOURCE_DIR "/tests/cpp/cpu/program");
  }

  Results run(const Program& program, int rounds, Fault fault, Interrupter* interrupter = nullptr) {
    for (int index = 0; index < kRows * kColumns; ++index) rows_[index] = static_cast<float>(index);
    const Array rows(rows_.data(), {kRows, kColumns});
    return program({{"rows", rows}, {"rounds", rounds}, {"fault", static_cast<int>(fault)}},
                   {.interrupter = interrupter});
  }

  // Each round moves the rows up by one, adds 3 to them, and adds each and 1 to the total.
  void expect_right_result(const Program& program, int rounds) {
    const Results results = run(program, rounds, kNone);
    for (int column = 0; column < kColumns; ++column) {
      const int first_sum = kRows * column + kColumns * kRows * (kRows - 1) / 2;
      const int total = rounds * (first_sum + kRows) + 3 * kRows * rounds * (rounds + 1) / 2;
      ASSERT_EQ(results.at("total").data<float>()[column], total);
      ASSERT_EQ(rows_[column], total + 1);
      for (int row = 1; row < kRows; ++row)
        ASSERT_EQ(rows_[row * kColumns + column], (row + rounds) % kRows * kColumns + column + 3 * rounds);
    }
  }

  RunError failure_of(const Program& program, Fault fault, Interrupter* interrupter = nullptr) {
    try {
      run(program, 0, fault, interrupter);
    } catch (const RunError& error) {
      return error;
    }
    return RunError("no failure");
  }

 private:
  std::vector<float> rows_ = std::vector<float>(size_t{kRows} * kColumns);
};

TEST_P(CpuDevice, GivesTheSerialResultBeforeAndAfterEachFault) {
  const Program program = load();
  expect_right_result(program, 7);
  const ErrorCode wild_load = is_checked() ? ErrorCode::Other : ErrorCode::Crash;
  for (const auto& [fault, code] : {std::pair{kThrows, ErrorCode::Exception},
                                    {kWildStore, ErrorCode::Crash},
                                    {kWildLoad, wild_load},
                                    {kProgramCrashes, ErrorCode::Crash}}) {
    const RunError error = failure_of(program, fault);
    EXPECT_EQ(error.code(), code) << error.what();
    EXPECT_THAT(error.what(),
                HasSubstr(fault == kProgramCrashes ? "the program crashed" : "kernel 'misbehave'"));
    expect_right_result(program, 1);
  }
}

TEST_P(CpuDevice, AnInterruptAtAnyMomentEndsOnlyThatRun) {
  const Program program = load();
  std::mt19937 random(1);
  for (int attempt = 0; attempt < 8; ++attempt) {
    Interrupter interrupter;
    const std::jthread user([&interrupter, delay = random() % 4000] {
      std::this_thread::sleep_for(std::chrono::microseconds(delay));
      interrupter.interrupt();
    });
    const RunError error = failure_of(program, attempt % 2 == 0 ? kEndless : kEndlessProgram, &interrupter);
    EXPECT_EQ(error.code(), ErrorCode::Interrupted) << error.what();
    expect_right_result(program, 1);
  }
}

TEST_P(CpuDevice, StartedRunsCopiesAndCancelsMayComeFromAnyThread) {
  std::optional<Program> program = load();
  const std::vector<float> zeros(size_t{kRows} * kColumns);
  const auto use = [&](unsigned seed) {
    std::mt19937 random(seed);
    const Array rows = program->device().tensor(Array(zeros.data(), {kRows, kColumns}));
    const Array spoilt = program->device().tensor(rows);
    for (int round = 1; round <= 3; ++round) {
      const int fault = round % 2 == 0 ? kEndless : kEndlessProgram;
      const tilestitch::Run endless = program->start({{"rows", spoilt}, {"rounds", 0}, {"fault", fault}});
      rows.assign(Array(zeros.data(), {kColumns}));
      program->start({{"rows", rows}, {"rounds", round}, {"fault", static_cast<int>(kNone)}});
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 2000));
      endless.cancel();
      EXPECT_EQ(*rows[1][0].copy().data<float>(), 3 * round);
      EXPECT_THROW(endless.wait(), RunError);
    }
  };
  {
    const std::jthread other(use, 1);
    use(2);
  }

  const auto rows = std::make_shared<std::vector<float>>(zeros);
  std::vector<float> total(kColumns, -1);
  const tilestitch::Run last =
      program->start({{"rows", Array(rows->data(), Element::Float32, {kRows, kColumns}, {}, true, rows)},
                      {"total", Array(total.data(), {kColumns})},
                      {"rounds", 1},
                      {"fault", static_cast<int>(kNone)}});
  program.reset();
  EXPECT_EQ(last.wait().at("total").address(), total.data());
  EXPECT_EQ(total[0], 4 * kRows);
}

TEST_P(CpuDevice, ATimeoutNamesTheTaskAndItsThread) {
  const Program program = load(/*timeout=*/0.02);
  for (int attempt = 0; attempt < 3; ++attempt) {
    const RunError error = failure_of(program, kEndless);
    EXPECT_EQ(error.code(), ErrorCode::Timeout);
    EXPECT_THAT(error.what(), AllOf(HasSubstr("kernel 'misbehave' (task 0"), HasSubstr("on thread ")));
  }
}

INSTANTIATE_TEST_SUITE_P(Threads, CpuDevice,
                         testing::Combine(testing::Values(1, 2, 3, 8, 64), testing::Bool()));

}  // namespace
}  // namespace tilestitch
