// The intrinsics that work on vector registers.
#include <algorithm>
#include <numeric>

#include "tiles/conformance.h"

#if __CCE_AICORE__ != 310 || __NPU_ARCH__ != 3510 || !defined(__DAV_C310_VEC__) || defined(__DAV_C220_VEC__)
#error "the macros name another chip"
#endif

static_assert(PTO_UBUF_SIZE_BYTES == ts::tiles::capacity(pto::TileType::Vec, ts::kKernelChip));

namespace conformance {
namespace {

void butterflies() {
  const Grid x = random_grid(4, 64, -500, 500, 0.37);
  const auto element = [&](int index) { return as<half>(x(index / 64, index % 64)); };
  const auto source = make<Vec<half>>(0, x);
  const auto result = make<Vec<half>>(1, random_grid(4, 64, 9, 9));

  uint32_t count = 228;
  const MaskReg all = CreatePredicate<half>(count), some = CreatePredicate<half>(count);
  vector_f16 even, odd, sums, differences;
  vlds(even, odd, source.data(), 0, DINTLV_B16);
  vadd(sums, even, odd, some);
  vsub(differences, even, odd, all);
  vsts(sums, result.data(), 0, NORM_B16, all);
  vsts(differences, result.data(), 128, NORM_B16, some);
  expect("vadd and vsub", get(result), [&](int r, int c) {
    const int lane = r % 2 * 64 + c;
    if (lane >= 100) return r < 2 ? 0.0 : 9.0;
    return as<half>(element(2 * lane) + (r < 2 ? 1 : -1) * element(2 * lane + 1));
  });

  vdintlv(even, odd, even, odd);
  vsts(odd, result.data(), 0, NORM_B16, all);
  expect("vdintlv", get(result, 2, 64), [&](int r, int c) { return element(4 * c + 2 + r); });
}

void blocks() {
  const Grid x = random_grid(2, 64, -1000, 1000);
  const auto source = make<Vec<int16_t>>(0, x);
  const auto result = make<Vec<int16_t>>(1, 2, 64);
  const auto bytes = make<Vec<uint8_t>>(2, 2, 64);
  const MaskReg all = pset_b16(PAT_ALL);

  vector_s16 values, maxima, indices;
  vlds(values, source.data(), 0, NORM);
  vcgmax(maxima, values, all);
  vsts(maxima, result.data(), 0, NORM_B16, pset_b16(PAT_VL8));
  vlds(maxima, result.data(), 0, E2B_B16);
  vshrs(maxima, maxima, 2, all);
  vsts(maxima, result.data(), 0, NORM_B16, all);
  expect("vcgmax", get(result), [&](int r, int c) {
    const auto block = x.values.begin() + 64 * r + c / 16 * 16;
    return std::floor(*std::max_element(block, block + 16) / 4);
  });

  ts::tiles::reduce_blocks(ts::tiles::LaneOp::Add, ts::tiles::Type::Int16, maxima, values, all);
  vsts(maxima, result.data(), 0, NORM_B16, all);
  expect("the sums of blocks", get(result, 1, 8), [&](int, int c) {
    return as<int16_t>(std::accumulate(&x.values[16 * c], &x.values[16 * c] + 16, 0.0));
  });

  vci(indices, 3);
  vselr(values, values, indices);
  vsts(values, bytes.data(), 0, PK_B16, all);
  expect("vselr", get(bytes), [&](int r, int c) { return as<uint8_t>(x.values[(64 * r + c + 3) % 128]); });

  expect_failure("vlds is given byte 2 of the Vec buffer, which is misaligned",
                 [&] { vlds(values, source.data(), 1, NORM); });
  expect_failure("vlds takes two registers", [&] { vlds(values, source.data(), 0, DINTLV_B16); });
}

const Cases kBuiltInsCases([] {
  butterflies();
  blocks();
});

}  // namespace
}  // namespace conformance
