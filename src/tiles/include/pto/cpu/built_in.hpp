// The names that the device compiler and PTO give a kernel without its asking.
//
// They are only imported into the global namespace, and the functions are templates, so a kernel's own
// function of the same name is preferred. A file that gives one of these names to a global variable, a type
// or a macro defines TILESTITCH_NO_BUILT_INS, and does without them all.
#pragma once

#ifndef TILESTITCH_NO_BUILT_INS

#include <tilestitch_printf.h>
#include <pto/cpu/built_in/assembly.hpp>
#include <pto/cpu/built_in/masked.hpp>
#include <pto/cpu/built_in/moves.hpp>
#include <pto/cpu/built_in/scalar.hpp>
#include <pto/cpu/helpers.hpp>

#ifdef PTO_NPU_ARCH_A5
#include <pto/cpu/built_in/products.hpp>
#include <pto/cpu/built_in/registers.hpp>
#endif

using namespace ts::tiles::built_in;

#define __cce_get_tile_ptr(pointer) (pointer)

#ifndef __CCE__
#define __fp16 half
#endif

// Makes an empty list of attributes of [aicore].
#define aicore []
#if defined(__clang__) && __clang_major__ >= 12
#pragma clang diagnostic ignored "-Wcompound-token-split-by-macro"
#endif

#endif
