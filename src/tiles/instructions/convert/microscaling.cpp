// TQUANT to the MX formats, in which each group of 32 elements shares a power of two.
#include <pto/cpu/quantize.hpp>

#include <algorithm>
#include <bit>

#include "tiles/instructions/convert/small_types.h"
#include "tiles/instructions/element.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {
namespace {

using pto::QuantScaleAlg;

constexpr uint32_t kInfinityBits = 0x7f800000;
constexpr uint32_t kNaNBits = 0x7fc00000;
constexpr uint32_t kSmallestScaleBits = 0x00400000;  // 2^-127

// The biased exponent of a group, from the bits of its largest magnitude.
uint32_t shared_exponent(uint32_t magnitude, float largest, QuantScaleAlg algorithm) {
  if (magnitude > kInfinityBits) return 255;
  if (algorithm == QuantScaleAlg::OCP) {
    const uint32_t headroom = (std::bit_cast<uint32_t>(largest) >> 23) - 127;
    return std::max(magnitude >> 23, headroom) - headroom;
  }
  const auto ratio = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) * (1 / largest));
  return ratio <= kSmallestScaleBits ? 0 : std::min((ratio + 0x7fffff) >> 23, 254U);
}

// The bits of the float that undoes a shared exponent.
uint32_t scale_bits(uint32_t exponent) {
  if (exponent == 255) return kNaNBits;
  return exponent == 254 ? kSmallestScaleBits : (254 - exponent) << 23;
}

// The chip takes only the address of a result, and has its own idea of the rows.
TileView laid_out(const TileView& tile, Type type, int rows, int cols, int pitch) {
  return {tile.data, rows, cols, rows, pitch, tile.location, type, Order::ND};
}

// One call: where the chip puts each result, and the steps that make them.
class Quantizer {
 public:
  Quantizer(const Instruction& instruction, const TileView& to, const TileView& from, const Microscaling& how)
      : instruction_(instruction), from_(from), how_(how) {
    if (how.down_columns) {
      lay_out_columns(to);
    } else if (how.exponents->rows == 1) {
      lay_out_flat(to);
    } else {
      lay_out_rows(to);
    }
    require_room("dst", in_bytes(codes_), to);
    require_room("exp", exponents_, *how.exponents);
    require_room("max", maxima_, *how.maxima);
    require_room("scaling", maxima_, *how.scales);
    scales_ = maxima_;
    scales_.data = how.scales->data;
    scales_.valid_cols *= copies_of_scale_;
    scales_.cols *= copies_of_scale_;
    object_to_pitch("dst", to, codes_.cols);
  }

  void run() {
    const int padding = from_.type == Type::Float32 ? 0 : from_.cols - from_.valid_cols;
    begin(instruction_,
          {reads(from_, rows_read_, cols_read_),
           {&from_, TileAccess::Write, from_.valid_rows, padding, 0, from_.valid_cols},
           writes(maxima_),
           writes(scales_),
           writes(exponents_),
           writes(codes_)},
          {Form::Microscaled});
    const uint64_t zero = 0;
    fill(matrix_of(from_).from(0, from_.valid_cols), &zero, from_.valid_rows, padding);

    widen();
    find_maxima();
    choose_scales();
    scale_and_encode();
    if (works_in_maxima_) leave_scales_in_maxima();
  }

 private:
  void lay_out_columns(const TileView& to) {
    if (how_.interleaves && from_.valid_rows % (2 * kScaleGroup) != 0) {
      fail(instruction_, "interleaves pairs of groups, but has {} valid rows. Give it a multiple of 64",
           from_.valid_rows);
    }
    rows_ = rows_read_ = round_up(from_.valid_rows, kScaleGroup);
    const bool nibbles = has_four_bits(how_.element);
    cols_ = nibbles ? round_up(from_.valid_cols, 2) : from_.valid_cols;
    const int groups = rows_ / kScaleGroup;
    const int cols = from_.valid_cols;
    codes_ = laid_out(to, how_.element, rows_, cols_, nibbles ? from_.cols : to.cols);
    maxima_ = laid_out(*how_.maxima, from_.type, groups, cols, from_.cols);
    exponents_ = how_.interleaves
                     ? laid_out(*how_.exponents, Type::UInt8, groups / 2, 2 * cols, how_.exponents->cols)
                     : laid_out(*how_.exponents, Type::UInt8, groups, cols, from_.cols);
    if (exponents_.rows > 1) object_to_pitch("exp", *how_.exponents, exponents_.cols);
  }

