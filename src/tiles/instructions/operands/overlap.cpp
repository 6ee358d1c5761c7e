// The CPU device reads every source before it writes. A chip goes step by step, in the order modelled here.
#include "tiles/instructions/operands/overlap.h"

#include <pto/cpu/sort.hpp>

#include "tiles/instructions/operands/runs.h"

namespace tilestitch::tiles {
namespace {

constexpr Pass kRowsInSeveralSteps = {.reads_again = true};

// A destination and a source that have bytes in common.
class Pair {
 public:
  Pair(const Call& call, const TileAccess& result, const TileAccess& source)
      : call_(call), result_(result), source_(source), to_(runs_of(result)), from_(runs_of(source)) {}

  bool meets() const { return meet(to_, from_); }
  bool is_sound() const;

 private:
  bool is_first_source() const { return &source_ == &call_.source(); }
  bool is_last_result() const { return &result_ == &call_.result(); }
  bool is_in_place() const { return coincide(to_, from_) && size_of(result_) == size_of(source_); }

  // Where the rows have one length, a step takes as many elements as fill a repeat of the wider type.
  Pass pass(Pass::Order order) const {
    if (result_.cols != source_.cols || to_.count != from_.count) return {};
    const int lanes = std::min(elements_per_repeat(result_), elements_per_repeat(source_));
    if (to_.count == result_.rows)
      return {order, lanes * to_.bytes / result_.cols, lanes * from_.bytes / source_.cols};
    return {order, int64_t{lanes} * size_of(result_), int64_t{lanes} * size_of(source_)};
  }

  bool in_rows() const {
    if (result_.tile->order > Order::DN || source_.tile->order > Order::DN) {
      if (result_.tile->order != source_.tile->order) return false;
    }
    const Pass steps = pass(Pass::Rows);
    if (steps.written != 0 && to_.dense() && from_.dense())
      return !overtakes(to_.joined(), from_.joined(), steps);
    return !overtakes(to_, from_, steps);
  }

  // For results that follow each other with no gap.
  bool in_packed_rows() const {
    const int64_t bytes = to_.bytes / from_.count;
    return !overtakes({to_.begin, bytes, from_.count, bytes}, from_);
  }

  bool heads_first() const { return !overtakes(to_, from_, pass(Pass::HeadsFirst)); }
  bool on_finished_rows() const { return !overtakes(to_, from_, kRowsInSeveralSteps); }

  bool in_strips() const {
    if (to_.dense() && from_.dense()) return in_rows();
    const auto sources = std::ranges::count_if(call_.accesses, Call::is_read);
    const bool has_one_pitch = std::ranges::all_of(call_.accesses, [&](const TileAccess& access) {
      return access.tile == nullptr || access.tile->cols == result_.tile->cols;
    });
    if (sources > 1 && !has_one_pitch) return heads_first();
    const bool is_tall = result_.tile->rows > result_.tile->cols / elements_per_repeat(result_);
    return is_tall ? !overtakes(to_, from_, pass(Pass::Strips)) : in_rows();
  }

  // Every row of the destination needs the one row of the source.
  bool outlives_its_row() const {
    return !meet(to_.part(0, to_.count - 1), from_) &&
           !overtakes(to_.part(to_.count - 1, 1), from_, pass(Pass::Rows));
  }

  // The chip reads a strip of all rows, and then writes that piece of its one row.
  bool folds_strips() const {
    const int64_t lanes = elements_per_repeat(source_);
    const Pass steps = {Pass::Rows, lanes * size_of(result_), lanes * size_of(source_)};
    for (int64_t row = 0; row < from_.count; ++row) {
      if (overtakes(to_, from_.part(row, 1), steps)) return false;
    }
    return true;
  }

  bool divides() const {
    if (!is_floating(result_.tile->type)) return in_rows();
    const bool source_divides =
        call_.accesses[0].tile == nullptr || call_.instruction.opcode == Opcode::TRECIP;
    return !source_divides && is_in_place();
  }

  bool quantizes() const {
    if (!is_first_source() && source_.tile != call_.source().tile) return true;
    // The last pass narrows the halves that the others have left in the source.
    const Runs halves = {from_.begin, from_.bytes / 2, from_.count,
                         2 * int64_t{round_up(source_.tile->cols, 16)}};
    return !overtakes(to_, halves, {Pass::HeadsFirst, kRepeatBytes / 2, kRepeatBytes});
  }

  bool joins() const {
    const int64_t left = int64_t{call_.accesses[0].cols} * size_of(result_);
    const Runs first = {to_.begin, left, to_.count, to_.pitch};
    const Runs second = {to_.begin + left, to_.bytes - left, to_.count, to_.pitch};
    const Pass steps = {Pass::Rows, kRepeatBytes, kRepeatBytes};
    if (is_first_source()) return !overtakes(first, from_, steps);
    return !overtakes(first, from_, kRowsInSeveralSteps) && !overtakes(second, from_, steps);
  }

  bool sorts() const {
    constexpr int64_t kRecordBytes = 8;
    if (from_.count < to_.count) return !meet(to_.part(0, to_.count - 1), from_);
    if (is_first_source() && source_.cols % kSortRun != 0)
      return !overtakes(to_, from_);  // From a copy in tmp.
    return !overtakes(to_, from_,
                      {Pass::Rows, kSortRun * kRecordBytes, int64_t{kSortRun} * size_of(source_)});
  }

  bool is_one_broadcast() const {
    return result_.tile->cols == elements_per_block(result_) && is_widened_at_once(result_.rows);
  }

  bool is_row_of_result() const {
    return to_.count > 1 ? (from_.begin - to_.begin) % to_.pitch == 0 : from_.begin == to_.begin;
  }

