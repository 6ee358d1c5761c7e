// A group whose transport is written in Python.
#include <nanobind/stl/string.h>
#include <tilestitch/tilestitch.h>

#include "gil.h"

namespace nb = nanobind;

namespace tilestitch::python {
namespace {

// The device leaves its group before the interpreter ends, so any thread may take Python's lock here.
class PythonTransport final : public detail::Transport {
 public:
  explicit PythonTransport(nb::handle connect) {
    call([&] {
      nb::object transport = connect();
      rank_ = nb::cast<int>(transport.attr("rank"));
      ranks_ = nb::cast<int>(transport.attr("ranks"));
      transport_ = std::move(transport);
    });
  }

  int rank() const override { return rank_; }
  int ranks() const override { return ranks_; }

  void send(int to, std::string bytes) override {
    call([&] { transport_.attr("send")(to, nb::bytearray(bytes.data(), bytes.size())); });
  }

  std::optional<Delivery> receive() override {
    std::optional<Delivery> delivery;
    call([&] {
      const nb::object given = transport_.attr("receive")();
      if (given.is_none()) return;
      const auto bytes = nb::cast<nb::bytearray>(given[1]);
      delivery = {nb::cast<int>(given[0]), {bytes.c_str(), bytes.size()}, nb::cast<std::string>(given[2])};
    });
    return delivery;
  }

  bool has_sent_all() override {
    bool has_sent = false;
    call([&] { has_sent = nb::cast<bool>(transport_.attr("has_sent_all")()); });
    return has_sent;
  }

  void separate(bool is_threaded) override {
    call([&] { transport_.attr("separate")(is_threaded); });
  }

  void close() noexcept override {
    const nb::gil_scoped_acquire locked;
    try {
      nb::object(std::move(transport_)).attr("close")();
    } catch (nb::python_error& error) {
      error.discard_as_unraisable("closing a device's group");
    }
  }

  void allow_calls_during(const std::function<void()>& wait) override {
    if (Py_IsInitialized() == 0 || PyGILState_Check() == 0) return wait();
    const Unlocked unlocked;
    wait();
  }

 private:
  template <class Action>
  static void call(const Action& action) {
    const nb::gil_scoped_acquire locked;
    try {
      action();
    } catch (const nb::python_error& error) {
      if (error.matches(PyExc_KeyboardInterrupt)) throw;
      const std::string cause = nb::str(error.value()).c_str();
      if (error.matches(PyExc_TimeoutError)) throw RunError(cause, ErrorCode::Timeout);
      throw RunError("the group has failed: " + cause);
    }
  }

  nb::object transport_;
  int rank_ = 0;
  int ranks_ = 0;
};

}  // namespace
}  // namespace tilestitch::python

void bind_group(nb::module_& module) {
  using namespace tilestitch;

  // The caller keeps `connect` alive while the device is opened.
  module.def("set_group", [](DeviceOptions& options, nb::handle connect) {
    options.group._connect = [connect] { return std::make_unique<python::PythonTransport>(connect); };
  });
  module.def("leave_groups", detail::leave_groups, python::CallUnlocked());
}
