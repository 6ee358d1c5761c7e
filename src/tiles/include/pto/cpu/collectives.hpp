// Collectives, which only their root calls: it moves every member's data through its own tiles.
#pragma once

#include <pto/cpu/transfer.hpp>

namespace pto::comm {

enum class ReduceOp : uint8_t { Sum, Max, Min };
enum class CollEngine : uint8_t { AIV, CCU };
enum class CcuInputSource : uint8_t { HostManaged, AivStored };

struct CcuTriggerContext {
  uint64_t ckeSlotVA = 0;
  uint32_t mask = 0;
  uint32_t selfIdx = 0;
  CcuInputSource inputSource = CcuInputSource::HostManaged;
};

// A tensor of each rank, in an array that the kernel keeps.
template <class Global>
struct ParallelGroup {
  using value_type = Global;

  constexpr ParallelGroup() = default;
  constexpr ParallelGroup(Global* members, int size, int root)
      : tensors(members), nranks(size), rootIdx(root) {}
  static constexpr ParallelGroup Create(Global* members, int size, int root) { return {members, size, root}; }

  constexpr int GetSize() const { return nranks; }
  constexpr int GetRootIdx() const { return rootIdx; }
  constexpr bool empty() const { return nranks == 0; }
  constexpr Global& operator[](int rank) { return tensors[rank]; }
  constexpr const Global& operator[](int rank) const { return tensors[rank]; }

  Global* tensors = nullptr;
  int nranks = 0;
  int rootIdx = -1;
};

template <class Group>
struct ParallelGroupTraits {
  using GlobalDataType = typename Group::value_type;
};

}  // namespace pto::comm

namespace tilestitch::tiles {

// The operands that all collectives have.
struct Collective {
  const GlobalView* members;  // Null if the group has no array.
  int64_t member_pitch;       // In bytes.
  int ranks, root;
  const GlobalView& own;  // The root's source or destination.
  TileView* ping;
  TileView* pong;  // May be null.
  bool has_static_rows, has_static_cols;
};

#pragma GCC visibility push(default)

void broadcast_to_ranks(const Instruction& instruction, const Collective& collective);
void gather_from_ranks(const Instruction& instruction, const Collective& collective);
void scatter_to_ranks(const Instruction& instruction, const Collective& collective);
void reduce_over_ranks(const Instruction& instruction, const Collective& collective, TileView& total,
                       pto::comm::ReduceOp op);

#pragma GCC visibility pop

template <Opcode kOpcode, class Member, class Own, class Stage>
Collective collective_of(const pto::comm::ParallelGroup<Member>& group, const Own& own, Stage& ping,
                         TileView* pong = nullptr) {
  static_assert(Member::kType == Own::kType && Stage::kType == Own::kType,
                "a collective takes one element type: give it to the group, the tensor and the tiles");
  static_assert((Own::kTypeBit & compiles_with(kOpcode)) != 0,
                "this collective does not take this element type on this chip: convert with TCVT");
  static_assert(Member::layout == Own::layout,
                "a collective keeps the layout: give the group and the tensor the same one");
  static_assert(Stage::Loc == pto::TileType::Vec && same_layout(Stage::kOrder, Own::layout),
                "a collective cannot be staged in this tile: use a Vec tile with the tensors' layout");
  static_assert(kOpcode != Opcode::TREDUCE || Stage::kPlain,
                "TREDUCE cannot compute in this tile: use row-major tiles, not boxed");
  return {group.tensors != nullptr ? &group.tensors->view_ : nullptr,
          sizeof(Member),
          group.nranks,
          group.rootIdx,
          own.view_,
          &ping.view_,
          pong,
          Stage::ValidRow != pto::DYNAMIC,
          Stage::ValidCol != pto::DYNAMIC};
}

template <pto::comm::CollEngine kEngine, pto::comm::CollEngine kWanted = pto::comm::CollEngine::AIV>
using IfEngine = std::enable_if_t<kEngine == kWanted, pto::RecordEvent>;

}  // namespace tilestitch::tiles

namespace pto::comm {

#define TILESTITCH_REFUSE_CCU(name)                                                                     \
  template <CollEngine kEngine, class... Operands>                                                      \
  ts::tiles::IfEngine<kEngine, CollEngine::CCU> name(Operands&&... /*operands*/) {                      \
    static_assert(kEngine != CollEngine::CCU, "tilestitch lacks CollEngine::CCU: use CollEngine::AIV"); \
    return {};                                                                                          \
  }

#define TILESTITCH_COLLECTIVE(name, row, body)                                                           \
  template <CollEngine kEngine = CollEngine::AIV, class Member, class Own, class Stage>                  \
  ts::tiles::IfEngine<kEngine> name(ParallelGroup<Member>& group, Own& own, Stage& stage,                \
                                    TILESTITCH_EVENTS) {                                                 \
    constexpr auto kRow = ts::tiles::Opcode::row;                                                        \
    ts::tiles::body({#name, site, kRow}, ts::tiles::collective_of<kRow>(group, own, stage));             \
    return {};                                                                                           \
  }                                                                                                      \
  template <CollEngine kEngine = CollEngine::AIV, class Member, class Own, class Stage>                  \
  ts::tiles::IfEngine<kEngine> name(ParallelGroup<Member>& group, Own& own, Stage& ping, Stage& pong,    \
                                    TILESTITCH_EVENTS) {                                                 \
    constexpr auto kRow = ts::tiles::Opcode::row;                                                        \
    ts::tiles::body({#name, site, kRow}, ts::tiles::collective_of<kRow>(group, own, ping, &pong.view_)); \
    return {};                                                                                           \
  }                                                                                                      \
  TILESTITCH_REFUSE_CCU(name)

TILESTITCH_COLLECTIVE(TBROADCAST, TBROADCAST, broadcast_to_ranks)
TILESTITCH_COLLECTIVE(TGATHER, TGATHER_RANKS, gather_from_ranks)
TILESTITCH_COLLECTIVE(TSCATTER, TSCATTER_RANKS, scatter_to_ranks)

template <CollEngine kEngine = CollEngine::AIV, class Member, class Own, class Stage>
ts::tiles::IfEngine<kEngine> TREDUCE(ParallelGroup<Member>& group, Own& to, Stage& total, Stage& stage,
                                     ReduceOp op, TILESTITCH_EVENTS) {
  const auto collective = ts::tiles::collective_of<ts::tiles::Opcode::TREDUCE>(group, to, stage);
  ts::tiles::reduce_over_ranks(TILESTITCH_CALL(TREDUCE), collective, total.view_, op);
  return {};
}

template <CollEngine kEngine = CollEngine::AIV, class Member, class Own, class Stage>
ts::tiles::IfEngine<kEngine> TREDUCE(ParallelGroup<Member>& group, Own& to, Stage& total, Stage& ping,
                                     Stage& pong, ReduceOp op, TILESTITCH_EVENTS) {
  const auto collective = ts::tiles::collective_of<ts::tiles::Opcode::TREDUCE>(group, to, ping, &pong.view_);
  ts::tiles::reduce_over_ranks(TILESTITCH_CALL(TREDUCE), collective, total.view_, op);
  return {};
}

TILESTITCH_REFUSE_CCU(TREDUCE)

#undef TILESTITCH_COLLECTIVE
#undef TILESTITCH_REFUSE_CCU

}  // namespace pto::comm
