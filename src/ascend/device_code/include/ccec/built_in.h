// What ccec has built in, for clang, which reads this before each kernel. Nothing here is ever linked or run.
#pragma once

// Before the region below, so that the standard library stays host code.
#include <cstddef>
#include <cstdint>
#include <type_traits>

#ifdef __CUDA__
#define TILESTITCH_DEVICE_BEGIN _Pragma("clang force_cuda_host_device begin")
#define TILESTITCH_DEVICE_END _Pragma("clang force_cuda_host_device end")
// An object of a class could not be read from global memory, so two built-in types of that size stand in.
using half = __fp16;
using bfloat16_t = char16_t;
#include <tilestitch/detail/small_floats.h>
#else
#define TILESTITCH_DEVICE_BEGIN
#define TILESTITCH_DEVICE_END
#include <tilestitch/element.h>
#endif

#define __CCE__ 1
#define __CCE_IS_AICORE__ 1
#if __NPU_ARCH__ == 2201
#define PTO_NPU_ARCH_A2A3
#else
#define PTO_NPU_ARCH_A5
#endif

TILESTITCH_DEVICE_BEGIN

#include <pto/cpu/types.hpp>

// Kernels must take the branches that they take on a chip.
#undef __CPU_SIM
#undef PTO_CPUSTUB_HPP

#include <ccec/qualifiers.h>

#include <tilestitch_printf.h>
#include <pto/cpu/intrinsics.hpp>

enum atomic_type_t { ATOMIC_NONE, ATOMIC_F32, ATOMIC_F16, ATOMIC_S16, ATOMIC_S32, ATOMIC_S8, ATOMIC_BF16 };
enum atomic_op_t { ATOMIC_SUM };

uint64_t get_para_base();
uint64_t get_data_main_base();
void set_cond(uint64_t value);
void set_st_atomic_cfg(atomic_type_t type, atomic_op_t op);

#ifdef PTO_NPU_ARCH_A2A3
void set_l1_3d_size(uint64_t size);
#else
void set_loop_size_outtoub(uint64_t counts);
void set_loop_size_ubtoout(uint64_t counts);
template <class T>
T atomicAdd(__gm__ T* address, T value);
#endif

template <class T>
void st_atomic(T bits, __gm__ T* address);

#ifdef __CUDA__
void dcci(__gm__ const volatile void* address, int scope, int target = 0);
#endif

// All the scalar mathematics that there is. In a namespace, so that <cmath> does not take these into std.
namespace tilestitch::built_in {

template <class T>
std::enable_if_t<std::is_same_v<T, float>, T> sqrt(T value);
template <class T>
T abs(T value);
template <class A, class B>
auto min(A a, B b) -> decltype(a + b);
template <class A, class B>
auto max(A a, B b) -> decltype(a + b);

}  // namespace tilestitch::built_in

using namespace tilestitch::built_in;

TILESTITCH_DEVICE_END
