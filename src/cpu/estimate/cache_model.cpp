#include "cpu/estimate/cache_model.h"

#include <algorithm>

namespace tilestitch::cpu {
namespace {

using run::RunTrace;

double bytes_of(const Region& region) {
  return static_cast<double>(detail::element_count(region) * region.element_bytes);
}

std::span<const RunTrace::Operand> operands_of(const RunTrace& trace, const RunTrace::Node& node) {
  return std::span(trace.operands).subspan(node.first_operand, node.operand_count);
}

// Views of one tensor may interleave, and then the first is given the traffic of all.
double bytes_in_views(std::span<const RunTrace::Operand> operands, int32_t tensor) {
  double bytes = 0;
  for (const RunTrace::Operand& operand : operands)
    bytes += operand.tensor == tensor ? bytes_of(operand.region) : 0;
  return bytes;
}

}  // namespace

CacheModel::CacheModel(const RunTrace& trace, const Chip::Timing& timing)
    : trace_(trace), capacity_(timing.l2_mib * double{1 << 20}), tensors_(trace.tensors.size()) {
  for (const RunTrace::Node& node : trace.nodes) {
    if (node.kernel == RunTrace::kNone) continue;
    for (const RunTrace::Operand& operand : operands_of(trace, node)) ++tensors_[operand.tensor].uses;
  }
}

double CacheModel::miss_rate(double working_set) const {
  return working_set > capacity_ ? 1 - capacity_ / working_set : 0;
}

// Scratch takes the addresses of earlier scratch, so it is there already unless too much of it is in use.
double CacheModel::use(int32_t tensor, double bytes) {
  const double size = bytes_of(trace_.tensors[tensor].whole);
  Tensor& state = tensors_[tensor];
  const bool is_scratch = trace_.tensors[tensor].is_scratch;
  if (!is_scratch && filled_ - state.filled_then > capacity_) state.cached = 0;
  const double first_time = std::min(bytes, size - state.cached);
  state.cached += first_time;
  if (is_scratch) {
    scratch_ += first_time;
    return bytes * miss_rate(scratch_);
  }
  const double missed = first_time + (bytes - first_time) * miss_rate(size);
  filled_ += missed;
  state.filled_then = filled_;
  return missed;
}

double CacheModel::hbm_bytes(const RunTrace::Node& task, std::span<const Traffic> traffic) {
  const std::span operands = operands_of(trace_, task);
  double missed = 0, read_once = 0, read_again = 0;
  for (size_t index = 0; index < operands.size(); ++index) {
    const double bytes = std::min(traffic[index].read, bytes_in_views(operands, operands[index].tensor));
    if (bytes > 0) missed += use(operands[index].tensor, bytes);
    read_once += bytes;
    read_again += traffic[index].read - bytes;
  }
  missed += read_again * miss_rate(read_once);

  // What is written costs nothing until the cache is full. Then it pushes out as much.
  for (size_t index = 0; index < operands.size(); ++index) {
    const double bytes = std::min(traffic[index].written, bytes_in_views(operands, operands[index].tensor));
    if (bytes == 0) continue;
    const double added = use(operands[index].tensor, bytes);
    const bool is_scratch = trace_.tensors[operands[index].tensor].is_scratch;
    missed += is_scratch ? added : std::clamp(filled_ - capacity_, 0.0, bytes);
  }

  for (const RunTrace::Operand& operand : operands) {
    Tensor& state = tensors_[operand.tensor];
    if (--state.uses == 0 && trace_.tensors[operand.tensor].is_scratch) scratch_ -= state.cached;
  }
  return missed;
}

}  // namespace tilestitch::cpu
