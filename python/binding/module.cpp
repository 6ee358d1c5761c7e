// Assembles the module from one file for each topic.
#include <cstring>
#include <filesystem>

#include <nanobind/nanobind.h>

#include <tilestitch/error.h>

namespace nb = nanobind;

void bind_aicpu(nb::module_& module);
void bind_compile(nb::module_& module);
void bind_device(nb::module_& module);
void bind_device_tensor(nb::module_& module);
void bind_group(nb::module_& module);
void bind_program(nb::module_& module);
void bind_run_options(nb::module_& module);
void bind_tune(nb::module_& module);

namespace {

// The latest translator is tried first, so a base class comes before those derived from it.
template <class Exception>
void raise_as(PyObject* type) {
  const auto translate = [](const std::exception_ptr& thrown, void* python_type) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Exception& error) {
      // Paths and compilers' output need not be UTF-8.
      const auto length = static_cast<Py_ssize_t>(std::strlen(error.what()));
      const nb::object message = nb::steal(PyUnicode_DecodeUTF8(error.what(), length, "backslashreplace"));
      const nb::object raised = nb::handle(static_cast<PyObject*>(python_type))(message);
      if constexpr (std::is_base_of_v<ts::Error, Exception>) raised.attr("code") = name_of(error.code());
      PyErr_SetObject(static_cast<PyObject*>(python_type), raised.ptr());
    }
  };
  nb::register_exception_translator(translate, type);
}

template <class Exception>
PyObject* bind_error(nb::module_& module, const std::string& name, PyObject* base, const char* doc) {
  PyObject* type = PyErr_NewExceptionWithDoc(("tilestitch." + name).c_str(), doc, base, nullptr);
  if (type == nullptr) throw nb::python_error();
  module.attr(name.c_str()) = nb::handle(type);
  raise_as<Exception>(type);
  return type;
}

}  // namespace

NB_MODULE(_native, module) {
  nb::set_leak_warnings(false);  // Programs that live until exit are no leak.
  PyObject* error =
      bind_error<ts::Error>(module, "Error", PyExc_Exception, "Anything that tilestitch reports.");
  nb::handle(error).attr("code") = name_of(ts::ErrorCode::Other);
  bind_error<ts::ArgumentError>(module, "ArgumentError", error,
                                "A missing or mistyped argument, option or file.");
  bind_error<ts::CompileError>(module, "CompileError", error, "Sources did not become binaries.");
  bind_error<ts::RunError>(module, "RunError", error, "A program, a kernel or the device failed.");
  raise_as<std::filesystem::filesystem_error>(error);
  module.attr("VERSION") = TILESTITCH_VERSION;
  bind_compile(module);
  bind_device_tensor(module);
  bind_program(module);
  bind_device(module);
  bind_group(module);
  bind_aicpu(module);
  bind_run_options(module);
  bind_tune(module);
}
