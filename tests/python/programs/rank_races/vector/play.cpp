#include <tilestitch/kernel.h>

#include <pto/pto-inst.hpp>

#include "steps.h"

namespace comm = pto::comm;

using Row = pto::GlobalTensor<int32_t, pto::Shape<1, 1, 1, 1, kRowWords>,
                              pto::Stride<kRowWords, kRowWords, kRowWords, kRowWords, 1>>;

static AICORE void move(int32_t step, Row window, Row own) {
  pto::Tile<pto::TileType::Vec, int32_t, 1, kRowWords> stage;
  TASSIGN(stage, 0);
  if (step == kPut) comm::TPUT(window, own, stage);
  if (step == kAddRow) comm::TPUT<pto::AtomicType::AtomicAdd>(window, own, stage);
  if (step == kGet) TLOAD(stage, window);
  pipe_barrier(PIPE_ALL);
  dsb(DSB_DDR);
}

static AICORE void signal(int32_t step, __gm__ int32_t* word, int32_t value) {
  comm::Signal one(word);
  comm::Signal2D<2, 2> grid(word, 16);
  if (step == kAdd) comm::TNOTIFY(one, value, comm::NotifyOp::AtomicAdd);
  if (step == kSet) comm::TNOTIFY(one, value, comm::NotifyOp::Set);
  if (step == kWait) comm::TWAIT(one, value, comm::WaitCmp::GE);
  if (step == kWaitFor) comm::TWAIT(one, value, comm::WaitCmp::EQ);
  if (step == kWaitForGrid) comm::TWAIT(grid, value, comm::WaitCmp::GE);
  while (step == kTest && !comm::TTEST(one, value, comm::WaitCmp::GE)) {
  }
}

static AICORE void use_plainly(int32_t step, __gm__ int32_t* word, int32_t value) {
  [[maybe_unused]] volatile int32_t loaded = 0;
  if (step == kStorePlainly) *word = value;
  if (step == kLoadPlainly) loaded = *word;
  if (step == kFlush) dcci(word, SINGLE_CACHE_LINE);
  if (step != kPoll) return;
  do {
    dcci(word, SINGLE_CACHE_LINE);
  } while (*word < value);
}

TILESTITCH_KERNEL(ts::In<int32_t> script, ts::In<int32_t> data, ts::InOut<int32_t> first,
                  ts::InOut<int32_t> second, ts::InOut<int32_t> third) {
  for (int64_t index = 0; index < script.shape(0); ++index) {
    const __gm__ int32_t* const row = script.data() + index * kLineWords;
    const Line line = {row[0], row[1], row[2], row[3], row[4]};
    if (line.block >= 0 && line.block != static_cast<int32_t>(get_block_idx())) continue;
    __gm__ int32_t* const word = (line.rank == 0   ? first
                                  : line.rank == 1 ? second
                                                   : third)
                                     .data() +
                                 line.word;
    if (line.step <= kGet) move(line.step, Row(word), Row(data.data()));
    signal(line.step, word, line.value);
    use_plainly(line.step, word, line.value);
    if (line.step == kSyncAll) pto::SYNCALL<pto::SyncCoreType::AIVOnly>();
  }
}
