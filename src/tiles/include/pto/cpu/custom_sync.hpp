// PTO's optional helpers for flags between a cube core and its vector cores.
#pragma once

#include <pto/pto-inst.hpp>

namespace pto {

enum CVCommFftsEvent : uint8_t { CV_COMM_CTRL = 12, CV_COMM_RSVD_13, CV_COMM_RSVD_14, CV_COMM_RSVD_15 };
enum CVSyncMode : uint8_t { C_ALL_CORE_SYNC = 0, V_ALL_CORE_SYNC = 0, V_SUBCORES_SYNC = 1, CV_CORE_SYNC = 2 };

inline constexpr int kCvCommSlotBytes = 512, kCvMaxCores = 25;

constexpr uint16_t _getFFTSMsg(CVSyncMode mode, uint16_t id, uint16_t count = 1) {
  return ts::tiles::flag_message(mode, id, count);
}

// A number below kMostCores that the cores of a block share, and no other running block has. On the chip it
// is that of the cluster, but here any number of blocks may run at once.
template <int kSlotBytes = kCvCommSlotBytes, int kMostCores = kCvMaxCores>
int TSYNC_CVID(int /*block*/, __gm__ uint8_t* /*slots*/, const char* file = __builtin_FILE(),
               int line = __builtin_LINE()) {
  const int block = ts::tiles::block_index();
  if (block >= kMostCores) {
    ts::tiles::stop({"TSYNC_CVID", {file, line, ts::kKernelChip}},
                    "is not supported on the CPU device with more blocks than cores. Launch fewer");
  }
  return block;
}

enum class SyncOpType : uint8_t { TSTORE_C2GM, TSTORE_V2GM, TMOV_C2UB, TINSERT_V2L1, TLOAD };

// The producer calls allocate and record, and the consumer wait and free. They use flag_id and the next.
template <SyncOpType kProducer, SyncOpType kConsumer>
struct TSync_Custom {
  static_assert(kProducer != SyncOpType::TLOAD && kConsumer == SyncOpType::TLOAD,
                "TSync_Custom passes from a store or a move to TLOAD");

  static constexpr bool is_c2v = kProducer == SyncOpType::TSTORE_C2GM || kProducer == SyncOpType::TMOV_C2UB;
  static constexpr bool is_v2c = !is_c2v;

  void record() const { send(kProducerPipe, flag_id, is_c2v); }
  void wait() const { receive(kConsumerPipe, flag_id, is_v2c); }
  void allocate() const { receive(kProducerPipe, flag_id + 1, is_c2v); }
  void free() const { send(kPerLane && is_v2c ? PIPE_MTE1 : kConsumerPipe, flag_id + 1, is_v2c); }

  uint16_t flag_id;

 private:
  static constexpr bool kPerLane = ts::tiles::kKernelIsa.flags_per_lane;
  static constexpr pipe_t kProducerPipe = is_c2v ? PIPE_FIX : PIPE_MTE3;
  static constexpr pipe_t kConsumerPipe = kProducer == SyncOpType::TMOV_C2UB      ? PIPE_V
                                          : kProducer == SyncOpType::TINSERT_V2L1 ? PIPE_MTE1
                                                                                  : PIPE_MTE2;

  static void send(pipe_t pipe, int id, bool on_cube) {
    if constexpr (!kPerLane) return ffts_cross_core_sync(pipe, _getFFTSMsg(CV_CORE_SYNC, id));
    set_intra_block(pipe, id);
    if (on_cube) set_intra_block(pipe, id + ts::tiles::kSecondLane);
  }

  static void receive(pipe_t pipe, int id, bool on_cube) {
    if constexpr (!kPerLane) return wait_flag_dev(id);
    wait_intra_block(pipe, id);
    if (on_cube) wait_intra_block(pipe, id + ts::tiles::kSecondLane);
  }
};

}  // namespace pto
