// The checkpoint's element type. Activations take it on their way into the cube, and so does the cache.
#pragma once

#include <type_traits>

#include <tilestitch/constant.h>
#include <tilestitch/element.h>

enum class Precision { BFloat16, Float16, Float32 };
TILESTITCH_CONSTANT(Precision, precision, Precision::BFloat16);

using Element = std::conditional_t<precision == Precision::BFloat16, bfloat16_t,
                                   std::conditional_t<precision == Precision::Float16, half, float>>;