  // The valid rows of the source, whole, are one long row.
  void lay_out_flat(const TileView& to) {
    const int count = from_.valid_rows * from_.cols;
    require_whole_groups(count);
    cols_ = from_.cols;
    if (from_.type == Type::Float32)
      cols_read_ = std::min(round_up(from_.valid_cols, kScaleGroup), from_.cols);
    codes_ = laid_out(to, how_.element, rows_, cols_, cols_);
    maxima_ = laid_out(*how_.maxima, from_.type, 1, count / kScaleGroup, count / kScaleGroup);
    exponents_ = laid_out(*how_.exponents, Type::UInt8, 1, count / kScaleGroup, count / kScaleGroup);

    const int capacity = from_.rows * from_.cols;
    if (from_.type == Type::Float32 && capacity > 1024 && capacity % 256 == 0 && count % 256 == 0) {
      copies_of_scale_ = 2;
    }
    if (how_.element == kE2M1 && how_.algorithm == QuantScaleAlg::NV) {
      object(instruction_, "scales MXFP4 by OCP, not NV, when its exp tile has one row. Give that tile two");
      how_.algorithm = QuantScaleAlg::OCP;
    }
  }

  void lay_out_rows(const TileView& to) {
    require_whole_groups(from_.cols);
    cols_ = round_up(from_.valid_cols, kScaleGroup);
    const bool wide = from_.type == Type::Float32;
    const int groups = cols_ / kScaleGroup;
    clears_copy_ = wide;
    works_in_maxima_ = !wide && (how_.element == kE2M1 || rows_ * groups >= kWindow);
    codes_ = laid_out(to, how_.element, rows_, wide ? from_.valid_cols : cols_, from_.cols);
    maxima_ = laid_out(*how_.maxima, from_.type, rows_, groups, groups);
    exponents_ = laid_out(*how_.exponents, Type::UInt8, rows_, groups, how_.exponents->cols);
  }

  void require_whole_groups(int count) const {
    if (count % kScaleGroup == 0) return;
    fail(instruction_,
         "is given rows of {} elements, which are not whole groups. Give src a multiple of 32 columns",
         from_.cols);
  }

  void require_room(const char* name, const TileView& written, const TileView& tile) const {
    const int64_t needed =
        (int64_t{written.rows - 1} * written.cols + written.valid_cols) * bytes_of(written.type);
    const int64_t room = storage_of(tile);
    if (needed <= room) return;
    fail(instruction_, "writes {} bytes of its {} tile, which has only {}. Make that tile larger", needed,
         name, room);
  }

  // Kernels also declare a result as one long row, and count the columns of 4-bit floats in bytes.
  void object_to_pitch(const char* name, const TileView& tile, int pitch) const {
    if (rows_ == 1 || tile.rows == 1 || tile.cols * bytes_of(tile.type) == pitch) return;
    if (has_four_bits(tile.type) && 2 * tile.cols == pitch) return;
    object(instruction_,
           "writes the rows of its {} tile {} elements apart, not {}. Give it as many columns as src", name,
           pitch, tile.cols);
  }

  Plane values() const { return {scratch(Area::First), 4 * int64_t{cols_}}; }

  // A word for each group: first its largest magnitude, and then its scale.
  Plane groups() const { return {scratch(Area::Third), 4 * int64_t{maxima_.valid_cols}}; }

  void widen() const {
    convert(values(), Type::Float32, plane_of(from_), from_.type, rows_, cols_);
    const uint64_t zero = 0;
    const Matrix beyond = row_major(values(), 4).from(0, from_.valid_cols);
    if (clears_copy_) fill(beyond, &zero, rows_, cols_ - from_.valid_cols);
  }

  // Magnitudes are in the order of their bits, with NaN last.
  void find_maxima() const {
    const Simd& loops = simd();
    const Plane magnitudes = {scratch(Area::Second), values().pitch};
    const int count = rows_ * cols_;
    loops.apply(Op::Abs, Type::Float32, magnitudes, {values()}, {values()}, 1, count);
    if (!how_.down_columns) {
      loops.reduce_rows(Op::Max, Type::Int32, groups().data, {magnitudes.data, 4 * kScaleGroup},
                        count / kScaleGroup, kScaleGroup);
      return;
    }
    const auto members = [&](int index) {
      return Plane{magnitudes.row(index), kScaleGroup * magnitudes.pitch};
    };
    for (int index = 1; index < kScaleGroup; ++index) {
      loops.apply(Op::Max, Type::Int32, groups(), {index == 1 ? members(0) : groups()}, {members(index)},
                  maxima_.valid_rows, maxima_.valid_cols);
    }
  }

