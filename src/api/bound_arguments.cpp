#include "api/bound_arguments.h"

#include <numeric>

#include <fmt/format.h>
#include <tilestitch/detail/argument_names.h>

#include "base/suggest.h"
#include "device/array_access.h"
#include "run/scalar.h"

namespace tilestitch::api {
namespace {

using device::ArrayAccess;
using run::Layout;

constexpr int64_t kCacheLineBytes = 64;

// The last axis must be contiguous, and none may run backwards.
bool suits_tiles(const Region& region) {
  for (int axis = 0; axis < region.rank - 1; ++axis) {
    if (region.shape[axis] > 1 && region.stride[axis] < 1) return false;
  }
  return run::has_contiguous_rows(region) && (region.address & (region.element_bytes - 1)) == 0;
}

[[noreturn]] void refuse_unknown(const std::string& name, const std::vector<Argument>& arguments,
                                 const std::vector<std::string>& known) {
  const std::string* meant = nearest(name, known);
  const bool is_misspelt = meant != nullptr && std::ranges::count(arguments, *meant, &Argument::name) == 0;
  throw ArgumentError(
      is_misspelt ? fmt::format("an unknown argument '{}' was given: did you mean '{}'?", name, *meant)
                  : fmt::format("the program takes no argument '{}'; {}", name, suggest(name, known)),
      ErrorCode::UnusedArgument);
}

// Names the binding, and returns whether the program may use it. Throws ArgumentError for an unknown name.
bool name_binding(run::Binding& binding, const Argument& argument, const std::vector<Argument>& all,
                  const Interface& interface) {
  binding.name = argument.name;
  binding.optional = argument.optional;
  if (interface.may_ask_for(argument)) return true;
  binding.is_only_output = interface.may_receive_output(argument);
  if (!binding.is_only_output && !argument.optional) refuse_unknown(argument.name, all, *interface.arguments);
  return binding.is_only_output;
}

void describe(run::Binding& binding, const Argument& argument) {
  binding.number = argument.number;
  binding.refusal = argument.refusal;
  if (!argument.tensor) return;
  const Array& array = *argument.tensor;
  binding.is_tensor = true;
  binding.writable = array.writable() && argument._write_refusal == nullptr;
  if (argument._write_refusal != nullptr) binding.write_refusal = argument._write_refusal;
  binding.element = array.element();
  binding.region = ArrayAccess::region(array);
}

bool is_number(const Array& array) {
  return array.rank() == 0 && !array.on_device() && !detail::is_storage_only(array.element());
}

}  // namespace

device::RunRequest outline_request(const std::vector<Argument>& arguments, const Interface& interface) {
  device::RunRequest request{.outlines = true};
  int64_t address = 0;
  for (const Argument& argument : arguments) {
    run::Binding& binding = request.bindings.emplace_back();
    if (!name_binding(binding, argument, arguments, interface)) continue;
    describe(binding, argument);
    if (!binding.is_tensor) continue;
    if (is_number(*argument.tensor))
      binding.number = run::read_number(argument.tensor->copy().address(), binding.element);
    binding.writable = true;
    detail::pack(binding.region);
    binding.region.address = address;
    address += static_cast<int64_t>(run::output_bytes(binding.region) + 7) / 8 * 8;
  }
  return request;
}

BoundArguments::BoundArguments(const std::vector<Argument>& arguments, const device::Backend& backend,
                               const Interface& interface)
    : arguments_(arguments), interface_(interface) {
  request.bindings.reserve(arguments.size());
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (name_binding(request.bindings.emplace_back(), arguments[index], arguments, interface))
      bind(index, backend);
  }
  if (copies_.empty()) return;
  groups_.resize(arguments.size());
  std::iota(groups_.begin(), groups_.end(), 0);
  mark_separated();
}

void BoundArguments::bind(size_t index, const device::Backend& backend) {
  const Argument& argument = arguments_[index];
  run::Binding& binding = request.bindings[index];
  describe(binding, argument);
  if (!argument.tensor) return;

  const Array& array = *argument.tensor;
  if (array.on_device() && ArrayAccess::device(array) != &backend) {
    throw ArgumentError(
        fmt::format("argument '{}' is a tensor of another device; make it with this one", argument.name));
  }
  binding.on_host = !array.on_device() || backend.name.is_cpu;
  binding.starts_mid_line = !binding.on_host && binding.region.address % kCacheLineBytes != 0;
  if (!ArrayAccess::is_region(array) || !suits_tiles(binding.region))
    use_copy(index, ArrayAccess::read(array));
  if (is_number(array)) {
    binding.number = run::read_number(reinterpret_cast<void*>(binding.region.address), array.element());
  }
}

void BoundArguments::use_copy(size_t index, const Array& copy) {
  request.bindings[index].region = ArrayAccess::region(copy);
  request.bindings[index].on_host = true;
  copies_.insert_or_assign(index, copy);
}

void BoundArguments::write_back(size_t index) const {
  if (copies_.contains(index))
    ArrayAccess::write(Layout(request.bindings[index].region), *arguments_[index].tensor);
}

Layout BoundArguments::given(size_t index) const {
  return ArrayAccess::layout(*arguments_[index].tensor);
}

bool BoundArguments::are_separated(size_t a, size_t b) const {
  return request.bindings[a].is_tensor && request.bindings[b].is_tensor && groups_[a] != groups_[b] &&
         ArrayAccess::share_memory(*arguments_[a].tensor, *arguments_[b].tensor);
}

