// The macros by which the device compiler names the chip and the kind of core. A kernel may test them before
// its first include, so compile commands read this file first. The tile headers read it again, because a
// source file may choose its chip or its kind of core itself.

#ifndef TILESTITCH_NO_DEVICE_MACROS

#undef __CCE_AICORE__
#undef __NPU_ARCH__
#undef __DAV_C220_CUBE__
#undef __DAV_C220_VEC__
#undef __DAV_C310__
#undef __DAV_C310_CUBE__
#undef __DAV_C310_VEC__

// A file that names neither kind of core is for both.
#ifdef PTO_NPU_ARCH_A5
#define __CCE_AICORE__ 310
#define __NPU_ARCH__ 3510
#define __DAV_C310__ 1
#if defined(__DAV_CUBE__) || !defined(__DAV_VEC__)
#define __DAV_C310_CUBE__ 1
#endif
#if defined(__DAV_VEC__) || !defined(__DAV_CUBE__)
#define __DAV_C310_VEC__ 1
#endif
#else
#define __CCE_AICORE__ 220
#define __NPU_ARCH__ 2201
#if defined(__DAV_CUBE__) || !defined(__DAV_VEC__)
#define __DAV_C220_CUBE__ 1
#endif
#if defined(__DAV_VEC__) || !defined(__DAV_CUBE__)
#define __DAV_C220_VEC__ 1
#endif
#endif

#endif
