// What kernels do with other ranks: collectives, asynchronous copies, atomics, and the checks on signals.
#include <gmock/gmock.h>

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <latch>
#include <numeric>
#include <thread>

#include <tilestitch/error.h>
#include <tilestitch_target.h>
#include <pto/pto-inst.hpp>

#include "tiles/check/check.h"
#include "tiles/cores/hazards.h"
#include "tiles/cores/launch.h"

namespace {

using namespace pto;
using comm::NotifyOp;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using testing::ThrowsMessage;

template <class T = float>
using Rows = GlobalTensor<T, Shape<1, 1, 1, DYNAMIC, DYNAMIC>, Stride<1, 1, 1, DYNAMIC, 1>>;
template <class T = float>
using Stage = Tile<TileType::Vec, T, 4, 32, BLayout::RowMajor, DYNAMIC, DYNAMIC>;
using Line = GlobalTensor<float, Shape<1, 1, 1, 1, 16>, Stride<16, 16, 16, 16, 1>>;
using Findings = std::vector<std::string>;

template <class T = float>
Stage<T> stage(int slot, int rows, int cols) {
  Stage<T> tile(rows, cols);
  TASSIGN(tile, 1024 * slot);
  return tile;
}

void run(ts::tiles::KernelCall call, const std::function<void()>& body) {
  const uint64_t word = reinterpret_cast<uintptr_t>(&body);
  call.arguments = &word;
  call.vector[0] = [](const uint64_t* words) { (*reinterpret_cast<const std::function<void()>*>(*words))(); };
  ts::tiles::Launch(call).work(/*tally=*/nullptr, [](bool /*has_run*/) {});
}

void notify(void* word, NotifyOp op = NotifyOp::AtomicAdd) {
  comm::TNOTIFY(comm::Signal(static_cast<int32_t*>(word)), 1, op);
}

void drain() {
  pipe_barrier(PIPE_ALL);
}

// A task that meets other ranks. It has a view of `own`, and none of `peer`.
class Rank : public testing::Test {
 protected:
  static constexpr int kElements = 2048;

  Rank() {
    std::iota(own, own + kElements, 0.0F);
    std::iota(peer, peer + kElements, 5000.0F);
  }

  // Each finding as "error race: message" or "warning signal: message".
  Findings check(const std::function<void()>& body, ts::tiles::KernelCall call = {.outside_signals = true}) {
    ts::tiles::RunCheck run_check([](uint64_t, uint64_t) { return false; });
    ts::tiles::TaskCheck task(
        run_check, ts::ChipId::A2A3,
        {{"own", ts::detail::Role::InOut, 4, own, own, 1, {kElements}, {1}, sizeof own}});
    ts::tiles::Hazards hazards;
    hazards.begin_run(/*keeps_going=*/true);
    call.check = &task;
    call.hazards = &hazards;
    run(call, body);
    Findings findings;
    for (const ts::device::Hazard& each : hazards.take())
      findings.push_back((each.is_error ? "error " : "warning ") +
                         (name_of(each.rule) + (": " + each.message)));
    return findings;
  }

  static void store_ones(float* to) {
    const auto ones = stage(0, 1, 16);
    TEXPANDS(ones, 1), drain();
    Line line(to);
    TSTORE(line, ones);
  }

  static void put(float* to, float* from) { comm::TPUT(Line(to), Line(from), stage(0, 1, 16)); }

  alignas(64) float own[kElements];
  alignas(64) float gap[16] = {};
  alignas(64) float peer[kElements];
};

auto one(const std::string& start, const std::string& part = "") {
  return ElementsAre(AllOf(StartsWith(start), HasSubstr(part)));
}

// Three ranks of 5 x 24 elements, whose root is this one, in the middle. Tiles of 2 x 16 cut them raggedly.
class Collectives : public Rank, public testing::WithParamInterface<std::tuple<bool, bool>> {
 protected:
  static constexpr int kPitch = 32;

  // `instruction` gets one staging tile or two.
  template <class Instruction>
  void make(const Instruction& instruction) {
    const auto with_tiles = [&] {
      auto ping = tile(0), pong = tile(1);
      std::get<1>(GetParam()) ? instruction(ping, pong) : instruction(ping);
      drain();
    };
    EXPECT_THAT(check(with_tiles), IsEmpty());
  }

