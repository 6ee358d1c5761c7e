#pragma once

constexpr float kGain = 3;