void BoundArguments::mark_separated() {
  std::vector<run::Binding>& bindings = request.bindings;
  for (run::Binding& binding : bindings) binding.separated = false;
  for (const auto& [index, copy] : copies_) {
    if (std::ranges::count(groups_, groups_[index]) == 1 && overlaps_itself(given(index))) {
      bindings[index].separated = true;
    }
    for (size_t other = 0; other < bindings.size(); ++other) {
      if (are_separated(index, other)) bindings[index].separated = bindings[other].separated = true;
    }
  }
  // An output must not reach the caller before check_outputs_apart has seen it.
  for (size_t index = 0; index < bindings.size(); ++index) {
    if (!bindings[index].separated || copies_.contains(index) ||
        std::ranges::count(groups_, groups_[index]) > 1 || !interface_.may_receive_output(arguments_[index]))
      continue;
    use_copy(index, ArrayAccess::read(*arguments_[index].tensor));
    return mark_separated();
  }
}

run::RunResult BoundArguments::run(device::LoadedProgram& program) {
  while (true) {
    run::RunResult result;
    try {
      result = program.run(request);
      if (!copies_.empty()) check_outputs_apart(result);
      for (const run::RunResult::Tensor& tensor : result.tensors) write_back(tensor.binding);
      return result;
    } catch (const run::Restart& restart) {
      request.forget_attempt();
      join(restart.binding);
      mark_separated();
    } catch (...) {
      collect(result);  // Which frees its outputs.
      for (size_t index = 0; index < arguments_.size(); ++index) {
        if (request.bindings[index].is_in_out) write_back(index);
      }
      throw;
    }
  }
}

// The run has seen only copies of these. No in-out is among them, since it would have been joined.
void BoundArguments::check_outputs_apart(const run::RunResult& result) const {
  for (const run::RunResult::Tensor& output : result.tensors) {
    if (!copies_.contains(output.binding) || !request.bindings[output.binding].separated) continue;
    if (overlaps_itself(given(output.binding))) run::refuse_shared_output(output.name, output.name);
    for (const run::RunResult::Tensor& other : result.tensors) {
      if (other.binding != run::RunResult::kNew && are_separated(output.binding, other.binding))
        run::refuse_shared_output(output.name, other.name);
    }
  }
}

void BoundArguments::join(size_t in_out) {
  const size_t group = groups_.at(in_out);
  for (size_t other = 0; other < groups_.size(); ++other) {
    if (are_separated(in_out, other)) std::ranges::replace(groups_, size_t{groups_[other]}, group);
  }
  std::vector<size_t> members;
  for (size_t index = 0; index < groups_.size(); ++index) {
    if (groups_[index] == group) members.push_back(index);
  }
  if (members.size() == 1) {
    throw ArgumentError(fmt::format(
        "argument '{}' is updated in place, but its elements overlap each other, as those of a broadcast "
        "do; pass a copy",
        arguments_[in_out].name));
  }
  const Layout layout = given(in_out);
  const auto is_same_view = [&](size_t index) { return given(index) == layout; };
  if (!std::ranges::all_of(members, is_same_view) || overlaps_itself(layout)) {
    return join_with_own_strides(members, in_out);
  }
  const Array copy = ArrayAccess::read(*arguments_[in_out].tensor);
  for (const size_t index : members) use_copy(index, copy);
}

// In the caller's memory if a kernel can read that, or else in an aligned image of it in our byte order.
void BoundArguments::join_with_own_strides(const std::vector<size_t>& members, size_t in_out) {
  const Layout widest =
      given(std::ranges::max(members, {}, [&](size_t i) { return given(i).element_bytes; }));
  const int64_t misalignment = widest.address % widest.element_bytes;
  detail::ByteRange all = widest.range();
  for (const size_t index : members) {
    const Layout layout = given(index);
    const bool is_aligned = (layout.address - misalignment) % layout.element_bytes == 0 &&
                            !ArrayAccess::strides_count_bytes(*arguments_[index].tensor);
    const bool has_same_order =
        layout.swapped == widest.swapped && (!layout.swapped || layout.element_bytes == widest.element_bytes);
    if (!is_aligned || !has_same_order) {
      const size_t other = index != in_out ? index : members[members[0] == in_out ? 1 : 0];
      throw ArgumentError(fmt::format(
          "argument '{}' is updated in place and overlaps '{}', but no kernel could read both, because of "
          "their {}; pass a copy of one",
          arguments_[in_out].name, arguments_[other].name, is_aligned ? "byte order" : "alignment"));
    }
    all = {std::min(all.begin, layout.range().begin), std::max(all.end, layout.range().end)};
    request.bindings[index].region = ArrayAccess::region(*arguments_[index].tensor);
    request.bindings[index].on_host = !arguments_[index].tensor->npu();
    copies_.erase(index);
  }
  if (misalignment == 0 && !widest.swapped) return;

  const int64_t origin =
      (all.begin - misalignment) / widest.element_bytes * widest.element_bytes + misalignment;
  const Array image = ArrayAccess::allocate({0, 1, 1, {all.end - origin}, {}}, Element::UInt8);
  for (const size_t index : members) {
    Region& region = request.bindings[index].region;
    region.address += ArrayAccess::region(image).address - origin;
    run::copy_elements(given(index), Layout(region));
    copies_.emplace(index, image);
  }
}

Results BoundArguments::collect(run::RunResult& run) const {
  Results results;
  for (run::RunResult::Tensor& tensor : run.tensors) {
    if (tensor.binding == run::RunResult::kNew) {
      results.emplace(std::move(tensor.name), ArrayAccess::adopt(tensor.region, tensor.element));
    } else {
      results.emplace(std::move(tensor.name), *arguments_[tensor.binding].tensor);
    }
  }
  return results;
}

}  // namespace tilestitch::api
