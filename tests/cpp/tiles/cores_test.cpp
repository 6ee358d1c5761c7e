// Cores that wait for each other: queues, flags, barriers, deadlocks, and threads that share a launch.
#include <gmock/gmock.h>

#include <atomic>
#include <numeric>
#include <random>
#include <thread>

#include <tilestitch/error.h>
#include <tilestitch/kernel.h>
#include <tilestitch_launch.h>
#include <pto/pto-inst.hpp>

#include "tiles/check/check.h"
#include "tiles/cores/launch.h"
#include "tiles/cores/resident.h"

namespace {

using namespace pto;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;
using ts::tiles::CallSite;

constexpr CallSite kOnA2A3 = {"a2a3.cpp", 1, ts::ChipId::A2A3};
constexpr CallSite kOnA5 = {"a5.cpp", 1, ts::ChipId::A5};

using Global = GlobalTensor<float, Shape<1, 1, 1, DYNAMIC, DYNAMIC>, Stride<1, 1, 1, DYNAMIC, 1>>;
using Part = Tile<TileType::Vec, float, 16, 16, BLayout::RowMajor, DYNAMIC, DYNAMIC>;
using Acc = TileAcc<float, 16, 16>;
using Mat = Tile<TileType::Mat, float, 16, 16, BLayout::ColMajor, 16, 16, SLayout::RowMajor>;

// Runs the same body on every core of `call`, from several threads.
void run_on_threads(ts::tiles::KernelCall call, int threads, const std::function<void()>& body,
                    const ts::tiles::Launch::Idle& idle = {}) {
  const uint64_t word = reinterpret_cast<uintptr_t>(&body);
  call.arguments = &word;
  call.vector[0] = [](const uint64_t* words) { (*reinterpret_cast<const std::function<void()>*>(*words))(); };
  if (call.cube != nullptr) call.cube = call.vector[1] = call.vector[0];
  ts::tiles::Launch launch(call);
  std::vector<std::exception_ptr> errors(threads);
  std::vector<std::thread> workers;
  workers.reserve(threads);
  for (std::exception_ptr& error : errors) {
    workers.emplace_back([&] {
      try {
        launch.work(/*tally=*/nullptr, idle);
      } catch (...) {
        error = std::current_exception();
      }
    });
  }
  for (std::thread& worker : workers) worker.join();
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

ts::tiles::KernelCall mixed(int blocks) {
  return {.cube = [](const uint64_t*) {}, .blocks = blocks};
}

// The cube sends eleven tiles, the lanes add their number and send them back, with several under way at once.
template <TileSplitAxis kSplit>
void expect_round_trips(CallSite site, bool has_ring) {
  constexpr int kTiles = 11;
  using Pipe = TPipe<2, DIR_BOTH, 1024, 4>;
  std::vector<float> ring(2 * 4 * 256), returned(kTiles * 256);
  void* const memory = has_ring ? ring.data() : nullptr;
  const auto cube = [&] {
    Pipe pipe(memory, 0, 0, site);
    Acc acc;
    TASSIGN(acc, 0);
    for (int step = 0; step < kTiles + 2; ++step) {
      for (int i = 0; i < 256; ++i) acc.data()[i] = static_cast<float>(step * 256 + i);
      if (step < kTiles) TPUSH<Pipe, Acc, kSplit>(pipe, acc, 0, site);
      if (step < 2) continue;
      Mat mat;
      TPOP<Pipe, Mat, kSplit>(pipe, mat, 0, site);
      for (int i = 0; i < 256; ++i)
        returned[(step - 2) * 256 + i] = mat.data()[i % 16 / 8 * 128 + i / 16 * 8 + i % 8];
      TFREE<Pipe, kSplit>(pipe, site);
    }
  };
  const auto vector = [&] {
    const auto lane = static_cast<int>(get_subblockid());
    const bool idle = kSplit == TILE_NO_SPLIT && lane == 1;
    if (idle && site.chip == ts::ChipId::A5) return;
    Pipe pipe(memory, 0, 0, site);
    for (int step = 0; step < kTiles; ++step) {
      Part part(idle ? 0 : kSplit == TILE_UP_DOWN ? 8 : 16, kSplit == TILE_LEFT_RIGHT ? 8 : 16);
      TPOP<Pipe, Part, kSplit>(pipe, part, lane, site);
      TADDS(part, part, 0.5F * static_cast<float>(lane));
      TPUSH<Pipe, Part, kSplit>(pipe, part, lane, site);
      TFREE<Pipe, kSplit>(pipe, site);
    }
  };
  ts::launch(1, cube, vector);
  for (int i = 0; i < kTiles * 256; ++i) {
    const bool second = kSplit == TILE_UP_DOWN ? i % 256 >= 128 : kSplit == TILE_LEFT_RIGHT && i % 16 >= 8;
    ASSERT_EQ(returned[i], i + (second ? 0.5 : 0)) << site.file << ", split " << int{kSplit};
  }
}

TEST(Queue, CarriesTilesBothWays) {
  for (const auto& [site, has_ring] : {std::pair(kOnA2A3, true), {kOnA2A3, false}, {kOnA5, false}}) {
    expect_round_trips<TILE_NO_SPLIT>(site, has_ring);
    expect_round_trips<TILE_UP_DOWN>(site, has_ring);
    expect_round_trips<TILE_LEFT_RIGHT>(site, has_ring);
  }
}

// One pop frees a slot of four, but credits come in twos.
TEST(Queue, DeadlocksWhereTheDeviceWould) {
  using Pipe = TPipe<0, DIR_C2V, 1024, 4>;
  const auto cube = [] {
    Pipe pipe(nullptr, 0, 0);
    Acc acc;
    TASSIGN(acc, 0);
    for (int step = 0; step < 5; ++step) TPUSH<Pipe, Acc, TILE_UP_DOWN>(pipe, acc);
  };
  const auto vector = [] {
    Pipe pipe(nullptr, 0, 0);
    Part part(8, 16);
    TPOP<Pipe, Part, TILE_UP_DOWN>(pipe, part);
  };
  EXPECT_THAT(
      [&] { ts::launch(1, cube, vector); },
      ThrowsMessage<ts::RunError>(AllOf(HasSubstr("deadlock"), HasSubstr("the cube core waits in TPUSH at"),
                                        HasSubstr("cores_test.cpp:"), HasSubstr("vector core 1 has ended"))));
}

TEST(Flags, OrderEveryCoreOfTwentyFourClusters) {
  for (const int threads : {1, 3}) {
    std::vector<int> rounds(72);
    run_on_threads(mixed(24), threads, [&] {
      for (int round = 1; round <= 20; ++round) {
        rounds[get_coreid()] = round;
        SYNCALL<SyncCoreType::Mix>();
        EXPECT_EQ(std::accumulate(rounds.begin(), rounds.end(), 0), 72 * round);
        ffts_cross_core_sync(PIPE_MTE3, 1 + 16 * 0 + 256 * 3);  // All cores of this kind,
        wait_flag_dev(3);
        ffts_cross_core_sync(PIPE_MTE3, 1 + 16 * 2 + 256 * 4);  // then the other kind in this cluster.
        wait_flag_dev(4);
      }
    });
  }
}

TEST(Flags, DeadlockAcrossThreadsIsReported) {
  const auto all_but_one = [] {
    if (get_block_idx() != 5) SYNCALL();
  };
  for (const int threads : {1, 3}) {
    EXPECT_THAT([&] { run_on_threads({.blocks = 8}, threads, all_but_one); },
                ThrowsMessage<ts::RunError>(HasSubstr("waits in SYNCALL")));
  }
  EXPECT_THAT([] { ts::launch(129, {}, [] { SYNCALL(); }); },
              ThrowsMessage<ts::RunError>(HasSubstr("Only 128 of the 129 blocks")));
}

TEST(Signals, LetEarlierBlocksWaitForLaterOnes) {
  for (const int threads : {1, 2}) {
    int32_t ended = 0;
    run_on_threads({.blocks = 12}, threads, [&] {
      const auto after = static_cast<int32_t>(11 - get_block_idx());
      if (after % 2 == 0) comm::TWAIT(comm::Signal(&ended), after, comm::WaitCmp::EQ);
      while (std::atomic_ref(ended).load() != after) dcci(&ended, SINGLE_CACHE_LINE);
      comm::TNOTIFY(comm::Signal(&ended), 1, comm::NotifyOp::AtomicAdd);
    });
    EXPECT_EQ(ended, 12);
  }
}

TEST(Signals, FromOutsideAreNoDeadlock) {
  int32_t signal = 0;
  std::atomic<int> idles = 0;
  const auto wait = [&] { comm::TWAIT(comm::Signal(&signal), 1, comm::WaitCmp::GE); };
  EXPECT_THAT([&] { run_on_threads({}, 1, wait); }, ThrowsMessage<ts::RunError>(HasSubstr("waits in TWAIT")));

  const std::jthread outside([&] {
    while (idles < 3) std::this_thread::yield();
    comm::TNOTIFY(comm::Signal(&signal), 1, comm::NotifyOp::Set);
  });
  const auto wait_twice = [&] {
    ts::tiles::wait_until([](const void* count) { return *static_cast<const std::atomic<int>*>(count) > 0; },
                          &idles);
    wait();
  };
  run_on_threads({.outside_signals = true}, 1, wait_twice, [&](bool /*have_run*/) { ++idles; });
}

TEST(Launch, SurfacesWhatACoreThrowsAndRecovers) {
  const auto one_throws = [] {
    if (get_block_idx() == 3) throw std::logic_error("from a core");
    SYNCALL();
  };
  EXPECT_THROW(run_on_threads({.blocks = 6}, 3, one_throws), std::logic_error);
  EXPECT_THROW(ts::launch(6, {}, one_throws), std::logic_error);
  int ended = 0;
  ts::launch(6, {}, [&] { SYNCALL(), ++ended; });
  EXPECT_EQ(ended, 6);
}

// The rows cross the edges of the locks' ranges.
TEST(Atomics, StoresAndScalarAddsLoseNothing) {
  constexpr int kStride = 1021;
  std::vector<float> total(16 * kStride);
  ts::tiles::RunCheck run([](uint64_t, uint64_t) { return false; });
  ts::tiles::TaskCheck task(
      run, ts::ChipId::A2A3,
      {{"total", ts::detail::Role::Accum, 4, total.data(), total.data(), 2, {16, 16}, {kStride, 1}}});
  run_on_threads({.blocks = 2000, .check = &task}, 3, [&] {
    Part ones(16, 16);
    TASSIGN(ones, 0);
    TEXPANDS(ones, 1);
    pipe_barrier(PIPE_ALL);
    Global sums(total.data(), {16, 16}, {kStride});
    TSTORE<Part, Global, AtomicType::AtomicAdd>(sums, ones);
    for (int row = 0; row < 16; ++row)
      ts::target::atomic_add(&total[row * kStride + row], 1.0F, __FILE__, __LINE__);
    pipe_barrier(PIPE_ALL);
  });
  for (int i = 0; i < 256; ++i) ASSERT_EQ(total[i / 16 * kStride + i % 16], i / 16 == i % 16 ? 4000 : 2000);
}

// A load or a store of a rectangle by one of two lanes. Between one phase and the next, the lanes meet.
struct LaneStep {
  int phase, lane;
  bool stores;
  int row, col, rows, cols;

  bool races_with(const LaneStep& other) const {
    const bool overlaps = row < other.row + other.rows && other.row < row + rows &&
                          col < other.col + other.cols && other.col < col + cols;
    return overlaps && phase == other.phase && lane != other.lane && (stores || other.stores);
  }
};

bool checker_reports(const std::vector<LaneStep>& steps, int phases) {
  std::vector<float> y(16 * 16);
  ts::tiles::RunCheck run([](uint64_t, uint64_t) { return false; });
  ts::tiles::TaskCheck task(run, ts::ChipId::A2A3,
                            {{"y", ts::detail::Role::InOut, 4, y.data(), nullptr, 2, {16, 16}, {16, 1}}});
  const auto body = [&] {
    if (ts::tiles::core_number() % 3 == 0) return;
    for (int phase = 0; phase < phases; ++phase) {
      for (const LaneStep& step : steps) {
        if (step.phase != phase || step.lane != get_subblockid()) continue;
        const Global place(&y[16 * step.row + step.col], {step.rows, step.cols}, {16});
        Part tile(step.rows, step.cols);
        TASSIGN(tile, 0);
        TEXPANDS(tile, step.lane);
        pipe_barrier(PIPE_ALL);
        step.stores ? TSTORE(place, tile) : TLOAD(tile, place);
        pipe_barrier(PIPE_ALL);
      }
      ffts_cross_core_sync(PIPE_MTE3, 1 + 16 * 1);
      wait_flag_dev(0);
    }
  };
  try {
    run_on_threads({.cube = [](const uint64_t*) {}, .check = &task}, 1, body);
    return false;
  } catch (const ts::RunError& error) {
    EXPECT_THAT(error.what(), HasSubstr("races with"));
    return true;
  }
}

TEST(CheckedLanes, RaceExactlyWhenTheyConflictBetweenMeetings) {
  constexpr int kPhases = 3;
  constexpr int kPrograms = 600;
  std::mt19937 random(7);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  int racy = 0;
  for (int program = 0; program < kPrograms; ++program) {
    std::vector<LaneStep> steps(8);
    bool races = false;
    for (LaneStep& step : steps) {
      step = {below(kPhases), below(2), below(2) == 0, below(16), below(16)};
      step.rows = 1 + below(16 - step.row);
      step.cols = 1 + below(16 - step.col);
    }
    for (const LaneStep& a : steps) {
      for (const LaneStep& b : steps) races |= a.races_with(b);
    }
    ASSERT_EQ(checker_reports(steps, kPhases), races) << "program " << program;
    racy += races ? 1 : 0;
  }
  EXPECT_GT(racy, kPrograms / 5);
  EXPECT_LT(racy, kPrograms * 4 / 5);
}

using Counter = GlobalTensor<int32_t, Shape<1, 1, 1, 1, 1>, Stride<1, 1, 1, 1, 1>>;

TEST(Cores, ASoftBarrierHoldsEveryCoreInEachRound) {
  constexpr int kBlocks = 5, kRounds = 4;
  int32_t word = 0;
  std::atomic<int> arrivals = 0;
  run_on_threads(mixed(kBlocks), 2, [&] {
    Counter counter(&word);
    for (int round = 1; round <= kRounds; ++round) {
      ++arrivals;
      SYNCALL<SyncAllMode::Soft, SyncCoreType::Mix>(counter);
      EXPECT_GE(arrivals, 3 * kBlocks * round);
    }
  });
  EXPECT_EQ(word, 3 * kBlocks * kRounds);
}

TEST(Cores, AnEventFromTheVectorCoresHoldsTheCube) {
  using Moved = Event<Op::TMOV_V2M, Op::TMOV_M2L, false>;
  int moves = 0, seen = 0;
  const auto cube = [&] {
    Moved().Wait<3>();
    seen = moves;
  };
  ts::launch(1, cube, [&] {
    ++moves;
    Moved().Record<3>();
  });
  EXPECT_EQ(seen, 2);
}

TEST(Cores, AStoreToTheAddressOfTheFlagsSendsOne) {
  uint16_t flags = 0;
  const auto vector = [&] {
    set_ffts_base_addr(reinterpret_cast<uintptr_t>(&flags));
    st_dev(getFFTSMsg(2, 4), &flags, 0);
  };
  ts::launch(
      1, [] { wait_flag_dev(4); }, vector);
  EXPECT_EQ(flags, 0);
}

TEST(Cores, TgetFailsUnderItsOwnName) {
  float values[16] = {};
  Global small(values, {1, 8}, {8}), large(values, {2, 8}, {8});
  Part stage(1, 8);
  EXPECT_THAT([&] { comm::TGET(small, large, stage); },
              ThrowsMessage<ts::RunError>(HasSubstr("TGET is given")));
}

}  // namespace
