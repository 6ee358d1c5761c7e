#include "ascend/host/staging.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "device/host_memory.h"
#include "device/layout.h"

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
  for (const auto& [host, offset] : spans) {
    copy_to_device(npu_, base + offset,
                   {reinterpret_cast<const char*>(host.begin), static_cast<size_t>(host.end - host.begin)});
  }

  std::vector<run::Binding> bindings = request.bindings;
  for (run::Binding& binding : bindings) {
    if (!binding.on_host) continue;
    int64_t& address = binding.region.address;
    const auto span =
        std::ranges::upper_bound(spans, address, {}, [](const Span& each) { return each.host.end; });
    const bool is_empty = detail::element_count(binding.region) == 0;
    address = is_empty ? base : base + span->offset + address - span->host.begin;
  }
  return bindings;
}

void Staging::download(const device::RunRequest& request, run::RunResult& result) const {
  std::vector<std::pair<void*, size_t>> allocated;
  try {
    for (run::RunResult::Tensor& tensor : result.tensors) {
      if (tensor.binding != run::RunResult::kNew) {
        const run::Binding& binding = request.bindings.at(tensor.binding);
        if (binding.on_host) update(tensor.region, binding.region);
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

// What lies between a view's elements is not ours to write.
void Staging::update(const Region& on_device, const Region& on_host) const {
  const ByteRange range = byte_range(on_device);
  const auto size = static_cast<size_t>(range.end - range.begin);
  Region packed = on_host;
  detail::pack(packed);
  if (std::equal(packed.stride, packed.stride + packed.rank, on_host.stride)) {
    return copy_to_host(npu_, reinterpret_cast<void*>(on_host.address), range.begin, size);
  }
  std::string bytes(size, '\0');
  copy_to_host(npu_, bytes.data(), range.begin, size);
  Region copied = on_device;
  copied.address += reinterpret_cast<int64_t>(bytes.data()) - range.begin;
  device::copy_elements(device::Layout(copied), device::Layout(on_host));
}

}  // namespace tilestitch::ascend
