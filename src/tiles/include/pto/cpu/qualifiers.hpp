// The macros and qualifiers that the device compiler provides.
#pragma once

// Kernels test these two to learn that they run on a CPU.
#ifndef __CPU_SIM
#define __CPU_SIM
#endif
#define PTO_CPUSTUB_HPP

#if !defined(__DAV_VEC__) && !defined(__DAV_CUBE__)
#define __DAV_VEC__
#define __DAV_CUBE__
#endif

#if !defined(PTO_NPU_ARCH_A5) && !defined(PTO_NPU_ARCH_A2A3) && !defined(TILESTITCH_NO_DEVICE_MACROS)
#define PTO_NPU_ARCH_A2A3
#endif

#include <tilestitch_predefined.h>

// Some kernels define these two for the device first.
#undef __gm__
#undef __aicore__
#define __gm__
#define __aicore__
#define AICORE
#define __global__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __biasbuf__
#define __tf__
#define __in__
#define __out__
#define PTO_INLINE inline __attribute__((always_inline))
#define PTO_INTERNAL PTO_INLINE
#define PTO_INST PTO_INLINE
