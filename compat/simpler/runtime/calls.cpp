// Enters an orchestration, and passes its calls to the parts of the run.
#include "elements.h"
#include "graphs.h"
#include "tasks.h"

namespace tilestitch::simpler {
namespace {

struct OrchestrationRun : RunState {
  using RunState::RunState;

  Scopes scopes{*this};
  TaskBuilder builder{*this, scopes};
  Tasks tasks{*this, builder};
  Graphs graphs{*this, scopes, builder};
  Elements elements{*this, builder};

  Site fatal_site;
  char fatal_text[200] = {};
};

// simpler's calls take no context. A loaded program has its own copy of this, and one run at a time.
OrchestrationRun* current = nullptr;

// On an NPU the cache may still hold what an earlier run had at these addresses.
Invocation& fetch_invocation(detail::RuntimeApi& runtime, Site site) {
  auto* invocation = from_u64<Invocation*>(runtime.scalar(kInvocationArgument, Element::UInt64, site));
  runtime.refresh(invocation, sizeof *invocation);
  const auto refresh = [&](const auto& list) {
    runtime.refresh(list.first, list.count * sizeof *list.first);
  };
  refresh(invocation->incores);
  refresh(invocation->blocks);
  refresh(invocation->tensors);
  refresh(invocation->scalars);
  return *invocation;
}

void enter(const Orchestration& orchestration, const Invocation& invocation, Site site) {
  if (orchestration.entry == nullptr)
    detail::fail(site, "no extern \"C\" function has the orchestration's function_name; correct one of them");
  ChipTaskArgs args;
  for (const TensorEntry& entry : invocation.tensors)
    args.add_input(current->storages.add_argument(entry, site));
  for (const uint64_t scalar : invocation.scalars) args.add_scalar(scalar);

  const int given = args.tensor_count() + args.scalar_count();
  const int least = orchestration.config == nullptr ? 0 : orchestration.config(args).expected_arg_count;
  if (given >= least) return orchestration.entry(args);
  report_fatal(PTO2_ERROR_INVALID_ARGS, site, "expected_arg_count is %d, but %d are given", least, given);
}

}  // namespace

void run(detail::RuntimeApi& runtime, const Orchestration& orchestration) {
  const Site site{orchestration.file, 1};
  // A changed scalar drops the captured graphs, which may have read the last run's arguments.
  runtime.scalar(kRunNumberArgument, Element::UInt64, site);
  Invocation& invocation = fetch_invocation(runtime, site);
  OrchestrationRun run(runtime, invocation);
  current = &run;
  try {
    enter(orchestration, invocation, site);
  } catch (const AssertionError& error) {
    // After a fatal error get_ref fails too, but is not the cause.
    if (!is_fatal()) detail::fail({error.line.file, error.line.number}, "%s", error.text);
  }
  const int32_t code = invocation.fatal_code;
  if (is_fatal()) detail::fail(run.fatal_site, "fatal %d (%s): %s", code, fatal_name(code), run.fatal_text);
}

detail::RuntimeApi& runtime() {
  return current->runtime;
}

TaskOutputTensors submit(const MixedKernels& kernels, const TaskArgs& args, Site site) {
  return current->tasks.submit(kernels, args, site);
}

PTO2TaskId submit_graph(const GraphBody& body, const TaskArgs& args, Site site) {
  return current->graphs.submit(body, args, site);
}

uint64_t read(const ChipTensor& tensor, uint32_t ndims, const uint32_t indices[], Site site) {
  return current->elements.read(tensor, ndims, indices, site);
}

void write(const ChipTensor& tensor, uint32_t ndims, const uint32_t indices[], uint64_t value, Site site) {
  current->elements.write(tensor, ndims, indices, value, site);
}

bool is_fatal() {
  return current->invocation.fatal_code != PTO2_ERROR_NONE;
}

void report_fatal(int32_t code, Site site, const char* format, ...) {
  if (is_fatal()) return;
  current->invocation.fatal_code = code == PTO2_ERROR_NONE ? PTO2_ERROR_EXPLICIT_ORCH_FATAL : code;
  runtime().refresh(&current->invocation, sizeof(Invocation));
  current->fatal_site = site;
  va_list values;
  va_start(values, format);
  std::vsnprintf(current->fatal_text, sizeof current->fatal_text, format == nullptr ? "" : format, values);
  va_end(values);
}

void log(int32_t level, const char* label, const char* function, const char* format, ...) {
  if (level < current->invocation.log_level) return;
  va_list values;
  va_start(values, format);
  std::fprintf(stderr, "[%s] %s: ", label, function);
  std::vfprintf(stderr, format, values);
  std::fputc('\n', stderr);
  va_end(values);
}

}  // namespace tilestitch::simpler

TaskOutputTensors rt_submit_dummy_task(const CoreTaskArgs& args, tilestitch::detail::Site site) {
  return tilestitch::simpler::current->tasks.submit_dummy(args, site);
}

TaskOutputTensors alloc_tensors(const CoreTaskArgs& args, tilestitch::detail::Site site) {
  return tilestitch::simpler::current->tasks.allocate(args, site);
}

void rt_scope_begin(PTO2ScopeMode mode, tilestitch::detail::Site site) {
  tilestitch::simpler::current->scopes.begin(mode == PTO2ScopeMode::MANUAL, site);
}

void rt_scope_end(tilestitch::detail::Site site) {
  tilestitch::simpler::current->scopes.end(site);
}
