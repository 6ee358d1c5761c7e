// Copies and signals between ranks, whose memory is ordinary memory here.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/prefetch.hpp>
#include <pto/cpu/tile.hpp>

namespace tilestitch::tiles {

template <class To, class From, class Stage>
pto::RecordEvent copy_between_ranks(const Instruction& instruction, const To& to, const From& from,
                                    const Stage& stage, const TileView* pong,
                                    pto::AtomicType atomic = pto::AtomicType::AtomicNone) {
  static_assert(To::kType == From::kType && To::layout == From::layout,
                "a copy between ranks takes tensors of one element type and layout");
  static_assert(Stage::Loc == pto::TileType::Vec, "a copy between ranks is staged in a Vec tile");
  copy_global(instruction, to.view_, from.view_, stage.view_, pong, atomic == pto::AtomicType::AtomicAdd);
  return {};
}

}  // namespace tilestitch::tiles

namespace pto::comm {

using Signal = GlobalTensor<int32_t, Shape<1, 1, 1, 1, 1>, Stride<1, 1, 1, 1, 1>>;

template <class Element, class ShapeType, class StrideType, Layout kLayout = Layout::ND>
using GlobalSignal = GlobalTensor<Element, ShapeType, StrideType, kLayout>;

template <int kRows, int kCols>
struct Signal2D : GlobalTensor<int32_t, Shape<1, 1, 1, kRows, kCols>, Stride<1, 1, 1, DYNAMIC, 1>> {
  Signal2D(__gm__ int32_t* first, int pitch = kCols) : Signal2D::GlobalTensor(first, {}, {pitch}) {}
};

template <class To, class From, class Stage>
RecordEvent TPUT(const To& to, const From& from, const Stage& stage, AtomicType atomic, TILESTITCH_EVENTS) {
  return ts::tiles::copy_between_ranks(TILESTITCH_CALL(TPUT), to, from, stage, nullptr, atomic);
}

template <AtomicType kAtomic = AtomicType::AtomicNone, class To, class From, class Stage>
RecordEvent TPUT(const To& to, const From& from, const Stage& stage, TILESTITCH_EVENTS) {
  return TPUT(to, from, stage, kAtomic, site);
}

template <AtomicType kAtomic = AtomicType::AtomicNone, class To, class From, class Stage>
RecordEvent TPUT(const To& to, const From& from, const Stage& ping, const Stage& pong, TILESTITCH_EVENTS) {
  return ts::tiles::copy_between_ranks(TILESTITCH_CALL(TPUT), to, from, ping, &pong.view_, kAtomic);
}

template <class To, class From, class Stage>
RecordEvent TGET(const To& to, const From& from, const Stage& stage, TILESTITCH_EVENTS) {
  return ts::tiles::copy_between_ranks(TILESTITCH_CALL(TGET), to, from, stage, nullptr);
}

template <class To, class From, class Stage>
RecordEvent TGET(const To& to, const From& from, const Stage& ping, const Stage& pong, TILESTITCH_EVENTS) {
  return ts::tiles::copy_between_ranks(TILESTITCH_CALL(TGET), to, from, ping, &pong.view_);
}

template <class Global>
void TNOTIFY(const Global& signal, int32_t value, NotifyOp op, TILESTITCH_EVENTS) {
  TILESTITCH_TAKES(TNOTIFY, Global);
  ts::tiles::notify(TILESTITCH_CALL(TNOTIFY), signal.view_, value, op);
}

template <class Global>
void TWAIT(const Global& signal, int32_t value, WaitCmp test, TILESTITCH_EVENTS) {
  TILESTITCH_TAKES(TWAIT, Global);
  ts::tiles::blocking::await_signal(TILESTITCH_CALL(TWAIT), signal.view_, value, test);
}

template <class Global>
bool TTEST(const Global& signal, int32_t value, WaitCmp test, TILESTITCH_EVENTS) {
  TILESTITCH_TAKES(TTEST, Global);
  return ts::tiles::blocking::test_signal(TILESTITCH_CALL(TTEST), signal.view_, value, test);
}

}  // namespace pto::comm
