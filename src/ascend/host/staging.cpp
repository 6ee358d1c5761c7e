#include "ascend/host/staging.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ascend/host/transfer.h"
#include "device/host_memory.h"

namespace tilestitch::ascend {
namespace {

using detail::byte_range;
using detail::ByteRange;

constexpr int64_t kAlignment = 512;
constexpr int64_t kLargestElement = 8;

// Host memory that one copy moves, and where in the buffer it goes.
struct Span {
  ByteRange host;
  int64_t offset;
};

// Sorted, and apart from each other.
std::vector<Span> spans_of(const device::RunRequest& request) {
  std::vector<ByteRange> ranges;
  for (const run::Binding& binding : request.bindings) {
    if (binding.on_host) ranges.push_back(byte_range(binding.region));
  }
  std::ranges::sort(ranges, {}, [](ByteRange range) { return std::pair(range.begin, -range.end); });
  std::vector<Span> spans;
  int64_t used = 0;
  for (const ByteRange range : ranges) {
    if (spans.empty() || range.begin >= spans.back().host.end) {
      spans.push_back({range, (used + kAlignment - 1) / kAlignment * kAlignment});
    } else {
      // Tensors of different element types must each stay aligned.
      spans.back().offset += (spans.back().host.begin - spans.back().offset) & (kLargestElement - 1);
    }
    Span& span = spans.back();
    span.host.end = std::max(span.host.end, range.end);
    used = span.offset + span.host.end - span.host.begin;
  }
  std::erase_if(spans, [](const Span& span) { return span.host.begin == span.host.end; });
  return spans;
}

}  // namespace

std::vector<run::Binding> Staging::upload(const device::RunRequest& request) {
  const std::vector<Span> spans = spans_of(request);
  const uint64_t size =
      spans.empty() ? 0 : spans.back().offset + spans.back().host.end - spans.back().host.begin;
  if (size > buffer_.size()) {
    buffer_ = {};  // First, so that both need not fit.
    // With room to spare, so that arguments that keep growing do not need a new one each time.
    buffer_ = DeviceBuffer(npu_, size + size / 8);
  }
  const auto base = static_cast<int64_t>(buffer_.address());
  std::vector<bool> is_read(spans.size());
  std::vector<run::Binding> bindings = request.bindings;
  for (run::Binding& binding : bindings) {
    if (!binding.on_host) continue;
    int64_t& address = binding.region.address;
    if (detail::element_count(binding.region) == 0) {
      address = base;
      continue;
    }
    const auto span =
        std::ranges::upper_bound(spans, address, {}, [](const Span& each) { return each.host.end; });
    address = base + span->offset + address - span->host.begin;
    if (!binding.is_only_output) is_read[span - spans.begin()] = true;
  }
  for (size_t index = 0; index < spans.size(); ++index) {
    if (!is_read[index]) continue;
    const auto& [host, offset] = spans[index];
    copy_to_device(npu_, base + offset,
                   {reinterpret_cast<const char*>(host.begin), static_cast<size_t>(host.end - host.begin)});
  }
  return bindings;
}

void Staging::download(const device::RunRequest& request, run::RunResult& result) const {
  std::vector<std::pair<void*, size_t>> allocated;
  try {
    for (run::RunResult::Tensor& tensor : result.tensors) {
      if (tensor.binding != run::RunResult::kNew) {
        const run::Binding& binding = request.bindings.at(tensor.binding);
        if (binding.on_host) download_elements(npu_, run::Layout(tensor.region), run::Layout(binding.region));
        continue;
      }
      const size_t size = run::output_bytes(tensor.region);
      void* memory = device::HostMemory().allocate(size, /*zeroed=*/false);
      if (memory == nullptr)
        throw RunError(fmt::format("out of host memory: the output '{}' has {} bytes", tensor.name, size),
                       ErrorCode::OutOfMemory);
      allocated.emplace_back(memory, size);
      copy_to_host(npu_, memory, std::exchange(tensor.region.address, reinterpret_cast<int64_t>(memory)),
                   size);
    }
  } catch (...) {
    for (const auto& [memory, size] : allocated) device::HostMemory().release(memory, size);
    throw;
  }
}

}  // namespace tilestitch::ascend
