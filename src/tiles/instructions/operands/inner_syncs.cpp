// The barriers and flags within the chip's code for an instruction. They part it into stages, and the checker
// sees each stage as an instruction of its own. An access that several stages make is placed where it can
// race: a read in the first of them, and a write in the last.
#include "tiles/instructions/operands/work_tiles.h"

namespace tilestitch::tiles {
namespace {

// A bit for each of a call's accesses, by its position.
using AccessSet = uint32_t;

constexpr AccessSet kFirst = 1, kSecond = 2, kThird = 4, kFourth = 8;

// Counts as a result, for a stage on the scalar unit that touches no tile.
constexpr AccessSet kNoTile = 1U << 31;

constexpr int kAll = INT32_MAX;

// Which flags between the vector and the scalar unit the chip surely uses, so that a kernel's own would
// clash. The others are taken to order the stages all the same, as they do in PTO's tests.
enum class SureFlags : uint8_t { Both, ToScalar, Neither };

// Whatever is not named here is done by the vector unit, with a sync before it and another after it.
struct Stages {
  bool has_syncs = true;
  AccessSet early = 0;  // Read before the first sync, as far as the next two say.
  int rows = kAll, cols = kAll;
  AccessSet scalar = 0;           // Read or written by the scalar unit, between flags from and to PIPE_V.
  AccessSet late = 0;             // Written after the last sync.
  pipe_t awaited = PIPE_V;        // Another pipe for which the scalar unit waits.
  bool scalar_fills_tmp = false;  // It does so first, and waits for nothing.
  SureFlags flags = SureFlags::Both;
};

constexpr Stages kOneStage = {.has_syncs = false};

class Planner {
 public:
  explicit Planner(const Call& call) : call_(call) {
    for (const TileAccess& access : call.accesses) {
      if (access.tile != nullptr) (Call::is_read(access) ? sources_ : results_) |= bit_of(access);
    }
  }

  AccessSet sources() const { return sources_; }
  Stages stages() const;

 private:
  AccessSet bit_of(const TileAccess& access) const { return 1U << call_.index_of(access); }
  bool has_integers() const { return !is_floating(call_.source().tile->type); }

  Stages on_scalar_unit(SureFlags flags = SureFlags::Both) const {
    return {.scalar = sources_ | results_, .flags = flags};
  }
  Stages in_two_passes() const { return {.early = sources_, .late = results_}; }

  // The first sync follows the first repeat of the first row.
  Stages step_by_step(AccessSet early) const {
    return {.early = early, .rows = 1, .cols = elements_per_repeat(call_.source())};
  }

  Stages division() const {
    if (has_integers()) return on_scalar_unit();
    const bool multiplies =
        call_.accesses[0].tile != nullptr && call_.source().tile->data == call_.result().tile->data;
    return multiplies ? kOneStage : Stages{.late = results_};
  }

  Stages comparison() const {
    const bool negates = call_.variant.form == Form::Negated;
    if (call_.instruction.opcode == Opcode::TCMPS && call_.accesses[1].tile != nullptr)
      return {.scalar = kSecond, .late = results_, .awaited = PIPE_MTE2, .flags = SureFlags::ToScalar};
    return negates ? in_two_passes() : kOneStage;
  }

  // The full source is first copied, if the other one is narrower.
  Stages partial() const {
    const TileAccess &a = call_.accesses[0], &b = call_.accesses[1];
    if (a.tile == nullptr || b.tile == nullptr || a.cols == b.cols) return kOneStage;
    return {.early = a.cols > b.cols ? kFirst : kSecond, .late = results_};
  }

  Stages row_fold() const {
    if (has_integers()) return {.scalar = results_};
    const TileAccess& source = call_.source();
    return {.early = sources_,
            .cols = (source.cols < 2 * elements_per_repeat(source) ? 1 : 2) * elements_per_repeat(source)};
  }

  Stages row_search() const {
    const TileAccess &source = call_.source(), &values = call_.accesses[1];
    if (repeats_of(source) > 1) return {.early = sources_, .rows = 1, .scalar = results_};
    const bool spreads = values.tile != nullptr && (values.tile->cols != 1 || call_.result().tile->cols != 1);
    return {.early = sources_, .scalar = spreads ? results_ : 0};
  }

  // With static sizes, rows of one block are filled in one vector step. That is not known here.
  Stages row_broadcast() const {
    const bool may_be_one_step = call_.result().tile->cols == elements_per_block(call_.result());
    return {.scalar = sources_,
            .late = results_,
            .flags = may_be_one_step ? SureFlags::Neither : SureFlags::Both};
  }

