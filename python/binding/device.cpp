// Device, Program and device tensors.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arguments.h"
#include "arrays.h"
#include "gil.h"
#include "interrupt.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace tilestitch::python {
namespace {

using OptionalPath = std::optional<std::filesystem::path>;

nb::dict call(const Program& program, const nb::tuple& unnamed, const nb::dict& arguments) {
  if (!unnamed.empty()) throw ArgumentError("a program takes its arguments by name, as in program(x=x)");
  return PythonArguments(arguments).run(program, {});
}

// Through a __call__ method Python would unpack the arguments and pack them again, which slows a small run.
PyObject* call_slot(PyObject* program, PyObject* unnamed, PyObject* named) {
  static const nb::handle function = nb::cpp_function(call).release();
  static const nb::handle none_named = nb::dict().release();
  PyObject* const arguments[] = {program, unnamed, named != nullptr ? named : none_named.ptr()};
  return PyObject_Vectorcall(function.ptr(), arguments, std::size(arguments), nullptr);
}

std::map<uint64_t, std::filesystem::path> dumps_of(const nb::object& dump) {
  std::map<uint64_t, std::filesystem::path> files;
  if (dump.is_none() || nb::try_cast(dump, files)) return files;
  throw ArgumentError(
      std::string("dump must be a dict of task numbers and files, as in {3: 'task.npz'}, not ") +
      nb::repr(dump).c_str());
}

nb::dict call_with_files(const Program& program, const nb::object& arguments, const nb::object& spare,
                         const OptionalPath& graph, const OptionalPath& trace, const OptionalPath& report,
                         const OptionalPath& findings, const nb::object& dump) {
  return PythonArguments(arguments, spare)
      .run(program, {.graph = graph.value_or(""),
                     .trace = trace.value_or(""),
                     .report = report.value_or(""),
                     .findings = findings.value_or(""),
                     .dump = dumps_of(dump)});
}

DeviceTensor upload(const Device& device, nb::handle object) {
  nb::object keep;
  const Argument argument = to_argument("array", object, keep);
  if (!argument.tensor) throw ArgumentError("Device.tensor takes a tensor, not a number");
  return {
      interruptibly([&](Interrupter* interrupter) { return device.tensor(*argument.tensor, interrupter); })};
}

nb::object download(const DeviceTensor& tensor) {
  return to_numpy(interruptibly([&](Interrupter* interrupter) { return tensor.array.copy(interrupter); }));
}

nb::tuple shape_of(const DeviceTensor& tensor) {
  nb::list extents;
  for (int axis = 0; axis < tensor.array.rank(); ++axis) extents.append(extent_in_numpy(tensor.array, axis));
  return nb::tuple(extents);
}

nb::str describe(const DeviceTensor& tensor) {
  return nb::str("DeviceTensor(shape={}, dtype={})")
      .format(shape_of(tensor), dtype_of(tensor.array.element()));
}

// Without it NumPy would wrap the tensor in an array of one object.
void refuse_array(const DeviceTensor& /*tensor*/, const nb::args& /*dtype*/, const nb::kwargs& /*copy*/) {
  throw nb::type_error("this tensor is on a device; use its numpy() to get a copy");
}

std::optional<double> estimated_seconds(const Stats& stats) {
  return stats.estimated_kernels.empty() ? std::nullopt : std::optional(stats.estimated_seconds);
}

nb::str describe_stats(const Stats& stats) {
  const nb::str estimate = stats.estimated_kernels.empty()
                               ? nb::str("")
                               : nb::str(", estimated_seconds={:.3g}").format(stats.estimated_seconds);
  return nb::str("Stats(tasks={}, edges={}, seconds={:.6f}, replayed={}, reused={}{})")
      .format(stats.tasks, stats.edges, stats.seconds, stats.replayed, stats.reused, estimate);
}

Program load(const Device& device, const std::filesystem::path& folder, const BuildOptions& options,
             bool replay) {
  return device.load(folder, {options, replay});
}

}  // namespace
}  // namespace tilestitch::python

