// Turns an orchestration's calls into submissions to the runtime.
#pragma once

#include <optional>

#include <tilestitch_simpler/words.h>

#include "kernels.h"
#include "order_check.h"

namespace tilestitch::simpler {

class Orchestrator {
 public:
  Orchestrator(detail::Host& host, Call& call)
      : host_(host), call_(call), kernels_(host, call, fatal_), memories_(host, call) {
    if (call.check != 0) check_.emplace();
  }

  detail::Host& host() { return host_; }
  Fatal& fatal() { return fatal_; }
  Memories& memories() { return memories_; }

  // A CPU device has no limit, so it gives the figure of simpler's simulator.
  int32_t clusters() { return host_.clusters() > 0 ? host_.clusters() : 8; }

  int32_t log_level() const { return call_.log_level; }

  void begin_scope(bool manual, Site site) {
    if (is_manual() && !manual) invalid(site, "an automatic scope cannot be inside a manual one");
    scopes_.push_back({memories_.allocations(), manual});
  }

  void end_scope(Site site) {
    if (scopes_.empty()) return invalid(site, "rt_scope_end: no scope is open");
    const size_t kept = scopes_.back().allocations;
    for (size_t i = kept; check_ && i < memories_.allocations(); ++i) check_->forget(memories_.allocation(i));
    memories_.release_to(kept);
    scopes_.pop_back();
  }

  // Without kernels, a dummy task.
  TaskOutputTensors submit(const MixedKernels* kernels, const TaskArgs& args, Site site) {
    TaskOutputTensors outputs;
    const TaskKernel kernel = kernels == nullptr ? TaskKernel{} : kernels_.find(*kernels, site);
    if (!gather(args, site)) return outputs;
    detail::Submission task;
    task.site = site;
    if (kernels != nullptr) launch(kernel, args, task);
    if (fatal_.is_set()) return outputs;

    const size_t first_output = memories_.allocations();
    allocate_outputs(args, site);
    if (kernels != nullptr) pack(args, task);
    outputs._id = {send(task, kernels == nullptr ? Step::Kind::Marker : Step::Kind::Kernel, kernel.name)};
    hand_over(first_output, outputs);
    return outputs;
  }

  TaskOutputTensors allocate(const TaskArgs& args, Site site) {
    TaskOutputTensors outputs;
    if (!gather(args, site)) return outputs;
    const auto exists = [](const Use& use) { return use.tag != TensorArgType::OUTPUT; };
    if (uses_.empty() || args.scalar_count() > 0 || std::any_of(uses_.begin(), uses_.end(), exists)) {
      invalid(site, "alloc_tensors takes one or more TensorCreateInfo, and nothing else");
      return outputs;
    }
    const size_t first_output = memories_.allocations();
    allocate_outputs(args, site);
    uses_.clear();  // Nothing is written.
    detail::Submission task;
    task.site = site;
    outputs._id = {send(task, Step::Kind::Marker, "alloc_tensors")};
    hand_over(first_output, outputs);
    return outputs;
  }

  // From outside, a graph is one task. So a marker with all its tensors stands on either side of it.
  PTO2TaskId submit_graph(const GraphBody& body, const TaskArgs& args, Site site) {
    const auto is_new = [](const Use& use) { return use.tag == TensorArgType::OUTPUT; };
    if (!gather(args, site)) return PTO2TaskId::invalid();
    if (std::any_of(uses_.begin(), uses_.end(), is_new)) {
      invalid(site, "rt_submit_graph takes no TensorCreateInfo; get the tensor from alloc_tensors");
      return PTO2TaskId::invalid();
    }
    detail::Submission marker;
    marker.site = site;
    const std::vector<Use> boundary = uses_;
    const auto is_ordered = [this](const Use& use) { return orders(use); };
    const bool tensors_suffice = after_.empty() && std::all_of(boundary.begin(), boundary.end(), is_ordered);
    Graph graph{send(marker, Step::Kind::Marker, "graph"), !tensors_suffice || check_.has_value(), {}};

    Graph* const outer = std::exchange(graph_, &graph);
    play(body, args, boundary, site);
    graph_ = outer;
    if (fatal_.is_set()) return PTO2TaskId::invalid();
    uses_ = boundary;
    after_ = std::move(graph.tasks);
    operands_.clear();
    return {send(marker, Step::Kind::Marker, "graph")};
  }

