// Program, Run and their statistics.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <tilestitch/detail/front_end.h>

#include "arrays.h"
#include "dlpack.h"
#include "interrupt.h"
#include "started_run.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace tilestitch::python {
namespace {

using OptionalPath = std::optional<std::filesystem::path>;

nb::dict call(const Program& program, const nb::dict& arguments) {
  nb::dict results = PythonArguments(arguments, program.device()).run(program, {});
  StartedRun::release_dropped();
  return results;
}

// Through a __call__ method Python would unpack the arguments and pack them again, which slows a small run.
PyObject* call_slot(PyObject* program, PyObject* unnamed, PyObject* named) try {
  if (PyTuple_GET_SIZE(unnamed) != 0)
    throw ArgumentError("a program takes its arguments by name, as in program(x=x)");
  const nb::dict arguments = named != nullptr ? nb::borrow<nb::dict>(named) : nb::dict();
  return call(nb::cast<const Program&>(nb::handle(program)), arguments).release().ptr();
} catch (...) {
  // nanobind translates an exception only when it leaves one of its functions.
  static const nb::handle raise = nb::cpp_function([] { throw; }).release();
  return PyObject_CallNoArgs(raise.ptr());
}

std::map<uint64_t, std::filesystem::path> dumps_of(const nb::object& dump) {
  std::map<uint64_t, std::filesystem::path> files;
  if (dump.is_none() || nb::try_cast(dump, files)) return files;
  throw ArgumentError(
      std::string("dump must be a dict of task numbers and files, as in {3: 'task.npz'}, not ") +
      nb::repr(dump).c_str());
}

RunOptions options_of(const OptionalPath& graph, const OptionalPath& trace, const OptionalPath& report,
                      const OptionalPath& findings, const nb::object& dump) {
  return {.graph = graph.value_or(""),
          .trace = trace.value_or(""),
          .report = report.value_or(""),
          .findings = findings.value_or(""),
          .dump = dumps_of(dump)};
}

nb::dict call_with_files(const Program& program, const nb::object& arguments, const nb::object& spare,
                         const OptionalPath& graph, const OptionalPath& trace, const OptionalPath& report,
                         const OptionalPath& findings, const nb::object& dump) {
  return PythonArguments(arguments, spare, &program.device())
      .run(program, options_of(graph, trace, report, findings, dump));
}

StartedRun start(const Program& program, const nb::object& arguments, const nb::object& stream,
                 const nb::object& spare, const OptionalPath& graph, const OptionalPath& trace,
                 const OptionalPath& report, const OptionalPath& findings, const nb::object& dump) {
  RunOptions options = options_of(graph, trace, report, findings, dump);
  if (uintptr_t handle = 0; !PyBool_Check(stream.ptr()) && nb::try_cast(stream, handle)) {
    options.stream = reinterpret_cast<void*>(handle);
  } else if (!stream.is_none()) {
    throw ArgumentError(std::string("stream must be a CANN stream's handle, as an integer, not ") +
                        nb::repr(stream).c_str());
  }
  return {program, PythonArguments(arguments, spare, &program.device()), std::move(options)};
}

// For tilestitch.torch, as is the next.
nb::dict run_for_dlpack(const Program& program, const nb::object& arguments, const nb::object& spare) {
  return PythonArguments(arguments, spare, &program.device()).run(program, {}, [](const Array& output) {
    if (output.element() != Element::Int4x2) return to_dlpack(output);
    // PyTorch takes no such type through DLPack.
    std::vector<int64_t> shape(output.rank());
    for (int axis = 0; axis < output.rank(); ++axis) shape[axis] = output.shape(axis);
    return to_dlpack(
        {output.address(), Element::UInt8, shape, {}, /*writable=*/true, std::make_shared<Array>(output)});
  });
}

nb::tuple outline(const Program& program, const nb::object& arguments, const nb::object& spare) {
  const PythonArguments given(arguments, spare, nullptr);
  const detail::Outline outline = interruptibly([&](Interrupter* interrupter) {
    return detail::ProgramAccess::outline(program, given.arguments(), interrupter);
  });
  nb::list results;
  for (const auto& [name, element, shape, is_in_out] : outline.results)
    results.append(nb::make_tuple(name, detail::element_name(element), shape, is_in_out));
  return nb::make_tuple(results, outline.used_arguments, outline.is_whole);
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

}  // namespace
}  // namespace tilestitch::python

void bind_program(nb::module_& module) {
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

  nb::class_<StartedRun>(module, "Run", "A run that has been started. It goes on if this is dropped.")
      .def("done", &StartedRun::done, "Whether it has ended, well or not.")
      .def("wait", &StartedRun::wait, "Its results, or its error. Ctrl-C stops only the wait.")
      .def("cancel", &StartedRun::cancel,
           "Returns at once. Unless the run ends first, it fails as interrupted.")
      .def_prop_ro("stats", &StartedRun::stats, "Waits as `wait` does.");
  nb::module_::import_("gc")
      .attr("callbacks")
      .attr("append")(nb::cpp_function([](nb::handle, const nb::dict& info) {
        constexpr int kOldest = 2;
        StartedRun::release_dropped(/*all=*/nb::cast<int>(info["generation"]) == kOldest);
      }));

  const PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(call_slot)}, {}};
  nb::class_<Program>(module, "Program", nb::type_slots(slots),
                      "A loaded program folder. Any thread may call it, for its outputs and in-outs by name.")
      .def("run", call_with_files, "arguments"_a.none(), nb::kw_only(), "spare"_a = nb::none(),
           "graph"_a = nb::none(), "trace"_a = nb::none(), "report"_a = nb::none(), "findings"_a = nb::none(),
           "dump"_a = nb::none(),
           "As a call, and writes the files that are named, even if the run fails. `spare` holds further "
           "arguments, which the program need not use. `dump` names a file for the arguments of each task "
           "that it numbers.")
      .def("start", start, "arguments"_a.none(), "stream"_a = nb::none(), nb::kw_only(),
           "spare"_a = nb::none(), "graph"_a = nb::none(), "trace"_a = nb::none(), "report"_a = nb::none(),
           "findings"_a = nb::none(), "dump"_a = nb::none(),
           "As `run`, but returns a `Run` at once. With the handle of a CANN stream, the run comes after the "
           "work that is on that stream, and later work comes after the run.")
      .def_prop_ro("stats", &Program::stats, "Of the last run that succeeded.")
      .def("_run_for_dlpack", run_for_dlpack)
      .def("_outline", outline)
      .def_prop_ro("_digest", detail::ProgramAccess::digest);
}