  Stage<> tile(int slot) const { return is_cut ? stage(slot, 2, 16) : stage(slot, 4, 24); }
  float& at(int rank, int index) { return members[rank].data()[index / 24 * kPitch + index % 24]; }
  int count() const { return rows * 24; }

  const bool is_cut = std::get<0>(GetParam());
  const int rows = is_cut ? 5 : 3;
  Rows<> members[3] = {
      {peer, {rows, 24}, {kPitch}}, {own, {rows, 24}, {kPitch}}, {peer + 512, {rows, 24}, {kPitch}}};
  comm::ParallelGroup<Rows<>> group = comm::ParallelGroup<Rows<>>::Create(members, 3, 1);
  float* const mine = own + 1024;
  Rows<> part{mine, {rows, 24}, {24}}, whole{mine, {3 * rows, 24}, {24}};
};

INSTANTIATE_TEST_SUITE_P(CutAndTwoTiles, Collectives, testing::Combine(testing::Bool(), testing::Bool()));

TEST_P(Collectives, Gather) {
  make([&](auto&... tiles) { comm::TGATHER(group, whole, tiles...); });
  for (int i = 0; i < 3 * count(); ++i) ASSERT_EQ(mine[i], at(i / count(), i % count())) << i;
  EXPECT_EQ(mine[3 * count()], 1024 + 3 * count());
}

TEST_P(Collectives, Scatter) {
  make([&](auto&... tiles) { comm::TSCATTER(group, whole, tiles...); });
  for (int i = 0; i < 3 * count(); ++i) ASSERT_EQ(at(i / count(), i % count()), 1024 + i) << i;
  EXPECT_EQ(peer[24], 5024);
}

TEST_P(Collectives, Broadcast) {
  make([&](auto&... tiles) { comm::TBROADCAST(group, part, tiles...); });
  for (int i = 0; i < 3 * count(); ++i) ASSERT_EQ(at(i / count(), i % count()), 1024 + i % count()) << i;
}

TEST_P(Collectives, Reduce) {
  const auto reduce = [&](comm::ReduceOp op) {
    make([&](auto&... tiles) {
      auto total = tile(2);
      comm::TREDUCE(group, part, total, tiles..., op);
    });
  };
  reduce(comm::ReduceOp::Sum);
  for (int i = 0; i < count(); ++i) ASSERT_EQ(mine[i], at(0, i) + at(1, i) + at(2, i)) << i;
  reduce(comm::ReduceOp::Max);
  for (int i = 0; i < count(); ++i) ASSERT_EQ(mine[i], at(2, i)) << i;
  reduce(comm::ReduceOp::Min);
  for (int i = 0; i < count(); ++i) ASSERT_EQ(mine[i], at(1, i)) << i;

  // The root's 1 is lost only if it comes first.
  at(0, 0) = 1e9, at(1, 0) = -1e9, at(2, 0) = 1;
  group.rootIdx = 2;
  reduce(comm::ReduceOp::Sum);
  EXPECT_EQ(mine[0], 0);
}

TEST_F(Rank, CollectivesRefuseWhatTheChipDoes) {
  Rows<> members[] = {{own, {3, 16}, {16}}, {peer, {3, 16}, {16}}};
  Rows<> result(own + 64, {6, 16}, {16});
  const auto gather = [&](int size, int root) {
    comm::ParallelGroup group(members, size, root);
    Tile<TileType::Vec, float, 2, 16> fixed;
    TASSIGN(fixed, 0);
    comm::TGATHER(group, result, fixed);
  };
  EXPECT_THAT([&] { gather(0, 0); }, ThrowsMessage<ts::RunError>(HasSubstr("no members")));
  EXPECT_THAT([&] { gather(2, 2); }, ThrowsMessage<ts::RunError>(HasSubstr("whose root is 2")));
  EXPECT_THAT([&] { gather(2, 0); }, ThrowsMessage<ts::RunError>(HasSubstr("TGATHER cannot cut 3 x 16")));
}

TEST_F(Rank, ACopyRefusesANegativeExtent) {
  Rows<> from(own, {-1, 16}, {16}), to(peer, {2, 16}, {16});
  auto tile = stage(0, 2, 16);
  EXPECT_THAT([&] { comm::TPUT(to, from, tile); }, ThrowsMessage<ts::RunError>(HasSubstr("negative extent")));
}

TEST_F(Rank, ACollectiveLeavesItsLastStoreInFlight) {
  Line members[] = {own, peer};
  comm::ParallelGroup group(members, 2, 0);
  const auto broadcast = [&] {
    Line source(own + 64);
    auto tile = stage(0, 1, 16);
    comm::TBROADCAST(group, source, tile);
  };
  EXPECT_THAT(check(broadcast), one("error unfinished: TBROADCAST"));
}

TEST_F(Rank, AGridOfSignalsHasItsOwnPitch) {
  int32_t words[] = {1, 1, 0, 1, 1, 0};
  EXPECT_TRUE(comm::TTEST(comm::Signal2D<2, 2>(words, 3), 1, comm::WaitCmp::EQ));
  EXPECT_FALSE(comm::TTEST(comm::Signal2D<2, 2>(words), 1, comm::WaitCmp::EQ));
}

class AsyncCopies : public Rank {
 protected:
  static constexpr ts::tiles::CallSite kOnA5 = {"a5.cpp", 1, ts::ChipId::A5};

