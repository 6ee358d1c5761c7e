// Makes an ordinary program of an orchestration. The compiler reads this, then the orchestration's source,
// and then a file that holds only TILESTITCH_SIMPLER_PROGRAM. Its command line names the source's two
// functions.
#pragma once

#include <tilestitch_simpler/calls.h>

#ifdef __clang__
TILESTITCH_SIMPLER_MARK(built_by_clang);
#endif

extern "C" {
[[gnu::weak]] void TILESTITCH_SIMPLER_ENTRY(const ChipTaskArgs&);
[[gnu::weak]] PTO2OrchestrationConfig TILESTITCH_SIMPLER_CONFIG(const ChipTaskArgs&);
}

#define TILESTITCH_SIMPLER_PROGRAM                                                                     \
  extern "C" TILESTITCH_API const uint32_t tilestitch_program_abi = ::tilestitch::detail::kAbiVersion; \
  extern "C" TILESTITCH_API void tilestitch_program(::tilestitch::detail::RuntimeApi* runtime) {       \
    ::tilestitch::simpler::run(                                                                        \
        *runtime, {TILESTITCH_SIMPLER_SOURCE, TILESTITCH_SIMPLER_ENTRY, TILESTITCH_SIMPLER_CONFIG});   \
  }