  uint64_t read(const ChipTensor& tensor, uint32_t ndims, const uint32_t indices[], Site site) {
    uint64_t value = 0;
    const void* address = reach(tensor, ndims, indices, Step::Kind::Read, site);
    if (address != nullptr) std::memcpy(&value, address, get_element_size(tensor.dtype));
    return value;
  }

  void write(const ChipTensor& tensor, uint32_t ndims, const uint32_t indices[], uint64_t value, Site site) {
    void* address = reach(tensor, ndims, indices, Step::Kind::Write, site);
    if (address == nullptr) return;
    std::memcpy(address, &value, get_element_size(tensor.dtype));
    host_.refresh(address, get_element_size(tensor.dtype));
  }

 private:
  struct Scope {
    size_t allocations;  // Those made before it.
    bool manual;
  };

  // A graph whose function is running.
  struct Graph {
    detail::TaskId start;
    bool needs_edges;  // Its tasks' tensors would not order them after `start`.
    std::vector<detail::TaskId> tasks;
  };

  bool is_manual() const { return !scopes_.empty() && scopes_.back().manual; }
  void invalid(Site site, const char* reason) { fatal_.set(PTO2_ERROR_INVALID_ARGS, site, "%s", reason); }

  // A new tensor has no past, so its first write may always be stitched.
  bool orders(const Use& use) const {
    if (use.tag == TensorArgType::OUTPUT) return true;
    return !is_manual() && !use.tensor->manual_dep && use.tag != TensorArgType::NO_DEP;
  }

  void start_task() {
    uses_.clear();
    after_.clear();
    operands_.clear();
  }

  // False once the run is fatal.
  bool gather(const TaskArgs& args, Site site) {
    if (args.has_error)
      invalid(site, args.error_msg == nullptr ? "the arguments are marked as bad" : args.error_msg);
    start_task();
    for (int32_t i = 0; i < args.tensor_count() && !fatal_.is_set(); ++i) {
      const TensorArg& given = args.tensor(i);
      if (given.tag == TensorArgType::OUTPUT) {
        uses_.push_back({nullptr, given.tag, nullptr, {}});
      } else {
        add_use(given.ref(), given.tag, site);
      }
    }
    for (uint32_t i = 0; i < args.explicit_dep_count(); ++i) {
      const PTO2TaskId task = args.explicit_dep(i);
      if (task.is_invalid()) invalid(site, "a dependency is PTO2TaskId::invalid()");
      after_.push_back(task.raw);
      // A dependency keeps its outputs, which the task may know only by address.
      memories_.for_each_output(task, [this](Memory& output) {
        const auto is_it = [&output](const Use& use) { return use.memory == &output; };
        if (std::any_of(uses_.begin(), uses_.end(), is_it)) return;
        operands_.push_back({&output.whole, detail::Role::In, /*ordered=*/false});
      });
    }
    return !fatal_.is_set();
  }

  bool add_use(const ChipTensor& tensor, TensorArgType tag, Site site) {
    if (tensor.ndims - 1 >= MAX_TENSOR_DIMS || get_element_size(tensor.dtype) == 0) {
      invalid(site, "a ChipTensor was never assigned");
      return false;
    }
    Memory* memory = memories_.find(tensor, site);
    if (memory == nullptr) {
      invalid(site, "a tensor is used after the scope that allocated it has ended; allocate it further out");
      return false;
    }
    uses_.push_back({&tensor, tag, memory, {memory->whole.handle, region_of(tensor)}});
    if (tag != TensorArgType::INPUT) memories_.before_write(*memory, site);
    return true;
  }

  // Adds a use of one element, and gives its address.
  void* add_element(const ChipTensor& tensor, uint32_t ndims, const uint32_t indices[], TensorArgType tag,
                    Site site) {
    if (!add_use(tensor, tag, site)) return nullptr;
    if (ndims != tensor.ndims ||
        !std::equal(indices, indices + ndims, tensor.shapes,
                    [](uint32_t index, uint32_t extent) { return index < extent; })) {
      invalid(site, "the indices name no element of the tensor: give one for each axis, below its extent");
      return nullptr;
    }
    Region& region = uses_.back().view.region;
    char* address =
        tensor.data_as<char>() + tensor.compute_flat_offset(indices, ndims) * region.element_bytes;
    region.address = reinterpret_cast<int64_t>(address);
    region.rank = 0;
    return address;
  }

