// The orchestration's own reads and writes of one element, each in its place among the tasks.
#include "current_run.h"

namespace tilestitch::simpler {
namespace {

// Returns once the orchestration may touch the builder's one element.
void wait(detail::Role role, const Action& action) {
  const TensorUse& use = current->builder.uses[0];
  if (use.tensor->owner_task_id.is_valid()) current->builder.after.push_back(use.tensor->owner_task_id.raw);
  current->invocation.is_waiting_for_element = true;
  wait_for_access(current->runtime, {&use.view, role}, current->builder.after, action.site);
  current->invocation.is_waiting_for_element = false;
  if (current->check) current->check->add(action, current->builder.uses, current->builder.after);
}

}  // namespace

uint64_t read(const ChipTensor& tensor, uint32_t ndims, const uint32_t indices[], Site site) {
  current->builder.start(site);
  const void* address = current->builder.add_element(tensor, ndims, indices, TensorArgType::INPUT);
  if (is_fatal()) return 0;
  const size_t bytes = get_element_size(tensor.dtype);
  // A tensor that no task writes needs no wait, except in a graph: there it stops a replay with a stale
  // value.
  if (current->builder.uses[0].storage->group->may_be_written || current->graph != nullptr) {
    wait(detail::Role::In, {0, Action::Kind::Read, "get_tensor_data", site, /*manual=*/false});
  } else {
    current->runtime.refresh(address, bytes);
  }
  uint64_t value = 0;
  std::memcpy(&value, address, bytes);
  return value;
}

void write(const ChipTensor& tensor, uint32_t ndims, const uint32_t indices[], uint64_t value, Site site) {
  current->builder.start(site);
  void* address = current->builder.add_element(tensor, ndims, indices, TensorArgType::INOUT);
  if (is_fatal()) return;
  current->builder.after.swap(current->builder.uses[0].storage->unordered_users);
  wait(detail::Role::Out, {0, Action::Kind::Write, "set_tensor_data", site, /*manual=*/false});
  const size_t bytes = get_element_size(tensor.dtype);
  std::memcpy(address, &value, bytes);
  current->runtime.refresh(address, bytes);
}

}  // namespace tilestitch::simpler
