// One rank's events in one run.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <span>
#include <unordered_map>

#include "tiles/check/check.h"
#include "tiles/cores/kernel_call.h"
#include "tiles/peers/event.h"

namespace tilestitch::tiles {

class TILESTITCH_API PeerLog {
 public:
  // A send, a receive or a collective.
  struct Exchange {
    enum class Kind : uint8_t { Send, Receive, Collective };

    Kind kind;
    int peer;
    uint64_t number;
    TaskName task;
    std::span<const CheckedView> views;
  };

  // What one g.symmetric has made.
  struct Tensor {
    int64_t first_place, pitch;  // The ranks' copies follow each other.
    TaskName call;
  };

  // `tickets` is shared by the ranks of this host.
  PeerLog(int rank, int ranks, std::atomic<uint64_t>& tickets)
      : rank_(rank), ranks_(ranks), tickets_(tickets) {}

  // The thread that submits calls these, in written order. Nodes are those of the run's graph.

  // `addresses` are by rank, and 0 for one of another host.
  void add_symmetric(const std::vector<uint64_t>& addresses, int64_t bytes, const TaskName& call);
  // Fills in where a symmetric view lies.
  void locate(CheckedView& view) const;
  // A kernel that takes symmetric memory. Gives its strand.
  uint32_t add_kernel(const TaskName& task);
  // Any other node. `exchange` is null unless the node is an exchange.
  void add_node(uint64_t node, std::span<const uint64_t> predecessors, const Exchange* exchange);
  // The program has waited for the last node.
  void add_wait() { awaited_ = last_lane_; }

  // These are for any thread.
  uint64_t draw_ticket() { return ++tickets_; }
  uint64_t next_ticket() const { return tickets_ + 1; }
  void add(uint32_t strand, PeerEvent event, const Instruction& instruction);
  // The order among some task's cores is not known, so the log is of no use.
  void give_up();

  // The rest is for when the run has ended.

  std::string to_bytes() const;
  // Nothing if the rank had too many events, or gave up.
  static std::optional<Strands> from_bytes(std::string_view bytes);

  int rank() const { return rank_; }
  const TaskName& task_of(uint32_t strand) const { return tasks_[strand]; }
  const Instruction& instruction_at(uint32_t site) const { return instructions_[site]; }
  const std::vector<Tensor>& tensors() const { return tensors_; }

 private:
  struct Copy {
    int64_t place;
    int rank;
  };

  void begin_stage(bool has_exchanges);
  uint32_t add_strand(const TaskName& task);
  void add_exchange(uint32_t strand, uint32_t lane, const Exchange& exchange);

  const int rank_, ranks_;
  std::atomic<uint64_t>& tickets_;
  std::vector<Tensor> tensors_;
  std::map<int64_t, Copy> copies_;  // By address.
  std::vector<TaskName> tasks_;     // By strand.

  uint32_t stage_ = 0;
  bool has_exchanges_ = false;
  uint32_t lanes_ = 0;
  std::unordered_map<uint64_t, uint32_t> lane_of_node_;  // Of those that are or follow the stage's exchanges.
  std::optional<uint32_t> last_lane_, awaited_;

  std::mutex mutex_;  // Guards what follows.
  Strands strands_;
  size_t events_ = 0;
  std::vector<Instruction> instructions_;  // By site.
  std::map<std::tuple<const void*, const void*, int32_t>, uint32_t> sites_;
};

}  // namespace tilestitch::tiles
