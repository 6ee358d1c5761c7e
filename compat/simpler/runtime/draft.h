// The tensors and dependencies of the task being made. One Draft serves task after task, and keeps its room.
#pragma once

#include "scopes.h"

namespace tilestitch::simpler {

class Draft {
 public:
  Draft(Context& context, const Scopes& scopes) : context_(context), scopes_(scopes) {}

  std::vector<Use> uses;
  std::vector<detail::TaskId> after;

  void start(Site site) {
    site_ = site;
    uses.clear();
    after.clear();
    retained_.clear();
  }

  // Starts with a use for each tensor of `args`, in order. False once the run is fatal.
  bool start(const TaskArgs& args, Site site) {
    start(site);
    if (args.has_error)
      invalid(args.error_msg == nullptr ? "the arguments are marked as bad" : args.error_msg);
    for (int32_t i = 0; i < args.tensor_count() && !context_.fatal.is_set(); ++i) {
      const TensorArg& given = args.tensor(i);
      if (given.tag == TensorArgType::OUTPUT) {
        uses.emplace_back();  // For allocate_outputs to fill in.
      } else {
        add_use(given.ref(), given.tag);
      }
    }
    std::for_each_n(args._after(), args.explicit_dep_count(), [this](PTO2TaskId task) { depend_on(task); });
    return !context_.fatal.is_set();
  }

  void allocate_outputs(const TaskArgs& args) {
    for (size_t i = 0; i < static_cast<size_t>(args.tensor_count()); ++i) {
      if (!uses[i].is_new()) continue;
      Memory& memory = context_.memories.allocate(args.tensor(static_cast<int32_t>(i)).create_info(), site_);
      // A new tensor has no past, so its first write may always be stitched.
      uses[i] = Use(memory.tensor, TensorArgType::OUTPUT, memory, /*is_ordered=*/true);
    }
  }

  // Adds a use of one element, and gives its address. A mistake is fatal, and gives null.
  void* add_element(const ChipTensor& tensor, uint32_t ndims, const uint32_t indices[], TensorArgType tag) {
    if (!add_use(tensor, tag)) return nullptr;
    const auto is_within = [](uint32_t index, uint32_t extent) { return index < extent; };
    if (ndims != tensor.ndims || !std::equal(indices, indices + ndims, tensor.shapes, is_within)) {
      invalid("the indices name no element of the tensor: give one for each axis, below its extent");
      return nullptr;
    }
    Region& region = uses.back().view.region;
    char* address =
        tensor.data_as<char>() + tensor.compute_flat_offset(indices, ndims) * region.element_bytes;
    region.address = reinterpret_cast<int64_t>(address);
    region.rank = 0;
    return address;
  }

  // `task` has all but its site, operands and dependencies.
  PTO2TaskId submit(detail::Submission task, Step::Kind kind, const char* name) {
    list_operands();
    add_unstitched_edges();
    task.site = site_;
    task.operands = operands_.data();
    task.operand_count = static_cast<uint32_t>(operands_.size());
    task.after = after.data();
    task.after_count = static_cast<uint32_t>(after.size());
    const detail::TaskId id = context_.host.submit(task);

    for (const Use& use : uses) {
      if (use.memory->is_allocated && !use.is_ordered) use.memory->unordered_users.push_back(id);
    }
    if (context_.graph != nullptr) context_.graph->tasks.push_back(id);
    if (context_.check) context_.check->add({id, kind, name, site_, scopes_.is_manual()}, uses, after);
    return {id};
  }

 private:
  void invalid(const char* reason) { context_.fatal.invalid(site_, reason); }

  bool add_use(const ChipTensor& tensor, TensorArgType tag) {
    if (tensor.ndims < 1 || tensor.ndims > MAX_TENSOR_DIMS || get_element_size(tensor.dtype) == 0) {
      invalid("a ChipTensor was never assigned");
      return false;
    }
    Memory* memory = context_.memories.find(tensor, site_);
    if (memory == nullptr) {
      invalid("a tensor is used after the scope that allocated it has ended; allocate it further out");
      return false;
    }
    const bool is_ordered = !scopes_.is_manual() && !tensor.manual_dep && tag != TensorArgType::NO_DEP;
    uses.emplace_back(tensor, tag, *memory, is_ordered);
    if (tag != TensorArgType::INPUT) context_.memories.before_write(*memory, site_);
    return true;
  }

  void depend_on(PTO2TaskId task) {
    if (task.is_invalid()) return invalid("a dependency is PTO2TaskId::invalid()");
    after.push_back(task.raw);
    // A dependency keeps its outputs, which the task may know only by address.
    context_.memories.for_each_output(task, [this](const Memory& output) {
      const auto is_of_output = [&output](const Use& use) { return use.memory == &output; };
      if (std::none_of(uses.begin(), uses.end(), is_of_output)) retained_.push_back(&output);
    });
  }

  // The task's own tensors go first, so that an operand's index is its argument's.
  void list_operands() {
    using detail::Role;
    operands_.clear();
    for (const Use& use : uses) {
      // A kernel may read back what it writes, whatever the tag.
      const Role role = use.tag == TensorArgType::INPUT ? Role::In : Role::InOut;
      operands_.push_back({&use.view, role, use.is_ordered, use.word});
    }
    for (const Memory* memory : retained_) operands_.push_back({&memory->whole, Role::In, /*ordered=*/false});
    if (!context_.check) return;
    // Kernels often load a whole tile around a view that marks its valid part. The checker is to allow that.
    for (const Use& use : uses) operands_.push_back({&use.memory->whole, Role::In, /*ordered=*/false});
  }

  // Outside a manual scope, even an unordered use waits for the tensor's allocator. In a graph, a task
  // waits for the graph's start.
  void add_unstitched_edges() {
    bool has_unordered_use = false;
    for (const Use& use : uses) {
      if (use.is_ordered) continue;
      has_unordered_use = true;
      const PTO2TaskId allocator = use.tensor->owner_task_id;
      if (allocator.is_valid() && !scopes_.is_manual()) after.push_back(allocator.raw);
    }
    const OpenGraph* graph = context_.graph;
    if (graph != nullptr && (graph->needs_edges || has_unordered_use)) after.push_back(graph->start);
  }

  Context& context_;
  const Scopes& scopes_;
  Site site_;
  std::vector<const Memory*> retained_;
  std::vector<detail::Operand> operands_;
};

}  // namespace tilestitch::simpler
