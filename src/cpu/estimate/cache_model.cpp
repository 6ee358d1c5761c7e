#include "cpu/estimate/cache_model.h"

#include <algorithm>
#include <span>

namespace tilestitch::cpu {
namespace {

using detail::Role;
using run::RunTrace;

bool is_read(const RunTrace::Operand& operand) {
  return operand.role != Role::Out;
}

bool is_written(const RunTrace::Operand& operand) {
  return operand.role != Role::In;
}

}  // namespace

double bytes_of(const Region& region) {
  return static_cast<double>(detail::element_count(region) * region.element_bytes);
}

CacheModel::CacheModel(const RunTrace& trace, const Chip::Timing& timing)
    : trace_(trace), capacity_(timing.l2_mib * double{1 << 20}), tensors_(trace.tensors.size()) {}

double CacheModel::miss_rate(double working_set) const {
  return working_set > capacity_ ? 1 - capacity_ / working_set : 0;
}

// Scratch takes the addresses of earlier scratch, so it is there already unless it is too large.
double CacheModel::use(int32_t tensor, double bytes) {
  const double size = bytes_of(trace_.tensors[tensor].whole);
  if (trace_.tensors[tensor].is_scratch) return bytes * miss_rate(size);
  Tensor& state = tensors_[tensor];
  if (filled_ - state.filled_then > capacity_) state.cached = 0;
  const double first_time = std::min(bytes, size - state.cached);
  const double missed = first_time + (bytes - first_time) * miss_rate(size);
  state.cached += first_time;
  filled_ += missed;
  state.filled_then = filled_;
  return missed;
}

double CacheModel::hbm_bytes(const RunTrace::Node& task, double read, double written) {
  const std::span operands(trace_.operands.data() + task.first_operand, task.operand_count);
  double readable = 0, writable = 0;
  for (const RunTrace::Operand& operand : operands) {
    if (is_read(operand)) readable += bytes_of(operand.region);
    if (is_written(operand)) writable += bytes_of(operand.region);
  }
  // A kernel may use only a part of its views, or use them many times.
  const double read_share = readable > 0 ? std::min(1.0, read / readable) : 0;
  const double written_share = writable > 0 ? std::min(1.0, written / writable) : 0;

  double missed = std::max(0.0, read - readable) * miss_rate(readable);
  for (const RunTrace::Operand& operand : operands) {
    if (is_read(operand)) missed += use(operand.tensor, bytes_of(operand.region) * read_share);
  }
  // What is written costs nothing until the cache is full. Then it pushes out as much.
  for (const RunTrace::Operand& operand : operands) {
    if (!is_written(operand)) continue;
    const double bytes = bytes_of(operand.region) * written_share;
    const double added = use(operand.tensor, bytes);
    const bool is_scratch = trace_.tensors[operand.tensor].is_scratch;
    missed += is_scratch ? added : std::clamp(filled_ - capacity_, 0.0, bytes);
  }
  return missed;
}

}  // namespace tilestitch::cpu
