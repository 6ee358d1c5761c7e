#include "api/execution.h"

#include <thread>

#include <fmt/core.h>

#include "api/bound_arguments.h"
#include "compile/engine.h"
#include "schedule/clock.h"

namespace tilestitch {
namespace {

// A line for each error that the run went past. `failure` is what stopped it, if anything did.
std::string list_errors(const std::vector<device::Hazard>& hazards, std::string_view failure = "") {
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
  if (device::Backend* backend = running_) {
    if (backend->membership) backend->membership->is_stopped = true;
    backend->interrupt();
  }
  --callers_;
}

namespace detail {

Execution::Execution(ProgramState& program, const std::vector<Argument>& arguments, const RunOptions& options)
    : program_(program),
      arguments_(arguments),
      options_(options),
      hold_(prepare()),
      turn_(program.backend->turns(), device::Turn::Kind::Run, [this] { return uses(); }) {}

std::vector<device::Turn::Use> Execution::uses() const {
  std::vector<device::Turn::Use> uses;
  for (const Argument& argument : arguments_) {
    if (argument.tensor) uses.push_back({&*argument.tensor, program_.interface.may_write(argument)});
  }
  return uses;
}

std::unique_ptr<device::StreamHold> Execution::prepare() try {
  device::Backend& backend = *program_.backend;
  if (backend.membership && program_.interface.uses_group) group_run_.emplace(*backend.membership);
  if (!options_.findings.empty() && !backend.checks)
    throw ArgumentError("findings lists what check finds; open the device with check (--check)");
  if (api::Exports::are_wanted(options_)) make_exports();
  return options_.stream ? backend.hold_stream(*options_.stream) : nullptr;
} catch (const Error&) {
  fail_before_run();
}

// Within a handler. The other ranks are waiting, and get the cause.
void Execution::fail_before_run() {
  std::rethrow_exception(group_run_ ? group_run_->fail(/*was_interrupted=*/true) : std::current_exception());
}

void Execution::make_exports() {
  exports_ =
      std::make_unique<api::Exports>(options_, program_.device.rank(), program_.name, hazards_, estimate_);
}

Results Execution::perform() {
  // Before any argument is copied: earlier work may still be writing it.
  try {
    turn_.wait(options_.interrupter);
    if (hold_) hold_->await_earlier_work(options_.interrupter);
  } catch (const Error&) {
    fail_before_run();
  }

  Results results;
  try {
    results = run_in_turn();
  } catch (const RunError& failure) {
    const bool kept_going = program_.backend->keeps_going || !options_.findings.empty();
    const std::string errors = kept_going ? list_errors(hazards_, failure.what()) : "";
    if (!errors.empty()) {
      const RunError both(fmt::format("{}\nBefore that, {}", failure.what(), errors), failure.code());
      report(both);
      throw RunError(both);
    }
    report(failure);
    throw;
  } catch (const ArgumentError& failure) {
    if (exports_ && exports_->have_content()) exports_->write_after(failure);
    throw;
  }
  if (const std::string errors = list_errors(hazards_); !errors.empty()) {
    report(RunError(errors));
    throw RunError(errors);
  }
  {
    const std::lock_guard lock(program_.stats_mutex);
    program_.stats = stats_;
  }
  if (exports_) exports_->write();
  pass_on_warnings();
  if (exports_) exports_->check_dumped(stats_.tasks);
  return results;
}

Results Execution::run_in_turn() {
  // When it ends, the interrupter cannot hit the run that follows, and the caller's stream goes on.
  struct InTurn {
    Execution& execution;
    ~InTurn() {
      if (Interrupter* const interrupter = execution.options_.interrupter) {
        interrupter->running_ = nullptr;
        while (interrupter->callers_ > 0) std::this_thread::yield();
      }
      if (execution.group_run_) execution.group_run_->end();
      execution.hold_.reset();
      execution.turn_.leave();
    }
  } const in_turn{*this};

  if (options_.interrupter != nullptr) options_.interrupter->running_ = program_.backend;
  return group_run_ ? run_with_group() : run_on_device();
}

// If any rank is to write a file, all are traced, and then settle who writes what.
Results Execution::run_with_group() {
  const auto is_interrupted = [this] {
    return options_.interrupter != nullptr && options_.interrupter->interrupted();
  };
  bool shares_exports = false;
  Results results;
  std::exception_ptr failure;
  try {
    shares_exports = group_run_->begin(/*is_traced=*/exports_ != nullptr, is_interrupted);
    if (shares_exports && !exports_) make_exports();
    if (shares_exports) exports_->trace_anyway();
    results = run_on_device();
  } catch (const std::exception&) {
    failure = group_run_->fail(is_interrupted());
  }
  if (shares_exports)
    exports_->share(*program_.backend->membership, /*shares_clock=*/program_.backend->name.is_cpu);
  if (failure) std::rethrow_exception(failure);
  return results;
}

Results Execution::run_on_device() {
  device::Backend& backend = *program_.backend;
  api::BoundArguments bound(arguments_, backend, program_.interface);
  if (exports_) exports_->prepare(bound.request);
  bound.request.inspection.stops_at_nan = backend.stops_at_nan;
  bound.request.estimate = &estimate_;
  bound.request.hazards = &hazards_;
  bound.request.keeps_going = backend.keeps_going || !options_.findings.empty();
  if (options_.interrupter != nullptr) bound.request.interrupted = &options_.interrupter->interrupted_;
  if (group_run_) {
    bound.request.is_of_group = true;
    bound.request.interrupted = &backend.membership->is_stopped;
  }
  const int64_t start = schedule::now_nanos();
  run::RunResult run = bound.run(*program_.loaded);
  const int64_t nanos = schedule::now_nanos() - start - run.untimed_nanos;
  stats_.tasks = run.tasks;
  stats_.edges = run.edges;
  stats_.seconds = static_cast<double>(nanos) * 1e-9;
  stats_.replayed = run.replayed;
  stats_.reused = static_cast<uint32_t>(std::min<uint64_t>(run.reused, UINT32_MAX));
  stats_.estimated_seconds = estimate_.seconds;
  Results results = bound.collect(run);
  if (!estimate_.kernels.empty()) stats_.estimated_kernels = estimate_.kernels;
  return results;
}

void Execution::report(const RunError& failure) const {
  if (exports_) exports_->write_after(failure);
  pass_on_warnings();
}

void Execution::pass_on_warnings() const {
  for (const device::Hazard& hazard : hazards_) {
    if (hazard.warns()) compile::warn_user({.warn = options_.warn}, hazard.text());
  }
}

}  // namespace detail
}  // namespace tilestitch
