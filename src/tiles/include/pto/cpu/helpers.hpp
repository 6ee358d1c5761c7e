// The small functions, traits and macros that PTO gives kernels.
#pragma once

#include <pto/cpu/event.hpp>

namespace pto {

constexpr int32_t CeilDivision(int32_t count, int32_t by) {
  return by == 0 ? 0 : (count + by - 1) / by;
}

constexpr uint32_t CeilAlignment(uint32_t count, uint32_t multiple) {
  return multiple == 0 ? 0 : (count + multiple - 1) / multiple * multiple;
}

template <class T, class... Choices>
inline constexpr bool isSupportType = (std::is_same_v<T, Choices> || ...);

template <pipe_t kFrom, pipe_t kTo>
void PtoSetWaitFlag(event_t set_id = EVENT_ID0, event_t wait_id = EVENT_ID0, TILESTITCH_HERE) {
  if constexpr (ts::tiles::kAutoMode) return;
  ts::tiles::raise_flag(site, kFrom, kTo, set_id);
  ts::tiles::await_flag(site, kFrom, kTo, wait_id);
}

template <class... Events>
void WaitAllEvents(Events&... events) {
  (events.Wait(), ...);
}

template <class = void>
constexpr uint16_t getFFTSMsg(uint16_t mode, uint16_t id, uint16_t count = 1) {
  return ts::tiles::flag_message(mode, id, count);
}

inline constexpr uint16_t SYNC_AIC_FLAG = 11, SYNC_AIV_FLAG = 12, SYNC_AIC_AIV_FLAG = 13,
                          SYNC_AIV_ONLY_ALL = 14, SYNC_FLAG_ID_MAX = 16;
inline constexpr int32_t SYNCALL_SOFT_WORKSPACE_INT32 = 16;
inline constexpr uint32_t BLOCK_SIZE = 32;

// Of the first `count` lanes.
template <class = void>
void SetContinuousMask(unsigned count) {
  const auto ones = [](unsigned bits) { return bits >= 64 ? ~uint64_t{0} : (uint64_t{1} << bits) - 1; };
  ts::tiles::set_mask(count > 64 ? ones(count - 64) : 0, ones(count));
}

template <class = void>
void SetVectorCount(uint64_t count) {
  ts::tiles::set_mask(0, count);
}

template <class T>
void SetContMaskByDType(unsigned count) {
  SetContinuousMask(count);
}

template <class T>
void SetFullVecMaskByDType() {
  SetContinuousMask(128);
}

template <class T>
constexpr TileLayoutCustom GetTileLayoutCustom() {
  if (!T::isBoxedLayout) return T::isRowMajor ? TileLayoutCustom::ND : TileLayoutCustom::DN;
  if (T::SFractalSize != TileConfig::fractalABSize) return TileLayoutCustom::NONE;
  if (T::isInnerRowMajor) return T::isRowMajor ? TileLayoutCustom::ZZ : TileLayoutCustom::NZ;
  return T::isRowMajor ? TileLayoutCustom::ZN : TileLayoutCustom::NONE;
}

// One element in this many is chosen.
template <MaskPattern kPattern>
constexpr int GetTimesByMask() {
  if (kPattern == MaskPattern::P1111) return 1;
  return kPattern == MaskPattern::P0101 || kPattern == MaskPattern::P1010 ? 2 : 4;
}

}  // namespace pto

#define OP_NAME(name)
#define OP_TYPE(name)
#define PTO_STATIC_ASSERT(...) static_assert(__VA_ARGS__)

// As on the chip, it is tested only in a debug build.
#ifdef _DEBUG
#define PTO_ASSERT(condition, message) \
  ((condition) ? (void)0               \
               : ts::tiles::stop(      \
                     {"PTO_ASSERT(" #condition ") fails:", {__FILE__, __LINE__, ts::kKernelChip}}, message))
#else
#define PTO_ASSERT(condition, message) ((void)0)
#endif

// Kernels call the bodies of a few instructions directly.
#define TCOLEXPAND_IMPL TCOLEXPAND
#define TINSERT_IMPL TINSERT
#define TROWEXPANDSUB_IMPL TROWEXPANDSUB
#define TSTORE_IMPL TSTORE

// These tell the chip's loader which kinds of core a kernel has.
#define PTO_SYNCALL_AIC_KERNEL_META(kernel) static_assert(true)
#define PTO_SYNCALL_AIV_KERNEL_META(kernel) static_assert(true)
#define PTO_SYNCALL_MIX_AIC_KERNEL_META(kernel, cubes, vectors) static_assert(true)

// Kernels test the sizes of the buffers with the preprocessor.
#ifdef PTO_NPU_ARCH_A5
#define TILESTITCH_KIB(a2a3, a5) ((a5)*1024u)
#else
#define TILESTITCH_KIB(a2a3, a5) ((a2a3)*1024u)
#endif
#ifndef PTO_UBUF_SIZE_BYTES
#define PTO_UBUF_SIZE_BYTES TILESTITCH_KIB(192, 256)
#endif
#define PTO_CBUF_SIZE_BYTES TILESTITCH_KIB(512, 512)
#define PTO_L0A_SIZE_BYTES TILESTITCH_KIB(64, 64)
#define PTO_L0B_SIZE_BYTES TILESTITCH_KIB(64, 64)
#define PTO_L0C_SIZE_BYTES TILESTITCH_KIB(128, 256)
#define PTO_BIAS_SIZE_BYTES TILESTITCH_KIB(1, 4)
#define PTO_FBUF_SIZE_BYTES TILESTITCH_KIB(2, 4)
#define PTO_UBUF_ALIGN_BYTES 32u

// Kernels define these two again, which they may do only if the text is the same.
#if defined(PTO_NPU_ARCH_A5) && !defined(PTO_CEIL)
#define PTO_CEIL(x, y) ((((x) + (y)-1) / (y)) * (y))
#endif
#if defined(PTO_NPU_ARCH_A5) && !defined(PTO_DIV_ROUNDUP)
#define PTO_DIV_ROUNDUP(x, y) (((x) + (y)-1) / (y))
#endif
