#include "arguments.h"

#include <nanobind/stl/string.h>

#include "arrays.h"
#include "interrupt.h"

namespace nb = nanobind;

namespace tilestitch::python {
namespace {

void warn(const std::vector<std::string>& messages) {
  for (const std::string& message : messages) {
    const nb::object category = nb::module_::import_("tilestitch").attr("Warning");
    if (PyErr_WarnFormat(category.ptr(), 1, "%s", message.c_str()) < 0) throw nb::python_error();
  }
}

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

PythonArguments::PythonArguments(const nb::dict& named) {
  add(named, /*optional=*/false);
}

PythonArguments::PythonArguments(nb::handle named, nb::handle spare) {
  const nb::dict first = as_dict("arguments", named);
  const nb::dict rest = spare.is_none() ? nb::dict() : as_dict("spare", spare);
  for (const auto [name, value] : first) {
    if (rest.contains(name)) nb::del(rest[name]);
  }
  add(first, /*optional=*/false);
  add(rest, /*optional=*/true);
}

void PythonArguments::add(const nb::dict& values, bool optional) {
  arguments_.reserve(arguments_.size() + values.size());
  objects_.reserve(arguments_.capacity());
  for (const auto [key, value] : values) {
    std::string name;
    if (!nb::try_cast(key, name)) {
      throw ArgumentError(std::string("an argument's name must be text, not ") + nb::repr(key).c_str());
    }
    Objects& objects = objects_.emplace_back(Objects{nb::borrow(value)});
    try {
      arguments_.push_back(to_argument(name, value, objects.keep));
    } catch (const ArgumentError& error) {
      if (!optional) throw;
      // A spare value that no program could take, such as a file's label, matters only if it is asked for.
      arguments_.emplace_back(name, 0).refusal = error.what();
    }
    arguments_.back().optional = optional;
  }
}

nb::dict PythonArguments::run(const Program& program, RunOptions options) {
  std::vector<std::string> warnings;
  options.warn = [&](const std::string& message) { warnings.push_back(message); };
  nb::dict dict;
  try {
    Results results = interruptibly([&](Interrupter* interrupter) {
      options.interrupter = interrupter;
      return program(arguments_, options);
    });
    for (auto& [name, array] : results) dict[name.c_str()] = to_python(name, array);
  } catch (const RunError&) {
    warn(warnings);
    throw;
  }
  warn(warnings);
  return dict;
}

// An in-out comes back as the object that was passed.
nb::object PythonArguments::to_python(const std::string& name, Array& array) const {
  for (size_t i = 0; i < arguments_.size(); ++i) {
    const std::optional<Array>& given = arguments_[i].tensor;
    const bool is_same = given && given->address() == array.address() && given->size() == array.size();
    if (!is_same || arguments_[i].name != name) continue;
    write_back(objects_[i].given, objects_[i].keep, given->element());
    return objects_[i].given;
  }
  return to_numpy(std::move(array));
}

}  // namespace tilestitch::python
