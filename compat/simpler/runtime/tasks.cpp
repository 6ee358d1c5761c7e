// Submits kernel tasks, dummy tasks and allocations.
#include "current_run.h"

namespace tilestitch::simpler {
namespace {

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

void set_condition(detail::Submission& task, detail::Condition& condition, const CoreTaskPredicate& predicate,
                   Site site) {
  if (predicate.op == PredicateOp::NONE) return;
  const auto& [tensor, ndims, indices] = predicate.operand;
  if (tensor == nullptr || predicate.op > PredicateOp::LE) {
    return report_invalid(site, "a predicate needs a tensor, and one of the PredicateOp values");
  }
  const void* address = current->builder.add_element(*tensor, ndims, indices, TensorArgType::INPUT);
  if (address == nullptr) return;
  current->builder.uses.back().is_predicate = true;

  using Test = detail::Condition::Test;
  constexpr Test kTestsFromEq[] = {Test::Equal, Test::NotEqual,       Test::Greater,
                                   Test::Less,  Test::GreaterOrEqual, Test::LessOrEqual};
  const Test test = kTestsFromEq[static_cast<int>(predicate.op) - static_cast<int>(PredicateOp::EQ)];
  const auto bytes = static_cast<int32_t>(get_element_size(tensor->dtype));
  condition = {reinterpret_cast<int64_t>(address), bytes, test, predicate.target};
  task.condition = &condition;
}

void set_words(detail::Submission& task, const TaskArgs& args, uint64_t* words) {
  words[0] = static_cast<uint64_t>(args.tensor_count());
  words[1] = static_cast<uint64_t>(args.scalar_count());
  uint64_t* next = words + kCountWords;
  for (int32_t i = 0; i < args.tensor_count(); ++i, next += kTensorWords) {
    TensorUse& use = current->builder.uses[i];
    std::memcpy(next, use.tensor, kTensorWords * sizeof(uint64_t));
    use.word = static_cast<int32_t>(next - words);  // buffer.addr comes first.
  }
  next = std::copy_n(args.scalars(), args.scalar_count(), next);
  task.words = words;
  task.word_count = static_cast<uint32_t>(next - words);
}

}  // namespace

TaskOutputTensors submit(const MixedKernels& kernels, const TaskArgs& args, Site site) {
  const TaskKernel kernel = current->incores.find(kernels, site);
  if (!current->builder.start(args, site)) return {};
  detail::Submission task;
  task.kernel = kernel.handle;
  task.meets_peers = current->invocation.meets_peers;
  set_blocks(task, kernel, args.launch_spec, site);
  detail::Condition condition{};
  set_condition(task, condition, args.predicate(), site);
  if (is_fatal()) return {};
  uint64_t words[kMostWords];
  set_words(task, args, words);
  return current->builder.submit(task, Action::Kind::Kernel, kernel.name);
}

}  // namespace tilestitch::simpler

TaskOutputTensors rt_submit_dummy_task(const CoreTaskArgs& args, tilestitch::detail::Site site) {
  using namespace tilestitch::simpler;
  if (!current->builder.start(args, site)) return {};
  return current->builder.submit({}, Action::Kind::Marker, "dummy");
}

TaskOutputTensors alloc_tensors(const CoreTaskArgs& args, tilestitch::detail::Site site) {
  using namespace tilestitch::simpler;
  if (!current->builder.start(args, site)) return {};
  std::vector<TensorUse>& uses = current->builder.uses;
  const auto is_new = [](const TensorUse& use) { return use.is_new(); };
  if (uses.empty() || args.scalar_count() > 0 || !std::all_of(uses.begin(), uses.end(), is_new)) {
    report_invalid(site, "alloc_tensors takes one or more TensorCreateInfo, and nothing else");
    return {};
  }
  uses.clear();  // Nothing is written.
  return current->builder.submit({}, Action::Kind::Marker, "alloc_tensors");
}
