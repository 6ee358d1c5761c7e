// Makes an ordinary program of an orchestration. The compiler reads this, then the orchestration's source, and
// then a file that holds only TILESTITCH_SIMPLER_PROGRAM. Its command line names the source's two functions.
#pragma once

#include <pto_orchestration_api.h>

extern "C" {
[[gnu::weak]] void TILESTITCH_SIMPLER_ENTRY(const ChipTaskArgs&);
[[gnu::weak]] PTO2OrchestrationConfig TILESTITCH_SIMPLER_CONFIG(const ChipTaskArgs&);
}

namespace tilestitch::simpler {

inline void enter(Orchestrator& orchestrator, const Call& call, Site site) {
  if (TILESTITCH_SIMPLER_ENTRY == nullptr) {
    detail::fail(site, "no extern \"C\" function has the orchestration's function_name; correct one of them");
  }
  ChipTaskArgs args;
  for (int32_t i = 0; i < call.tensor_count; ++i) {
    args.add_input(orchestrator.memories().add_argument(call.tensors()[i], site));
  }
  args.add_scalars(call.scalars(), call.scalar_count);

  const int given = call.tensor_count + call.scalar_count;
  const int least = TILESTITCH_SIMPLER_CONFIG == nullptr ? 0 : TILESTITCH_SIMPLER_CONFIG(args).expected_arg_count;
  if (given < least) {
    return orchestrator.fatal().set(PTO2_ERROR_INVALID_ARGS, site,
                                    "expected_arg_count is %d, but the run has %d arguments", least, given);
  }
  TILESTITCH_SIMPLER_ENTRY(args);
}

inline void run(detail::Host& host) {
  const Site site{TILESTITCH_SIMPLER_SOURCE, 1};
  // It differs each time, so that no graph is kept from one run to the next: graphs may read the arguments.
  host.scalar("simpler run", Element::UInt64, site);
  const Region bytes = host.argument("simpler call", Element::UInt64, detail::Role::InOut, site).region;
  auto* call = reinterpret_cast<Call*>(bytes.address);
  host.refresh(call, static_cast<size_t>(bytes.shape[0]) * sizeof(uint64_t));

  Orchestrator orchestrator(host, *call);
  current = &orchestrator;
  try {
    enter(orchestrator, *call, site);
  } catch (const AssertionError& error) {
    // After a fatal error, get_ref fails in its turn.
    orchestrator.fatal().throw_if_set();
    detail::fail({error.line.file, error.line.number}, "%s", error.text);
  }
  orchestrator.fatal().throw_if_set();
}

}  // namespace tilestitch::simpler

#define TILESTITCH_SIMPLER_PROGRAM                                                      \
  extern "C" TILESTITCH_API void tilestitch_program(::tilestitch::detail::Host* host) { \
    ::tilestitch::simpler::run(*host);                                                  \
  }
