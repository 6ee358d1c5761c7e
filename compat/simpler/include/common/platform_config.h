// The part of simpler's platform constants that kernels use.
#pragma once

#include <cstdint>

// The ticks of get_sys_cnt() in a second.
constexpr uint64_t PLATFORM_PROF_SYS_CNT_FREQ = TILESTITCH_SIMPLER_CLOCK_HZ;
