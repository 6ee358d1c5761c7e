#include "tiles/check/barriers.h"

namespace tilestitch::tiles {
namespace {

using Access = PipeHistory::Access;

// A vector instruction of more bytes than this has written its first results before the next one reads them.
// PTO's assembler counts on that, but no header does.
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

void check_vector(const PipeHistory& buffer, const Access& access, const VectorClock& known) {
  const Access* earlier = buffer.find_on_pipe(access, /*earlier_writes=*/true, known);
  if (earlier == nullptr && access.writes)
    earlier = buffer.find_on_pipe(access, /*earlier_writes=*/false, known);
  if (earlier == nullptr) return;
  const bool streams =
      earlier->span == access.span && access.span.count == 1 && access.span.bytes > kVectorPipelineBytes;
  report_missing(streams || !earlier->writes ? Severity::Warning : Severity::Error, buffer, access, *earlier,
                 streams ? " STREAMS" : "");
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
  const bool loads = pipe == PIPE_MTE2 && access.writes;
  if (!adds_to_small_product && !loads) return;
  if (const Access* earlier = buffer.find_on_pipe(access, /*earlier_writes=*/true, known))
    report_missing(Severity::Warning, buffer, access, *earlier,
                   loads ? "" : ", if the product is this small");
}

void check_store_barrier(const PipeHistory& global_memory, const Access& store, const VectorClock& known) {
  if (store.issue.pipe != PIPE_MTE3) return;
  if (const Access* earlier = global_memory.find_on_pipe(store, /*earlier_writes=*/true, known))
    report_missing(Severity::Warning, global_memory, store, *earlier);
}

}  // namespace tilestitch::tiles
