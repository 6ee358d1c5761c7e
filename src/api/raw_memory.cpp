// For a front end: a device's memory by address, and windows on it.
#include <tilestitch/detail/front_end.h>

#include "device/array_access.h"
#include "device/backend.h"

namespace tilestitch::detail {

// The window goes before the device that it came from.
struct SharedWindow::State {
  Device device;
  std::unique_ptr<ranks::Window> window;
};

SharedWindow::SharedWindow(const Device& device, uint64_t bytes)
    : state_(std::make_shared<State>(State{device, device.backend_->make_window(bytes)})) {}

Array SharedWindow::memory() const {
  const ranks::Window& window = *state_->window;
  const Region bytes{
      static_cast<int64_t>(window.address()), 1, 1, {static_cast<int64_t>(window.size())}, {1}};
  return ArrayAccess::make(bytes, Element::UInt8, /*writable=*/true, state_, state_->device.backend_);
}

std::string SharedWindow::handle() const {
  return state_->window->handle();
}

void SharedWindow::admit(const std::string& handle) const {
  state_->window->admit(handle);
}

uint64_t SharedWindow::map(const std::string& handle) const {
  return state_->window->map(handle);
}

void write_bytes(const Array& tensor, uint64_t address, const void* data, size_t bytes) {
  device::Backend& backend = *ArrayAccess::device(tensor);
  const device::Turn turn(backend.turns(), device::Turn::Kind::Exclusive, {});
  turn.wait(nullptr);
  backend.upload(run::bytes_at(reinterpret_cast<int64_t>(data), bytes), run::bytes_at(address, bytes));
}

void read_bytes(const Array& tensor, uint64_t address, void* data, size_t bytes) {
  device::Backend& backend = *ArrayAccess::device(tensor);
  const device::Turn turn(backend.turns(), device::Turn::Kind::Exclusive, {});
  turn.wait(nullptr);
  backend.download(run::bytes_at(address, bytes), run::bytes_at(reinterpret_cast<int64_t>(data), bytes));
}

}  // namespace tilestitch::detail