void bind_device(nb::module_& module) {
  using namespace tilestitch;
  using namespace tilestitch::python;

  nb::class_<KernelEstimate>(module, "KernelEstimate",
                             "What all the calls of a kernel would take on the chip.")
      .def_ro("name", &KernelEstimate::name)
      .def_ro("calls", &KernelEstimate::calls)
      .def_ro("blocks", &KernelEstimate::blocks)
      .def_ro("seconds", &KernelEstimate::seconds, "For which some core runs it.")
      .def_ro("core_seconds", &KernelEstimate::core_seconds, "Summed over its blocks.")
      .def_ro("bound", &KernelEstimate::bound, "What sets its time.")
      .def_ro("bytes_loaded", &KernelEstimate::bytes_loaded)
      .def_ro("bytes_stored", &KernelEstimate::bytes_stored)
      .def_ro("flops", &KernelEstimate::flops)
      .def_ro("pipes", &KernelEstimate::pipes, "The share of a block's time for which each works.")
      .def_ro("buffer_peaks", &KernelEstimate::buffer_peaks, "In bytes.")
      .def("__repr__", [](const KernelEstimate& kernel) {
        return nb::str("KernelEstimate(name={!r}, seconds={:.3g}, bound={!r})")
            .format(kernel.name, kernel.seconds, kernel.bound);
      });

  nb::class_<Stats>(module, "Stats", "Figures of one run.")
      .def_ro("tasks", &Stats::tasks, "Kernel calls.")
      .def_ro("edges", &Stats::edges)
      .def_ro("seconds", &Stats::seconds)
      .def_ro("replayed", &Stats::replayed)
      .def_ro("reused", &Stats::reused)
      .def_prop_ro("estimated_seconds", estimated_seconds, "On the chip. None unless the device estimates.")
      .def_ro("estimated_kernels", &Stats::estimated_kernels, "The longest first.")
      .def("__repr__", describe_stats);

  nb::class_<DeviceTensor>(module, "DeviceTensor", "A tensor that stays on its device between runs.")
      .def("numpy", download, "A copy in the host's memory.")
      .def("__repr__", describe)
      .def("__array__", refuse_array)
      .def_prop_ro("shape", shape_of)
      .def_prop_ro("dtype", [](const DeviceTensor& tensor) { return dtype_of(tensor.array.element()); });

  const PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(call_slot)}, {}};
  nb::class_<Program>(module, "Program", nb::type_slots(slots),
                      "A loaded program folder. Any thread may call it, for its outputs and in-outs by name.")
      .def("run", call_with_files, "arguments"_a.none(), nb::kw_only(), "spare"_a = nb::none(),
           "graph"_a = nb::none(), "trace"_a = nb::none(), "report"_a = nb::none(), "findings"_a = nb::none(),
           "dump"_a = nb::none(),
           "As a call, and writes the files that are named, even if the run fails. `spare` holds further "
           "arguments, which the program need not use. `dump` names a file for the arguments of each task "
           "that it numbers.")
      .def_prop_ro("stats", &Program::stats, "Of the last run that succeeded.");

  nb::class_<DeviceOptions>(module, "DeviceOptions")
      .def(nb::init<int, double, bool, bool, bool, bool>())
      .def_rw("dispatcher", &DeviceOptions::dispatcher)
      .def_rw("keep_going", &DeviceOptions::keep_going)
      .def_rw("debug", &DeviceOptions::debug)
      .def_rw("stop_at_nan", &DeviceOptions::stop_at_nan)
      .def_rw("estimate", &DeviceOptions::estimate);

  nb::class_<Device>(module, "Device")
      .def(nb::init<std::string_view, const DeviceOptions&>(), CallUnlocked())
      .def("load", load, CallUnlocked())
      .def("tensor", upload, "array"_a.none());

  module.def("build", build, CallUnlocked());
  module.def("inspect_device", [](std::string_view name, const BuildOptions& build, bool emulate,
                                  double watchdog_seconds, nb::handle report) {
    const auto call_back = [report](const Finding& finding) { with_lock([&] { report(Finding(finding)); }); };
    return interruptibly([&](Interrupter* interrupter) {
      return inspect_device(name, {build, emulate, watchdog_seconds, call_back, interrupter});
    });
  });
}
