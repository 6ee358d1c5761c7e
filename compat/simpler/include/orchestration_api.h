// The later spelling of pto_orchestration_api.h.
#pragma once

#include <pto_orchestration_api.h>

using OrchestrationConfig = PTO2OrchestrationConfig;
using ScopeGuard = PTO2ScopeGuard;
using ScopeMode = PTO2ScopeMode;
using TaskId = PTO2TaskId;

#define SIMPLER_SCOPE PTO2_SCOPE
#define SIMPLER_SCOPE_GUARD PTO2_SCOPE_GUARD

#define TILESTITCH_SIMPLER_DEFINE(name, code) constexpr int32_t SIMPLER_ERROR_##name = code;
TILESTITCH_SIMPLER_FATAL_CODES(TILESTITCH_SIMPLER_DEFINE)
#undef TILESTITCH_SIMPLER_DEFINE
