// Copies by a copy engine. Here each is made at once, and only the monitors know that it is still under way.
#include <pto/cpu/async.hpp>

#include "tiles/instructions/moves/remote.h"
#include "tiles/instructions/moves/transfer.h"

namespace tilestitch::tiles {
namespace {

using pto::comm::AsyncSession;
using pto::comm::DmaEngine;

// Whether the core itself makes an SDMA put, through the session's tile.
constexpr PerChip<bool> kPutsThroughTile = {false, true};

constexpr int64_t kMostUrmaBytes = 256 << 20;

// An engine takes only an address and a length.
int64_t length_of(const Instruction& instruction, const GlobalView& tensor, const char* name) {
  check_extents(instruction, tensor);
  if (tensor.data == nullptr) fail(instruction, "is given a {} with no address. Give the tensor one", name);
  const int64_t rows = tensor.shape[0] * tensor.shape[1] * tensor.shape[2] * tensor.shape[3];
  const int64_t cols = tensor.shape[4];
  if (rows != 1 || tensor.stride[4] != 1 || std::count(tensor.stride, tensor.stride + 4, cols) != 4) {
    object(
        instruction,
        "is given a {} that is not one dense row, but the chip copies adjacent elements. Give it the shape "
        "(1, 1, 1, 1, n) and the strides (n, n, n, n, 1)",
        name);
  }
  return rows * cols * bytes_of(tensor.type);
}

GlobalView row_of_bytes(const GlobalView& tensor, uint64_t offset, int64_t bytes) {
  return {static_cast<uint8_t*>(tensor.data) + offset, {1, 1, 1, 1, bytes}, {0, 0, 0, 0, 1}, Type::UInt8, {}};
}

TileView scratch_of(const AsyncSession& session) {
  const int32_t bytes = session.scratch_bytes_;
  return {session.scratch_, 1, bytes, 1, bytes, TileType::Vec, Type::UInt8, Order::ND};
}

void describe_staged_put(const Instruction& instruction, const GlobalView& to, const GlobalView& from,
                         const TileView& scratch) {
  const Core& core = this_core();
  if (core.timer != nullptr) time_moves(*core.timer, instruction, to, from, scratch, nullptr);
  if (core.check == nullptr) return;
  core.check->issue(instruction, PIPE_MTE2);
  describe_moves(*core.check, from, from.shape, {&scratch}, GlobalUse::Load);
  core.check->hand_over(PIPE_MTE2, PIPE_MTE3);
  core.check->issue(instruction, PIPE_MTE3);
  describe_moves(*core.check, to, from.shape, {&scratch}, GlobalUse::Store);
  core.check->hand_over(PIPE_MTE3, PIPE_MTE2);
}

// The estimate has no copy engine, so the core's store pipe stands in for it.
void time_post(CoreTimer& timer, const Instruction& instruction, const GlobalView& to,
               const GlobalView& from) {
  timer.begin(instruction, PIPE_MTE3, {}, {});
  for_each_piece(from.shape, kLargestPiece, [&](const auto& piece_of, int rows, int cols) {
    timer.access_global(piece_of(from), rows, cols, GlobalUse::Load);
    timer.access_global(piece_of(to), rows, cols, GlobalUse::Store);
  });
}

void describe_post(const Instruction& instruction, const GlobalView& to, const GlobalView& from,
                   const AsyncSession& session, uint64_t handle) {
  const Core& core = this_core();
  drain_pipe(PIPE_ALL);
  if (core.timer != nullptr) time_post(*core.timer, instruction, to, from);
  if (core.check == nullptr) return;
  if (const TileView scratch = scratch_of(session); scratch.data != nullptr) {
    core.check->issue(instruction, PIPE_S);
    core.check->access_tile({&scratch, TileAccess::Destroy, 1, sizeof handle});
  }
  core.check->start_copy({instruction, to.data, from.data, from.shape[4], {session.identity_, handle}});
}

}  // namespace

uint64_t start_copy(const Instruction& instruction, const GlobalView& to, const GlobalView& from,
                    const AsyncSession& session, DmaEngine engine, uint32_t peer) {
  const int64_t bytes = length_of(instruction, from, "source");
  if (const int64_t room = length_of(instruction, to, "destination"); room < bytes) {
    fail(instruction, "is given a destination that is smaller than the source: {} bytes for {}. Enlarge it",
         room, bytes);
  }
  // Kernels written for PTO's CPU mode leave the session empty.
  if (!session.valid || session.engine != engine) {
    caution(Rule::Operand, instruction,
            "is given a session that was not built for its engine, with which the chip copies nothing. Call "
            "BuildAsyncSession, and test its result");
  }
  if (engine == DmaEngine::URMA && (bytes == 0 || bytes > kMostUrmaBytes))
    object(instruction, "is given {} bytes, but URMA takes from 1 byte to 256 MiB. Change the size", bytes);
  if (bytes == 0) return 0;

  const bool is_staged = engine == DmaEngine::SDMA && instruction.opcode == Opcode::TPUT_ASYNC &&
                         kPutsThroughTile[instruction.site.chip];
  const uint64_t offset = is_staged ? 0 : session.commBlockOffset;
  const GlobalView target = row_of_bytes(to, offset, bytes), source = row_of_bytes(from, offset, bytes);
  uint64_t handle = 0;
  if (is_staged) {
    describe_staged_put(instruction, target, source, scratch_of(session));
  } else {
    handle = session.post_(engine == DmaEngine::URMA ? peer : 0);
    describe_post(instruction, target, source, session, handle);
  }
  std::memmove(target.data, source.data, bytes);
  return handle;
}

void await_copies(const AsyncSession& session, uint64_t handle) {
  drain_pipe(PIPE_ALL);
  if (Checker* check = this_core().check) check->await_copies({session.identity_, handle});
}

}  // namespace tilestitch::tiles
