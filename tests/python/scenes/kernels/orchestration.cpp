// One function for each thing that the tests try. The first scalar chooses it. x and y are 8 by 16.
#include "aicpu/cache_maintenance.h"
#include "pto_arg_with_deps.h"
#include "pto_orchestration_api.h"

namespace {

enum FuncId { kAxpy, kPlaceCube, kPlaceVector, kMeet };
constexpr uint32_t kShape[] = {8, 16};
constexpr uint32_t kFirst[] = {0, 0};

using Tensors = const ChipTensor&;

template <class Output>
TaskOutputTensors axpy(CoreTaskArgs& args, const ChipTensor& x, const Output& y, float a, float b = 0) {
  args.add_input(x);
  args.add_output(y);
  args.add_scalar(a, b);
  return rt_submit_aiv_task(kAxpy, args);
}

template <class Output>
TaskOutputTensors axpy(const ChipTensor& x, const Output& y, float a, float b = 0) {
  CoreTaskArgs args;
  return axpy(args, x, y, a, b);
}

void scopes(Tensors x, Tensors y) {
  const TensorCreateInfo info(kShape, 2);
  const TaskOutputTensors kept = alloc_tensors(info, info);
  PTO2_SCOPE() {
    const TaskOutputTensors doubled = axpy(x, info, 2);
    always_assert(doubled.get_ref(0).buffer.addr % 1024 == 0);
    axpy(doubled.get_ref(0), kept.get_ref(1), 1, 1);
  }
  axpy(kept.get_ref(1), y, 3);
}

void views(Tensors x, Tensors y) {
  const uint32_t tall[] = {16, 8};
  const uint32_t square[] = {8, 8};
  const uint32_t right[] = {0, 8};
  const uint32_t steps[] = {16, 2};
  axpy(x.reshape(tall, 2).slice(0, 0, 16, 2).transpose(0, 1), y.view(square, kFirst), 1);
  axpy(make_tensor_strided(x.data_as<float>() + 1, square, steps, 2), y.view(square, right), 1);
}

void data(Tensors x, Tensors y) {
  TensorCreateInfo info(kShape, 2);
  info.set_initial_value(7.0F);
  const TaskOutputTensors sevens = alloc_tensors(info);
  axpy(sevens.get_ref(0), y, get_tensor_data<float>(x, 2, kFirst) + 2);
  const uint32_t last[] = {7, 15};
  set_tensor_data(y, 2, kFirst, get_tensor_data<float>(y, 2, last) + 1);
}

void manual(Tensors x, Tensors y) {
  PTO2_SCOPE_GUARD(PTO2ScopeMode::MANUAL);
  const TaskOutputTensors first = axpy(x, TensorCreateInfo(kShape, 2), 2);
  const PTO2TaskId ids[] = {first.task_id()};
  CoreTaskArgs between;
  between.set_dependencies(ids, 1);
  CoreTaskArgsWithDeps<1> args;
  args.add_dep(rt_submit_dummy_task(between).task_id());
  axpy(args, first.get_ref(0), y, 1, 5);
}

// x[0, 0] is 0, and x[0, 1] is not.
void predicates(Tensors x, Tensors y) {
  for (uint32_t column = 0; column < 2; ++column) {
    CoreTaskArgs args;
    args.set_predicate({{&x, 2, {0, column}}, PredicateOp::GT, 0});
    axpy(args, x.slice(0, column, column + 1), y.slice(0, column, column + 1), 0, 1);
  }
}

void mixed(Tensors /*x*/, Tensors y) {
  CoreTaskArgs args;
  args.add_inout(y);
  args.launch_spec.set_core_num(2);
  args.launch_spec.set_require_sync_start(true);
  rt_submit_task({kPlaceCube, kPlaceVector, kPlaceVector}, args);
}

int layers_run = 0;

void layer(const GraphTaskArgs& args, int factor) {
  ++layers_run;
  const TaskOutputTensors scaled = axpy(args.tensor(0).ref(), TensorCreateInfo(kShape, 2), factor);
  axpy(scaled.get_ref(0), args.tensor(1).ref(), 1, from_u64<float>(args.scalar(0)));
}

// The second and third calls are like the first. y[0, 0] tells how often the function ran.
void graphs(Tensors x, Tensors y) {
  const TensorCreateInfo info(kShape, 2);
  const TaskOutputTensors steps = alloc_tensors(info, info, info, info, info);
  axpy(x, steps.get_ref(0), 1);
  layers_run = 0;
  for (uint32_t i = 0; i < 4; ++i) {
    GraphTaskArgs args;
    args.add_input(steps.get_ref(i));
    args.add_output(steps.get_ref(i + 1));
    args.add_scalar(i < 3 ? 1.0F : 0.0F);
    rt_submit_graph(GRAPH_KEY("layer"), &layer, args, 2);
  }
  axpy(steps.get_ref(4), y, 1);
  set_tensor_data(y, 2, kFirst, static_cast<float>(layers_run));
}

void polls(Tensors x, Tensors y) {
  axpy(x, y, 0, 4);
  volatile float* last = y.data_as<float>() + y.numel() - 1;
  while (*last != 4 && !rt_is_fatal()) cache_invalidate_range(const_cast<float*>(last), sizeof(float));
}

void spins(Tensors /*x*/, Tensors y) {
  CoreTaskArgs args;
  args.add_inout(y);
  args.launch_spec.set_block_num(8);
  args.launch_spec.set_require_sync_start(true);
  rt_submit_aiv_task(kMeet, args);
}

// x[0, 0] is y[4, 0], so reading it must wait for the task.
void aliases(Tensors x, Tensors y) {
  axpy(y, y, 0, 4);
  set_tensor_data(y, 2, kFirst, get_tensor_data<float>(x, 2, kFirst) + 1);
}

void write_after_read(Tensors x, Tensors y) {
  axpy(x, y, 2);
  axpy(x, x, 0);
}

// The halves interleave, and share no element.
void halves(Tensors x, Tensors y) {
  PTO2_SCOPE_GUARD(PTO2ScopeMode::MANUAL);
  for (uint32_t i = 0; i < 2; ++i) axpy(x.slice(1, i, 16, 2), y.slice(1, i, 16, 2), 1);
}

// Only the first and the last task are ordered, through the dummy. All write the same values.
void forgets_dependency(Tensors x, Tensors y) {
  PTO2_SCOPE_GUARD(PTO2ScopeMode::MANUAL);
  CoreTaskArgsWithDeps<1> between;
  between.add_dep(axpy(x, y, 1).task_id());
  axpy(x.slice(1, 3, 4), y.slice(1, 3, 4), 1);
  CoreTaskArgsWithDeps<1> args;
  args.add_dep(rt_submit_dummy_task(between).task_id());
  axpy(args, x.slice(1, 4, 5), y.slice(1, 4, 5), 1);
}

void too_many_together(Tensors /*x*/, Tensors y) {
  CoreTaskArgs args;
  args.add_inout(y);
  args.launch_spec.set_block_num(static_cast<int16_t>(rt_available_aiv_count() + 1));
  args.launch_spec.set_require_sync_start(true);
  rt_submit_aiv_task(kPlaceVector, args);
}

void too_many_blocks(Tensors /*x*/, Tensors /*y*/) {
  CoreTaskArgs args;
  args.launch_spec.set_block_num(20000);
  rt_submit_task({kPlaceCube, kPlaceVector}, args);
}

void reports(Tensors x, Tensors y) {
  LOG_WARN("about to fail with %d", 9);
  rt_report_fatal(PTO2_ERROR_EXPLICIT_ORCH_FATAL, "%d is too many", 3);
  axpy(x, y, 1);
}

void outlives_scope(Tensors x, Tensors y) {
  ChipTensor gone;
  PTO2_SCOPE() {
    const TaskOutputTensors outputs = axpy(x, TensorCreateInfo(kShape, 2), 1);
    gone = outputs.get_ref(0);
  }
  axpy(gone, y, 1);
}

void automatic_in_manual(Tensors /*x*/, Tensors /*y*/) {
  PTO2_SCOPE_GUARD(PTO2ScopeMode::MANUAL);
  PTO2_SCOPE_GUARD();
}

void unknown_kernel(Tensors /*x*/, Tensors /*y*/) {
  rt_submit_aic_task(40, CoreTaskArgs());
}

void scalar_first(Tensors x, Tensors y) {
  CoreTaskArgs args;
  args.add_scalar(1);
  axpy(args, x, y, 1);
}

void view_too_far(Tensors x, Tensors /*y*/) {
  x.view(kShape, kShape);
}

}  // namespace

extern "C" PTO2OrchestrationConfig aicpu_orchestration_config(const ChipTaskArgs& /*args*/) {
  return {3};
}

extern "C" void aicpu_orchestration_entry(const ChipTaskArgs& args) {
  constexpr void (*kFunctions[])(Tensors, Tensors) = {scopes,
                                                      views,
                                                      data,
                                                      manual,
                                                      predicates,
                                                      mixed,
                                                      graphs,
                                                      polls,
                                                      spins,
                                                      aliases,
                                                      write_after_read,
                                                      halves,
                                                      forgets_dependency,
                                                      too_many_together,
                                                      too_many_blocks,
                                                      reports,
                                                      outlives_scope,
                                                      automatic_in_manual,
                                                      unknown_kernel,
                                                      scalar_first,
                                                      view_too_far};
  kFunctions[args.scalar(0)](args.tensor(0).ref(), args.tensor(1).ref());
}
