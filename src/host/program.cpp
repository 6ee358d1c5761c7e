#include <thread>

#include <fmt/format.h>

#include "host/array_access.h"
#include "host/exports.h"
#include "host/program_state.h"
#include "schedule/clock.h"
#include "schedule/scalar.h"

namespace tilestitch {
namespace {

using host::ArrayAccess;

// Tile instructions move whole rows, so the last axis must be contiguous and none may run backwards.
bool suits_tiles(const Region& region) {
  for (int axis = 0; axis < region.rank; ++axis) {
    const bool is_last = axis == region.rank - 1;
    if (region.shape[axis] > 1 && (is_last ? region.stride[axis] != 1 : region.stride[axis] < 1))
      return false;
  }
  return region.address % region.element_bytes == 0;
}

// The arguments of one run, as the device will get them.
class Bound {
 public:
  Bound(const std::vector<Argument>& arguments, const host::Backend& backend) : arguments_(arguments) {
    request.bindings.reserve(arguments.size());
    request.on_device.reserve(arguments.size());
    for (const Argument& argument : arguments) bind(argument, backend);
  }

  // Also writes back the in-outs that were run on a copy.
  Results collect(schedule::RunResult& run) const {
    Results results;
    for (schedule::RunResult::Tensor& tensor : run.tensors) {
      if (tensor.binding == schedule::RunResult::kNew) {
        results.emplace(std::move(tensor.name), ArrayAccess::adopt(tensor.region, tensor.element));
        continue;
      }
      const Array& given = *arguments_[tensor.binding].tensor;
      const Region& used = request.bindings[tensor.binding].region;
      if (used.address != ArrayAccess::region(given).address)
        host::copy_elements(used, ArrayAccess::region(given));
      results.emplace(std::move(tensor.name), given);
    }
    return results;
  }

  host::RunRequest request;

 private:
  void bind(const Argument& argument, const host::Backend& backend) {
    schedule::Binding& binding = request.bindings.emplace_back();
    binding.name = argument.name;
    binding.number = argument.number;
    binding.optional = argument.optional;
    request.on_device.push_back(argument.tensor && argument.tensor->on_device());
    if (!argument.tensor) return;

    const Array& array = *argument.tensor;
    if (array.on_device() && ArrayAccess::device(array) != &backend) {
      throw ArgumentError(
          fmt::format("argument '{}' is a tensor of another device; make it with this one", argument.name));
    }
    binding.is_tensor = true;
    binding.writable = ArrayAccess::writable(array);
    binding.element = array.element();
    binding.region = ArrayAccess::region(array);
    if (array.on_device()) return;
    if (array.rank() == 0) {
      binding.number =
          schedule::read_number(reinterpret_cast<void*>(binding.region.address), array.element());
    }
    if (!suits_tiles(binding.region) && !overlaps_another(argument)) {
      binding.region = ArrayAccess::region(copies_.emplace_back(array.copy()));
    }
  }

  // A copy would hide from one argument what is written through the other.
  bool overlaps_another(const Argument& argument) const {
    const detail::ByteRange own = detail::byte_range(ArrayAccess::region(*argument.tensor));
    return std::any_of(arguments_.begin(), arguments_.end(), [&](const Argument& other) {
      if (&other == &argument || !other.tensor || other.tensor->on_device()) return false;
      const detail::ByteRange range = detail::byte_range(ArrayAccess::region(*other.tensor));
      return std::max(own.begin, range.begin) < std::min(own.end, range.end);
    });
  }

  const std::vector<Argument>& arguments_;
  std::vector<Array> copies_;
};

std::unique_lock<std::timed_mutex> take_turn(host::Backend& backend, const Interrupter* interrupter) {
  std::unique_lock turn(backend.turn, std::try_to_lock);
  // The system clock, because ThreadSanitizer does not know the call that waits on the steady one.
  while (!turn && !turn.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(20))) {
    if (interrupter != nullptr && interrupter->interrupted()) throw RunError("the run was interrupted");
  }
  return turn;
}

}  // namespace

void Interrupter::interrupt() noexcept {
  ++callers_;
  interrupted_ = true;
  if (host::Backend* backend = running_) backend->interrupt();
  --callers_;
}

Results Program::operator()(const std::vector<Argument>& arguments, const RunOptions& options) const {
  // While it lives, the interrupter reaches the device. Afterwards it cannot hit another thread's run.
  struct Reachable {
    Interrupter* interrupter;
    ~Reachable() {
      if (interrupter == nullptr) return;
      interrupter->running_ = nullptr;
      while (interrupter->callers_ > 0) std::this_thread::yield();
    }
  };

  host::Backend& backend = *state_->backend;
  backend.check_process();
  std::optional<host::Exports> exports;
  if (!options.graph.empty() || !options.trace.empty() || !options.report.empty()) {
    exports.emplace(options, state_->name);
  }
  Bound bound(arguments, backend);
  if (exports) bound.request.journal = &exports->journal;

  schedule::RunResult run;
  int64_t nanos = 0;
  try {
    const auto turn = take_turn(backend, options.interrupter);
    const Reachable reachable{options.interrupter};
    if (options.interrupter != nullptr) {
      bound.request.interrupted = &options.interrupter->interrupted_;
      options.interrupter->running_ = &backend;
    }
    const int64_t start = schedule::now_nanos();
    run = state_->loaded->run(bound.request);
    nanos = schedule::now_nanos() - start;
  } catch (const RunError& failure) {
    if (exports) exports->write_after(failure);
    throw;
  }
  Results results = bound.collect(run);
  {
    const std::lock_guard lock(state_->stats_mutex);
    state_->stats = {run.tasks, run.edges, static_cast<double>(nanos) * 1e-9, run.replayed};
  }
  if (exports) exports->write();
  return results;
}

Stats Program::stats() const {
  const std::lock_guard lock(state_->stats_mutex);
  return state_->stats;
}

}  // namespace tilestitch
