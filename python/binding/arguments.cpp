#include "arguments.h"

#include <nanobind/stl/string.h>
#include <tilestitch/detail/front_end.h>

#include "dlpack.h"
#include "interrupt.h"

namespace nb = nanobind;

namespace tilestitch::python {
namespace {

nb::dict as_dict(const std::string& parameter, nb::handle mapping) {
  if (!nb::hasattr(mapping, "keys")) {
    throw ArgumentError(parameter + " must be a dict of names and values, not a " +
                        nb::inst_name(mapping).c_str());
  }
  nb::dict dict;
  dict.update(mapping);
  return dict;
}

}  // namespace

void warn(const std::vector<std::string>& messages) {
  for (const std::string& message : messages) {
    const nb::object category = nb::module_::import_("tilestitch").attr("Warning");
    if (PyErr_WarnFormat(category.ptr(), 1, "%s", message.c_str()) < 0) throw nb::python_error();
  }
}

PythonArguments::PythonArguments(const nb::dict& named, const Device& device) {
  add(named, /*optional=*/false, &device);
}

PythonArguments::PythonArguments(nb::handle named, nb::handle spare, const Device* device) {
  const nb::dict first = as_dict("arguments", named);
  const nb::dict rest = spare.is_none() ? nb::dict() : as_dict("spare", spare);
  for (const auto [name, value] : first) {
    if (rest.contains(name)) nb::del(rest[name]);
  }
  add(first, /*optional=*/false, device);
  add(rest, /*optional=*/true, device);
}

void PythonArguments::add(const nb::dict& values, bool optional, const Device* device) {
  arguments_.reserve(arguments_.size() + values.size());
  objects_.reserve(arguments_.capacity());
  for (const auto [key, value] : values) {
    std::string name;
    if (!nb::try_cast(key, name)) {
      throw ArgumentError(std::string("an argument's name must be text, not ") + nb::repr(key).c_str());
    }
    Objects& objects = objects_.emplace_back(Objects{nb::borrow(value)});
    try {
      arguments_.push_back(to_argument(name, value, objects.keep, device));
    } catch (const ArgumentError& error) {
      if (!optional) throw;
      // A spare value that no program could take, such as a file's label, matters only if it is asked for.
      arguments_.emplace_back(name, 0).refusal = error.what();
    }
    arguments_.back().optional = optional;
  }
}

nb::dict PythonArguments::run(const Program& program, RunOptions options, Export to_object) {
  refuse_writes_behind_autograd(program);
  std::vector<std::string> warnings;
  options.warn = [&](const std::string& message) { warnings.push_back(message); };
  Results results;
  try {
    results = interruptibly([&](Interrupter* interrupter) {
      options.interrupter = interrupter;
      return program(arguments_, options);
    });
  } catch (const RunError&) {
    mark_possible_writes(program);
    warn(warnings);
    throw;
  } catch (...) {
    mark_possible_writes(program);
    throw;
  }
  nb::dict dict;
  for (const auto& [name, array] : results) {
    const Objects* const objects = objects_of(name, array);
    dict[name.c_str()] = objects != nullptr ? objects->given : to_object(array);
    if (objects == nullptr) continue;
    write_back(objects->given, objects->keep, array.element());
    if (is_foreign(objects->given)) mark_written(objects->given);
  }
  warn(warnings);
  return dict;
}

nb::dict PythonArguments::to_python(const Results& results) const {
  nb::dict dict;
  for (const auto& [name, array] : results) {
    const Objects* const objects = objects_of(name, array);
    dict[name.c_str()] = objects != nullptr ? objects->given : to_numpy(array);
  }
  return dict;
}

const PythonArguments::Objects* PythonArguments::objects_of(const std::string& name,
                                                            const Array& result) const {
  for (size_t i = 0; i < arguments_.size(); ++i) {
    const std::optional<Array>& given = arguments_[i].tensor;
    if (given && given->address() == result.address() && given->size() == result.size() &&
        arguments_[i].name == name)
      return &objects_[i];
  }
  return nullptr;
}

void PythonArguments::refuse_writes_to_copies() {
  for (size_t i = 0; i < arguments_.size(); ++i) {
    if (!objects_[i].keep || !arguments_[i].tensor || !detail::is_packed(arguments_[i].tensor->element()))
      continue;
    arguments_[i]._write_refusal =
        "a started run has only a packed copy of 4-bit values; pass a device tensor, or their bytes as uint8";
  }
}

void PythonArguments::refuse_writes_behind_autograd(const Program& program) {
  for (size_t i = 0; i < arguments_.size(); ++i) {
    Argument& argument = arguments_[i];
    if (argument.tensor && is_foreign(objects_[i].given) &&
        detail::ProgramAccess::may_write(program, argument))
      argument._write_refusal = autograd_refusal(objects_[i].given);
  }
}

void PythonArguments::mark_possible_writes(const Program& program) const {
  for (size_t i = 0; i < arguments_.size(); ++i) {
    if (detail::ProgramAccess::may_write(program, arguments_[i])) mark_written(objects_[i].given);
  }
}

}  // namespace tilestitch::python
