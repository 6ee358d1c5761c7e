// Printing tiles and tensors. It takes more than the chip's header does, since it never runs on a chip.
#pragma once

#include <pto/cpu/conv_tile.hpp>

namespace pto {

enum class PrintFormat : uint8_t { Width8_Precision4, Width8_Precision2, Width10_Precision6 };

}  // namespace pto

namespace tilestitch::tiles {

// A kernel that imports a function of a GlobalView is held to tensors whose rows are contiguous, and a print
// must not bring that about.
struct PrintedTensor {
  const GlobalView& view;
};

#pragma GCC visibility push(default)

void print_tile(const Instruction& instruction, const TileView& tile, pto::PrintFormat format);
void print_conv_tile(const Instruction& instruction, const ConvView& tile, pto::PrintFormat format);
void print_tensor(const Instruction& instruction, PrintedTensor tensor, pto::PrintFormat format);

#pragma GCC visibility pop

}  // namespace tilestitch::tiles

namespace pto {

template <PrintFormat kFormat = PrintFormat::Width8_Precision4, class S>
void TPRINT(const S& s, TILESTITCH_HERE) {
  if constexpr (is_global_data_v<S>) {
    ts::tiles::print_tensor(TILESTITCH_CALL(TPRINT), {s.view_}, kFormat);
  } else if constexpr (is_conv_tile_v<S>) {
    ts::tiles::print_conv_tile(TILESTITCH_CALL(TPRINT), s.conv_view(), kFormat);
  } else if constexpr (is_tile_data_v<S>) {
    ts::tiles::print_tile(TILESTITCH_CALL(TPRINT), s.view_, kFormat);
  } else {
    static_assert(is_tile_data_v<S>,
                  "TPRINT takes a tile or a GlobalTensor: print a number with cce::printf");
  }
}

// The chip reads a Mat or an Acc tile by way of tmp.
template <PrintFormat kFormat = PrintFormat::Width8_Precision4, class S, class Tmp>
void TPRINT(const S& s, const Tmp& /*tmp*/, TILESTITCH_HERE) {
  static_assert(!is_global_data_v<S> && is_global_data_v<Tmp>,
                "TPRINT with two operands takes a tile, and a GlobalTensor as tmp");
  TPRINT<kFormat>(s, site);
}

}  // namespace pto
