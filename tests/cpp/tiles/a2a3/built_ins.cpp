// The device compiler's names, and its raw moves and masked vector intrinsics.
#include <algorithm>
#include <numeric>

#include "tiles/conformance.h"

#if __CCE_AICORE__ != 220 || __NPU_ARCH__ != 2201 || !defined(__DAV_C220_VEC__) || defined(__DAV_C310__)
#error "the macros name another chip"
#endif

static_assert(min(3, 2U) == 2 && max(-1, int64_t{1} << 40) == int64_t{1} << 40 && max(1, 2.5F) == 2.5F);
static_assert(std::is_same_v<decltype(min(uint8_t{1}, int16_t{2})), int>);
static_assert(std::is_same_v<decltype(min(block_idx, 4)), int64_t>);
static_assert(std::is_same_v<__fp16, half>);
static_assert(pto::getFFTSMsg(2, 5) == 0x521);
static_assert(PTO_UBUF_SIZE_BYTES == ts::tiles::capacity(pto::TileType::Vec, ts::kKernelChip));
static_assert(PTO_L0C_SIZE_BYTES == ts::tiles::capacity(pto::TileType::Acc, ts::kKernelChip));

// A kernel's own function is preferred, even if its parameters fit less well.
[aicore] static constexpr int max(short /*a*/, short /*b*/) {  // NOLINT(*-attributes)
  return -1;
}
static_assert(max(1L, 2U) == -1);

namespace conformance {
namespace {

using namespace std;  // NOLINT(*-using-namespace)
static_assert(std::is_same_v<decltype(min(1, 2)), const int&>);

template <class T>
T* at(uintptr_t offset) {
  return reinterpret_cast<T*>(offset);  // NOLINT(performance-no-int-to-ptr)
}

void moves() {
  std::vector<float> source(256), target(256, -1);
  std::iota(source.begin(), source.end(), 0.0F);
  const auto tile = make<Vec<float>>(0, 3, 16);
  copy_gm_to_ubuf(at<void>(0), source.data(), 0, 3, 2, 1, 6);
  expect("copy_gm_to_ubuf", get(tile), [](int r, int c) { return 24 * r + c; });

  copy_ubuf_to_gm(target.data(), __cce_get_tile_ptr(tile.data()), 0, 3, 1, 7, 1);
  expect("copy_ubuf_to_gm", {3, 16, [&](int r, int c) { return target[16 * r + c]; }},
         [](int r, int c) { return c < 8 ? 24 * r + c : -1; });

  create_cbuf_matrix(at<float>(0), int64_t{3} << 16 | 1, 5);
  create_cbuf_matrix(at<float>(0), int64_t{1} << 32 | 1 << 16 | 2, 7);
  copy_cbuf_to_gm(target.data(), at<void>(0), 0, 1, 3, 0, 0);
  expect("create_cbuf_matrix", {3, 8, [&](int r, int c) { return target[8 * r + c]; }},
         [](int r, int) { return r == 1 ? 5 : 7; });

  expect_failure("copy_gm_to_ubuf is given byte 8 of the Vec buffer, which is misaligned",
                 [&] { copy_gm_to_ubuf(at<void>(8), source.data(), 0, 1, 1, 0, 0); });
  expect_failure("copy_ubuf_to_gm reaches outside the Vec buffer",
                 [&] { copy_ubuf_to_gm(target.data(), at<void>(0), 0, 4095, 1, 65535, 0); });
}

void masks() {
  auto tile = make<Vec<float>>(0, random_grid(4, 64, 0, 0));
  set_vector_mask(0, 0b1011);
  vector_dup(tile.data(), 1.0F, 2, 1, 1, 16, 8);
  expect("vector_dup under a mask", get(tile), [](int r, int c) { return r % 2 == 0 && c < 4 && c != 2; });

  set_mask_count();
  set_vector_mask(0, 70);
  vector_dup(tile.data(), 2.0F, 0, 1, 1, 8, 8);
  expect("vector_dup with a count", get(tile, 2, 64), [](int r, int c) { return 64 * r + c < 70 ? 2 : 0; });
  expect_failure("TADD runs after set_mask_count", [&] { TADD(tile, tile, tile); });
  set_mask_norm();

  const Grid values = random_grid(1, 64, -40, 40, 0.25);
  const auto halves = make<Vec<half>>(1, values);
  const auto bytes = make<Vec<uint8_t>>(2, 1, 32);
  SetContinuousMask(40);
  vconv_f162s4f(bytes.data(), halves.data(), 1, 1, 1, 2, 8);
  set_vector_mask(-1, -1);
  const auto nibble = [&](int c) {
    return static_cast<int>(std::clamp(std::floor(values(0, c)), -8.0, 7.0)) & 15;
  };
  expect("vconv_f162s4f", get(bytes),
         [&](int, int c) { return c < 20 ? nibble(2 * c) + 16 * nibble(2 * c + 1) : 255; });
}

void modes() {
  set_ctrl(sbitset0(get_ctrl(), 59));
  expect_failure("set_ctrl sets a mode", [] { set_ctrl(sbitset1(get_ctrl(), 59)); });
  expect_failure("set_padding is supported only with 0", [] { set_padding(1); });
}

const Cases kBuiltInsCases([] {
  moves();
  masks();
  modes();
});

}  // namespace
}  // namespace conformance
