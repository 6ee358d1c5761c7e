#include "show/estimate.h"

#include <fmt/format.h>

namespace tilestitch::show {
namespace {

// In a cycle, of 16-bit floats.
constexpr double kCubeFlops = 2 * 16 * 16 * 16;
constexpr double kVectorFlops = 128;

Json chip_summary(const Chip& chip) {
  const Chip::Timing& timing = chip.timing;
  const double cluster_hz = timing.hz * timing.clusters;
  Json buffers = Json::object();
  for (int buffer = 0; buffer < device::kBuffers; ++buffer)
    buffers[device::kBufferNames[buffer]] = chip.buffer_kib[buffer] * 1024;
  return {{"name", chip.name},
          {"part", timing.part},
          {"hz", timing.hz},
          {"clusters", timing.clusters},
          {"hbm_bytes_per_second", timing.hbm_rate * cluster_hz},
          {"l2_bytes_per_second", timing.l2_rate * cluster_hz},
          {"cube_flops_per_second", kCubeFlops * cluster_hz},
          {"vector_flops_per_second", kVectorFlops * (kSubcores - 1) * cluster_hz},
          {"buffers", buffers}};
}

}  // namespace

std::string core_name(int core) {
  constexpr const char* kNames[kSubcores] = {"cube", "vector", "vector"};
  const int cluster = core / kSubcores, subcore = core % kSubcores;
  return fmt::format("{} {}", kNames[subcore], subcore == 0 ? cluster : 2 * cluster + subcore - 1);
}

int lane_of(const device::PipeSlice& slice) {
  return slice.subcore * device::kPipes + slice.pipe;
}

std::string lane_name(int lane) {
  return fmt::format("{} {}", core_name(lane / device::kPipes), device::kPipeNames[lane % device::kPipes]);
}

std::string site_of(const device::PipeSlice& slice) {
  return slice.file == nullptr ? "" : fmt::format("{}:{}", slice.file, slice.line);
}

Json summary_of(const device::Estimate& estimate) {
  Json kernels = Json::array();
  for (const KernelEstimate& kernel : estimate.kernels) {
    kernels.push_back({{"name", kernel.name},
                       {"calls", kernel.calls},
                       {"blocks", kernel.blocks},
                       {"seconds", kernel.seconds},
                       {"core_seconds", kernel.core_seconds},
                       {"bound", kernel.bound},
                       {"bytes_loaded", kernel.bytes_loaded},
                       {"bytes_stored", kernel.bytes_stored},
                       {"flops", kernel.flops},
                       {"pipes", kernel.pipes},
                       {"buffer_peaks", kernel.buffer_peaks}});
  }
  return {
      {"chip", chip_summary(chip_of(estimate.chip))}, {"seconds", estimate.seconds}, {"kernels", kernels}};
}

}  // namespace tilestitch::show
