// Collects what one program's kernels do that would be wrong on a chip, run by run.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include <tilestitch/detail/abi.h>
#include <tilestitch/error.h>

#include "tiles/cores/allowances.h"

namespace tilestitch::tiles {

// During a run, any thread may use it.
class TILESTITCH_API Hazards {
 public:
  // Gives the line of an address in a kernel's machine code.
  using Locate = std::function<device::SourceLine(const void* code)>;

  explicit Hazards(std::string folder = ".", Locate locate = {});

  // If the run `keeps_going`, only a fatal error stops it.
  void begin_run(bool keeps_going);

  // Once the run's tasks have ended, there is nothing left to stop.
  void keep_going() { keeps_going_ = true; }

  // Begins a run, and however that ends, appends its hazards to `found`.
  class Run {
   public:
    Run(Hazards& hazards, bool keeps_going, std::vector<device::Hazard>& found)
        : hazards_(hazards), found_(found) {
      hazards.begin_run(keeps_going);
    }
    ~Run() {
      std::vector<device::Hazard> taken = hazards_.take();
      std::ranges::move(taken, std::back_inserter(found_));
    }

   private:
    Hazards& hazards_;
    std::vector<device::Hazard>& found_;
  };

  // Differs for each run of any program.
  uint64_t run() const { return run_; }

  // Keeps the first for each rule and pair of lines. Throws RunError if the kernel must not go on.
  void add(device::Hazard hazard, bool is_fatal = false);

  // What `add` threw at a task. That aborts the kernel if it comes within a destructor or a noexcept
  // function.
  std::optional<RunError> stop_of(uint64_t task);

  // Of those of this run that fail it.
  std::optional<device::Hazard> first_error();

  // Those of this run, by task.
  std::vector<device::Hazard> take();

  device::SourceLine locate(const void* code) const;

 private:
  using Key = std::tuple<device::Rule, bool, std::string, std::string>;

  const Locate locate_;
  uint64_t run_;
  bool keeps_going_ = false;
  std::atomic<bool> has_any_ = false;

  std::mutex mutex_;  // Guards what follows.
  Allowances allowances_;
  std::set<Key> of_this_run_, of_any_run_;
  std::vector<device::Hazard> hazards_;
  std::map<uint64_t, RunError> stops_;  // Of this run, by task.
};

}  // namespace tilestitch::tiles
