// One run's arguments, with the Python objects that they came from.
#pragma once

#include <vector>

#include <nanobind/nanobind.h>
#include <tilestitch/tilestitch.h>

namespace tilestitch::python {

class PythonArguments {
 public:
  explicit PythonArguments(const nanobind::dict& named);
  // Two mappings. `spare` may be None; the program need not use what it holds, and `named` overrides it.
  PythonArguments(nanobind::handle named, nanobind::handle spare);

  const std::vector<Argument>& arguments() const { return arguments_; }
  nanobind::dict run(const Program& program, RunOptions options);

 private:
  struct Objects {
    nanobind::object given;
    nanobind::object keep;
  };

  void add(const nanobind::dict& values, bool optional);
  nanobind::object to_python(const std::string& name, Array& array) const;

  std::vector<Argument> arguments_;
  std::vector<Objects> objects_;
};

}  // namespace tilestitch::python
