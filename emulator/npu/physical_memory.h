// Memory that device processes share. It is a file with no name, so it ends with the last of them to hold it.
#pragma once

#include <sys/types.h>

#include <span>

#include "channel.h"

namespace tilestitch::emulator {

// Everything throws Refusal. Processes are known by the ids of their hosts.
class PhysicalMemory {
 public:
  static PhysicalMemory create(uint64_t size, uint32_t chip);
  // Opens another device process's file, through /proc.
  static PhysicalMemory from_token(uint64_t token, cann::ShareKind kind, pid_t importer);

  PhysicalMemory(PhysicalMemory&& other) noexcept;
  ~PhysicalMemory();

  // Gives the token.
  uint64_t share(cann::ShareKind kind, bool for_any_importer, pid_t exporter);
  void allow(std::span<const pid_t> importers);

  int file() const { return file_; }
  uint64_t size() const { return size_; }
  uint32_t chip() const { return chip_; }
  bool is_imported() const { return serial_ == 0; }
  bool was_shared_as(uint64_t token, cann::ShareKind kind) const;

 private:
  struct Terms;

  explicit PhysicalMemory(int file) : file_(file) {}
  Terms terms() const;
  void set_terms(const Terms& terms);

  int file_;
  uint64_t size_ = 0;
  uint32_t chip_ = 0;
  uint32_t serial_ = 0;
};

}  // namespace tilestitch::emulator
