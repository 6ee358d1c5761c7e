#include "tiles/cores/arguments.h"

#include "tiles/cores/kernel_call.h"
#include "tiles/instructions/matrix.h"

namespace tilestitch::tiles {
namespace {

// Takes the words of one tensor argument.
AddressRange take_span(const uint64_t*& words, Type type) {
  const int64_t size = bytes_of(type);
  uintptr_t begin = words[0];
  uintptr_t end = begin + size;
  bool has_elements = true;
  const uint64_t rank = words[1];
  words += 2;
  for (uint64_t axis = 0; axis < rank; ++axis, words += 2) {
    const auto extent = static_cast<int64_t>(words[0]);
    const int64_t reach = (extent - 1) * static_cast<int64_t>(words[1]) * size;
    (reach < 0 ? begin : end) += reach;
    has_elements = has_elements && extent > 0;
  }
  if (!has_elements) return {};
  return {reinterpret_cast<uint8_t*>(begin), reinterpret_cast<uint8_t*>(end)};  // NOLINT(*-int-to-ptr)
}

void list_arguments(const KernelCall& call, std::vector<ArgumentSpan>& arguments) {
  if (arguments.capacity() < call.signature->count) {
    const auto inside = enter_runtime();
    arguments.reserve(detail::kMaxParameters);
  }
  const uint64_t* words = call.arguments;
  for (uint32_t index = 0; index < call.signature->count; ++index) {
    const detail::Parameter& parameter = call.signature->parameters[index];
    if (parameter.role == detail::Role::Scalar) {
      ++words;
    } else {
      arguments.push_back({take_span(words, parameter.element), parameter.role != detail::Role::In});
    }
  }
}

}  // namespace

const std::vector<ArgumentSpan>& arguments_of(Core& core) {
  std::vector<ArgumentSpan>& arguments = core.state.noted.arguments;
  if (arguments.empty() && core.call != nullptr && core.call->signature != nullptr)
    list_arguments(*core.call, arguments);
  return arguments;
}

}  // namespace tilestitch::tiles
