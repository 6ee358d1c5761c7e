#pragma once

#include <tuple>

#include <tilestitch/constant.h>
#include <tilestitch/element.h>

TILESTITCH_CONSTANT(int, type, 0);

using Element = std::tuple_element_t<type, std::tuple<float, half, bfloat16_t, int8_t>>;
using Sum = std::conditional_t<std::is_same_v<Element, int8_t>, int32_t, float>;

constexpr int kTile = 128;
