// The vector intrinsics of a2a3, which work in repeats of eight blocks, under the mask.
#include <pto/cpu/built_in/masked.hpp>

#include "tiles/instructions/element.h"
#include "tiles/instructions/raw/raw.h"

namespace tilestitch::tiles {
namespace {

// Active lanes that follow each other within one block of the widest operand.
struct Run {
  int64_t repeat;
  int lane, count;

  // Its bytes in an operand.
  TileView in(const Instruction& instruction, const Repeats& operand) const {
    const int bits = bits_of(operand.type);
    if (lane * bits % 8 != 0 || count * bits % 8 != 0) {
      fail(instruction,
           "runs under a mask that splits a byte, which is not supported on the CPU device. Make lanes "
           "active in pairs");
    }
    const int byte = lane * bits / 8;
    const int64_t block = repeat * operand.repeat_stride + byte / kBlockBytes * operand.block_stride;
    raw_vector(instruction, operand.first.value, kBlockBytes);
    return raw_vector(instruction, operand.first.value + kBlockBytes * block + byte % kBlockBytes,
                      count * bits / 8, 1);
  }
};

template <class Visit>
void for_each_run(Type widest, int repeats, const Visit& visit) {
  const VectorMask mask = this_core().state.mask;
  const int block = elements_per_block(widest), lanes = elements_per_repeat(widest);
  const int64_t count = mask.counts ? static_cast<uint32_t>(mask.low) : int64_t{repeats} * lanes;
  const auto is_active = [&](int64_t index) {
    const int64_t lane = index % lanes;
    return mask.counts || ((lane < 64 ? mask.low : mask.high) >> lane % 64 & 1) != 0;
  };
  for (int64_t first = 0; first < count; ++first) {
    if (!is_active(first)) continue;
    int64_t last = first;
    while (last + 1 < count && (last + 1) % block != 0 && is_active(last + 1)) ++last;
    visit(Run{first / lanes, static_cast<int>(first % lanes), static_cast<int>(last - first + 1)});
    first = last;
  }
}

}  // namespace

void fill_masked(const Instruction& instruction, const Repeats& to, const void* element, int repeats) {
  for_each_run(to.type, repeats, [&](const Run& run) {
    const TileView target = run.in(instruction, to);
    begin(instruction, PIPE_V, {writes(target)});
    fill(row_major(plane_of(target), bytes_of(to.type)), element, 1, run.count);
  });
}

// It saturates, as the chip does until set_ctrl says otherwise.
void convert_masked(const Instruction& instruction, const Repeats& to, const Repeats& from,
                    pto::RoundMode mode, int repeats) {
  for_each_run(from.type, repeats, [&](const Run& run) {
    const TileView source = run.in(instruction, from);
    const TileView target = run.in(instruction, to);
    begin(instruction, PIPE_V, {reads(source), writes(target)});
    const Plane result = {scratch(Area::Result), 0};
    const bool saturates = !is_floating(to.type) || kFloatsSaturate[instruction.site.chip];
    convert(result, to.type, plane_of(source), from.type, 1, run.count, {mode, saturates});
    std::memcpy(target.data, result.data, target.cols);
  });
}

}  // namespace tilestitch::tiles
