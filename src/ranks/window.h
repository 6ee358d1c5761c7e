// One rank's block of device memory, which the other ranks of its host map.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tilestitch::ranks {

// It holds zeros before anyone has its handle. Each rank makes one, admits its peers' handles, waits until
// all have done so, and maps them. The memory lasts until every rank has destroyed its own Window, which also
// unmaps the peers'. Addresses are the device's, and differ from rank to rank. Failures are thrown as
// RunError.
class Window {
 public:
  virtual ~Window() = default;

  virtual uint64_t address() const = 0;
  // At least what was asked for.
  virtual uint64_t size() const = 0;

  // Bytes for the other ranks, which are good while this lives.
  virtual std::string handle() const = 0;
  // Lets this rank's device reach the peer's.
  virtual void admit(const std::string& handle) = 0;
  // The address of the peer's window, which must be as large as this one.
  virtual uint64_t map(const std::string& handle) = 0;

  // For any thread of the host, also during a run. A copy is complete when it returns.
  virtual void read(uint64_t offset, void* to, size_t bytes) const = 0;
  virtual void write(uint64_t offset, std::string_view bytes) = 0;
};

}  // namespace tilestitch::ranks
