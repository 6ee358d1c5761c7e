#include "api/bound_arguments.h"

#include <fmt/format.h>

#include "device/array_access.h"
#include "run/scalar.h"

namespace tilestitch::api {
namespace {

// The last axis must be contiguous, and none may run backwards.
bool suits_tiles(const Region& region) {
  for (int axis = 0; axis < region.rank; ++axis) {
    const bool suits = axis == region.rank - 1 ? region.stride[axis] == 1 : region.stride[axis] >= 1;
    if (region.shape[axis] > 1 && !suits) return false;
  }
  return region.address % region.element_bytes == 0;
}

bool is_on_host(const Argument& argument) {
  return argument.tensor && !argument.tensor->on_device();
}

}  // namespace

BoundArguments::BoundArguments(const std::vector<Argument>& arguments, const device::Backend& backend)
    : arguments_(arguments) {
  request.bindings.reserve(arguments.size());
  request.on_device.reserve(arguments.size());
  for (const Argument& argument : arguments) bind(argument, backend);

  std::vector<run::Binding>& bindings = request.bindings;
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (!is_on_host(arguments[index]) || suits_tiles(bindings[index].region)) continue;
    bindings[index].region =
        device::ArrayAccess::region(copies_.emplace_back(arguments[index].tensor->copy()));
  }
  if (!copies_.empty()) mark_separated();
}

void BoundArguments::bind(const Argument& argument, const device::Backend& backend) {
  run::Binding& binding = request.bindings.emplace_back();
  binding.name = argument.name;
  binding.number = argument.number;
  binding.optional = argument.optional;
  request.on_device.push_back(argument.tensor && argument.tensor->on_device());
  if (!argument.tensor) return;

  const Array& array = *argument.tensor;
  if (array.on_device() && device::ArrayAccess::device(array) != &backend) {
    throw ArgumentError(
        fmt::format("argument '{}' is a tensor of another device; make it with this one", argument.name));
  }
  binding.is_tensor = true;
  binding.writable = device::ArrayAccess::writable(array);
  binding.element = array.element();
  binding.region = device::ArrayAccess::region(array);
  if (array.rank() == 0 && !array.on_device()) {
    binding.number = run::read_number(reinterpret_cast<void*>(binding.region.address), array.element());
  }
}

bool BoundArguments::overlap(size_t a, size_t b) const {
  if (!is_on_host(arguments_[a]) || !is_on_host(arguments_[b])) return false;
  const detail::ByteRange first = detail::byte_range(device::ArrayAccess::region(*arguments_[a].tensor));
  const detail::ByteRange second = detail::byte_range(device::ArrayAccess::region(*arguments_[b].tensor));
  return std::max(first.begin, second.begin) < std::min(first.end, second.end);
}

bool BoundArguments::is_copied(size_t index) const {
  const std::optional<Array>& given = arguments_[index].tensor;
  return given && request.bindings[index].region.address != device::ArrayAccess::region(*given).address;
}

void BoundArguments::mark_separated() {
  std::vector<run::Binding>& bindings = request.bindings;
  for (run::Binding& binding : bindings) binding.separated = false;
  for (size_t index = 0; index < bindings.size(); ++index) {
    if (!is_copied(index)) continue;
    for (size_t other = 0; other < bindings.size(); ++other) {
      if (other != index && overlap(index, other))
        bindings[index].separated = bindings[other].separated = true;
    }
  }
}

run::RunResult BoundArguments::run(device::LoadedProgram& program) {
  while (true) {
    try {
      return program.run(request);
    } catch (const ArgumentError& refusal) {
      if (!rejoin(refusal.what())) throw;
      if (request.trace != nullptr) *request.trace = {};
    }
  }
}

// If the refusal asks for it, gives an in-out and all that it overlaps the caller's own memory.
bool BoundArguments::rejoin(std::string_view refusal) {
  std::vector<run::Binding>& bindings = request.bindings;
  for (size_t index = 0; index < bindings.size(); ++index) {
    if (!bindings[index].separated || refusal != run::request_to_rejoin(bindings[index].name)) continue;
    for (size_t other = 0; other < bindings.size(); ++other) {
      if (overlap(index, other))
        bindings[other].region = device::ArrayAccess::region(*arguments_[other].tensor);
    }
    mark_separated();
    return true;
  }
  return false;
}

Results BoundArguments::collect(run::RunResult& run) const {
  Results results;
  for (run::RunResult::Tensor& tensor : run.tensors) {
    if (tensor.binding == run::RunResult::kNew) {
      results.emplace(std::move(tensor.name), device::ArrayAccess::adopt(tensor.region, tensor.element));
      continue;
    }
    const Array& given = *arguments_[tensor.binding].tensor;
    if (is_copied(tensor.binding))
      device::copy_elements(request.bindings[tensor.binding].region, device::ArrayAccess::region(given));
    results.emplace(std::move(tensor.name), given);
  }
  return results;
}

}  // namespace tilestitch::api
