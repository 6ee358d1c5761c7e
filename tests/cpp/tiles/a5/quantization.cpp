// TQUANT, TDEQUANT, and the sums that end in a narrower type.
#include "tiles/small_floats.h"

namespace conformance {
namespace {

constexpr ts::tiles::CallSite kOnA5 = {__FILE__, __LINE__, ts::ChipId::A5};

void to_integers(ts::tiles::CallSite chip, Extent size) {
  const Grid values = random_grid(size.rows, size.cols, -300, 300, 0.25);
  const Grid scales = random_grid(size.rows, 1, 1, 8, 0.5), offsets = random_grid(size.rows, 1, 0, 200);
  const auto scale = make<Column<float>>(2, scales), offset = make<Column<float>>(3, offsets);
  const auto tmp = make<Vec<float>>(4, size.rows, size.cols);
  const auto bytes = make<Vec<int8_t>>(0, size.rows, size.cols);
  TQUANT<QuantType::INT8_SYM>(bytes, make<Vec<float>>(0, values), scale, tmp, decltype(&scale){}, chip);
  expect("TQUANT in place", get(bytes), [&](int r, int c) {
    return std::clamp(std::nearbyint(values(r, c) * scales(r, 0)), -128.0, 127.0);
  });

  const auto source = make<Vec<float>>(0, values);
  const auto unsigned_bytes = make<Vec<uint8_t>>(1, size.rows, size.cols);
  const auto whole = [&](int r, int c) {
    return std::nearbyint(values(r, c) * scales(r, 0) + offsets(r, 0));
  };
  TQUANT<QuantType::INT8_ASYM>(unsigned_bytes, source, scale, tmp, &offset, chip);
  expect("TQUANT with an offset", get(unsigned_bytes),
         [&](int r, int c) { return std::clamp(whole(r, c), 0.0, 255.0); });
  Vec<half> halves(size.rows, size.cols);
  TASSIGN(halves, 0);
  if (chip.chip == ts::ChipId::A5) expect("what TQUANT leaves in src", get(source), values);
  if (chip.chip != ts::ChipId::A5) expect("what TQUANT leaves in src", get(halves), whole);

  const Grid quantized = random_grid(size.rows, size.cols, -128, 127);
  TDEQUANT(source, make<Vec<int8_t>>(1, quantized), scale, offset, chip);
  expect("TDEQUANT", get(source),
         [&](int r, int c) { return (quantized(r, c) - offsets(r, 0)) * scales(r, 0); });
}

void dequantized_past_the_valid_columns() {
  const auto ones = make<Column<float>>(2, Grid(2, 1, [](int /*r*/, int /*c*/) { return 1; }));
  const Grid values = random_grid(2, 192, -999, 999);
  const auto wide = make<Vec<float, 2, 192>>(0, 2, 65);
  TDEQUANT(wide, make<Vec<int16_t, 2, 192>>(1, values), ones, ones);
  expect("TDEQUANT of 65 columns", get(wide, 2, 192),
         [&](int r, int c) { return c < 128 ? values(r, c) - 1 : NAN; });
}

void narrowed_sums(ts::tiles::CallSite chip, Extent size) {
  const bool on_a5 = chip.chip == ts::ChipId::A5;
  const Grid x = random_grid(size.rows, size.cols, -32000, 32000);
  const Grid y = random_grid(size.rows, size.cols, -2000, 2000);
  const auto halves = make<Vec<half>>(2, size.rows, size.cols);
  const auto bytes = make<Vec<int8_t>>(3, size.rows, size.cols);
  const auto times = [&](const Grid& grid, double factor) {
    return Grid(size.rows, size.cols, [&](int r, int c) { return grid(r, c) * factor; });
  };

  const auto first = make<Vec<int32_t>>(0, x);
  TADDDEQRELU(halves, first, make<Vec<int32_t>>(1, y), 2.5F, make<Vec<int32_t>>(4, y), chip);
  expect("TADDDEQRELU", get(halves),
         [&](int r, int c) { return as<half>(std::clamp((x(r, c) + y(r, c)) * 2.5, 0.0, 65504.0)); });
  Vec<float> reused(size.rows, size.cols);
  TASSIGN(reused, 0);
  if (on_a5) expect("what TADDDEQRELU leaves in a", get(first), x);
  if (!on_a5)
    expect("what TADDDEQRELU leaves in a", get(reused),
           [&](int r, int c) { return (x(r, c) + y(r, c)) * 2.5; });

  TSUBRELUCONV(halves, make<Vec<float>>(0, times(x, 3)), make<Vec<float>>(1, y), chip);
  expect("TSUBRELUCONV of floats", get(halves), [&](int r, int c) {
    return as<half>(std::clamp<double>(3 * x(r, c) - y(r, c), 0, on_a5 ? 65504 : INFINITY));
  });

  const auto a = make<Vec<half>>(0, times(x, 1.0 / 200)), b = make<Vec<half>>(1, times(y, 1.0 / 1024));
  TADDRELUCONV(bytes, a, b, chip);
  expect("TADDRELUCONV of halves", get(bytes), [&, p = get(a), q = get(b)](int r, int c) {
    const double sum = p(r, c) + q(r, c);
    return std::clamp(std::nearbyint(on_a5 ? as<half>(sum) : sum), 0.0, 127.0);
  });

  TADDRELUCONV(bytes, make<Vec<int16_t>>(0, x), make<Vec<int16_t>>(1, y), chip);
  expect("TADDRELUCONV of integers", get(bytes), [&](int r, int c) {
    const double sum = x(r, c) + y(r, c);
    return std::clamp(on_a5 ? as<int16_t>(sum) : sum, 0.0, 127.0);
  });
}

// What an MX format makes of some values, by its definition.
struct Groups {
  Grid values;
  bool down_columns, four_bits, rounds_up;
  Magnitudes magnitudes = four_bits ? minifloats(2, 1, 1) : e4m3_magnitudes();

