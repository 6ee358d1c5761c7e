// What the reference page says for the rules that a row of the table of instructions names.
#pragma once

#include <pto/cpu/row.hpp>

namespace tilestitch::tiles {

constexpr const char* text_of(Cost cost) {
  switch (cost) {
    case Cost::Issue:
      return "";
    case Cost::Move:
      return "move";
    case Cost::Product:
      return "product";
    case Cost::OneSource:
      return "one source";
    case Cost::TwoSources:
      return "two sources";
    case Cost::TwoSteps:
      return "two steps";
    case Cost::ManySteps:
      return "many steps";
    case Cost::Function:
      return "function";
    case Cost::Division:
      return "division";
    case Cost::ReciprocalRoot:
      return "reciprocal root";
    case Cost::Conversion:
      return "conversion";
    case Cost::Selection:
      return "selection";
    case Cost::RowFold:
      return "row fold";
    case Cost::ColumnFold:
      return "column fold";
    case Cost::RowBroadcast:
      return "row broadcast";
    case Cost::RowExpansion:
      return "row expansion";
    case Cost::CostlyRowExpansion:
      return "costly row expansion";
    case Cost::Gather:
      return "gather";
    case Cost::Transposition:
      return "transposition";
    case Cost::Sort:
      return "sort";
    case Cost::ScalarLoop:
      return "scalar loop";
  }
  return "";
}

constexpr const char* text_of(Syncs rule) {
  switch (rule) {
    case Syncs::None:
      return "";
    case Syncs::BeforeSources:
      return "a barrier before it reads its sources";
    case Syncs::AfterSources:
      return "a barrier after it first reads its sources";
    case Syncs::Around:
      return "barriers before it reads and after it writes";
    case Syncs::EachStep:
    case Syncs::EachStepOfValues:
      return "a barrier after each step, the last too";
    case Syncs::WithTmp:
      return "with tmp, a barrier after it reads src";
    case Syncs::ScalarUnit:
      return "runs on the scalar unit";
    case Syncs::ScalarSources:
      return "the scalar unit reads src";
    case Syncs::ScalarResults:
      return "the scalar unit writes dst";
    case Syncs::ScalarIntegers:
      return "integers of up to 32 bits run on the scalar unit";
    case Syncs::ScalarTmp:
      return "the scalar unit writes tmp without waiting for any pipe; then a barrier before it reads its "
             "sources";
    case Syncs::SingleElement:
      return "within Vec, one element is moved by the scalar unit";
    case Syncs::Division:
      return "integers run on the scalar unit; otherwise, unless in place, a barrier before it reads src";
    case Syncs::Power:
      return "the scalar unit writes dst, and of integers also reads the sources";
    case Syncs::Comparison:
      return "with `NE`, a barrier after it reads its sources; the scalar unit reads a src1 of `TCMPS`, "
             "after waiting for `PIPE_MTE2` too";
    case Syncs::Partial:
      return "if one source is narrower, a barrier after it copies the other";
    case Syncs::RowFold:
      return "a barrier after each step, the last too; the scalar unit writes an integer dst";
    case Syncs::RowSearch:
      return "a barrier after each step, the last too; the scalar unit writes the results of rows over 256 "
             "bytes, and row-major results with dst_values";
    case Syncs::RowExpansion:
      return "a barrier after it reads a column, and in `TROWEXPANDEXPDIF` before the exponential";
    case Syncs::Conversion:
      return "where it uses tmp, a barrier after it reads src, and from `half` also at its end";
    case Syncs::Quantization:
      return "barriers after it reads scale and at its end";
    case Syncs::Dequantization:
      return "barriers after it reads src and at its end; the scalar unit reads scale and offset";
    case Syncs::Padding:
      return "in Vec, a barrier after it pads the first row";
    case Syncs::Transposition:
      return "through tmp, a barrier after it reads src; otherwise it runs on the scalar unit";
    case Syncs::Window:
      return "within Vec, the scalar unit moves one element, or into NZ a window that starts inside a block";
    case Syncs::Gather:
      return "a barrier after it reads indices or thresholds; the scalar unit writes dst_counts";
    case Syncs::Join:
      return "the scalar unit appends a src1 that starts inside a block; it also reads lengths, and for "
             "those waits only for `PIPE_MTE2`";
    case Syncs::Merge:
      return "of lists, a barrier before it writes dst; if exhausted, the scalar unit waits for the merge";
    case Syncs::MergeUntilExhausted:
      return "if exhausted, the scalar unit waits for the merge";
    case Syncs::Sequence:
      return "with tmp, barriers before it writes dst and, unless it descends, after";
  }
  return "";
}

constexpr const char* text_of(WorkTile rule) {
  switch (rule) {
    case WorkTile::Unused:
      return "";
    case WorkTile::Block:
      return "32 bytes";
    case WorkTile::LikeResult:
      return "the valid rows and columns of dst; an integer power uses none";
    case WorkTile::ValidLikeResult:
      return "the valid size of dst, as its own valid size";
    case WorkTile::OneRow:
      return "one valid row of dst";
    case WorkTile::Remainder:
      return "one whole row of dst and a bit for each of its elements; after that row it writes 256 bytes, "
             "or of `int32_t` a valid row, even past the end of tmp";
    case WorkTile::Mask:
      return "a bit for each element, in one row more than dst has";
    case WorkTile::RowSum:
      return "for each row over 256 bytes, half of its whole runs of 256 bytes, and at least one; of "
             "integers, 32 bytes";
    case WorkTile::RowExtreme:
      return "256 bytes for each row over 256 bytes; of integers, 32 bytes";
    case WorkTile::RowSearch:
      return "for each row over 256 bytes, three elements for each 256, the first two in whole blocks; "
             "otherwise two elements for each row if there is a dst_values";
    case WorkTile::HalfTheRows:
      return "if pairwise, half the rows of src";
    case WorkTile::HalfAStrip:
      return "if pairwise, up to 256 bytes of half the rows of src";
    case WorkTile::ColumnSearch:
      return "twice a row of src, of which 256 bytes count; three times for 16-bit values without dst_values";
    case WorkTile::WidenedColumn:
      return "32 bytes for each row, rounded up to 8 rows, or 7680 bytes from 256 rows on";
    case WorkTile::Conversion:
      return "only to keep the low bits: from `half` to `int8_t` or `int16_t`, up to 256 bytes; from `float` "
             "to `int16_t`, one row of src, or all rows unless they are multiples of 256 bytes";
    case WorkTile::Quantization:
      return "the size of src";
    case WorkTile::Transposition:
      return "the size of src, with its rows rounded up to 16, or 32 of 8 bits; none unless the width of dst "
             "is such a multiple";
    case WorkTile::Gather:
      return "for 16-bit elements by indices, 4 bytes for each element of dst; for a comparison, a row of "
             "bits for each row, and it also writes 4 bytes for each element of src, and the thresholds, "
             "after the end of tmp";
    case WorkTile::Sequence:
      return "768 bytes, or 1792 for 16 bits; for 64 or more 32-bit elements it writes 2560, even past the "
             "end of tmp";
    case WorkTile::SortByElements:
      return "if the last run is short, one row in whole runs, or one run of a row over 8160 elements";
    case WorkTile::SortByBytes:
      return "if the last run is short, one row in whole runs, or one run of a row over 8160 bytes";
    case WorkTile::Merge:
      return "all the records that it merges";
    case WorkTile::BoxedScales:
      return "along rows, 64 bytes and 2 for each box";
  }
  return "";
}

// Empty where the rule for all instructions says enough.
constexpr const char* text_of(Overlap rule) {
  switch (rule) {
    case Overlap::InStrips:
    case Overlap::InRows:
    case Overlap::HeadsFirst:
    case Overlap::Comparison:
    case Overlap::Histogram:
    case Overlap::Padding:
    case Overlap::Gather:
    case Overlap::RowBroadcast:
      return "";
    case Overlap::RowExpansion:
      return "anywhere on a column that it expands";
    case Overlap::FinishedRows:
      return "only on rows that it has finished, so never in place";
    case Overlap::Never:
      return "on no source";
    case Overlap::NotFirstSource:
      return "not on src0";
    case Overlap::Remainder:
      return "only on rows that it has finished, so never in place; `int32_t` sources must also be apart";
    case Overlap::Division:
      return "unless of integers, on src only to divide it by a scalar, exactly in place";
    case Overlap::Power:
      return "unless of integers, only exactly on the base, and not for an odd power of a negative one";
    case Overlap::Partial:
      return "not on the narrower source";
    case Overlap::RowFold:
    case Overlap::RowSearch:
      return "anywhere on src if it uses tmp for whole rows";
    case Overlap::ColumnFold:
      return "on any row of src";
    case Overlap::FirstRow:
      return "only on the first row of src, unless pairwise";
    case Overlap::ColumnSearch:
      return "dst_values on any row of src; dst_indices only if wider than the values";
    case Overlap::ColumnBroadcast:
      return "with src as any of its rows";
    case Overlap::ColumnExpansion:
      return "with the expanded row only under its last row";
    case Overlap::Quantization:
      return "on the start of src; offset must not lie on src";
    case Overlap::Microscaling:
      return "on the start of src; exp, max and scaling must not lie on src";
    case Overlap::Dequantization:
      return "not on scale or offset";
    case Overlap::ThroughTmp:
      return "on src only if it uses tmp";
    case Overlap::Transposition:
      return "not on src";
    case Overlap::Join:
      return "with each source where its part belongs";
    case Overlap::Interleave:
      return "only dst1 on a source";
    case Overlap::Deinterleave:
      return "not on src1";
    case Overlap::Sort:
      return "in place only for rows of one run, or if it uses tmp";
    case Overlap::Merge:
      return "on lists, but not on runs";
  }
  return "";
}

}  // namespace tilestitch::tiles
