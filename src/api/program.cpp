#include <tilestitch/detail/front_end.h>

#include "api/bound_arguments.h"
#include "api/execution.h"

namespace tilestitch {

Results Program::operator()(const std::vector<Argument>& arguments, const RunOptions& options) const {
  const std::shared_ptr<detail::ProgramState> alive = state_;  // exit() may destroy a static Program.
  std::unique_lock<std::mutex> starting;
  if (options.stream || alive->backend->membership) starting = alive->backend->lock_starting();
  detail::Execution execution(*alive, arguments, options);
  starting = {};
  return execution.perform();
}

Stats Program::stats() const {
  // In a forked child nothing can change them, and a thread that is gone may hold the lock.
  if (state_->backend->is_inherited()) return state_->stats;
  const std::lock_guard lock(state_->stats_mutex);
  return state_->stats;
}

const Device& Program::device() const {
  return state_->device;
}

DeviceKernel DeviceKernel::blocks(int64_t count) const {
  DeviceKernel kernel = *this;
  kernel.blocks_ = count;
  return kernel;
}

void DeviceKernel::run(std::vector<Argument> arguments, const RunOptions& options) const {
  for (size_t index = 0; index < arguments.size(); ++index) arguments[index].name = std::to_string(index + 1);
  arguments.emplace_back("blocks", blocks_);
  program_(arguments, options);
}

namespace detail {

bool ProgramAccess::may_write(const Program& program, const Argument& argument) {
  return program.state_->interface.may_write(argument);
}

std::string ProgramAccess::digest(const Program& program) {
  return program.state_->interface.digest;
}

Outline ProgramAccess::outline(const Program& program, const std::vector<Argument>& arguments,
                               const Interrupter* interrupter) {
  ProgramState& state = *program.state_;
  device::Turn turn(state.backend->turns(), device::Turn::Kind::Run,
                    [] { return std::vector<device::Turn::Use>(); });
  turn.wait(interrupter);
  std::vector<device::Hazard> none;
  device::RunRequest request = api::outline_request(arguments, state.interface);
  request.hazards = &none;
  request.interrupted = interrupter != nullptr ? &interrupter->interrupted_ : nullptr;
  request.is_of_group = state.backend->membership != nullptr;
  run::RunResult::Outline found = state.loaded->run(request).outline;

  Outline outline{.used_arguments = std::move(found.used_arguments), .is_whole = found.is_whole};
  for (const run::RunResult::Tensor& tensor : found.tensors) {
    const Region& region = tensor.region;
    outline.results.push_back({tensor.name,
                               tensor.element,
                               {region.shape, region.shape + region.rank},
                               tensor.binding != run::RunResult::kNew});
  }
  return outline;
}

}  // namespace detail
}  // namespace tilestitch
