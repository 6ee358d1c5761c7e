// Build options, the cache, pins and specialization. Text comes in as bytes, since paths and flags need not
// be UTF-8; tilestitch/_build.py and _specialize.py encode it.

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <tilestitch/cache.h>
#include <tilestitch/doctor.h>
#include <tilestitch/specialize.h>

#include "gil.h"

namespace nb = nanobind;
using namespace tilestitch::python;
using nb::literals::operator""_a;

namespace {

using Pairs = std::vector<std::pair<nb::bytes, nb::bytes>>;

constexpr int kPlanVersion = 1;

std::string from_python(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

std::vector<std::string> from_python(const std::vector<nb::bytes>& list) {
  std::vector<std::string> strings;
  strings.reserve(list.size());
  for (const nb::bytes& bytes : list) strings.push_back(from_python(bytes));
  return strings;
}

std::map<std::string, std::string> from_python(const Pairs& pairs) {
  std::map<std::string, std::string> map;
  for (const auto& [key, value] : pairs) map[from_python(key)] = from_python(value);
  return map;
}

nb::object to_python(const std::string& text, const char* errors = "surrogateescape") {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), errors));
}

// Options are copied without Python's lock, so they share each callback and leave its reference count alone.
template <class... Counts>
std::function<void(Counts..., const std::string&)> text_callback(const nb::object& callback) {
  if (callback.is_none()) return nullptr;
  return [shared = std::make_shared<nb::object>(callback)](Counts... counts, const std::string& text) {
    with_lock([&] { (*shared)(counts..., to_python(text, "backslashreplace")); });
  };
}

// Raises KeyboardInterrupt, or whatever else a signal's handler raises.
bool raise_pending_signal() {
  with_lock([] {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
  return false;
}

ts::BuildOptions make_options(const Pairs& constants, const Pairs& pins,
                              const std::vector<std::filesystem::path>& include, int jobs, double timeout,
                              const nb::object& explain, const nb::object& warn, const nb::object& progress) {
  return {.constants = from_python(constants),
          .pins = from_python(pins),
          .jobs = jobs,
          .command_timeout = timeout,
          .explain = text_callback(explain),
          .warn = text_callback(warn),
          .progress = text_callback<size_t, size_t>(progress),
          .interrupted = raise_pending_signal,
          .include = include};
}

ts::SpecializeRequest make_request(const nb::bytes& kernel,
                                   const std::vector<std::pair<size_t, nb::bytes>>& arguments,
                                   const std::vector<nb::bytes>& options, bool super_kernel,
                                   const std::vector<nb::bytes>& sk_options) {
  ts::SpecializeRequest request{
      from_python(kernel), {}, from_python(options), super_kernel, from_python(sk_options)};
  for (const auto& [index, bytes] : arguments) request.arguments[index] = from_python(bytes);
  return request;
}

nb::object plan_as_dict(const std::filesystem::path& manifest, const ts::SpecializeRequest& request) {
  const ts::SpecializePlan plan = ts::plan_specialization(manifest, request);
  const auto list_of = [](const auto& strings) {
    nb::list list;
    for (const auto& text : strings) list.append(to_python(text));
    return list;
  };
  const nb::handle dict(&PyDict_Type);
  nb::list patches;
  for (const auto& patch : plan.patches) {
    patches.append(dict("constant"_a = patch.constant, "file"_a = to_python(patch.file),
                        "template"_a = patch.template_text, "replacement"_a = patch.replacement));
  }
  nb::list commands;
  for (const auto& command : plan.commands) {
    commands.append(dict("label"_a = command.label, "kind"_a = command.kind, "stage"_a = command.stage,
                         "arguments"_a = list_of(command.arguments), "after"_a = command.after));
  }
  return dict("version"_a = kPlanVersion, "patches"_a = patches, "commands"_a = commands,
              "directories"_a = list_of(plan.directories), "output"_a = to_python(plan.output),
              "warnings"_a = list_of(plan.warnings));
}

}  // namespace

void bind_compile(nb::module_& module) {
  const nb::class_<ts::BuildOptions> build_options(module, "BuildOptions");
  module.def("build_options", &make_options, "constants"_a, "pins"_a, "include"_a, "jobs"_a, "timeout"_a,
             "explain"_a.none(), "warn"_a.none(), "progress"_a.none());

  nb::class_<ts::CacheUsage>(module, "CacheUsage")
      .def_ro("folder", &ts::CacheUsage::folder)
      .def_ro("files", &ts::CacheUsage::files)
      .def_ro("bytes", &ts::CacheUsage::bytes)
      .def_ro("limit", &ts::CacheUsage::limit);
  module.def("cache_usage", &ts::cache_usage, CallUnlocked());
  module.def("trim_cache", &ts::trim_cache, CallUnlocked());
  module.def("parse_size", [](const nb::bytes& text, const std::string& source) {
    return ts::parse_size(from_python(text), source);
  });

  nb::class_<ts::Finding>(module, "Finding")
      .def_ro("ok", &ts::Finding::ok)
      .def_ro("subject", &ts::Finding::subject)
      .def_prop_ro("detail",
                   [](const ts::Finding& finding) { return to_python(finding.detail, "backslashreplace"); })
      .def_ro("remedy", &ts::Finding::remedy);
  module.def("inspect_compilers", &ts::inspect_compilers, CallUnlocked());
  module.def("pin_digest", [](const nb::bytes& prefix, const std::filesystem::path& folder) {
    return ts::pin_digest(from_python(prefix), folder);
  });
  module.def("run_pinned", [](const std::vector<nb::bytes>& command, const ts::BuildOptions& options) {
    const std::vector<std::string> words = from_python(command);
    const Unlocked unlocked;
    return ts::run_pinned(words, options);
  });

  const nb::class_<ts::SpecializeRequest> request_type(module, "SpecializeRequest");
  module.def("specialize_request", &make_request);
  module.def("plan_specialization", &plan_as_dict);
  nb::class_<ts::Specialized>(module, "Specialized", "What `specialize` returns.")
      .def_ro("cached", &ts::Specialized::cached, "No command had to run.")
      .def("__repr__", [](const ts::Specialized& result) {
        return nb::str("Specialized(cached={})").format(result.cached);
      });
  module.def("specialize", &ts::specialize, CallUnlocked());
}