  // A column is first widened into tmp. Otherwise only TROWEXPANDEXPDIF takes two passes.
  Stages row_expansion() const {
    if (call_.instruction.tmp != nullptr)
      return {.early = call_.accesses[0].tile->order == Order::DN ? kFirst : kSecond, .late = results_};
    return call_.instruction.opcode == Opcode::TROWEXPANDEXPDIF ? in_two_passes() : kOneStage;
  }

  Stages conversion() const {
    if (call_.instruction.tmp == nullptr) return kOneStage;
    Stages stages = step_by_step(sources_);
    if (size_of(call_.source()) == 4) stages.late = results_;
    return stages;
  }

  // The last barrier follows the padding of the first row. The scalar unit pads 8-bit elements.
  Stages padding() const {
    const TileAccess& beside = call_.accesses[2];
    return {.early = sources_,
            .scalar = size_of(beside) == 1 ? kNoTile : 0,
            .late = beside.rows > 1 ? kThird | kFourth : kFourth,
            .flags = SureFlags::Neither};
  }

  Stages transposition() const {
    const Form form = call_.variant.form;
    if (form == Form::Filters) return kOneStage;
    if (form == Form::DeepFilters)
      return {.early = sources_, .scalar = results_, .awaited = PIPE_MTE3, .flags = SureFlags::Neither};
    return transposes_in_tmp(call_) ? in_two_passes() : on_scalar_unit();
  }

  // Only if the size is static, which is not known here.
  Stages single_element() const {
    const TileAccess& source = call_.source();
    return source.rows == 1 && source.cols == 1 ? on_scalar_unit(SureFlags::Neither) : kOneStage;
  }

  // Into boxes, the vector unit only copies pairs of bytes from the start of a block.
  Stages window() const {
    const TileAccess& source = call_.source();
    if (source.tile->order != Order::ND || call_.result().tile->order != Order::NZ) return single_element();
    if (source.col % elements_per_block(source) != 0 || source.rows * source.cols == 1)
      return on_scalar_unit();
    return source.cols * size_of(source) % 2 != 0 ? Stages{.early = sources_} : kOneStage;
  }

  Stages gather() const {
    if (call_.variant.form == Form::Pattern) return kOneStage;
    if (call_.variant.form == Form::Search) return {.early = kSecond, .scalar = kFourth, .late = kThird};
    return {.early = kSecond, .rows = 1, .late = results_};
  }

  // The scalar unit appends a part that does not begin a block.
  Stages join() const {
    const TileAccess& left = call_.accesses[0];
    if (left.cols % elements_per_block(left) == 0) return kOneStage;
    return {
        .early = kFirst, .scalar = kSecond | results_, .awaited = PIPE_MTE2, .flags = SureFlags::ToScalar};
  }

  Stages merge(bool has_barrier) const {
    const bool exhausts = call_.variant.form == Form::Exhausting;
    if (!exhausts && (call_.instruction.tmp == nullptr || !has_barrier)) return kOneStage;
    const AccessSet merged = 1U << 4;  // It follows the four lists.
    return {.early = sources_,
            .scalar = exhausts ? kNoTile : 0,
            .late = results_ & ~merged,
            .flags = SureFlags::ToScalar};
  }

