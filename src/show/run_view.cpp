#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "show/show.h"

namespace tilestitch::show {
namespace {

using run::RunTrace;

struct Slice {
  int64_t begin = 0;
  int64_t count = 1;
  int64_t step = 1;
};

// Finds a slice of each of the tensor's axes, if the region is such a thing.
bool as_slices(const Region& region, const Region& whole, Slice* slices) {
  int order[kMaxRank];
  for (int axis = 0; axis < whole.rank; ++axis) {
    if (whole.shape[axis] > 1 && whole.stride[axis] <= 0) return false;
    order[axis] = axis;
  }
  std::stable_sort(order, order + whole.rank,
                   [&](int a, int b) { return whole.stride[a] > whole.stride[b]; });

  int64_t rest = (region.address - whole.address) / whole.element_bytes;
  int placed = 0;
  int64_t outer_stride = INT64_MAX;
  for (int i = 0; i < whole.rank; ++i) {
    const int64_t extent = whole.shape[order[i]];
    const int64_t stride = whole.stride[order[i]];
    if (extent <= 1) continue;
    Slice& slice = slices[order[i]];
    slice.begin = rest / stride;
    rest %= stride;
    for (int axis = 0; axis < region.rank; ++axis) {
      const int64_t own = region.stride[axis];
      if (region.shape[axis] == 1 || own < stride || own >= outer_stride || own % stride != 0) continue;
      slice.count = region.shape[axis];
      slice.step = own / stride;
      ++placed;
      break;
    }
    if (slice.begin + (slice.count - 1) * slice.step >= extent) return false;
    outer_stride = stride;
  }
  const auto has_extent = [](int64_t extent) { return extent != 1; };
  return rest == 0 && placed == std::count_if(region.shape, region.shape + region.rank, has_extent);
}

// The part of `whole` that the region covers, as in "[0:64, 128:256]".
std::string describe_region(const Region& region, const Region& whole) {
  Slice slices[kMaxRank];
  if (!as_slices(region, whole, slices)) {
    return fmt::format("shape ({}) with strides ({}) from element {}",
                       fmt::join(region.shape, region.shape + region.rank, ", "),
                       fmt::join(region.stride, region.stride + region.rank, ", "),
                       (region.address - whole.address) / whole.element_bytes);
  }
  std::string text = "[";
  for (int axis = 0; axis < whole.rank; ++axis) {
    const Slice& slice = slices[axis];
    text += fmt::format("{}{}:{}", axis == 0 ? "" : ", ", slice.begin,
                        slice.begin + (slice.count - 1) * slice.step + 1);
    if (slice.step != 1) text += fmt::format(":{}", slice.step);
  }
  return text + "]";
}

const char* verb(stitch::Mode mode) {
  constexpr const char* kVerbs[] = {"read", "accumulate", "write"};
  return kVerbs[static_cast<int>(mode)];
}

}  // namespace

RunView::RunView(const RunTrace& trace, const device::Estimate& estimate, std::string program,
                 std::string failure)
    : trace(trace),
      estimate(estimate),
      program(std::move(program)),
      failure(std::move(failure)),
      ids_(trace.nodes.size()) {
  for (const bool kernels : {true, false}) {
    for (size_t node = 0; node < trace.nodes.size(); ++node) {
      if ((trace.nodes[node].kernel != RunTrace::kNone) != kernels) continue;
      ids_[node] = nodes_.size();
      nodes_.push_back(node);
    }
  }
}

std::string RunView::site_of(size_t node) const {
  return fmt::format("{}:{}", trace.names[trace.nodes[node].file], trace.nodes[node].line);
}

Origin RunView::origin_of(size_t node) const {
  const RunTrace::Node& task = trace.nodes[node];
  Origin origin;
  if (task.label != RunTrace::kNone) origin.label = trace.names[task.label];
  if (task.callers == RunTrace::kNone) return origin;
  for (const std::string_view caller : split(trace.names[task.callers], '\n'))
    origin.callers.emplace_back(caller);
  return origin;
}

std::span<const RunTrace::Edge> RunView::edges_into(size_t node) const {
  return {trace.edges.data() + trace.nodes[node].first_edge, trace.nodes[node].edge_count};
}

std::string RunView::reason_of(size_t node, const RunTrace::Edge& edge) const {
  if (edge.operand == RunTrace::kNone) return "explicit";
  const RunTrace::Operand& operand = trace.operands[trace.nodes[node].first_operand + edge.operand];
  const stitch::Mode later = run::mode_of(operand.role, /*deterministic=*/false);
  // A large group is also gathered into a join when another of its kind covers only a part of it.
  if (later == edge.earlier && later != stitch::Mode::Write) return "join";
  return std::string(verb(later)) + "-after-" + verb(edge.earlier);
}

RunView::Dependency RunView::dependency_of(size_t node, const RunTrace::Edge& edge) const {
  if (edge.operand == RunTrace::kNone) return {reason_of(node, edge)};
  const RunTrace::Operand& operand = trace.operands[trace.nodes[node].first_operand + edge.operand];
  const RunTrace::Tensor& tensor = trace.tensors[operand.tensor];
  return {reason_of(node, edge), &trace.names[tensor.name], describe_region(operand.region, tensor.whole)};
}

}  // namespace tilestitch::show
