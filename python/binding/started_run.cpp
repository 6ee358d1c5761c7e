#include "started_run.h"

#include <utility>

#include "interrupt.h"

namespace nb = nanobind;

namespace tilestitch::python {

StartedRun::StartedRun(const Program& program, PythonArguments arguments, RunOptions options) {
  release_dropped();
  arguments.refuse_writes_to_copies();
  arguments.refuse_writes_behind_autograd(program);
  arguments.mark_possible_writes(program);
  const auto warnings = std::make_shared<std::vector<std::string>>();
  options.warn = [warnings](const std::string& message) { warnings->push_back(message); };
  Run run = [&] {
    const Unlocked unlocked;
    return program.start(arguments.arguments(), std::move(options));
  }();
  held_ = std::make_unique<Held>(Held{std::move(run), std::move(arguments), warnings});
}

StartedRun::~StartedRun() {
  if (held_ && !held_->may_be_released()) dropped().push_back(std::move(held_));
}

bool StartedRun::Held::may_be_released() const noexcept try { return run.done(); } catch (const RunError&) {
  return true;  // It goes on in the parent process.
}

// Never destroyed: at exit, those runs may still be using their arguments.
std::deque<std::unique_ptr<StartedRun::Held>>& StartedRun::dropped() {
  static auto& runs = *new std::deque<std::unique_ptr<Held>>;
  return runs;
}

// A call looks until it has met two that go on. Those move to the back, so that each is looked at in time.
void StartedRun::release_dropped(bool all) {
  auto& runs = dropped();
  std::vector<std::unique_ptr<Held>> ended;  // Their destructors may drop more.
  int unfinished = 0;
  for (size_t left = runs.size(); left > 0 && (all || unfinished < 2); --left) {
    if (runs.front()->may_be_released()) {
      ended.push_back(std::move(runs.front()));
    } else {
      runs.push_back(std::move(runs.front()));
      ++unfinished;
    }
    runs.pop_front();
  }
}

nb::dict StartedRun::wait() {
  Results results;
  try {
    results = interruptibly([this](Interrupter* interrupter) { return held_->run.wait(interrupter); });
  } catch (const RunError&) {
    if (done()) warn(std::exchange(*held_->warnings, {}));
    throw;
  }
  if (!held_->results) held_->results = held_->arguments.to_python(results);
  warn(std::exchange(*held_->warnings, {}));
  return nb::steal<nb::dict>(PyDict_Copy(held_->results.ptr()));
}

Stats StartedRun::stats() {
  wait();
  return held_->run.stats();
}

}  // namespace tilestitch::python