  const Call& call_;
  AccessSet sources_ = 0, results_ = 0;
};

Stages Planner::stages() const {
  switch (call_.rule(&Row::syncs)) {
    case Syncs::None:
      break;
    case Syncs::BeforeSources:
      return {.late = results_};
    case Syncs::AfterSources:
      return in_two_passes();
    case Syncs::Around:
      return {};
    case Syncs::EachStep:
      return step_by_step(sources_);
    case Syncs::EachStepOfValues:
      return step_by_step(kFirst | kSecond);
    case Syncs::ScalarUnit:
      return on_scalar_unit();
    case Syncs::ScalarSources:
      return row_broadcast();
    case Syncs::ScalarResults:
      return {.scalar = results_};
    case Syncs::ScalarIntegers:
      return has_integers() && size_of(call_.source()) < 8 ? on_scalar_unit(SureFlags::ToScalar) : kOneStage;
    case Syncs::ScalarTmp:
      return {.late = results_, .scalar_fills_tmp = true};
    case Syncs::SingleElement:
      return single_element();
    case Syncs::WithTmp:
      return call_.instruction.tmp != nullptr ? in_two_passes() : kOneStage;
    case Syncs::Division:
      return division();
    case Syncs::Power:
      return has_integers() ? on_scalar_unit() : Stages{.early = kFirst, .rows = 1, .scalar = results_};
    case Syncs::Comparison:
      return comparison();
    case Syncs::Partial:
      return partial();
    case Syncs::RowFold:
      return row_fold();
    case Syncs::RowSearch:
      return row_search();
    case Syncs::RowExpansion:
      return row_expansion();
    case Syncs::Conversion:
      return conversion();
    case Syncs::Quantization:
      return {.early = kSecond};
    case Syncs::Dequantization:
      return {.early = kFirst, .rows = 1, .scalar = kSecond | kThird};
    case Syncs::Padding:
      return padding();
    case Syncs::Transposition:
      return transposition();
    case Syncs::Window:
      return window();
    case Syncs::Gather:
      return gather();
    case Syncs::Join:
      return join();
    case Syncs::Merge:
      return merge(true);
    case Syncs::MergeUntilExhausted:
      return merge(false);
    case Syncs::Sequence:
      return {.late = call_.variant.form == Form::Negated ? results_ : 0};
  }
  return kOneStage;
}

// An integer less itself is zero, whatever it was.
bool only_clears(const Call& call) {
  return call.instruction.opcode == Opcode::TSUB && !is_floating(call.source().tile->type) &&
         call.accesses[0].tile->data == call.accesses[1].tile->data;
}

// Takes the checker through the stages.
class Narrator {
 public:
  Narrator(const Call& call, Checker& check, SureFlags flags) : call_(call), check_(check), flags_(flags) {}

  void access(AccessSet operands, int rows = kAll, int cols = kAll) const {
    for (TileAccess access : call_.accesses) {
      access.rows = std::min(access.rows, rows);
      access.cols = std::min(access.cols, cols);
      if ((operands & 1) != 0 && access.tile != nullptr) check_.access_tile(access);
      operands >>= 1;
    }
  }

  // A barrier, or a flag to the other pipe.
  void sync(pipe_t next) const {
    const bool is_sure =
        next == pipe_ || flags_ == SureFlags::Both || (flags_ == SureFlags::ToScalar && next == PIPE_S);
    if (is_sure) return check_.sync_within(pipe_, next, SyncPlace::Last);
    check_.hand_over(pipe_, next);
  }

  void begin_stage(pipe_t pipe) {
    check_.issue(call_.instruction, pipe);
    pipe_ = pipe;
  }

  void go_on(pipe_t pipe) {
    sync(pipe);
    begin_stage(pipe);
  }

 private:
  const Call& call_;
  Checker& check_;
  const SureFlags flags_;
  pipe_t pipe_ = PIPE_V;
};

}  // namespace

void describe(const Instruction& instruction, pipe_t pipe, std::initializer_list<TileAccess> accesses,
              Variant variant, Checker& check) {
  const Call call = {instruction, accesses, variant};
  const Planner planner(call);
  const Stages stages = pipe == PIPE_V ? planner.stages() : kOneStage;
  const AccessSet sources = planner.sources(), results = ~sources;
  Narrator narrator(call, check, stages.flags);
  check.issue(instruction, stages.scalar_fills_tmp ? PIPE_S : pipe);
  if (only_clears(call)) check.expose(*call.source().tile);
  if (!stages.has_syncs) {
    narrator.access(sources);
    spoil_work_tile(call, check);
    return narrator.access(results);
  }

  if (stages.scalar_fills_tmp) {
    spoil_work_tile(call, check);
    check.sync_within(PIPE_S, PIPE_V, SyncPlace::Last);
    narrator.begin_stage(PIPE_V);
  }
  narrator.access(stages.early, stages.rows, stages.cols);
  if (stages.awaited != PIPE_V) check.sync_within(stages.awaited, PIPE_S, SyncPlace::Last);
  if ((stages.scalar & sources) != 0) {
    narrator.go_on(PIPE_S);
    narrator.access(stages.scalar & sources);
  }

  narrator.go_on(PIPE_V);
  narrator.access(sources & ~stages.scalar);
  if (!stages.scalar_fills_tmp) spoil_work_tile(call, check);
  narrator.access(results & ~stages.scalar & ~stages.late);

  if ((stages.scalar & results) != 0) {
    narrator.go_on(PIPE_S);
    narrator.access(stages.scalar & results);
  }
  narrator.sync(PIPE_V);
  if (stages.late == 0) return;
  narrator.begin_stage(PIPE_V);
  narrator.access(stages.late);
}

}  // namespace tilestitch::tiles
