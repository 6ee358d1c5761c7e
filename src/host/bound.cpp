#include "host/bound.h"

#include <fmt/format.h>

#include "host/array_access.h"
#include "schedule/scalar.h"

namespace tilestitch::host {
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

Bound::Bound(const std::vector<Argument>& arguments, const Backend& backend) : arguments_(arguments) {
  request.bindings.reserve(arguments.size());
  request.on_device.reserve(arguments.size());
  for (const Argument& argument : arguments) bind(argument, backend);

  std::vector<schedule::Binding>& bindings = request.bindings;
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (!is_on_host(arguments[index]) || suits_tiles(bindings[index].region)) continue;
    bindings[index].region = ArrayAccess::region(copies_.emplace_back(arguments[index].tensor->copy()));
  }
  if (!copies_.empty()) mark_separated();
}

void Bound::bind(const Argument& argument, const Backend& backend) {
  schedule::Binding& binding = request.bindings.emplace_back();
  binding.name = argument.name;
  binding.number = argument.number;
  binding.optional = argument.optional;
  request.on_device.push_back(argument.tensor && argument.tensor->on_device());
  if (!argument.tensor) return;

  const Array& array = *argument.tensor;
  if (array.on_device() && ArrayAccess::device(array) != &backend) {
    throw ArgumentError(
        fmt::format("argument '{}' is a tensor of another device; make it with this one", argument.name));
  }
  binding.is_tensor = true;
  binding.writable = ArrayAccess::writable(array);
  binding.element = array.element();
  binding.region = ArrayAccess::region(array);
  if (array.rank() == 0 && !array.on_device()) {
    binding.number = schedule::read_number(reinterpret_cast<void*>(binding.region.address), array.element());
  }
}

bool Bound::overlap(size_t a, size_t b) const {
  if (!is_on_host(arguments_[a]) || !is_on_host(arguments_[b])) return false;
  const detail::ByteRange first = detail::byte_range(ArrayAccess::region(*arguments_[a].tensor));
  const detail::ByteRange second = detail::byte_range(ArrayAccess::region(*arguments_[b].tensor));
  return std::max(first.begin, second.begin) < std::min(first.end, second.end);
}

bool Bound::is_copied(size_t index) const {
  const std::optional<Array>& given = arguments_[index].tensor;
  return given && request.bindings[index].region.address != ArrayAccess::region(*given).address;
}

void Bound::mark_separated() {
  std::vector<schedule::Binding>& bindings = request.bindings;
  for (schedule::Binding& binding : bindings) binding.separated = false;
  for (size_t index = 0; index < bindings.size(); ++index) {
    if (!is_copied(index)) continue;
    for (size_t other = 0; other < bindings.size(); ++other) {
      if (other != index && overlap(index, other))
        bindings[index].separated = bindings[other].separated = true;
    }
  }
}

schedule::RunResult Bound::run(LoadedProgram& program) {
  while (true) {
    try {
      return program.run(request);
    } catch (const ArgumentError& refusal) {
      if (!rejoin(refusal.what())) throw;
      if (request.journal != nullptr) *request.journal = {};
    }
  }
}

// If the refusal asks for it, gives an in-out and all that it overlaps the caller's own memory.
bool Bound::rejoin(std::string_view refusal) {
  std::vector<schedule::Binding>& bindings = request.bindings;
  for (size_t index = 0; index < bindings.size(); ++index) {
    if (!bindings[index].separated || refusal != schedule::request_to_rejoin(bindings[index].name)) continue;
    for (size_t other = 0; other < bindings.size(); ++other) {
      if (overlap(index, other)) bindings[other].region = ArrayAccess::region(*arguments_[other].tensor);
    }
    mark_separated();
    return true;
  }
  return false;
}

Results Bound::collect(schedule::RunResult& run) const {
  Results results;
  for (schedule::RunResult::Tensor& tensor : run.tensors) {
    if (tensor.binding == schedule::RunResult::kNew) {
      results.emplace(std::move(tensor.name), ArrayAccess::adopt(tensor.region, tensor.element));
      continue;
    }
    const Array& given = *arguments_[tensor.binding].tensor;
    if (is_copied(tensor.binding))
      copy_elements(request.bindings[tensor.binding].region, ArrayAccess::region(given));
    results.emplace(std::move(tensor.name), given);
  }
  return results;
}

}  // namespace tilestitch::host
