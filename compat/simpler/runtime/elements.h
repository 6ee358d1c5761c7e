// The orchestration's own reads and writes of one element, each in its place among the tasks.
#pragma once

#include "task_builder.h"

namespace tilestitch::simpler {

class Elements {
 public:
  Elements(RunState& run, TaskBuilder& builder) : run_(run), builder_(builder) {}

  uint64_t read(const ChipTensor& tensor, uint32_t ndims, const uint32_t indices[], Site site) {
    builder_.start(site);
    const void* address = builder_.add_element(tensor, ndims, indices, TensorArgType::INPUT);
    if (is_fatal()) return 0;
    const size_t bytes = get_element_size(tensor.dtype);
    // A tensor that no task writes needs no wait, except in a graph: there it stops a replay with a stale
    // value.
    if (builder_.uses[0].storage->group->may_be_written || run_.graph != nullptr) {
      wait(detail::Role::In, {0, Action::Kind::Read, "get_tensor_data", site, /*manual=*/false});
    } else {
      run_.runtime.refresh(address, bytes);
    }
    uint64_t value = 0;
    std::memcpy(&value, address, bytes);
    return value;
  }

  void write(const ChipTensor& tensor, uint32_t ndims, const uint32_t indices[], uint64_t value, Site site) {
    builder_.start(site);
    void* address = builder_.add_element(tensor, ndims, indices, TensorArgType::INOUT);
    if (is_fatal()) return;
    builder_.after.swap(builder_.uses[0].storage->unordered_users);
    wait(detail::Role::Out, {0, Action::Kind::Write, "set_tensor_data", site, /*manual=*/false});
    const size_t bytes = get_element_size(tensor.dtype);
    std::memcpy(address, &value, bytes);
    run_.runtime.refresh(address, bytes);
  }

 private:
  // Returns once the orchestration may touch the builder's one element.
  void wait(detail::Role role, const Action& action) {
    const TensorUse& use = builder_.uses[0];
    if (use.tensor->owner_task_id.is_valid()) builder_.after.push_back(use.tensor->owner_task_id.raw);
    run_.invocation.is_waiting_for_element = true;
    wait_for_access(run_.runtime, {&use.view, role}, builder_.after, action.site);
    run_.invocation.is_waiting_for_element = false;
    if (run_.check) run_.check->add(action, builder_.uses, builder_.after);
  }

  RunState& run_;
  TaskBuilder& builder_;
};

}  // namespace tilestitch::simpler
