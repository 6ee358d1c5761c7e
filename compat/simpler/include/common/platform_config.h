// The part of simpler's platform constants that kernels use.
#pragma once

#include <cstdint>

// The ticks of get_sys_cnt() in a second.
#ifdef TILESTITCH_SIMPLER_CHIP_a5
constexpr uint64_t PLATFORM_PROF_SYS_CNT_FREQ = 1'000'000'000;
#else
constexpr uint64_t PLATFORM_PROF_SYS_CNT_FREQ = 50'000'000;
#endif