  // Its elements move toward the start, whichever way the chip takes them.
  bool is_column_made_row() const { return source_.cols == 1 && to_.begin <= from_.begin; }

  const Call& call_;
  const TileAccess &result_, &source_;
  const Runs to_, from_;
};

bool Pair::is_sound() const {
  const Form form = call_.variant.form;
  switch (call_.rule(&Row::overlap)) {
    case Overlap::InStrips:
      return in_strips();
    case Overlap::InRows:
      return in_rows();
    case Overlap::HeadsFirst:
      return heads_first();
    case Overlap::FinishedRows:
    case Overlap::Remainder:
      return on_finished_rows();
    case Overlap::Never:
      return false;
    case Overlap::NotFirstSource:
      return !is_first_source() && in_strips();
    case Overlap::Division:
      return divides();
    case Overlap::Power:
      return is_floating(result_.tile->type) ? is_first_source() && is_in_place() : in_rows();
    case Overlap::Comparison:
      return (!is_first_source() && source_.rows * source_.cols == 1) || in_rows();
    case Overlap::Partial:
      return source_.cols == result_.cols && in_rows();
    case Overlap::RowFold:
      return folds_in_tmp(source_) || in_rows();
    case Overlap::RowSearch:
      return source_.cols > elements_per_repeat(source_) || call_.accesses[1].tile != nullptr || in_rows();
    case Overlap::ColumnFold:
      return folds_strips();
    case Overlap::FirstRow:
      return call_.instruction.tmp != nullptr ||
             (folds_strips() && !meet(to_, from_.part(1, from_.count - 1)));
    case Overlap::ColumnSearch:
      return (!is_last_result() || size_of(result_) != size_of(source_)) && folds_strips();
    case Overlap::RowBroadcast:
      return is_one_broadcast() || in_rows();
    case Overlap::ColumnBroadcast:
      return is_row_of_result() || outlives_its_row();
    case Overlap::RowExpansion:
      return source_.tile->order == Order::DN || in_rows();
    case Overlap::ColumnExpansion:
      return from_.count < to_.count ? outlives_its_row() : in_rows();
    case Overlap::Quantization:
      return quantizes();
    case Overlap::Microscaling:
      return (form != Form::Microscaled || is_last_result()) && in_rows();
    case Overlap::Dequantization:
      return is_first_source() && in_rows();
    case Overlap::Padding:
      return call_.index_of(result_) > 1 || in_rows();
    case Overlap::ThroughTmp:
      if (form == Form::DeepFilters) return false;
      if (!transposes_in_tmp(call_)) return form == Form::Usual && is_column_made_row();
      return form == Form::Usual || to_.begin <= from_.begin;
    case Overlap::Transposition:
      return form == Form::Usual && is_column_made_row();
    case Overlap::Gather:
      return form == Form::Search || (form == Form::Pattern ? in_packed_rows() : in_rows());
    case Overlap::Histogram:
      return !is_first_source() || in_packed_rows();
    case Overlap::Join:
      return joins();
    case Overlap::Interleave:
      return is_last_result() ? in_rows() : on_finished_rows();
    case Overlap::Deinterleave:
      return call_.accesses.size() == 3 || !is_first_source() ? !overtakes(to_, from_) : on_finished_rows();
    case Overlap::Sort:
      return sorts();
    case Overlap::Merge:
      return call_.instruction.tmp != nullptr;
  }
  return true;
}

// The source that the chip overwrites before it has read `other`, or null.
const TileAccess* spoiler_of(const Call& call, const TileAccess& other) {
  const Overlap rule = call.rule(&Row::overlap);
  const int index = call.index_of(other);
  if (rule == Overlap::Remainder && index == 0 && other.tile->type == Type::Int32) return &call.accesses[1];
  const bool is_offset =
      rule == Overlap::Quantization && index == 2 && other.tile->data != call.accesses[1].tile->data;
  return is_offset ? &call.source() : nullptr;
}

void check_sources(const Call& call) {
  for (const TileAccess& source : call.accesses) {
    const TileAccess* const spoiler = Call::is_read(source) ? spoiler_of(call, source) : nullptr;
    if (spoiler == nullptr || !meet(runs_of(*spoiler), runs_of(source))) continue;
    object(Rule::Overlap, call.instruction,
           "overwrites {} on {}, and with it {}, which it has yet to read. Give each bytes of its own",
           name_of(call, *spoiler), call.instruction.chip().name, name_of(call, source));
  }
}

void check_results(const Call& call) {
  // These write one result over another on purpose.
  if (call.variant.form == Form::Microscaled || call.rule(&Row::overlap) == Overlap::Merge) return;
  for (const TileAccess& result : call.accesses) {
    if (!Call::is_written(result)) continue;
    const TileAccess& last = call.result();
    if (result.tile == last.tile || !meet(runs_of(result), runs_of(last))) continue;
    object(Rule::Overlap, call.instruction,
           "writes two results, {} and {}, to the same bytes. Move one of them", name_of(call, result),
           name_of(call, last));
  }
}

}  // namespace

void check_overlap(const Call& call) {
  if (call.instruction.opcode == Opcode::None) return;
  for (const TileAccess& result : call.accesses) {
    for (const TileAccess& source : call.accesses) {
      if (!Call::is_written(result) || !Call::is_read(source)) continue;
      if (const Pair pair(call, result, source); !pair.meets() || pair.is_sound()) continue;
      return object(Rule::Overlap, call.instruction,
                    "has {} on {}. On {} it overwrites elements there before it has read them for the last "
                    "time. Give dst bytes of its own",
                    name_of(call, result), name_of(call, source), call.instruction.chip().name);
    }
  }
  check_sources(call);
  check_results(call);
}

}  // namespace tilestitch::tiles