  void launch(const TaskKernel& kernel, const TaskArgs& args, detail::Submission& task) {
    task.kernel = kernel.handle;
    task.blocks = args.launch_spec.block_num();
    task.together = args.launch_spec.require_sync_start() && task.blocks > 1;
    if (task.blocks < 1) invalid(task.site, "block_num must be at least 1");
    const int32_t cores = task.together ? clusters() * (kernel.is_one_vector ? 2 : 1) : task.blocks;
    if (task.blocks > cores) {
      fatal_.set(PTO2_ERROR_REQUIRE_SYNC_START_INVALID, task.site,
                 "%d blocks are to start together, but the device can hold only %d", task.blocks, cores);
    }

    const CoreTaskPredicate& predicate = args.predicate();
    if (predicate.op == PredicateOp::NONE) return;
    const CorePredicateOperand& operand = predicate.operand;
    if (operand.tensor == nullptr) return invalid(task.site, "the predicate has no tensor");
    const void* address =
        add_element(*operand.tensor, operand.ndims, operand.indices, TensorArgType::INPUT, task.site);
    using Test = detail::Condition::Test;
    constexpr Test kTests[] = {Test::Equal, Test::NotEqual,       Test::Greater,
                               Test::Less,  Test::GreaterOrEqual, Test::LessOrEqual};
    condition_ = {reinterpret_cast<int64_t>(address),
                  static_cast<int32_t>(get_element_size(operand.tensor->dtype)),
                  kTests[static_cast<int>(predicate.op) - 1], predicate.target};
    task.condition = &condition_;
    if (address != nullptr) uses_.back().is_predicate = true;
  }

  void allocate_outputs(const TaskArgs& args, Site site) {
    for (int32_t i = 0; i < args.tensor_count(); ++i) {
      if (uses_[i].tag != TensorArgType::OUTPUT) continue;
      Memory& memory = memories_.allocate(args.tensor(i).create_info(), site);
      uses_[i] = {
          &memory.tensor, TensorArgType::OUTPUT, &memory, {memory.whole.handle, region_of(memory.tensor)}};
    }
  }

  void hand_over(size_t first_output, TaskOutputTensors& outputs) {
    for (size_t i = first_output; i < memories_.allocations(); ++i) {
      ChipTensor& tensor = memories_.allocation(i).tensor;
      tensor.owner_task_id = outputs._id;
      outputs._tensors[outputs._count++] = &tensor;
    }
  }

  void pack(const TaskArgs& args, detail::Submission& task) {
    words_[0] = static_cast<uint64_t>(args.tensor_count());
    words_[1] = static_cast<uint64_t>(args.scalar_count());
    uint64_t* next = words_ + kCountWords;
    for (int32_t i = 0; i < args.tensor_count(); ++i, next += kTensorWords) {
      std::memcpy(next, uses_[i].tensor, kTensorWords * sizeof(uint64_t));
      uses_[i].word = static_cast<int32_t>(next - words_);  // buffer.addr comes first.
    }
    next = std::copy_n(args.scalars(), args.scalar_count(), next);
    task.words = words_;
    task.word_count = static_cast<uint32_t>(next - words_);
  }

  void attach(detail::Submission& task) {
    task.operands = operands_.data();
    task.operand_count = static_cast<uint32_t>(operands_.size());
    task.after = after_.data();
    task.after_count = static_cast<uint32_t>(after_.size());
  }