  double maximum(int r, int c) const {
    double largest = 0;
    for (int i = 0; i < 32; ++i) {
      if (!down_columns && 32 * c + i >= values.cols) break;
      const double value = down_columns ? values(32 * r + i, c) : values(r, 32 * c + i);
      if (std::isnan(value)) return NAN;
      largest = std::max(largest, std::fabs(value));
    }
    return largest;
  }

  int exponent(int r, int c) const {
    const double largest = maximum(r, c);
    if (std::isnan(largest)) return 255;
    if (largest == 0) return 0;
    if (std::isinf(largest)) return rounds_up ? 254 : four_bits ? 253 : 247;
    const int power = std::ilogb(largest) - (four_bits ? 2 : 8);
    return 127 + power + (rounds_up && std::ldexp(largest, -power) > (four_bits ? 6 : 448) ? 1 : 0);
  }

  double scale(int r, int c) const {
    return exponent(r, c) == 255 ? NAN : std::ldexp(1, 127 - exponent(r, c));
  }

  void expect_codes(const void* data, int pitch) const {
    expect("TQUANT's codes", codes_at(data, four_bits ? 4 : 8, values.rows, values.cols, pitch),
           [&](int r, int c) {
             const double scaled = values(r, c) * (down_columns ? scale(r / 32, c) : scale(r, c / 32));
             return std::isnan(scaled) ? int(magnitudes.size()) - 1 : nearest_code(magnitudes, scaled);
           });
  }
};

// All of them fit every type. The first rows have a NaN, an infinity, and zeros.
Grid group_values(int rows, int cols) {
  const Grid digits = random_grid(rows, cols, -220, 220), shifts = random_grid(rows, cols, -6, 0);
  return {rows, cols, [&](int r, int c) -> double {
            if (r < 2 && c == r) return r == 0 ? NAN : INFINITY;
            return r == 2 ? 0 : std::ldexp(digits(r, c), int(shifts(r, c)) + (r + c / 32) % 7);
          }};
}

template <class T>
Grid stored_at(int slot, int rows, int cols, int pitch) {
  Vec<T> tile(1, 1);
  TASSIGN(tile, slot << 15);
  return {rows, cols, [&](int r, int c) { return static_cast<double>(tile.data()[r * pitch + c]); }};
}

template <class T>
using Line = Vec<T, 1, 256>;

void groups_in_one_long_row() {
  const Groups groups = {group_values(12, 64), false, false, false};
  const auto codes = make<Vec<uint8_t>>(1, 12, 64);
  auto exp = make<Line<uint8_t>>(2, 1, 24);
  auto max = make<Line<float>>(3, 1, 24), scaling = make<Line<float>>(4, 1, 24);
  const auto source = make<Vec<float>>(0, groups.values);
  TQUANT<QuantType::MXFP8>(codes, source, &exp, &max, &scaling);
  groups.expect_codes(codes.data(), 64);
  expect("TQUANT's exp", stored_at<uint8_t>(2, 12, 2, 2),
         [&](int r, int c) { return groups.exponent(r, c); });
  expect("TQUANT's max", stored_at<float>(3, 12, 2, 2), [&](int r, int c) { return groups.maximum(r, c); });
  expect("TQUANT's doubled scaling", stored_at<float>(4, 12, 4, 4),
         [&](int r, int c) { return groups.scale(r, c / 2); });

  auto few = make<Vec<float, 1, 8>>(3, 1, 8);
  expect_failure("bytes of its max tile",
                 [&] { TQUANT<QuantType::MXFP8>(codes, source, &exp, &few, &scaling); });
}

void groups_in_ragged_rows() {
  const Groups groups = {group_values(9, 50), false, true, true};
  const auto codes = make<Vec<float4_e2m1x2_t, 32, 128>>(1, 9, 50);
  auto exp = make<Vec<uint8_t>>(2, 9, 2);
  auto max = make<Line<half>>(3, 1, 18), scaling = make<Line<half>>(4, 1, 18);
  const auto source = make<Vec<half, 32, 128>>(0, groups.values);
  TQUANT<1, MxQuantAlg::NvMxFp4E2M1>(codes, source, &exp, &max, &scaling);
  groups.expect_codes(codes.data(), 128);
  expect("TQUANT's exp", get(exp), [&](int r, int c) { return groups.exponent(r, c); });
  expect("TQUANT's scaling", stored_at<bfloat16_t>(4, 9, 2, 2),
         [&](int r, int c) { return groups.scale(r, c); });
  expect("TQUANT's max", stored_at<half>(3, 9, 2, 2), [&, scales = get(scaling)](int r, int c) {
    return r == 0 ? scales(0, 16 + c) : groups.maximum(r, c);
  });
  expect("TQUANT's padding", get(source, 9, 128),
         [&](int r, int c) { return c < 50 ? groups.values(r, c) : 0; });
}

void groups_down_columns() {
  Groups groups = {group_values(64, 22), true, false, true};
  const auto source = make<Vec<bfloat16_t, 64, 32>>(0, groups.values);
  const auto codes = make<Vec<uint8_t, 64, 64>>(1, 64, 22);
  auto pairs = make<Vec<uint8_t, 1, 64>>(2, 1, 44);
  auto max = make<Vec<bfloat16_t, 2, 32>>(3, 2, 22), scaling = make<Vec<bfloat16_t, 2, 32>>(4, 2, 22);
  TQUANT<0, MxQuantAlg::NvMxFp8E4M3, true>(codes, source, &pairs, &max, &scaling);
  groups.expect_codes(codes.data(), 64);
  expect("TQUANT's interleaved exp", get(pairs),
         [&](int /*r*/, int c) { return groups.exponent(c % 2, c / 2); });
  expect("TQUANT's max", get(max), [&](int r, int c) { return groups.maximum(r, c); });
  expect("TQUANT's scaling", get(scaling), [&](int r, int c) { return groups.scale(r, c); });

  groups = {groups.values, true, true, false};
  const auto nibbles = make<Vec<float4_e2m1x2_t, 64, 32>>(1, 64, 22);
  TQUANT<0, MxQuantAlg::OcpMxFp4E2M1>(nibbles, source, &pairs, &max, &scaling);
  groups.expect_codes(nibbles.data(), 32);
  expect("TQUANT's exp", stored_at<uint8_t>(2, 2, 22, 32),
         [&](int r, int c) { return groups.exponent(r, c); });
}

const Cases kQuantizationCases([] {
  for (const Extent size : kExtents) {
    for (const ts::tiles::CallSite chip : {kOnA2A3, kOnA5}) {
      to_integers(chip, size);
      narrowed_sums(chip, size);
    }
  }
  dequantized_past_the_valid_columns();
  groups_in_one_long_row();
  groups_in_ragged_rows();
  groups_down_columns();
});

}  // namespace
}  // namespace conformance
