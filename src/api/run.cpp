// Runs that are started, and performed by their device's worker.
#include <utility>

#include "api/execution.h"
#include "compile/engine.h"

namespace tilestitch {

// Shared by the Run and the worker. Whoever claims it first, the worker or cancel(), ends it.
struct Run::State {
  // Gone when the run has ended, and with it what the run kept alive.
  struct Work {
    Work(std::shared_ptr<detail::ProgramState> program, std::vector<Argument> arguments, RunOptions options)
        : program(std::move(program)),
          arguments(std::move(arguments)),
          options(std::move(options)),
          execution(*this->program, this->arguments, this->options) {}

    const std::shared_ptr<detail::ProgramState> program;
    const std::vector<Argument> arguments;
    const RunOptions options;
    detail::Execution execution;
  };

  ~State() {
    for (const std::string& warning : warnings) compile::warn_user({}, warning);
    if (!failure || was_waited_for || interrupter.interrupted()) return;
    try {
      std::rethrow_exception(failure);
    } catch (const std::exception& error) {
      compile::warn_user({}, std::string("a run that nobody waited for has failed: ") + error.what());
    }
  }

  void perform() {
    if (is_claimed.exchange(true)) return;
    try {
      results = work->execution.perform();
      stats = work->execution.stats();
    } catch (...) {
      failure = std::current_exception();
    }
    end();
  }

  void end() {
    work.reset();
    const std::lock_guard lock(mutex);
    is_done = true;
    ended.notify_all();
  }

  void check_process() const {
    if (generation != fork_generation())
      throw RunError("this run was started before the process forked; wait for it in the parent",
                     ErrorCode::Forked);
  }

  void await_end(const Interrupter* stops_waiting) {
    if (is_done) return;
    check_process();
    std::unique_lock lock(mutex);
    device::wait_interruptibly(ended, lock, stops_waiting, [this] { return is_done.load(); });
  }

  const unsigned generation = fork_generation();
  std::function<void(const std::string&)> warn;
  Interrupter interrupter;
  std::atomic<bool> is_claimed = false, is_done = false, was_waited_for = false;
  std::mutex mutex;
  std::condition_variable ended;
  std::optional<Work> work;

  // Constant once it is done, but that the first wait takes the warnings.
  Results results;
  Stats stats;
  std::exception_ptr failure;
  std::vector<std::string> warnings;
};

Run Program::start(std::vector<Argument> arguments, RunOptions options) const {
  if (options.interrupter != nullptr)
    throw ArgumentError("a started run takes no interrupter; stop it with Run::cancel");
  // The process may be in another folder by the time that they are written.
  for (std::filesystem::path* const file :
       {&options.graph, &options.trace, &options.report, &options.findings}) {
    if (!file->empty()) *file = absolute(*file);
  }
  for (auto& [task, file] : options.dump) {
    if (!file.empty()) file = absolute(file);
  }
  const auto run = std::make_shared<Run::State>();
  options.interrupter = &run->interrupter;
  run->warn =
      std::exchange(options.warn, [&kept = run->warnings](const std::string& text) { kept.push_back(text); });

  const std::unique_lock starting = state_->backend->lock_starting();
  run->work.emplace(state_, std::move(arguments), std::move(options));
  state_->backend->worker.post([run] { run->perform(); });
  return Run(run);
}

bool Run::done() const {
  if (!state_->is_done) state_->check_process();
  return state_->is_done;
}

Results Run::wait(const Interrupter* interrupter) const {
  state_->await_end(interrupter);
  if (!state_->was_waited_for.exchange(true)) {
    for (const std::string& warning : std::exchange(state_->warnings, {}))
      compile::warn_user({.warn = state_->warn}, warning);
  }
  if (state_->failure) std::rethrow_exception(state_->failure);
  return state_->results;
}

Stats Run::stats(const Interrupter* interrupter) const {
  wait(interrupter);
  return state_->stats;
}

void Run::cancel() const {
  if (done()) return;
  state_->interrupter.interrupt();
  if (state_->is_claimed.exchange(true)) return;
  state_->failure = std::make_exception_ptr(RunError("the run was cancelled", ErrorCode::Interrupted));
  state_->end();
}

}  // namespace tilestitch
