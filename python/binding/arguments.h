// One run's arguments, with the Python objects that they came from.
#pragma once

#include <vector>

#include <nanobind/nanobind.h>
#include <tilestitch/tilestitch.h>

#include "arrays.h"

namespace tilestitch::python {

class PythonArguments {
 public:
  using Export = nanobind::object (*)(const Array& output);

  PythonArguments(const nanobind::dict& named, const Device& device);
  // Two mappings. `spare` may be None; the program need not use what it holds, and `named` overrides it.
  PythonArguments(nanobind::handle named, nanobind::handle spare, const Device* device);

  const std::vector<Argument>& arguments() const { return arguments_; }
  nanobind::dict run(const Program& program, RunOptions options, Export to_object = to_numpy);
  // A result that is an argument comes back as the object that was passed.
  nanobind::dict to_python(const Results& results) const;

  // For a run whose results may never be fetched.
  void refuse_writes_to_copies();
  void refuse_writes_behind_autograd(const Program& program);
  void mark_possible_writes(const Program& program) const;

 private:
  struct Objects {
    nanobind::object given;
    nanobind::object keep;
  };

  void add(const nanobind::dict& values, bool optional, const Device* device);
  const Objects* objects_of(const std::string& name, const Array& result) const;

  std::vector<Argument> arguments_;
  std::vector<Objects> objects_;
};

// As tilestitch.Warning.
void warn(const std::vector<std::string>& messages);

}  // namespace tilestitch::python
