// Python's Run: a started run, and the objects that it must keep alive.
#pragma once

#include <deque>

#include "arguments.h"

namespace tilestitch::python {

class StartedRun {
 public:
  StartedRun(const Program& program, PythonArguments arguments, RunOptions options);
  StartedRun(StartedRun&&) = default;
  ~StartedRun();

  bool done() const { return held_->run.done(); }
  void cancel() const { held_->run.cancel(); }
  nanobind::dict wait();
  Stats stats();

  // Lets go of the arguments of the dropped runs that have ended since. Only a thread with Python's lock can.
  static void release_dropped(bool all = false);

 private:
  struct Held {
    Run run;
    PythonArguments arguments;
    std::shared_ptr<std::vector<std::string>> warnings;
    nanobind::object results = {};

    bool may_be_released() const noexcept;
  };

  static std::deque<std::unique_ptr<Held>>& dropped();

  std::unique_ptr<Held> held_;
};

}  // namespace tilestitch::python
