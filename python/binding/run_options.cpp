// For a front end whose own native module runs programs.
#include <nanobind/stl/filesystem.h>

#include "interrupt.h"

namespace nb = nanobind;
using namespace nb::literals;

void bind_run_options(nb::module_& module) {
  using Path = std::filesystem::path;
  const auto make = [](const Path& graph, const Path& trace, const Path& report, const Path& findings) {
    return ts::RunOptions{graph, trace, report, ts::python::watch_for_interrupt(), {}, findings};
  };
  const nb::class_<ts::RunOptions> run_options(module, "RunOptions");
  module.def("run_options", make, "graph"_a = "", "trace"_a = "", "report"_a = "", "findings"_a = "",
             "For the next run on this thread, which Ctrl-C then stops.");
}
