#include <atomic>
#include <numeric>
#include <random>

#include <gmock/gmock.h>

#include "run/rig.h"

namespace {
thread_local size_t allocations = 0;
// When this has counted down to 0, on any thread, allocations fail until it is made negative.
std::atomic<int64_t> allocations_left{-1};
}  // namespace

void* operator new(size_t bytes) {
  ++allocations;
  int64_t left = allocations_left;
  while (left > 0 && !allocations_left.compare_exchange_weak(left, left - 1)) {
  }
  if (left == 0) throw std::bad_alloc();
  return std::malloc(bytes);
}
[[gnu::noinline]] void operator delete(void* address) noexcept {
  std::free(address);
}
[[gnu::noinline]] void operator delete(void* address, size_t /*bytes*/) noexcept {
  std::free(address);
}

namespace tilestitch::run {
namespace {

using Role = detail::Role;
using Tile = Tensor<uint32_t>;
using testing::AllOf;
using testing::HasSubstr;

uint32_t scramble(uint32_t value) {
  return (value ^ (value >> 15)) * 2654435761U + 1;
}

// A flag that tests wait for. The limit turns a hang into a failure.
struct Signal {
  std::atomic<int> count{0};

  bool reaches(int wanted) const {
    const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(60);
    while (count < wanted && std::chrono::steady_clock::now() < limit) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    return count >= wanted;
  }
};

// Any missed edge changes what these compute.
void define_kernels(Rig& rig) {
  const auto digest = [](Words& words) {
    uint32_t value = words.scalar();
    for (const uint32_t* element : words.tensor()) value = scramble(value + *element);
    return value;
  };
  rig.define("add", {Role::Scalar, Role::In, Role::Accum}, [digest](Words words) {
    const uint32_t value = digest(words) + static_cast<uint32_t>(words.block);
    for (uint32_t* element : words.tensor()) __atomic_fetch_add(element, value, __ATOMIC_RELAXED);
  });
  rig.define("mix", {Role::Scalar, Role::In, Role::InOut}, [digest](Words words) {
    const uint32_t value = digest(words);
    for (uint32_t* element : words.tensor()) *element = scramble(*element + value);
  });
  rig.define("set", {Role::Scalar, Role::In, Role::Out}, [digest](Words words) {
    uint32_t value = digest(words);
    for (uint32_t* element : words.tensor()) *element = ++value;
  });
}

Tile random_view(Tile view, std::mt19937& random, bool only_boxes) {
  for (int axis = 0; axis < view.rank(); ++axis) {
    const auto extent = static_cast<uint32_t>(view.shape(axis));
    if (extent == 0 || random() % 3 == 0) continue;
    const auto begin = static_cast<int64_t>(random() % extent);
    const auto end = begin + 1 + static_cast<int64_t>(random() % (extent - begin));
    view = view.slice(axis, begin, end, only_boxes || random() % 8 > 0 ? 1 : 2);
  }
  return random() % 4 == 0 ? view.transpose(0, 1) : view;
}

bool use_calls = false;
int bodies_run = 0;

// Tasks on two tensors and on scratch. The seed decides them all.
void random_body(Graph& g, Tile a, Tile b, uint32_t seed, bool only_boxes, int depth) {
  ++bodies_run;
  std::mt19937 random(seed);
  std::vector<Tile> tensors = {std::move(a), std::move(b), g.zeros<uint32_t>({3, 4})};
  const auto view_of = [&](size_t index) { return random_view(tensors[index], random, only_boxes); };
  for (uint32_t task = 0; task < 12; ++task) {
    const size_t source = random() % 3;
    const Tile from = view_of(source);
    const Tile to = view_of(random() % 3);
    const uint32_t choice = random() % 12;
    if (choice == 0 && depth > 0 && use_calls) {
      g.call(random_body, from, to, seed + 1, only_boxes, depth - 1);
    } else if (choice == 0 && depth > 0) {
      random_body(g, from, to, seed + 1, only_boxes, depth - 1);
    } else if (choice == 1) {
      tensors[2] = g.zeros<uint32_t>({4, 3});
    } else if (choice < 7) {
      g.kernel("add").blocks(1 + choice % 2)(task, g.zeros<uint32_t>({1}), to);
    } else {
      g.kernel(choice < 10 ? "mix" : "set")(task, from, to);
    }
  }
}

// Calls a few bodies again and again, on tiles that overlap in changing ways.
void random_program(Graph& g, uint32_t seed, bool only_boxes) {
  std::mt19937 random(seed);
  const Tile tensors[] = {g.inout<uint32_t>("x"), g.inout<uint32_t>("y"), g.output<uint32_t>("z", {8, 8})};
  const auto tile = [&] {
    const Tile& whole = tensors[random() % 3];
    const auto row = static_cast<int64_t>(random() % 2 * 4);
    const auto column = static_cast<int64_t>(random() % 3 * 2);
    return whole.slice(0, row, row + 4).slice(1, column, column + 4);
  };
  for (int call = 0; call < 14; ++call) {
    const Tile a = tile();
    const Tile b = tile();
    const uint32_t body = 10 * seed + random() % 2;
    if (use_calls) {
      g.call(random_body, a, b, body, only_boxes, 1);
    } else {
      random_body(g, a, b, body, only_boxes, 1);
    }
    g.kernel("mix")(call, b, tile());
  }
}

struct Outcome {
  std::vector<uint32_t> values;
  std::vector<bool> order;
  RunResult result;
};

// y starts `shift` rows into x.
Outcome run_random(Rig& rig, uint32_t seed, bool only_boxes, size_t shift) {
  Outcome outcome;
  outcome.values.resize(128);
  std::iota(outcome.values.begin(), outcome.values.end(), seed);
  rig.bindings.clear();
  rig.bind("x", outcome.values.data(), {8, 8});
  rig.bind("y", outcome.values.data() + 8 * shift, {8, 8});
  RunTrace trace;
  outcome.result =
      rig.run([&](Graph& g) { random_program(g, seed, only_boxes); }, seed % 2 == 0 ? &trace : nullptr);
  outcome.values.insert(outcome.values.end(), rig.outputs["z"].begin(), rig.outputs["z"].end());
  outcome.order = order_of_calls(trace);
  return outcome;
}

TEST(RandomPrograms, ThreadsCallsAndReplayAllGiveTheSerialResultAndOrder) {
  Rig serial(1, /*serial=*/true);
  define_kernels(serial);
  int bodies_saved = 0;
  for (uint32_t seed = 0; seed < 32; ++seed) {
    SCOPED_TRACE(seed);
    const bool only_boxes = seed % 3 != 0;
    Rig rig(1 + static_cast<int>(seed / 2 % 8));
    define_kernels(rig);
    for (const size_t shift : {8, 3}) {
      use_calls = false;
      bodies_run = 0;
      const Outcome expected = run_random(serial, seed, only_boxes, shift);
      const int bodies_direct = bodies_run;
      for (int way = 0; way < 4; ++way) {
        use_calls = way > 0;
        rig.program.replay = way > 1;
        bodies_run = 0;
        const Outcome outcome = run_random(rig, seed, only_boxes, shift);
        ASSERT_EQ(outcome.values, expected.values) << "way " << way;
        ASSERT_TRUE(!only_boxes || outcome.order == expected.order) << "way " << way;
        EXPECT_EQ(outcome.result.tasks, expected.result.tasks);
        EXPECT_EQ(outcome.result.replayed, way == 3);
        if (way == 1) bodies_saved += bodies_direct - bodies_run;
      }
    }
  }
  EXPECT_GT(bodies_saved, 300);
}

class Scheduling : public testing::Test {
 protected:
  // "hold" waits for `gate`, and "tick" counts. Each updates a tensor.
  static void define(Rig& rig, Signal& gate, Signal& ticks) {
    rig.define("hold", {Role::InOut}, [&gate](Words words) { *words.tensor()[0] = gate.reaches(1); });
    rig.define("tick", {Role::InOut}, [&ticks](Words words) {
      ++*words.tensor()[0];
      ++ticks.count;
    });
  }

