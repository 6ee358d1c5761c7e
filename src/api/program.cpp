#include <thread>

#include <fmt/core.h>

#include "api/bound_arguments.h"
#include "api/exports.h"
#include "api/program_state.h"
#include "compile/engine.h"
#include "schedule/clock.h"

namespace tilestitch {
namespace {

using Hazards = std::vector<device::Hazard>;

void pass_on_warnings(const Hazards& hazards, const RunOptions& options) {
  for (const device::Hazard& hazard : hazards) {
    if (hazard.warns()) compile::warn_user({.warn = options.warn}, hazard.text());
  }
}

// A line for each error that the run went past. `failure` is what stopped it, if anything did.
std::string list_errors(const Hazards& hazards, std::string_view failure = "") {
  std::string lines;
  size_t count = 0;
  for (const device::Hazard& hazard : hazards) {
    if (!hazard.fails_run() || failure.ends_with(hazard.cause())) continue;
    lines += "\n" + hazard.text();
    ++count;
  }
  if (count == 0) return "";
  return fmt::format("the check found {} {}:{}", count, count == 1 ? "error" : "errors", lines);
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
  if (!options.findings.empty() && !backend.checks)
    throw ArgumentError("findings lists what check finds; open the device with check (--check)");
  Hazards hazards;
  device::Estimate estimate;
  std::unique_ptr<api::Exports> exports;
  if (api::Exports::are_wanted(options))
    exports = std::make_unique<api::Exports>(options, alive->name, hazards, estimate);
  const auto report = [&](const RunError& failure) {
    if (exports) exports->write_after(failure);
    pass_on_warnings(hazards, options);
  };

  // Before any argument is copied: an earlier run may still be writing it.
  device::Turn turn = backend.take_turn(options.interrupter);
  api::BoundArguments bound(arguments, backend, *alive->loaded);
  if (exports) exports->prepare(bound.request);
  bound.request.inspection.stops_at_nan = backend.stops_at_nan;
  bound.request.estimate = &estimate;
  bound.request.hazards = &hazards;
  bound.request.keeps_going = backend.keeps_going || !options.findings.empty();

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
    nanos = schedule::now_nanos() - start - run.untimed_nanos;
  } catch (const RunError& failure) {
    const std::string errors = bound.request.keeps_going ? list_errors(hazards, failure.what()) : "";
    if (!errors.empty()) {
      const RunError both(fmt::format("{}\nBefore that, {}", failure.what(), errors), failure.code());
      report(both);
      throw RunError(both);
    }
    report(failure);
    throw;
  } catch (const ArgumentError& failure) {
    if (exports && exports->have_content()) exports->write_after(failure);
    throw;
  }
  Results results = bound.collect(run);
  if (const std::string errors = list_errors(hazards); !errors.empty()) {
    report(RunError(errors));
    throw RunError(errors);
  }
  {
    const auto reused = static_cast<uint32_t>(std::min<uint64_t>(run.reused, UINT32_MAX));
    const std::lock_guard lock(alive->stats_mutex);
    alive->stats = {run.tasks,       run.edges, static_cast<double>(nanos) * 1e-9,
                    run.replayed,    reused,    estimate.seconds,
                    estimate.kernels};
  }
  if (exports) exports->write();
  pass_on_warnings(hazards, options);
  if (exports) exports->check_dumped(run.tasks);
  return results;
}

Stats Program::stats() const {
  // In a forked child nothing can change them, and a thread that is gone may hold the lock.
  if (state_->backend->is_inherited()) return state_->stats;
  const std::lock_guard lock(state_->stats_mutex);
  return state_->stats;
}

}  // namespace tilestitch
