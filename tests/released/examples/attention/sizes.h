#pragma once

// Tokens in a block, and the largest size of a head. A square tile of these fills the cube's Left buffer.
constexpr int kBlock = 128;
