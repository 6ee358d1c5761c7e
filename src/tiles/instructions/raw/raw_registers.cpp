// The vector intrinsics of a5, which work on registers of 256 bytes, under a predicate.
#include <algorithm>
#include <cmath>

#include <pto/cpu/built_in/registers.hpp>

#include "tiles/instructions/element.h"
#include "tiles/instructions/raw/raw.h"

namespace tilestitch::tiles {
namespace {

double combine_reals(LaneOp op, double a, double b) {
  if (op == LaneOp::Add) return a + b;
  if (op == LaneOp::Sub) return a - b;
  if (op == LaneOp::Mul) return a * b;
  if (std::isnan(a) || std::isnan(b)) return a + b;
  return op == LaneOp::Max ? std::max(a, b) : std::min(a, b);
}

Integer combine_integers(LaneOp op, Integer a, Integer b) {
  const int shift = static_cast<int>(std::clamp<Integer>(b, 0, 63));
  switch (op) {
    case LaneOp::Add:
      return a + b;
    case LaneOp::Sub:
      return a - b;
    case LaneOp::Mul:
      return a * b;
    case LaneOp::Max:
      return std::max(a, b);
    case LaneOp::Min:
      return std::min(a, b);
    case LaneOp::And:
      return a & b;
    case LaneOp::Or:
      return a | b;
    case LaneOp::Xor:
      return a ^ b;
    case LaneOp::ShiftLeft:
      return a << shift;
    case LaneOp::ShiftRight:
      return a >> shift;
  }
  __builtin_unreachable();
}

void combine(LaneOp op, Type type, uint8_t* to, const uint8_t* a, const uint8_t* b) {
  if (is_floating(type) && op <= LaneOp::Min) {
    return put_real(to, type, combine_reals(op, get_real(a, type), get_real(b, type)));
  }
  if (is_floating(type))
    type = bytes_of(type) == 4 ? Type::UInt32 : bytes_of(type) == 2 ? Type::UInt16 : Type::UInt8;
  put_integer(to, type, combine_integers(op, get_integer(a, type), get_integer(b, type)));
}

// The bytes that a load reads.
int loaded_bytes(const Instruction& instruction, Distribution how) {
  switch (how.kind) {
    case Distribution::Plain:
    case Distribution::Unaligned:
      return kRegisterBytes;
    case Distribution::Broadcast:
      return how.size;
    case Distribution::ToBlocks:
      return 8 * how.size;
    case Distribution::Deinterleave:
      return 2 * kRegisterBytes;
    case Distribution::Pack:
      break;
  }
  fail(instruction, "is given a distribution that is only for stores. Use NORM, BRC, E2B or DINTLV");
}

}  // namespace

Predicate first_lanes(int64_t count, int size) noexcept {
  Predicate lanes;
  for (int64_t lane = 0; lane < std::min<int64_t>(count, kRegisterBytes / size); ++lane)
    lanes.active[lane * size] = true;
  return lanes;
}

void load_registers(const Instruction& instruction, Register& to, Register* odd, uint64_t from,
                    Distribution how) {
  if ((odd != nullptr) != (how.kind == Distribution::Deinterleave)) {
    fail(instruction, "takes two registers with a DINTLV distribution, and one with any other");
  }
  const int bytes = loaded_bytes(instruction, how);
  const TileView source = raw_vector(instruction, from, bytes,
                                     how.kind == Distribution::Unaligned ? 1 : std::min(bytes, kBlockBytes));
  // A load has no predicate, so sound kernels load bytes that they never wrote.
  if (Checker* check = this_core().check) check->expose(source);
  begin(instruction, PIPE_V, {reads(source)});
  if (odd != nullptr) {
    return deinterleave_lanes(to, *odd, get<Register>(source.data),
                              get<Register>(source.data + kRegisterBytes), how.size);
  }
  if (bytes == kRegisterBytes) return put(&to, get<Register>(source.data));
  for (int at = 0; at < kRegisterBytes; at += how.size) {
    const int element = how.kind == Distribution::ToBlocks ? at / kBlockBytes : 0;
    std::memcpy(to.bytes + at, source.data + element * how.size, how.size);
  }
}

void store_register(const Instruction& instruction, uint64_t to, const Register& from, Distribution how,
                    const Predicate& lanes) {
  if (how.kind != Distribution::Plain && how.kind != Distribution::Pack) {
    fail(instruction, "is given a distribution that is only for loads. Use NORM or PK");
  }
  const int stored = how.kind == Distribution::Pack ? how.size / 2 : how.size;
  const int count = kRegisterBytes / how.size;
  const TileView target = raw_vector(instruction, to, count * stored);
  CoreMonitor* const monitor = begin(instruction, PIPE_V, {});
  for (int lane = 0, first = 0; lane <= count; ++lane) {
    if (lane < count && lanes.active[lane * how.size]) {
      std::memcpy(target.data + lane * stored, from.bytes + lane * how.size, stored);
      continue;
    }
    if (monitor != nullptr)
      monitor->access_tile({&target, TileAccess::Write, 1, (lane - first) * stored, 0, first * stored});
    first = lane + 1;
  }
}

void fill_lanes(Register& to, const void* element, int size, const Predicate& lanes) noexcept {
  to = {};
  for (int at = 0; at < kRegisterBytes; at += size) {
    if (lanes.active[at]) std::memcpy(to.bytes + at, element, size);
  }
}

void combine_lanes(LaneOp op, Type type, Register& to, Register a, Register b,
                   const Predicate& lanes) noexcept {
  to = {};
  for (int at = 0; at < kRegisterBytes; at += bytes_of(type)) {
    if (lanes.active[at]) combine(op, type, to.bytes + at, a.bytes + at, b.bytes + at);
  }
}

void reduce_blocks(LaneOp op, Type type, Register& to, Register from, const Predicate& lanes) noexcept {
  const int size = bytes_of(type);
  to = {};
  for (int block = 0; block < kRegisterBytes / kBlockBytes; ++block) {
    uint8_t* const result = to.bytes + block * size;
    bool is_first = true;
    for (int at = kBlockBytes * block; at < kBlockBytes * (block + 1); at += size) {
      if (!lanes.active[at]) continue;
      if (is_first) {
        std::memcpy(result, from.bytes + at, size);
      } else {
        combine(op, type, result, result, from.bytes + at);
      }
      is_first = false;
    }
  }
}

void narrow_lanes(Register& to, Type type, Register from, int part, const Predicate& lanes) {
  constexpr int kLanes = kRegisterBytes / 2;
  const Plane source = {scratch(Area::First), 0}, pairs = {scratch(Area::Result), 0};
  for (int lane = 0; lane < kLanes; ++lane) {
    put<uint16_t>(source.data + 2 * lane, lanes.active[2 * lane] ? get<uint16_t>(from.bytes + 2 * lane) : 0);
  }
  convert(pairs, type, source, Type::BFloat16, 1, kLanes);
  to = {};
  for (int pair = 0; pair < kLanes / 2; ++pair) to.bytes[4 * pair + part] = pairs.data[pair];
}

void deinterleave_lanes(Register& even, Register& odd, Register first, Register second, int size) noexcept {
  for (int at = 0; at < kRegisterBytes; at += size) {
    const uint8_t* const pair = (2 * at < kRegisterBytes ? first : second).bytes + 2 * at % kRegisterBytes;
    std::memcpy(even.bytes + at, pair, size);
    std::memcpy(odd.bytes + at, pair + size, size);
  }
}

// An index is taken modulo the number of lanes, so its low byte decides.
void select_lanes(Register& to, Register from, Register indices, int size) noexcept {
  for (int at = 0; at < kRegisterBytes; at += size) {
    std::memcpy(to.bytes + at, from.bytes + indices.bytes[at] * size % kRegisterBytes, size);
  }
}

}  // namespace tilestitch::tiles
