// The AICPU's side of the register protocol with one AICore. See aicore/board.h.
#pragma once

#include <algorithm>

#include "ascend/aicore/board.h"
#include "ascend/aicpu/memory_order.h"
#include "device/chips.h"
#include "schedule/task.h"

namespace tilestitch::ascend {

// The window takes plain 32-bit accesses only: atomics are invalid there, and wider stores can tear.
class CoreLink {
 public:
  enum class State : uint8_t { Called, Running, Finished };

  bool is_open() const { return window_ != 0; }

  // Once the core has written its greeting. It is Running when it has answered.
  void open(const Chip::Hardware& chip, uint64_t window, Assignment* assignment, uint64_t run) {
    chip_ = &chip;
    window_ = window;
    assignment_ = assignment;
    if (chip.fast_path_register != 0) at(chip.fast_path_register) = kOpenFastPath;
    signal(kWelcome | (run & kRunMask));
  }

  void assign(uint64_t entry, const schedule::Task& task, int32_t block, int32_t vector_lane,
              int32_t vector_lanes) {
    assignment_->entry = entry;
    assignment_->block_index = block;
    assignment_->block_count = task.blocks;
    assignment_->vector_lane = vector_lane;
    assignment_->vector_lanes = vector_lanes;
    assignment_->kernel_name = reinterpret_cast<uint64_t>(task.kernel->name.c_str());
    assignment_->task_number = task.number;
    assignment_->is_mixed = task.kernel->cube != 0 && (task.kernel->vector[0] | task.kernel->vector[1]) != 0;
    written_bytes_ =
        std::max(written_bytes_, offsetof(Assignment, words) + task.word_count * sizeof(uint64_t));
    std::copy_n(task.words, task.word_count, assignment_->words);
    signal(signalled_ % kTicketMask + 1);
  }

  // The core is Running when it has answered, and may then be closed.
  // Dirty lines must not outlive the run: the host may free the board, and its copies do not snoop them.
  void stop() {
    signal(kStop);
    if (written_bytes_ != 0) refresh(assignment_, written_bytes_);
  }

  void close() {
    signal(kIdle);
    if (chip_->fast_path_register != 0) at(chip_->fast_path_register) = kCloseFastPath;
    window_ = 0;
  }

  // Of the last thing signalled.
  State state() const {
    const uint32_t value = at(chip_->state_register);
    if ((value & ~kFinished) != signalled_) return State::Called;
    finish_loads();
    return value == signalled_ ? State::Running : State::Finished;
  }

 private:
  static constexpr uint32_t kOpenFastPath = 0xE;
  static constexpr uint32_t kCloseFastPath = 0xF;

  volatile uint32_t& at(uint32_t offset) const {
    return *reinterpret_cast<volatile uint32_t*>(window_ + offset);
  }

  void signal(uint32_t value) {
    finish_stores();
    at(chip_->task_register) = signalled_ = value;
  }

  const Chip::Hardware* chip_ = nullptr;
  uint64_t window_ = 0;
  Assignment* assignment_ = nullptr;
  size_t written_bytes_ = 0;  // Of the assignment.
  uint32_t signalled_ = 0;
};

}  // namespace tilestitch::ascend
