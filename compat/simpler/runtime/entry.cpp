// Enters an orchestration, and keeps its scopes, fatal error and log.
#include "current_run.h"

namespace tilestitch::simpler {
namespace {

// On an NPU the cache may still hold what an earlier run had at these addresses.
Invocation& fetch_invocation(detail::RuntimeApi& runtime, Site site) {
  const uint64_t address = runtime.scalar(kInvocationArgument, Element::UInt64, site);
  auto* invocation = reinterpret_cast<Invocation*>(address);
  runtime.refresh(invocation, sizeof *invocation);
  const auto refresh = [&](auto list) { runtime.refresh(list.first, list.count * sizeof *list.first); };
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
  CurrentRun run(runtime, invocation);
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

void rt_scope_begin(PTO2ScopeMode mode, tilestitch::detail::Site site) {
  tilestitch::simpler::current->begin_scope(mode == PTO2ScopeMode::MANUAL, site);
}

void rt_scope_end(tilestitch::detail::Site site) {
  tilestitch::simpler::current->end_scope(site);
}