  comm::AsyncSession built(uint64_t offset = 0) {
    auto scratch = stage<uint8_t>(3, 1, 32);
    comm::AsyncSession session;
    EXPECT_TRUE(comm::BuildAsyncSession(scratch, &workspace, session, 0, {1024, offset, 1}));
    return session;
  }

  // Gets the peer's first line into our first, and then goes on with `rest`.
  Findings after_get(const std::function<void(comm::AsyncEvent, comm::AsyncSession&)>& rest) {
    return check([&] {
      comm::AsyncSession session = built();
      rest(comm::TGET_ASYNC(first, remote, session), session);
    });
  }

  static void load(Line& line) { TLOAD(stage(0, 1, 16), line), drain(); }

  uint8_t workspace = 0;
  Line first{own}, second{own + 16}, remote{peer};
};

TEST_F(AsyncCopies, MoveTheirRowFromTheSessionsOffset) {
  const auto copy = [&] {
    const comm::AsyncSession session = built(/*offset=*/8);
    EXPECT_TRUE(comm::TPUT_ASYNC(remote, second, session).Wait(session));
  };
  EXPECT_THAT(check(copy), IsEmpty());
  EXPECT_THAT((std::array{peer[1], peer[2], peer[17], peer[18]}), ElementsAre(5001, 18, 33, 5018));
}

TEST_F(AsyncCopies, MustBeWaitedForBeforeTheirDataIsUsed) {
  EXPECT_THAT(after_get([&](auto event, auto session) { event.Wait(session), load(first); }), IsEmpty());
  EXPECT_EQ(own[15], 5015);
  EXPECT_THAT(after_get([&](auto event, auto& session) { load(remote), event.Test(session); }), IsEmpty());
  EXPECT_THAT(after_get([&](auto event, auto& session) { drain(), load(first), event.Wait(session); }),
              one("error race: TLOAD reads", "TGET_ASYNC at"));
  EXPECT_THAT(after_get([&](auto event, auto& session) { store_ones(peer), event.Wait(session); }),
              one("error race: TSTORE writes", "may still be reading"));
}

TEST_F(AsyncCopies, MustBeWaitedForBeforeTheKernelEnds) {
  EXPECT_THAT(after_get([](auto, auto&) {}), one("error unfinished: TGET_ASYNC"));
  const auto next = [&](comm::AsyncSession& session) { return comm::TGET_ASYNC(second, remote, session); };
  EXPECT_THAT(after_get([&](auto, auto& session) { next(session).Wait(session); }), IsEmpty());
  EXPECT_THAT(after_get([&](auto event, auto& session) { next(session), event.Wait(session); }),
              one("error unfinished"));
  const auto await_another_session = [&](auto, auto&) {
    comm::AsyncSession other = built();
    next(other).Wait(other);
  };
  EXPECT_THAT(after_get(await_another_session), one("error unfinished"));
}

TEST_F(AsyncCopies, HaveEndedSixtyFourCopiesLater) {
  const auto load_after = [&](int copies) {
    return after_get([&](comm::AsyncEvent event, auto& session) {
      for (int index = 1; index <= copies; ++index) {
        Line line(own + 16 * index);
        event = comm::TGET_ASYNC(line, remote, session);
      }
      load(first), event.Wait(session);
    });
  };
  EXPECT_THAT(load_after(63), one("error race"));
  EXPECT_THAT(load_after(64), IsEmpty());
}

TEST_F(AsyncCopies, AreNotCoveredByABarrierBetweenBlocks) {
  const auto meet_too_early = [&] {
    const comm::AsyncSession session = built();
    const auto event = get_block_idx() == 0 ? comm::TGET_ASYNC(first, remote, session) : comm::AsyncEvent();
    SYNCALL();
    get_block_idx() == 0 ? void(event.Wait(session)) : load(first);
  };
  EXPECT_THAT(check(meet_too_early, {.blocks = 2}), one("error race", "TGET_ASYNC"));
}

TEST_F(AsyncCopies, PutThroughTheTileOnA5) {
  const auto put_and_wait = [&] {
    const comm::AsyncSession session = built();
    const comm::AsyncEvent event = comm::TPUT_ASYNC(remote, first, session, kOnA5);
    EXPECT_FALSE(event.valid());
    event.Wait(session);
  };
  EXPECT_THAT(check(put_and_wait), one("error unfinished: TPUT_ASYNC is still in flight"));
  EXPECT_EQ(peer[15], 15);
}

TEST_F(AsyncCopies, ReportWhatTheChipRefuses) {
  const comm::AsyncSession empty;
  EXPECT_THAT(check([&] { comm::TPUT_ASYNC(remote, first, empty).Wait(empty); }),
              one("warning operand", "not built"));
  Rows<> gapped(own, {2, 8}, {16});
  const auto put_rows = [&] {
    const comm::AsyncSession session = built();
    comm::TPUT_ASYNC(remote, gapped, session).Wait(session);
  };
  EXPECT_THAT(check(put_rows), one("error operand", "source that is not one dense row"));
}

TEST_F(AsyncCopies, ANotifyOvertakesACopy) {
  EXPECT_THAT(after_get([&](auto event, auto& session) { notify(peer + 64), event.Wait(session); }),
              one("error signal: TNOTIFY can overtake TGET_ASYNC"));
  EXPECT_THAT(after_get([&](auto event, auto& session) { event.Wait(session), notify(peer + 64); }),
              IsEmpty());
}

TEST_F(Rank, ANotifyOvertakesAStoreOrAPut) {
  for (float* const window : {peer, own + 1024}) {
    EXPECT_THAT(check([&] { store_ones(window), notify(window + 64); }),
                one("error signal: TNOTIFY can overtake TSTORE"));
    EXPECT_THAT(check([&] { put(window, own), dsb(DSB_DDR), notify(window + 64); }),
                one("error signal: TNOTIFY can overtake TPUT"));
    EXPECT_THAT(check([&] { put(window, own), drain(), dsb(DSB_DDR), notify(window + 64); }), IsEmpty());
  }
  EXPECT_THAT(check([&] { put(peer, own), notify(peer + 64); }, {}), one("error signal", "overtake TPUT"));
}

TEST_F(Rank, ALaterSignalDoesNotHideOneThatOvertakes) {
  const auto two_signals = [&] {
    put(peer, own), notify(peer + 64);
    put(own + 16, own), notify(own + 64);
    comm::TWAIT(comm::Signal(reinterpret_cast<int32_t*>(own + 64)), 1, comm::WaitCmp::GE);
  };
  EXPECT_THAT(check(two_signals), one("error signal: TNOTIFY can overtake TPUT"));
}

TEST_F(Rank, ANotifyHasNoDsbBeforeIt) {
  const auto missing = one("warning signal: TNOTIFY may reach a peer before", "dsb(DSB_DDR)");
  const auto publish = [&] { store_ones(own), drain(), notify(peer); };
  EXPECT_THAT(check(publish), missing);
  EXPECT_THAT(check(publish, {}), IsEmpty());
  EXPECT_THAT(check([&] { store_ones(own), dsb(DSB_DDR), drain(), notify(peer); }), missing);
  EXPECT_THAT(check([&] { store_ones(own), drain(), dsb(DSB_UB), notify(peer); }), missing);
  EXPECT_THAT(check([&] { store_ones(own), drain(), dsb(DSB_ALL), notify(peer); }), IsEmpty());
}

TEST_F(Rank, ASetSharesItsLine) {
  const auto shared = [](const char* other) {
    return one("error signal: TNOTIFY writes back a whole", other);
  };
  for (float* const window : {peer, own + 1024}) {
    const auto set = [&](int word) { drain(), dsb(DSB_DDR), notify(window + word, NotifyOp::Set); };
    const comm::Signal neighbour(reinterpret_cast<int32_t*>(window + 15));
    EXPECT_THAT(check([&] { set(0), notify(window + 1); }), shared("which TNOTIFY at"));
    EXPECT_THAT(check([&] { comm::TTEST(neighbour, 0, comm::WaitCmp::EQ), set(0); }),
                shared("which TTEST at"));
    EXPECT_THAT(check([&] { put(window + 8, own), set(0); }), shared("which TPUT at"));
    EXPECT_THAT(check([&] { set(3); }), one("warning signal: TNOTIFY sets byte 12 of"));
    EXPECT_THAT(check([&] { put(window + 16, own), set(0), set(32); }), IsEmpty());
    EXPECT_THAT(check([&] { notify(window), notify(window + 1); }), IsEmpty());
    EXPECT_THAT(check([&] { set(0), set(1); }, {}), IsEmpty());
  }
}

TEST_F(Rank, AWordIsSetTwice) {
  EXPECT_THAT(check([&] { notify(peer, NotifyOp::Set), notify(peer, NotifyOp::Set); }),
              one("warning signal: TNOTIFY sets a word that was set"));
  EXPECT_THAT(check([&] { notify(peer), notify(peer); }), IsEmpty());
}

TEST_F(Rank, OnlyATaskThatMeetsPeersLoadsBeyondItsTensors) {
  Line remote(peer);
  const auto load = [&] { TLOAD(stage(0, 1, 16), remote), drain(); };
  EXPECT_THAT(check(load), IsEmpty());
  EXPECT_THAT(check(load, {}), one("error view"));
}

// One page at two addresses, as two processes have a window. The addresses share no lock.
class TwoMappings : public testing::Test {
 protected:
  static constexpr size_t kPage = 64 << 10;

