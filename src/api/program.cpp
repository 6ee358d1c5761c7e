#include <thread>

#include "api/bound_arguments.h"
#include "api/exports.h"
#include "api/program_state.h"
#include "compile/engine.h"
#include "schedule/clock.h"

namespace tilestitch {
namespace {

void pass_on_warnings(device::LoadedProgram& program, const RunOptions& options) {
  for (const std::string& message : program.take_warnings())
    compile::warn_user({.warn = options.warn}, message);
}

}  // namespace

void Interrupter::interrupt() noexcept {
  ++callers_;
  interrupted_ = true;
  if (device::Backend* backend = running_) backend->interrupt();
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

  const std::shared_ptr<State> alive = state_;  // exit() may destroy a static Program during its run.
  device::Backend& backend = *alive->backend;
  std::unique_ptr<api::Exports> exports;
  if (!options.graph.empty() || !options.trace.empty() || !options.report.empty()) {
    exports = std::make_unique<api::Exports>(options, alive->name);
  }
  // Before any argument is copied: an earlier run may still be writing it.
  device::Turn turn = backend.take_turn(options.interrupter);
  api::BoundArguments bound(arguments, backend, *alive->loaded);
  if (exports) bound.request.trace = &exports->trace;

  run::RunResult run;
  int64_t nanos = 0;
  try {
    const device::Turn held = std::move(turn);
    const Reachable reachable{options.interrupter};
    if (options.interrupter != nullptr) {
      bound.request.interrupted = &options.interrupter->interrupted_;
      options.interrupter->running_ = &backend;
    }
    const int64_t start = schedule::now_nanos();
    run = bound.run(*alive->loaded);
    nanos = schedule::now_nanos() - start;
  } catch (const RunError& failure) {
    pass_on_warnings(*alive->loaded, options);
    if (exports) exports->write_after(failure);
    throw;
  } catch (const ArgumentError& failure) {
    if (exports && !exports->trace.nodes.empty()) exports->write_after(failure);
    throw;
  }
  Results results = bound.collect(run);
  {
    const std::lock_guard lock(alive->stats_mutex);
    alive->stats = {run.tasks, run.edges, static_cast<double>(nanos) * 1e-9, run.replayed};
  }
  if (exports) exports->write();
  pass_on_warnings(*alive->loaded, options);
  return results;
}

Stats Program::stats() const {
  // In a forked child nothing can change them, and a thread that is gone may hold the lock.
  if (state_->backend->is_inherited()) return state_->stats;
  const std::lock_guard lock(state_->stats_mutex);
  return state_->stats;
}

}  // namespace tilestitch
