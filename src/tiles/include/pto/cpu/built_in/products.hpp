// The cube's intrinsic for a product with scales.
#pragma once

#include <pto/cpu/built_in/moves.hpp>
#include <pto/cpu/cube.hpp>

namespace tilestitch::tiles::built_in {

// The operands lie as tiles of just these sizes would, and their scales at a sixteenth of their addresses.
template <class A, class B>
void mad_mx(float* c, A* a, B* b, int m, int k, int n, uint8_t phase, bool /*never_as_vector*/,
            bool adds_bias, bool starts_at_zero, TILESTITCH_HERE) {
  const Instruction instruction = {"mad_mx", site};
  if (adds_bias || m <= 0 || k <= 0 || n <= 0 || m % 16 != 0 || k % 64 != 0 || n % 16 != 0) {
    stop(instruction, "is supported on the CPU device only for whole boxes, without a bias. Use TMATMUL_MX");
  }
  const auto place = [&](TileView tile, uint64_t address, int rows, int cols) {
    tile.rows = tile.valid_rows = rows;
    tile.cols = tile.valid_cols = cols;
    tile.data = tile_address(instruction, tile, address);
    return tile;
  };
  using Scale = std::conditional_t<sizeof(A) == 1, float8_e8m0_t, void>;  // Which puts off making its tiles.
  using Sum = std::conditional_t<sizeof(A) == 1, float, void>;
  const TileView sums = place(pto::TileAcc<Sum, 16, 16>().view_, tile_offset(c), m, n);
  matmul_scaled({instruction.name, site, Opcode::TMATMUL_MX}, sums, starts_at_zero ? nullptr : &sums,
                place(pto::TileLeft<A, 16, 64>().view_, tile_offset(a), m, k),
                place(pto::TileLeftScale<Scale, 16, 2>().view_, tile_offset(a) / 16, m, k / 32),
                place(pto::TileRight<B, 64, 16>().view_, tile_offset(b), k, n),
                place(pto::TileRightScale<Scale, 2, 16>().view_, tile_offset(b) / 16, k / 32, n));
  if (phase != 0)
    product_with_phase(instruction, sums, m, n, phase == static_cast<uint8_t>(pto::AccPhase::Final));
}

}  // namespace tilestitch::tiles::built_in
