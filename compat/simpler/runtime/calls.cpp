// Enters an orchestration, and passes its calls to the parts of the run.
#include "elements.h"
#include "graphs.h"
#include "tasks.h"

namespace tilestitch::simpler {
namespace {

struct Run {
  Run(detail::RuntimeApi& host, Call& call) : context(host, call) {}

  Context context;
  Scopes scopes{context};
  Draft draft{context, scopes};
  Tasks tasks{context, draft};
  Graphs graphs{context, scopes, draft};
  Elements elements{context, draft};
};

// simpler's calls take no context. A loaded program has its own copy of this, and one run at a time.
Run* current = nullptr;

void enter(const Orchestration& orchestration, const Call& call, Site site) {
  if (orchestration.entry == nullptr) {
    detail::fail(site, "no extern \"C\" function has the orchestration's function_name; correct one of them");
  }
  ChipTaskArgs args;
  for (int32_t i = 0; i < call.tensor_count; ++i) {
    args.add_input(current->context.memories.add_argument(call.tensors()[i], site));
  }
  args.add_scalars(call.scalars(), call.scalar_count);

  const int given = call.tensor_count + call.scalar_count;
  const int least = orchestration.config == nullptr ? 0 : orchestration.config(args).expected_arg_count;
  if (given >= least) return orchestration.entry(args);
  current->context.fatal.set(PTO2_ERROR_INVALID_ARGS, site,
                             "expected_arg_count is %d, but the run has %d arguments", least, given);
}

}  // namespace

void run(detail::RuntimeApi& host, const Orchestration& orchestration) {
  const Site site{orchestration.file, 1};
  // It differs each time, so that no graph is kept from one run to the next: graphs may read the arguments.
  host.scalar("simpler run", Element::UInt64, site);
  const Region words = host.argument("simpler call", Element::UInt64, detail::Role::InOut, site).region;
  auto* call = reinterpret_cast<Call*>(words.address);
  host.refresh(call, static_cast<size_t>(words.shape[0]) * sizeof(uint64_t));

  Run run(host, *call);
  current = &run;
  try {
    enter(orchestration, *call, site);
  } catch (const AssertionError& error) {
    run.context.fatal.throw_if_set();  // After a fatal error, get_ref fails in its turn.
    detail::fail({error.line.file, error.line.number}, "%s", error.text);
  }
  run.context.fatal.throw_if_set();
}

detail::RuntimeApi& host() {
  return current->context.host;
}

TaskOutputTensors submit(const MixedKernels& kernels, const TaskArgs& args, Site site) {
  return current->tasks.submit(kernels, args, site);
}

TaskOutputTensors submit_dummy(const TaskArgs& args, Site site) {
  return current->tasks.submit_dummy(args, site);
}

TaskOutputTensors allocate(const TaskArgs& args, Site site) {
  return current->tasks.allocate(args, site);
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

void begin_scope(bool manual, Site site) {
  current->scopes.begin(manual, site);
}

void end_scope(Site site) {
  current->scopes.end(site);
}

int32_t clusters() {
  return current->context.clusters();
}

bool is_fatal() {
  return current->context.fatal.is_set();
}

void report_fatal(int32_t code, Site site, const char* format, ...) {
  va_list values;
  va_start(values, format);
  current->context.fatal.set_from_list(code, site, format, values);
  va_end(values);
}

void log(int32_t level, const char* label, const char* function, const char* format, ...) {
  if (level < current->context.call.log_level) return;
  va_list values;
  va_start(values, format);
  std::fprintf(stderr, "[%s] %s: ", label, function);
  std::vfprintf(stderr, format, values);
  std::fputc('\n', stderr);
  va_end(values);
}

}  // namespace tilestitch::simpler
