#include "api/rehearsed_program.h"

#include <algorithm>
#include <cstring>

#include "device/array_access.h"

namespace tilestitch::api {

using detail::byte_range;
using device::ArrayAccess;

// Points the bindings of one memory at copies, in which tensors overlap as they did.
std::vector<Array> RehearsedProgram::copy_tensors(std::vector<run::Binding>& bindings, bool on_host) const {
  constexpr int64_t kLargestElement = 8;
  std::vector<Region*> regions;
  for (run::Binding& binding : bindings) {
    if (binding.is_tensor && binding.on_host == on_host && detail::element_count(binding.region) > 0)
      regions.push_back(&binding.region);
  }
  std::ranges::sort(regions, {}, [](const Region* region) { return byte_range(*region).begin; });

  std::vector<Array> copies;
  for (auto first = regions.begin(); first != regions.end();) {
    auto [begin, end] = byte_range(**first);
    auto after = first;
    for (; after != regions.end() && byte_range(**after).begin < end; ++after)
      end = std::max(end, byte_range(**after).end);

    const int64_t misalignment = begin % kLargestElement;
    const Array& copy = copies.emplace_back(
        ArrayAccess::allocate({0, 1, 1, {misalignment + end - begin}, {}}, Element::UInt8));
    const int64_t address = ArrayAccess::region(copy).address + misalignment;
    (on_host ? *npu_.rehearsal : npu_)
        .download(run::bytes_at(begin, end - begin), run::bytes_at(address, end - begin));
    for (; first != after; ++first) (*first)->address += address - begin;
  }
  return copies;
}

run::RunResult RehearsedProgram::run(const device::RunRequest& request) {
  if (!request.outlines) {
    device::RunRequest on_copies = request;
    const std::vector<Array> of_host = copy_tensors(on_copies.bindings, /*on_host=*/true);
    const std::vector<Array> of_device = copy_tensors(on_copies.bindings, /*on_host=*/false);
    run::RunResult result = rehearsal_->run(on_copies);
    if (std::ranges::any_of(*request.hazards, &device::Hazard::fails_run)) return result;
    for (const run::RunResult::Tensor& tensor : result.tensors) {
      // The array frees it.
      if (tensor.binding == run::RunResult::kNew) ArrayAccess::adopt(tensor.region, tensor.element);
    }
  }
  request.forget_attempt();
  device::RunRequest unchecked = request;
  std::vector<device::Hazard> repeated;  // By the emulator.
  unchecked.hazards = &repeated;
  return program_->run(unchecked);
}

}  // namespace tilestitch::api