  TwoMappings() {
    EXPECT_EQ(ftruncate(file, kPage), 0);
    for (const size_t offset : {size_t{0}, kPage})
      EXPECT_NE(mmap(pages + offset, kPage, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0),
                MAP_FAILED);
  }
  ~TwoMappings() override { munmap(pages, 2 * kPage), close(file); }

  // Two threads each add 1 to 32 elements and take it away again, and then add it for good.
  template <class T>
  void expect_no_loss(const std::function<void(T* elements, T value)>& add) {
    std::memset(pages, 0, kPage);
    std::latch start(2);
    const auto rank = [&](uint8_t* window) {
      run({.outside_signals = true}, [&] {
        start.arrive_and_wait();
        for (int round = 0; round < 2001; ++round) add(reinterpret_cast<T*>(window), T(1 - round % 2 * 2));
      });
    };
    std::jthread other(rank, pages + kPage);
    rank(pages);
    other.join();
    const T* const sums = reinterpret_cast<T*>(pages);
    EXPECT_THAT(std::vector<float>(sums, sums + 32), Each(2.0F)) << sizeof(T) << " bytes";
  }

  template <class T>
  void expect_atomic() {
    expect_no_loss<T>([](T* elements, T value) {
      std::vector<T> values(32, value);
      comm::TPUT<AtomicType::AtomicAdd>(Rows<T>(elements, {1, 32}, {32}),
                                        Rows<T>(values.data(), {1, 32}, {32}), stage<T>(0, 1, 32));
    });
    expect_no_loss<T>([](T* elements, T value) {
      for (int index = 0; index < 32; ++index) ts::target::atomic_add(elements + index, value, __FILE__, 0);
    });
  }

  const int file = memfd_create("window", MFD_CLOEXEC);
  uint8_t* const pages =
      static_cast<uint8_t*>(mmap(nullptr, 2 * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
};

TEST_F(TwoMappings, LoseNoAddition) {
  expect_atomic<int8_t>();
  expect_atomic<half>();
  expect_atomic<float>();
  expect_atomic<int32_t>();
  expect_atomic<int64_t>();
}

}  // namespace