  void choose_scales() const {
    const int rows = maxima_.valid_rows;
    const int cols = maxima_.valid_cols;
    const bool wide = from_.type == Type::Float32;
    const Type stored = wide || how_.algorithm == QuantScaleAlg::NV ? from_.type : Type::BFloat16;
    convert(plane_of(maxima_), stored, groups(), Type::Float32, rows, cols, {pto::RoundMode::CAST_TRUNC});

    const float largest = format_of(how_.element).largest;
    const uint16_t short_nan = how_.element == kE4M3 ? 0x7f81 : 0x7fc0;
    const int step = how_.interleaves ? 2 : 1;
    for (int row = 0; row < rows; ++row) {
      uint8_t* const words = groups().row(row);
      uint8_t* const exponents = plane_of(exponents_).row(row / step) + row % step;
      uint8_t* const scales = plane_of(scales_).row(row);
      for (int64_t col = 0; col < cols; ++col) {
        const uint32_t exponent = shared_exponent(get<uint32_t>(words + 4 * col), largest, how_.algorithm);
        const uint32_t scale = scale_bits(exponent);
        exponents[step * col] = exponent;
        put(words + 4 * col, scale);
        if (!wide) {
          put<uint16_t>(scales + 2 * col, scale == kNaNBits ? short_nan : scale >> 16);
          continue;
        }
        for (int i = 0; i < copies_of_scale_; ++i) put(scales + 4 * (copies_of_scale_ * col + i), scale);
      }
    }
  }

  void scale_and_encode() const {
    const Simd& loops = simd();
    const int count = rows_ * cols_;
    if (how_.down_columns) {
      for (int group = 0; group < maxima_.valid_rows; ++group) {
        const Plane members = {values().row(int64_t{kScaleGroup} * group), values().pitch};
        loops.apply(Op::Mul, Type::Float32, members, {members}, {{groups().row(group), 0}}, kScaleGroup,
                    maxima_.valid_cols);
      }
    } else {
      const Plane members = {values().data, 4 * kScaleGroup};
      loops.apply(Op::Mul, Type::Float32, members, {members}, {{groups().data, 4}, 1}, count / kScaleGroup,
                  kScaleGroup);
    }

    // NaN becomes the last positive code, which of 4 bits is the largest value.
    const SmallFormat& format = format_of(how_.element);
    loops.encode(values(), values(), {&format, pto::RoundMode::CAST_RINT, true, format.sign_bit - 1}, 1,
                 count);
    const Type bits = has_four_bits(how_.element) ? Type::Int4x2 : Type::UInt8;
    convert(plane_of(in_bytes(codes_)), bits, values(), Type::Int32, rows_, codes_.valid_cols);
  }

  // The chip aligns each window of a row's scales by copying it to the start of max.
  void leave_scales_in_maxima() const {
    const uint8_t* const last_row = plane_of(scales_).row(rows_ - 1);
    for (int64_t first = 0; first < scales_.valid_cols; first += kWindow) {
      std::memmove(maxima_.data, last_row + 2 * first,
                   2 * std::min<int64_t>(kWindow, scales_.valid_cols - first));
    }
  }

  static constexpr int kWindow = 8;

  const Instruction& instruction_;
  const TileView& from_;
  Microscaling how_;

  int rows_ = from_.valid_rows, cols_ = 0;  // What the groups cover.
  int rows_read_ = from_.valid_rows, cols_read_ = from_.valid_cols;
  TileView codes_{}, exponents_{}, maxima_{}, scales_{};
  int copies_of_scale_ = 1;
  bool clears_copy_ = false;  // The columns beyond the valid ones count as zeros, but stay as they are.
  bool works_in_maxima_ = false;
};

}  // namespace

void quantize_groups(const Instruction& instruction, const TileView& to, const TileView& from,
                     const Microscaling& how) {
  if (is_empty(from)) return;
  if (how.exponents == nullptr || how.maxima == nullptr || how.scales == nullptr) {
    fail(instruction, "is given a null pointer. It needs an exp, a max and a scaling tile");
  }
  if ((from.valid_rows | from.valid_cols) < 0 || from.valid_rows > from.rows || from.valid_cols > from.cols) {
    reject(instruction, reads(from));
  }
  Quantizer(instruction, to, from, how).run();
}

}  // namespace tilestitch::tiles
