// What a program asks of its group: sends, receives and collectives.
#include <algorithm>

#include "ranks/exchange/sum.h"
#include "run/exchange_refusals.h"
#include "run/inspector.h"
#include "run/layout.h"
#include "run/program_run.h"

namespace tilestitch::run {
namespace {

using detail::TensorView;
using ranks::Call;
using ranks::Kind;

// As a program writes it.
std::string shape_text(const Region& region) {
  return "{" + list_extents(region) + "}";
}

// Axes of one element do not count, so that a part may be a row of the whole.
bool have_same_shape(Region a, Region b) {
  if (detail::element_count(a) == 0 && detail::element_count(b) == 0) return true;
  return std::equal(a.shape, std::remove(a.shape, a.shape + a.rank, 1), b.shape,
                    std::remove(b.shape, b.shape + b.rank, 1));
}

Region share_of(const Call& call, Region whole, int ranks, Site site) {
  if (whole.rank == 0 || whole.shape[0] % ranks != 0) {
    refuse_exchange(ranks::name_of(call.kind), site,
                    "the first axis of the shape " + shape_text(whole) + " cannot be divided among " +
                        std::to_string(ranks) + (ranks == 1 ? " rank" : " ranks") + "; pad it or reshape it");
  }
  whole.shape[0] /= ranks;
  return whole;
}

void check_shapes(const Call& call, int ranks, Site site) {
  if (call.kind == Kind::AllToAll) {
    if (have_same_shape(share_of(call, call.to, ranks, site), share_of(call, call.from, ranks, site))) return;
    refuse_exchange(
        ranks::name_of(call.kind), site,
        "the shapes " + shape_text(call.to) + " and " + shape_text(call.from) + " must be the same");
  }
  if (call.kind != Kind::AllGather && call.kind != Kind::ReduceScatter) return;
  const Region& whole = call.kind == Kind::AllGather ? call.to : call.from;
  const Region& part = call.kind == Kind::AllGather ? call.from : call.to;
  const Region share = share_of(call, whole, ranks, site);
  if (have_same_shape(share, part)) return;
  refuse_exchange(ranks::name_of(call.kind), site,
                  "a rank's part of the shape " + shape_text(whole) + " has the shape " + shape_text(share) +
                      ", but it was given " + shape_text(part));
}

int32_t word_of(size_t region_offset) {
  return static_cast<int32_t>((region_offset + offsetof(Region, address)) / sizeof(uint64_t));
}

}  // namespace

int ProgramRun::rank() {
  return group_ != nullptr ? group_->rank : 0;
}

int ProgramRun::ranks() {
  return group_ != nullptr ? static_cast<int>(group_->routes.size()) : 1;
}

// Its signature lets a dump find its tensors.
const Kernel& ProgramRun::exchange_kernel(const Call& call, const detail::Submission& submission) {
  const detail::Role first_role = submission.operands[0].role;
  Kernel& kernel = program_.exchanges[{call.kind, call.element, first_role}];
  if (kernel.is_exchange) return kernel;
  kernel.name = ranks::name_of(call.kind);
  kernel.origins = &program_.origins;
  kernel.signature.count = submission.operand_count;
  for (uint32_t i = 0; i < submission.operand_count; ++i)
    kernel.signature.parameters[i] = {submission.operands[i].role, call.element};
  kernel.is_exchange = true;
  return kernel;
}

void ProgramRun::exchange(Kind kind, const TensorView& to, const TensorView& from, Element element,
                          int64_t peer, Site site) {
  const void* const frame = __builtin_frame_address(0);
  serve(site, [&] {
    stack_ = program_.origins.stack_of(frame);
    check_rank(ranks::name_of(kind), peer, ranks(), site);
    const int64_t count = detail::element_count(from.region);
    submit_exchange({to.region, from.region, 0, count, static_cast<int32_t>(peer), kind, element}, to, from,
                    site);
    stack_ = 0;
  });
}

void ProgramRun::submit_exchange(const Call& call, const TensorView& to, const TensorView& from, Site site) {
  using detail::Role;
  const Kind kind = call.kind;
  const bool only_reads = kind == Kind::Send || (kind == Kind::Broadcast && call.peer == rank());
  const Role role = only_reads ? Role::In : kind == Kind::AllReduce ? Role::InOut : Role::Out;
  const detail::Operand operands[] = {{&to, role, true, false, word_of(offsetof(Call, to))},
                                      {&from, Role::In, true, false, word_of(offsetof(Call, from))}};
  uint64_t words[ranks::kCallWords];
  std::memcpy(words, &call, sizeof call);
  detail::Submission submission;
  submission.words = words;
  submission.word_count = ranks::kCallWords;
  submission.operands = operands;
  submission.operand_count = ranks::has_two_views(kind) ? 2 : 1;
  submission.meets_peers = submitter_.orders_peers();
  submission.stack = stack_;
  submission.site = site;

  check_operands(submission);
  if (!only_reads && buffer_of(to).kind == Buffer::Kind::Input) {
    refuse_exchange(ranks::name_of(kind), site,
                    "it was given the input '" + buffer_of(to).name +
                        "', which must not be written; declare it with g.inout");
  }
  if ((kind == Kind::AllReduce || kind == Kind::ReduceScatter) && !ranks::can_sum(call.element)) {
    refuse_exchange(ranks::name_of(kind), site,
                    std::string(detail::element_name(call.element)) +
                        " cannot be summed; convert it to an integer or a wider float");
  }
  check_shapes(call, ranks(), site);
  if (outlines_) return;
  submission.kernel = &exchange_kernel(call, submission);
  // Waiting for a send or a receive by itself would keep those after it from starting.
  const bool is_inspected =
      inspector_ != nullptr && (call.is_collective() || inspector_->dumps(submitter_.tasks()));
  if (is_inspected) return inspector_->submit(submitter_, submission);
  submitter_.submit(submission);
}

// The ranks of a group end a run together, so that it fails on all or on none.
void ProgramRun::meet_at_end() {
  if (!submitter_.exchanges()) return;
  submitter_.wait_for_all();
  submitter_.exchange().meet_at_end();
}

}  // namespace tilestitch::run