  Signal gate_;
  Signal ticks_;
};

TEST_F(Scheduling, TasksRunWhileTheProgramIsStillSubmitting) {
  Rig rig(2);
  define(rig, gate_, ticks_);
  for (int run = 1; run <= 30; ++run) {
    rig.run([&](Graph& g) {
      g.kernel("tick")(g.zeros<uint32_t>({1}));
      EXPECT_TRUE(ticks_.reaches(run));
    });
  }
}

TEST_F(Scheduling, OneSlowTaskPinsNeitherTasksNorScratch) {
  constexpr int kTasks = 40'000;
  Rig rig(2);
  define(rig, gate_, ticks_);
  rig.define("wait", {Role::Out, Role::Out}, [&](Words words) {
    ++gate_.count;
    *words.tensor()[0] = ticks_.reaches(kTasks);
  });
  rig.run([&](Graph& g) {
    g.kernel("wait")(g.output<uint32_t>("held", {1}), g.temp<uint32_t>({1}));
    ASSERT_TRUE(gate_.reaches(1));
    for (int i = 0; i < kTasks; ++i) g.kernel("tick")(g.temp<uint32_t>({4096}).slice(0, 0, 1));
  });
  EXPECT_EQ(rig.outputs["held"][0], 1U);
  EXPECT_LT(rig.peak_bytes, size_t{80} << 20);
}

TEST_F(Scheduling, LongTasksAfterTinyOnesStillRunTogether) {
  Rig rig(4);
  rig.define("meet", {Role::Scalar}, [&](Words words) {
    if (words.scalar() == 0) return;
    ++gate_.count;
    ticks_.count += gate_.reaches(3) ? 1 : 0;
  });
  rig.run([](Graph& g) {
    for (int i = 0; i < 5003; ++i) g.kernel("meet")(i >= 5000);
  });
  EXPECT_EQ(ticks_.count, 3);
}

TEST_F(Scheduling, ReadWaitsForItsWritersAndNothingElse) {
  for (const int threads : {1, 2, 3}) {
    Signal gate;
    Rig rig(threads);
    define(rig, gate, ticks_);
    rig.run([&](Graph& g) {
      const Tile values = g.output<uint32_t>("values", {3});
      g.kernel("hold")(values[0]);
      for (int i = 0; i < 300; ++i) g.kernel("tick")(values[1]);
      g.kernel("hold")(values[2]);
      EXPECT_EQ(g.read(values[1]), 300U);
      gate.count = 1;
    });
    EXPECT_EQ(rig.outputs["values"], (std::vector<uint32_t>{1, 300, 1}));
  }
}

TEST_F(Scheduling, SerialAndDeterministicKeepWrittenOrder) {
  for (const bool serial : {true, false}) {
    Rig rig(serial ? 1 : 4, serial);
    rig.deterministic = !serial;
    std::vector<uint32_t> seen;
    rig.define("note", {Role::Scalar, Role::Accum},
               [&](Words words) { seen.push_back(words.scalar() + words.block); });
    rig.run([&](Graph& g) {
      const Tile total = g.zeros<uint32_t>({2});
      for (uint32_t i = 0; i < 900; i += 3) g.kernel("note").blocks(3)(i, serial ? total[i % 2] : total);
      g.read(total[1]);
    });
    std::vector<uint32_t> expected(900);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(seen, expected);
  }
}

TEST_F(Scheduling, ALongRunOutlastsEveryChunkAndCountsTheSameEachTime) {
  for (const int threads : {1, 3}) {
    Rig rig(threads);
    rig.define("look", {Role::In}, [](Words) {});
    rig.define("step", {Role::InOut}, [](Words words) { ++*words.tensor()[0]; });
    const auto program = [](Graph& g) {
      const Tile counts = g.output<uint32_t>("counts", {2});
      const ts::Kernel step = g.kernel("step");
      const ts::Kernel look = g.kernel("look");
      for (int i = 0; i < 70'000; ++i) {
        step(counts[0]);
        look(counts[1]);
      }
      step(counts[1]);
    };
    EXPECT_EQ(rig.run(program).edges, 69'999U + 70'000U);
    EXPECT_EQ(rig.outputs["counts"], (std::vector<uint32_t>{70'000, 1}));
  }
}

TEST_F(Scheduling, TasksWithVeryManyEdgesDoNotPileUp) {
  constexpr int kRows = 3000;
  Rig rig(1);
  int ended = 0;
  int most_ahead = 0;
  rig.define("read", {}, [&](Words) { ++ended; });
  rig.define("write", {}, [](Words) {});
  rig.run([&](Graph& g) {
    std::vector<detail::TaskId> writers;
    detail::Submission write;
    write.kernel = g._runtime().kernel("write", {});
    detail::Submission read;
    read.kernel = g._runtime().kernel("read", {});
    for (int i = 0; i < kRows; ++i) {
      writers.push_back(g._runtime().submit(write));
      read.after = writers.data();
      read.after_count = static_cast<uint32_t>(writers.size());
      g._runtime().submit(read);
      most_ahead = std::max(most_ahead, i - ended);
    }
  });
  EXPECT_LT(most_ahead, kRows - 100);
}

TEST_F(Scheduling, AWarmRunAllocatesNothingForEachTask) {
  Rig rig(1);
  rig.define("use", {Role::In, Role::Accum, Role::Out}, [](Words) {});
  const auto program = [](Graph& g) {
    const Tile x = g.zeros<uint32_t>({16, 16});
    const Tile y = g.zeros<uint32_t>({16, 16});
    const ts::Kernel use = g.kernel("use");
    for (int i = 0; i < 10'000; ++i) use(x[i % 16][i % 7], y[i % 16], g.temp<uint32_t>({8}));
  };
  for (int run = 0; run < 3; ++run) rig.run(program);
  const size_t before = allocations;
  rig.run(program);
  EXPECT_LT(allocations - before, 200U);
}

TEST_F(Scheduling, ScratchIsReusedUnderPressureAndRunningOutSaysHowMuch) {
  Rig rig(2);
  define(rig, gate_, ticks_);
  rig.capacity = 1 << 20;
  rig.run([](Graph& g) {
    for (int i = 1; i <= 50; ++i) g.kernel("tick")(g.temp<uint32_t>({i % 2 == 0 ? 1 << 18 : 1000 * i})[0]);
  });
  EXPECT_EQ(ticks_.count, 50);
  EXPECT_THAT(rig.failure_of([](Graph& g) {
    const Tile held = g.temp<uint32_t>({1 << 17});
    g.temp<uint32_t>({1 << 18});
  }),
              AllOf(HasSubstr("1048576 bytes asked for"), HasSubstr("524288 bytes in use")));
}

TEST_F(Scheduling, AFailureStopsTheProgramAndTheNextRunWorks) {
  Rig rig(3);
  rig.define("fail", {Role::InOut}, [](Words) { throw 1; });
  define(rig, gate_, ticks_);
  EXPECT_THAT(rig.failure_of([](Graph& g) {
    const Tile value = g.zeros<uint32_t>({1});
    g.kernel("tick")(value);
    g.kernel("fail")(value);
    while (true) g.kernel("tick")(value);
  }),
              HasSubstr("kernel 'fail' (task 1, called at "));
  EXPECT_EQ(ticks_.count, 1);
  rig.run([](Graph& g) { g.kernel("tick")(g.output<uint32_t>("one", {})); });
  EXPECT_EQ(rig.outputs["one"][0], 1U);
}

// Joins, scratch, captured calls, reads, many ready tasks and many chunks: all that makes the runtime
// allocate.
void growing_program(Graph& g) {
  const Tile cells = g.inout<uint32_t>("cells");
  const auto pair = [](Graph& g, const Tile& row) {
    const Tile scratch = g.zeros<uint32_t>({4});
    g.kernel("bump")(row, scratch);
    g.kernel("bump")(scratch, row);
  };
  for (int64_t row = 0; row < 70; ++row) g.call(pair, cells[row]);
  for (int64_t column = 0; column < 4; ++column) g.kernel("bump")(cells, cells.slice(1, column, column + 1));
  for (int64_t row = 0; row < 70; ++row) g.kernel("bump")(cells[row], g.temp<uint32_t>({1}));
  g.read(cells[69][3]);
  g.kernel("bump")(cells, g.output<uint32_t>("last", {1}));
}

TEST(OutOfMemory, AtAnyAllocationFailsTheRunAndNothingElse) {
  for (const int threads : {1, 3}) {
    int failures = 0;
    for (int64_t limit = 0; limit == 0 || failures == limit; ++limit) {
      SCOPED_TRACE(testing::Message() << threads << " threads, " << limit << " allocations");
      Rig rig(threads);
      std::atomic<int> tasks = 0;
      rig.define("bump", {Role::In, Role::InOut}, [&tasks](Words) { ++tasks; });
      uint32_t cells[280];
      rig.bind("cells", cells, {70, 4});
      const std::function<void(Graph&)> program = growing_program;
      allocations_left = limit;
      try {
        rig.execute(program);
      } catch (const std::bad_alloc&) {  // There was none for the message either.
        ++failures;
      }
      allocations_left = -1;
      tasks = 0;
      ASSERT_EQ(rig.run(program).tasks, 215U);
      ASSERT_EQ(tasks, 215);
    }
    EXPECT_GT(failures, 100);
  }
}

// The third run that takes notes makes scripts of them, and then departs from one.
TEST(OutOfMemory, WhileEdgesAreReusedFailsTheRunAndNothingElse) {
  const std::function<void(Graph&)> program = [](Graph& g) {
    const Tile cells = g.zeros<uint32_t>({8});
    for (int64_t i = 0; i < 8; ++i) g.kernel("use")(cells[i]);
    g.kernel("use")(cells.slice(0, 0, g.scalar<int>("at") < 3 ? 8 : 4));
  };
  int failures = 0;
  for (int64_t limit = 0; failures == limit; ++limit) {
    Rig rig(1);
    rig.define("use", {Role::InOut}, [](Words) {});
    for (int at = 0; at < 7; ++at) {
      rig.bindings = {{"at", detail::Number::of(at)}};
      if (at != 3) {
        ASSERT_EQ(rig.run(program).edges, at < 3 ? 8U : 4U) << limit;
        continue;
      }
      allocations_left = limit;
      try {
        rig.execute(program);
      } catch (const std::bad_alloc&) {
        ++failures;
      }
      allocations_left = -1;
    }
  }
  EXPECT_GT(failures, 10);
}

TEST_F(Scheduling, ATaskStartsWhileTheProgramIsAwayWhateverCameBefore) {
  for (const int threads : {3, 8}) {
    Rig rig(threads);
    Signal gate;
    Signal ticks;
    define(rig, gate, ticks);
    std::mt19937 random(threads);
    for (int run = 0; run < 40; ++run) {
      const auto pause = [&] { std::this_thread::sleep_for(std::chrono::microseconds(random() % 4 * 150)); };
      gate.count = 0;
      rig.run([&](Graph& g) {
        const Tile values = g.zeros<uint32_t>({3});
        const int before = ticks.count;
        const int tiny_tasks = run % 3 == 0 ? 500 : 1;
        for (int i = 0; i < tiny_tasks; ++i) g.kernel("tick")(values[0]);
        pause();
        if (run % 2 == 0) g.read(values[0]);
        g.kernel("hold")(values[0]);
        pause();
        g.kernel("tick")(values[1]);
        EXPECT_TRUE(ticks.reaches(before + tiny_tasks + 1));
        gate.count = 1;
      });
    }
  }
}

TEST_F(Scheduling, WorkThatAWorkerFreesWakesTheOthersWhileTheProgramIsAway) {
  constexpr int kWorkers = 5;
  Rig rig(kWorkers + 1);
  Signal arrived;
  int wanted = 0;
  define(rig, gate_, ticks_);
  rig.define("wait", {Role::In}, [&](Words) {
    ++arrived.count;
    ticks_.count += arrived.reaches(wanted) ? 1 : 0;
  });
  for (int run = 0; run < 40; ++run) {
    wanted += kWorkers;
    gate_.count = 0;
    rig.run([&](Graph& g) {
      const Tile value = g.zeros<uint32_t>({1});
      const int blocks = run % 2 == 0 ? 1 : kWorkers;
      g.kernel("hold")(value);
      for (int task = 0; task < kWorkers / blocks; ++task) g.kernel("wait").blocks(blocks)(value);
      std::this_thread::sleep_for(std::chrono::microseconds(run / 2 % 5 * 150));
      gate_.count = 1;
      EXPECT_TRUE(ticks_.reaches(wanted));
    });
  }
}

TEST_F(Scheduling, ConditionsExplicitEdgesAndUnorderedOperands) {
  Rig rig(3);
  define(rig, gate_, ticks_);
  rig.run([&](Graph& g) {
    const Tile flag = g.zeros<uint32_t>({});
    const Tile result = g.output<uint32_t>("result", {});
    const auto submit = [&](const Tile& tile, const detail::TaskId* after,
                            const detail::Condition* condition) {
      const uint64_t words[] = {static_cast<uint64_t>(tile._view().region.address), 0};
      const detail::Operand operand{&tile._view(), Role::InOut, /*ordered=*/false};
      return g._runtime().submit({.kernel = g._runtime().kernel("tick", {}),
                                  .words = words,
                                  .operands = &operand,
                                  .after = after,
                                  .word_count = 2,
                                  .operand_count = 1,
                                  .after_count = after ? 1U : 0U,
                                  .condition = condition});
    };
    detail::TaskId last = submit(flag, nullptr, nullptr);
    for (int64_t value = -1; value < 3; ++value) {
      const detail::Condition condition{flag._view().region.address, 4, detail::Condition::Test::Greater,
                                        value};
      last = submit(result, &last, &condition);
    }
    submit(flag, &last, nullptr);
  });
  EXPECT_EQ(rig.outputs["result"][0], 2U);
}

TEST(Replay, NeverReusesAGraphThatMayDiffer) {
  Rig rig(2);
  rig.program.replay = true;
  define_kernels(rig);
  std::vector<uint32_t> memory(64);
  const auto replays = [&](size_t y_offset, int64_t size, int scalar, bool reads = false) {
    rig.bindings = {{"n", detail::Number::of(scalar)}, {"reads", detail::Number::of(reads)}};
    rig.bind("x", memory.data(), {size});
    rig.bind("y", memory.data() + y_offset, {size});
    return rig
        .run([](Graph& g) {
          const Tile y = g.inout<uint32_t>("y");
          g.kernel("mix")(g.scalar<int>("n"), g.input<uint32_t>("x"), y);
          if (g.scalar<bool>("reads")) g.read(y[0]);
        })
        .replayed;
  };
  EXPECT_FALSE(replays(16, 8, 1));
  EXPECT_TRUE(replays(32, 8, 1));
  EXPECT_FALSE(replays(32, 9, 1));
  EXPECT_FALSE(replays(32, 8, 2));
  EXPECT_FALSE(replays(4, 8, 1));
  EXPECT_FALSE(replays(5, 8, 1));
  EXPECT_TRUE(replays(4, 8, 1));
  for (int run = 0; run < 2; ++run) EXPECT_FALSE(replays(16, 8, 1, /*reads=*/true));
}

int64_t position = 0;

// Appends to the cache and reads it, at a position that is none of its arguments.
void attend(Graph& g, const Tile& state, const Tile& cache) {
  const Tile scores = g.zeros<uint32_t>({position + 1});
  g.kernel("set")(position, state, cache[position]);
  g.kernel("set")(0, cache.slice(0, 0, position + 1), scores);
  g.kernel("mix")(0, scores, state);
}

// One step of a decoder whose layers are random, and now and then others.
void decode(Graph& g) {
  const Tile state = g.inout<uint32_t>("state");
  const Tile cache = g.inout<uint32_t>("cache");
  position = g.scalar<int64_t>("position");
  for (uint32_t layer = 0; layer < 4; ++layer) {
    const uint32_t seed = layer % 2 + (position % 7 == 6 ? layer : 0);
    if (use_calls) {
      g.call(attend, state[0], cache[layer]);
      g.call(random_body, state, state.slice(1, 0, 2), seed, true, 0);
    } else {
      attend(g, state[0], cache[layer]);
      random_body(g, state, state.slice(1, 0, 2), seed, true, 0);
    }
    if (position % 5 == 4) g.kernel("mix")(g.read(state[1][1]), state[2], state[3]);
  }
}

struct Decoder {
  static constexpr int64_t kPositions = 24;

  Decoder(int threads, bool serial) : rig(threads, serial) { define_kernels(rig); }

  RunResult step(int64_t at, RunTrace* trace = nullptr) {
    rig.bindings = {{"position", detail::Number::of(at)}};
    rig.bind("state", memory.data(), {4, 4});
    rig.bind("cache", memory.data() + 16, {4, kPositions, 2});
    return rig.run(decode, trace);
  }

  Rig rig;
  std::vector<uint32_t> memory = std::vector<uint32_t>(16 + 4 * kPositions * 2);
};

TEST(Decoding, ReusesEdgesAndGivesWhatRunningAfreshGives) {
  for (int way = 0; way < 4; ++way) {
    SCOPED_TRACE(way);
    Decoder afresh(1, /*serial=*/true);
    Decoder decoder(3, /*serial=*/false);
    decoder.rig.program.replay = way % 2 == 1;
    uint64_t tasks = 0;
    uint64_t reused = 0;
    for (int64_t at = 0; at < Decoder::kPositions; ++at) {
      use_calls = false;
      RunTrace trace;
      const RunResult expected = afresh.step(at, &trace);
      EXPECT_EQ(expected.reused, 0U);
      use_calls = way >= 2;
      const RunResult result = decoder.step(at);
      ASSERT_EQ(decoder.memory, afresh.memory) << at;
      EXPECT_EQ(result.tasks, expected.tasks);
      EXPECT_TRUE(use_calls || result.edges == expected.edges) << at;
      EXPECT_FALSE(result.replayed);
      tasks += result.tasks;
      reused += result.reused;
    }
    EXPECT_GT(reused, tasks / 8);
    EXPECT_LT(reused, tasks);
  }
}

TEST(Decoding, StopsRecordingRunsThatDoNotComeAgain) {
  Rig rig(1);
  rig.program.replay = true;
  rig.define("use", {Role::Scalar, Role::InOut}, [](Words) {});
  const auto step = [&](int at) {
    rig.bindings = {{"at", detail::Number::of(at)}};
    return rig.run([](Graph& g) {
      const int at = g.scalar<int>("at");
      for (int i = 0; i < 100; ++i) g.kernel("use")(at, g.temp<uint32_t>({4}));
    });
  };
  for (int at = 0; at < 20; ++at) step(at);
  const size_t before = allocations;
  EXPECT_EQ(step(20).reused, 100U);
  EXPECT_LT(allocations - before, 20U);

  EXPECT_TRUE(step(3).replayed);
  EXPECT_FALSE(step(15).replayed);
  EXPECT_FALSE(step(16).replayed);
  EXPECT_TRUE(step(15).replayed);
}

TEST(Calls, FreezeNothing) {
  Rig rig(2);
  rig.define("put", {Role::Scalar, Role::Out}, [](Words words) {
    const uint32_t value = words.scalar();
    *words.tensor()[0] = value;
  });
  static uint32_t smuggled;
  const auto program = [](Graph& g) {
    const Tile out = g.output<uint32_t>("out", {10});
    smuggled = g.scalar<uint32_t>("n");
    for (uint32_t i = 0; i < 2; ++i) {
      g.call([](Graph& g, const Tile& to, uint32_t n) { g.kernel("put")(10 * n + 1, to); }, out[i], i);
      g.call([](Graph& g, const Tile& to) { g.kernel("put")(smuggled, to); }, out[2 + i]);
      g.call([](Graph& g, const Tile& from, const Tile& to) { g.kernel("put")(g.read(from) + 1, to); },
             out[i], out[4 + i]);
      g.call([i](Graph& g, const Tile& to) { g.kernel("put")(i, to); }, out[6 + i]);
      g.kernel("put")(
          g.call([](Graph&, const std::string& text) { return text.size(); }, std::string(i, 'x')),
          out[8 + i]);
    }
  };
  for (const uint32_t n : {7, 8}) {
    rig.bindings = {{"n", detail::Number::of(n)}};
    rig.run(program);
    EXPECT_EQ(rig.outputs["out"], (std::vector<uint32_t>{1, 11, n, n, 2, 12, 0, 1, 0, 1}));
  }
}

TEST(Calls, StayRightWhenTheRecordingsAreFull) {
  Rig rig(2);
  rig.define("add", {Role::Scalar, Role::InOut}, [](Words words) {
    const uint32_t value = words.scalar();
    *words.tensor()[0] += value;
  });
  constexpr uint32_t kLast = kMaxCapturedGraphs + 1;
  bodies_run = 0;
  rig.run([](Graph& g) {
    const Tile sum = g.output<uint32_t>("sum", {});
    const auto add = [](Graph& g, const Tile& to, uint32_t n) {
      ++bodies_run;
      g.kernel("add")(n, to);
    };
    for (uint32_t n = 2; n < 2 * (kLast + 1); ++n) g.call(add, sum, n / 2);
    g.call(add, sum, 1U);  // By now its recording has made room for others.
  });
  EXPECT_EQ(rig.outputs["sum"][0], kLast * (kLast + 1) + 1);
  EXPECT_EQ(bodies_run, static_cast<int>(kLast) + 1);
}

TEST_F(Scheduling, AnEdgeFromATaskWhoseRoomWasReusedHoldsNothingUp) {
  Rig rig(2);
  rig.define("idle", {}, [](Words) {});
  rig.define("open", {}, [&](Words) { ++gate_.count; });
  rig.define("wait", {}, [&](Words) { ticks_.count += gate_.reaches(1) ? 1 : 0; });
  rig.run([](Graph& g) {
    detail::Submission submission;
    submission.kernel = g._runtime().kernel("idle", {});
    std::vector<detail::TaskId> ended(4 * kChunkTasks);
    for (detail::TaskId& task : ended) task = g._runtime().submit(submission);
    submission.after = ended.data();
    submission.after_count = static_cast<uint32_t>(ended.size());
    detail::Submission barrier = submission;
    barrier.kernel = nullptr;
    g._runtime().wait(barrier);

    for (size_t i = 0; i < kChunkTasks; ++i) g.kernel("idle")();
    g.kernel("wait")();  // It lies where one of the ended tasks lay.
    submission.kernel = g._runtime().kernel("open", {});
    g._runtime().submit(submission);
  });
  EXPECT_EQ(ticks_.count, 1);
}

TEST(Views, ReshapeKeepsTheElementsOrIsRefused) {
  Rig rig(1);
  std::vector<std::vector<uint32_t*>> seen;
  rig.define("list", {Role::In}, [&](Words words) { seen.push_back(words.tensor()); });
  rig.run([](Graph& g) {
    const Tile columns = g.temp<uint32_t>({6, 1, 20}).slice(2, 4, 16);
    for (const Shape& shape : {Shape{6, 1, 12}, Shape{6, 12}, Shape{2, 3, 3, 4}, Shape{1, 6, 2, 6, 1}}) {
      g.kernel("list")(columns.reshape(shape));
    }
  });
  EXPECT_THAT(seen, AllOf(testing::SizeIs(4), testing::Each(seen.at(0))));
  EXPECT_THAT(rig.failure_of([](Graph& g) {
    g.temp<uint32_t>({6, 20}).slice(1, 4, 16).reshape({9, 8});
  }),
              HasSubstr("not adjacent in memory"));
}

TEST(RunTrace, SurvivesItsBytesAndRefusesFewer) {
  Rig rig(1);
  define_kernels(rig);
  RunTrace trace;
  rig.run(
      [](Graph& g) {
        random_body(g, g.zeros<uint32_t>({4, 4}), g.zeros<uint32_t>({4, 4}), 1, true, 0);
      },
      &trace);
  const std::string bytes = trace.to_bytes();
  const RunTrace copy = RunTrace::from_bytes(bytes);
  EXPECT_EQ(copy.names, trace.names);
  EXPECT_EQ(order_of_calls(copy), order_of_calls(trace));
  for (size_t size = 0; size < bytes.size(); size += 97) {
    EXPECT_THROW(RunTrace::from_bytes(bytes.substr(0, size)), RunError);
  }
}

}  // namespace
}  // namespace tilestitch::run
