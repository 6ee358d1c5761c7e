// Tells the tile checker what a run's tasks were given, and which of them are ordered.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "cpu/reachability.h"
#include "run/observer.h"
#include "schedule/task.h"
#include "tiles/check/check.h"
#include "tiles/cores/hazards.h"

namespace tilestitch::cpu {

// It must outlive the run's tasks.
class CheckedRun final : public run::Observer {
 public:
  // `is_watched` says whether the kernels report their plain loads and stores. `peers` is null
  // unless the run has other ranks.
  CheckedRun(ChipId chip, bool is_watched, tiles::Hazards& hazards, tiles::PeerLog* peers);

  void on_buffer(const run::Buffer& buffer, bool has_values) override;
  void* on_node(const run::NodeNote& note) override;
  void on_wait() override;
  void on_symmetric(const std::vector<uint64_t>& addresses, int64_t bytes, run::Site site) override;
  void on_exchange_begin(const schedule::Task& task) override;

  // These are called by the threads that run the task. Null if the run is not checked.
  static tiles::TaskCheck* check_of(const schedule::Task& task) {
    if (task.extras == nullptr || task.extras->attachment == nullptr) return nullptr;
    return &*static_cast<Attachment*>(task.extras->attachment)->check;  // NOLINT(*-unchecked-optional-access)
  }
  static void end_blocks(const schedule::Task& task, int32_t blocks);

 private:
  struct Attachment {
    std::optional<tiles::TaskCheck> check;  // Until all the blocks have ended.
    std::atomic<int32_t> blocks_left;
  };

  void add_to_graph(const run::NodeNote& note);
  tiles::PeerStrand add_to_log(const run::NodeNote& note, std::vector<tiles::CheckedView>& views);
  bool ordered(uint64_t earlier, uint64_t later);

  const ChipId chip_;
  const bool is_watched_;
  tiles::Hazards& hazards_;
  tiles::PeerLog* const peers_;
  tiles::RunCheck run_;
  std::deque<Attachment> attachments_;

  // The graph so far, which any thread may search.
  std::mutex mutex_;
  Reachability graph_;
  std::optional<schedule::Node> first_node_;  // The graph's node 0.
  std::vector<Reachability::Node> node_of_task_;
  std::vector<Reachability::Node> predecessors_;
};

}  // namespace tilestitch::cpu
