// Looks at the arguments of a task just before and just after it, while no other task runs: to dump them, or
// to stop at a NaN.
#pragma once

#include <functional>

#include "base/nan.h"
#include "run/submitter.h"

namespace tilestitch::run {

struct DumpedArgument {
  Element element;
  Region region;  // For its shape. A number has rank 0.
  bool is_tensor;
  std::string before, after;  // Row-major. A number has no `after`.
};

struct TaskDump {
  uint64_t task;
  std::string description;  // As in an error.
  std::vector<DumpedArgument> arguments;
};

struct Inspection {
  bool stops_at_nan = false;
  std::vector<uint64_t> dumped_tasks;

  bool is_wanted() const { return stops_at_nan || !dumped_tasks.empty(); }
};

// Give it to a run as its inspector, and as its first observer.
class Inspector final : public Observer {
 public:
  // Gives what the instructions of the last task have stored, on a device that knows.
  using TakeStores = std::function<NanStores()>;

  // `dumps` gets those of the tasks that have begun, even when the run fails. It may be null if there are
  // none.
  Inspector(Runtime& runtime, const Inspection& inspection, std::vector<TaskDump>* dumps,
            TakeStores take_stores = {});

  void on_buffer(const Buffer& buffer, bool has_values) override;
  void* on_node(const NodeNote& /*note*/) override { return nullptr; }

  bool dumps(uint64_t task) const;

  // In place of submitter.submit(), for a call that has been checked against its signature.
  void submit(Submitter& submitter, const detail::Submission& submission);

 private:
  std::string read(const Region& region) const;
  std::vector<DumpedArgument> read_arguments(const detail::Submission& submission, bool all) const;
  std::string find_nan(const detail::Submission& submission,
                       const std::vector<DumpedArgument>& arguments) const;

  Runtime& runtime_;
  const Inspection& inspection_;
  std::vector<TaskDump>* dumps_;
  TakeStores take_stores_;
};

}  // namespace tilestitch::run
