// Submits kernel tasks, dummy tasks and allocations.
#pragma once

#include <pto_orchestration_api.h>

#include "incore_table.h"
#include "task_builder.h"

namespace tilestitch::simpler {

class Tasks {
 public:
  Tasks(const RunState& run, TaskBuilder& builder) : builder_(builder), kernels_(run) {}

  TaskOutputTensors submit(const MixedKernels& kernels, const TaskArgs& args, Site site) {
    const TaskKernel kernel = kernels_.find(kernels, site);
    if (!builder_.start(args, site)) return {};
    detail::Submission task;
    task.kernel = kernel.handle;
    set_blocks(task, kernel, args.launch_spec, site);
    set_condition(task, args.predicate(), site);
    if (is_fatal()) return {};
    set_words(task, args);
    return builder_.submit(task, Action::Kind::Kernel, kernel.name);
  }

  TaskOutputTensors submit_dummy(const TaskArgs& args, Site site) {
    if (!builder_.start(args, site)) return {};
    return builder_.submit({}, Action::Kind::Marker, "dummy");
  }

  TaskOutputTensors allocate(const TaskArgs& args, Site site) {
    if (!builder_.start(args, site)) return {};
    std::vector<TensorUse>& uses = builder_.uses;
    const auto is_new = [](const TensorUse& use) { return use.is_new(); };
    if (uses.empty() || args.scalar_count() > 0 || !std::all_of(uses.begin(), uses.end(), is_new)) {
      report_invalid(site, "alloc_tensors takes one or more TensorCreateInfo, and nothing else");
      return {};
    }
    uses.clear();  // Nothing is written.
    return builder_.submit({}, Action::Kind::Marker, "alloc_tensors");
  }

 private:
  void set_blocks(detail::Submission& task, const TaskKernel& kernel, const PTO2LaunchSpec& spec, Site site) {
    task.blocks = spec.block_num();
    task.together = spec.require_sync_start() && task.blocks > 1;
    // simpler counts a task's kernel calls in 16 bits, so more would work here and not there.
    const int32_t most = INT16_MAX / kernel.cores;
    if (task.blocks < 1 || task.blocks > most) {
      report_fatal(PTO2_ERROR_INVALID_ARGS, site, "block_num is %d, but must be from 1 to %d", task.blocks,
                   most);
    }
    if (!task.together) return;
    const int32_t room = rt_available_cluster_count() * (kernel.is_one_vector ? 2 : 1);
    if (task.blocks > room) {
      report_fatal(PTO2_ERROR_REQUIRE_SYNC_START_INVALID, site,
                   "%d blocks are to start together, but the device can hold only %d", task.blocks, room);
    }
  }

  void set_condition(detail::Submission& task, const CoreTaskPredicate& predicate, Site site) {
    if (predicate.op == PredicateOp::NONE) return;
    const auto& [tensor, ndims, indices] = predicate.operand;
    if (tensor == nullptr || predicate.op > PredicateOp::LE) {
      return report_invalid(site, "a predicate needs a tensor, and one of the PredicateOp values");
    }
    const void* address = builder_.add_element(*tensor, ndims, indices, TensorArgType::INPUT);
    if (address == nullptr) return;
    builder_.uses.back().is_predicate = true;

    using Test = detail::Condition::Test;
    constexpr Test kTestsFromEq[] = {Test::Equal, Test::NotEqual,       Test::Greater,
                                     Test::Less,  Test::GreaterOrEqual, Test::LessOrEqual};
    condition_.address = reinterpret_cast<int64_t>(address);
    condition_.bytes = static_cast<int32_t>(get_element_size(tensor->dtype));
    condition_.test = kTestsFromEq[static_cast<int>(predicate.op) - static_cast<int>(PredicateOp::EQ)];
    condition_.value = predicate.target;
    task.condition = &condition_;
  }

  void set_words(detail::Submission& task, const TaskArgs& args) {
    words_[0] = static_cast<uint64_t>(args.tensor_count());
    words_[1] = static_cast<uint64_t>(args.scalar_count());
    uint64_t* next = words_ + kCountWords;
    for (int32_t i = 0; i < args.tensor_count(); ++i, next += kTensorWords) {
      TensorUse& use = builder_.uses[i];
      std::memcpy(next, use.tensor, kTensorWords * sizeof(uint64_t));
      use.word = static_cast<int32_t>(next - words_);  // buffer.addr comes first.
    }
    next = std::copy_n(args.scalars(), args.scalar_count(), next);
    task.words = words_;
    task.word_count = static_cast<uint32_t>(next - words_);
  }

  TaskBuilder& builder_;
  IncoreTable kernels_;

  // What a Submission points to.
  detail::Condition condition_{};
  uint64_t words_[kMostWords];
};

}  // namespace tilestitch::simpler
