// The orchestration's own reads and writes of one element, each in its place among the tasks.
#pragma once

#include "draft.h"

namespace tilestitch::simpler {

class Elements {
 public:
  Elements(Context& context, Draft& draft) : context_(context), draft_(draft) {}

  uint64_t read(const ChipTensor& tensor, uint32_t ndims, const uint32_t indices[], Site site) {
    draft_.start(site);
    const void* address = draft_.add_element(tensor, ndims, indices, TensorArgType::INPUT);
    if (context_.fatal.is_set()) return 0;
    const size_t bytes = get_element_size(tensor.dtype);
    // Tables that nobody writes are read often. In a graph, the wait keeps the value from being frozen.
    if (draft_.uses[0].memory->group->may_be_written || context_.graph != nullptr) {
      wait(detail::Role::In, {0, Step::Kind::Read, "get_tensor_data", site, /*manual=*/false});
    } else {
      context_.host.refresh(address, bytes);
    }
    uint64_t value = 0;
    std::memcpy(&value, address, bytes);
    return value;
  }

  void write(const ChipTensor& tensor, uint32_t ndims, const uint32_t indices[], uint64_t value, Site site) {
    draft_.start(site);
    void* address = draft_.add_element(tensor, ndims, indices, TensorArgType::INOUT);
    if (context_.fatal.is_set()) return;
    draft_.after.swap(draft_.uses[0].memory->unordered_users);
    wait(detail::Role::Out, {0, Step::Kind::Write, "set_tensor_data", site, /*manual=*/false});
    const size_t bytes = get_element_size(tensor.dtype);
    std::memcpy(address, &value, bytes);
    context_.host.refresh(address, bytes);
  }

 private:
  // Until the orchestration may touch the draft's one element.
  void wait(detail::Role role, const Step& step) {
    const Use& use = draft_.uses[0];
    if (use.tensor->owner_task_id.is_valid()) draft_.after.push_back(use.tensor->owner_task_id.raw);
    const detail::Operand operand{&use.view, role};
    detail::Submission task;
    task.site = step.site;
    task.operands = &operand;
    task.operand_count = 1;
    task.after = draft_.after.data();
    task.after_count = static_cast<uint32_t>(draft_.after.size());

    context_.call.is_waiting = 1;
    context_.host.wait(task);
    context_.call.is_waiting = 0;
    if (context_.check) context_.check->add(step, draft_.uses, draft_.after);
  }

  Context& context_;
  Draft& draft_;
};

}  // namespace tilestitch::simpler