  detail::TaskId send(detail::Submission& task, Step::Kind kind, const char* name) {
    bool needs_start = graph_ != nullptr && graph_->needs_edges;
    // The task's own tensors go first, so that an operand's index is its argument's.
    const size_t kept = operands_.size();
    for (const Use& use : uses_) {
      // A kernel may read back what it writes, whatever the tag.
      const detail::Role role = use.tag == TensorArgType::INPUT ? detail::Role::In : detail::Role::InOut;
      operands_.push_back({&use.view, role, orders(use), use.word});
      if (orders(use)) continue;
      needs_start = graph_ != nullptr;
      if (!is_manual() && use.tensor->owner_task_id.is_valid())
        after_.push_back(use.tensor->owner_task_id.raw);
    }
    std::rotate(operands_.begin(), operands_.begin() + static_cast<ptrdiff_t>(kept), operands_.end());
    // Kernels often load a whole tile around a view that marks its valid part. The checker is to allow that.
    for (size_t i = 0; check_ && i < uses_.size(); ++i) {
      operands_.push_back({&uses_[i].memory->whole, detail::Role::In, /*ordered=*/false});
    }
    if (needs_start) after_.push_back(graph_->start);
    attach(task);
    const detail::TaskId id = host_.submit(task);

    for (const Use& use : uses_) {
      if (use.memory->is_allocated && !orders(use)) use.memory->unordered_users.push_back(id);
    }
    if (graph_ != nullptr) graph_->tasks.push_back(id);
    if (check_) check_->add({id, kind, name, task.site, is_manual()}, uses_, after_);
    return id;
  }

  // Waits until the orchestration may touch one element. Null once the run is fatal.
  void* reach(const ChipTensor& tensor, uint32_t ndims, const uint32_t indices[], Step::Kind kind,
              Site site) {
    if (fatal_.is_set()) return nullptr;
    const bool writes = kind == Step::Kind::Write;
    start_task();
    void* address =
        add_element(tensor, ndims, indices, writes ? TensorArgType::INOUT : TensorArgType::INPUT, site);
    if (address == nullptr) return nullptr;
    const Use& use = uses_[0];
    // Tables that nobody writes are read often. In a graph, the wait is what keeps the value from being
    // frozen.
    if (!use.memory->may_be_written && graph_ == nullptr) {
      host_.refresh(address, get_element_size(tensor.dtype));
      return address;
    }
    if (writes) after_.swap(use.memory->unordered_users);
    if (tensor.owner_task_id.is_valid()) after_.push_back(tensor.owner_task_id.raw);
    operands_.push_back({&use.view, writes ? detail::Role::Out : detail::Role::In});
    detail::Submission task;
    task.site = site;
    attach(task);
    call_.is_waiting = 1;
    host_.wait(task);
    call_.is_waiting = 0;
    if (check_)
      check_->add({0, kind, writes ? "set_tensor_data" : "get_tensor_data", site, false}, uses_, after_);
    return address;
  }

  // The runtime replays the function only if all that it can see of its arguments is as before.
  void play(const GraphBody& body, const TaskArgs& args, const std::vector<Use>& boundary, Site site) {
    auto in_own_scope = [&] {
      const size_t depth = scopes_.size();
      scopes_.push_back({memories_.allocations(), /*manual=*/false});
      body.run(body.closure);
      while (scopes_.size() > depth) end_scope(site);
    };
    if (graph_->needs_edges) return in_own_scope();

    std::vector<detail::CallArgument> key;
    const auto add_number = [&key](uint64_t value) {
      key.push_back({nullptr, {}, detail::Number::of(value)});
    };
    add_number(boundary.size());
    for (const Use& use : boundary) {
      key.push_back({&use.view, {}, {}});
      const ChipTensor& tensor = *use.tensor;
      for (const uint64_t value :
           {to_u64(use.tag), to_u64(tensor.dtype), tensor.start_offset, tensor.buffer.size}) {
        add_number(value);
      }
    }
    std::for_each_n(args.scalars(), args.scalar_count(), add_number);
    std::for_each_n(body.config, body.config_count, add_number);
    const auto run = [](void* closure) { (*static_cast<decltype(in_own_scope)*>(closure))(); };
    host_.call_body(
        {nullptr, body.function, key.data(), static_cast<uint32_t>(key.size()), run, &in_own_scope});
  }

  detail::Host& host_;
  Call& call_;
  Fatal fatal_;
  Kernels kernels_;
  Memories memories_;
  std::optional<OrderCheck> check_;
  std::vector<Scope> scopes_;
  Graph* graph_ = nullptr;

  // Of the task being made.
  std::vector<Use> uses_;
  std::vector<detail::TaskId> after_;
  std::vector<detail::Operand> operands_;
  detail::Condition condition_{};
  uint64_t words_[kMostWords];
};

}  // namespace tilestitch::simpler
