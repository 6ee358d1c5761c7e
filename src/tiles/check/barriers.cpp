#include "tiles/check/barriers.h"

namespace tilestitch::tiles {
namespace {

using Access = PipeHistory::Access;

// A result is in place once the vector pipe has worked through more bytes than this. PTO's assembler counts
// on that, and so do kernels that pass on the chip, but no header does.
constexpr int64_t kVectorPipelineBytes = 15 * 256;

// The cube keeps the order of products into an Acc tile of at least this many boxes.
constexpr int kSelfOrderingBoxes = 10;

void report_missing(Severity severity, const PipeHistory& memory, const Access& access, const Access& earlier,
                    const char* reason = "") {
  const Instruction& first = earlier.issue.instruction;
  const char* const pipe = pipe_name(access.issue.pipe);
  report(
      {Rule::Barrier, access.issue.instruction, first.site, severity},
      "{} bytes of {} that {} at {} may still be {}: on {}, {} can begin an instruction before its last has "
      "ended{}. Put pipe_barrier({}) between them",
      verb_of(access), memory.describe_place(access, earlier), first.name, position(first.site),
      participle_of(earlier), access.issue.instruction.chip().name, pipe, reason, pipe);
}

// How many of a span's bytes lie before an address.
int64_t bytes_before(const Span& span, int64_t address) {
  const int64_t distance = address - span.begin;
  return span.count == 1 ? distance : distance / span.pitch * span.bytes;
}

// Whether the pipe has enough other work between its two uses of the first byte that they share.
bool are_far_apart(const PipeHistory& buffer, const Access& earlier, const Access& later) {
  const int64_t shared = std::max(earlier.span.begin, later.span.begin);
  const int64_t rest_of_earlier =
      earlier.span.count * earlier.span.bytes - bytes_before(earlier.span, shared);
  return rest_of_earlier + buffer.written_between(earlier.issue, later.issue) +
             bytes_before(later.span, shared) >
         kVectorPipelineBytes;
}

// Hardware is known to get a read after a write wrong. The chip's own headers leave out the barrier before a
// write at times.
void check_vector(const PipeHistory& buffer, const Access& access, const VectorClock& known) {
  const Access* earlier = buffer.find_on_pipe(access, /*earlier_writes=*/true, known);
  if (earlier == nullptr && access.writes)
    earlier = buffer.find_on_pipe(access, /*earlier_writes=*/false, known);
  if (earlier == nullptr) return;
  if (!are_far_apart(buffer, *earlier, access))
    return report_missing(access.writes ? Severity::Warning : Severity::Error, buffer, access, *earlier);
  if (!access.writes) {
    report_missing(Severity::Warning, buffer, access, *earlier,
                   ", though at this size the first results are usually in place by then");
  }
}

}  // namespace

void check_barrier(const PipeHistory& buffer, const Access& access, const TileView& tile,
                   const VectorClock& known) {
  const pipe_t pipe = access.issue.pipe;
  if (pipe == PIPE_V) {
    if (access.issue.instruction.chip().isa.has_vector_barrier) check_vector(buffer, access, known);
    return;
  }
  const bool adds_to_small_product =
      pipe == PIPE_M && tile.location == TileType::Acc && !access.writes &&
      round_up(tile.valid_rows, 16) / 16 * (round_up(tile.valid_cols, 16) / 16) < kSelfOrderingBoxes;
  const bool moves = (pipe == PIPE_MTE1 || pipe == PIPE_MTE2 || pipe == PIPE_MTE3) && access.writes;
  if (!adds_to_small_product && !moves) return;
  if (const Access* earlier = buffer.find_on_pipe(access, /*earlier_writes=*/true, known))
    report_missing(Severity::Warning, buffer, access, *earlier,
                   moves ? "" : ", if the product is this small");
}

void check_store_barrier(const PipeHistory& global_memory, const Access& store, const VectorClock& known) {
  if (store.issue.pipe != PIPE_MTE3) return;
  if (const Access* earlier = global_memory.find_on_pipe(store, /*earlier_writes=*/true, known))
    report_missing(Severity::Warning, global_memory, store, *earlier);
}

}  // namespace tilestitch::tiles
