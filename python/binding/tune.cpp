// The sweep of constants. tilestitch/_tune.py gives the values as text, and takes each trial as a tuple.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <tilestitch/tune.h>

#include "arguments.h"
#include "interrupt.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace tilestitch::python {
namespace {

nb::tuple to_python(const Trial& trial) {
  constexpr const char* kDropped[] = {"", "compile", "fit", "check"};
  const nb::bytes reason(trial.reason.data(), trial.reason.size());
  nb::list warnings;
  for (const std::string& warning : trial.warnings)
    warnings.append(nb::bytes(warning.data(), warning.size()));
  return nb::make_tuple(trial.constants, kDropped[static_cast<int>(trial.dropped)], reason, trial.seconds,
                        trial.bound, warnings);
}

nb::list sweep(const std::filesystem::path& folder, nb::handle named, nb::handle spare, TuneOptions options,
               nb::handle report) {
  const PythonArguments given(named, spare, nullptr);
  options.report = [report](size_t done, size_t total, const Trial& trial) {
    with_lock([&] { report(done, total, to_python(trial)); });
  };
  const std::vector<Trial> trials = interruptibly([&](Interrupter* interrupter) {
    options.interrupter = interrupter;
    return tune(folder, given.arguments(), options);
  });
  nb::list ranking;
  for (const Trial& trial : trials) ranking.append(to_python(trial));
  return ranking;
}

}  // namespace
}  // namespace tilestitch::python

void bind_tune(nb::module_& module) {
  using ts::TuneOptions;
  nb::class_<TuneOptions>(module, "TuneOptions")
      .def(nb::init<ts::BuildOptions, decltype(TuneOptions::sweep), std::string, bool, bool, int, double>());
  module.def("tune", ts::python::sweep, "folder"_a, "arguments"_a.none(), "spare"_a.none(), "options"_a,
             "report"_a);
}
