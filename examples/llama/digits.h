// How activations meet int8 weights. A few of a token's activations are hundreds of times the rest, so one
// int8_t is too coarse. Each becomes two digits: x = scale * (high + low / kBase).
#pragma once

constexpr float kLargestDigit = 127.0F;
constexpr float kBase = 2 * kLargestDigit;  // What `high` leaves over is at most a half.
