#include "npu/physical_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <bit>
#include <filesystem>
#include <utility>

#include "npu/npu.h"

namespace tilestitch::emulator {
namespace {

// A plain handle has 64 bits. The serial tells the memory from a later one with the same descriptor.
struct Token {
  uint64_t process : 22;
  uint64_t file : 20;
  uint64_t serial : 22;
};
constexpr uint32_t kMostSerial = (1 << 22) - 1;
constexpr char kGone[] = "the handle names no memory: it was freed, or its process has ended";

std::string name_of(uint32_t serial) {
  return "tilestitch npu memory " + std::to_string(serial);
}

void require_system(bool has_worked, const char* action) {
  if (has_worked) return;
  throw Refusal{cann::kOutOfMemory,
                std::string("the emulator's host cannot ") + action + ": " + std::strerror(errno)};
}

}  // namespace

// What the driver knows of an export. It follows the memory in the file, where importers find it.
struct PhysicalMemory::Terms {
  uint64_t token;  // 0 before the export.
  uint32_t chip;
  cann::ShareKind kind;
  pid_t exporter;
  uint32_t for_any_importer;
  std::array<pid_t, 64> importers;
};

PhysicalMemory PhysicalMemory::create(uint64_t size, uint32_t chip) {
  static uint32_t last_serial = 0;
  last_serial = last_serial % kMostSerial + 1;
  PhysicalMemory memory(memfd_create(name_of(last_serial).c_str(), MFD_CLOEXEC));
  require_system(memory.file_ >= 0 && fchmod(memory.file_, S_IRUSR | S_IWUSR) == 0, "make a file");
  memory.size_ = size;
  memory.chip_ = chip;
  memory.serial_ = last_serial;
  memory.set_terms({.chip = chip});
  const std::string junk(std::min(size, kMostJunkBytes), static_cast<char>(kJunk));
  require_system(pwrite(memory.file_, junk.data(), junk.size(), 0) == std::ssize(junk), "fill a file");
  return memory;
}

PhysicalMemory PhysicalMemory::from_token(uint64_t token, cann::ShareKind kind, pid_t importer) {
  const auto parts = std::bit_cast<Token>(token);
  const std::string path = "/proc/" + std::to_string(parts.process) + "/fd/" + std::to_string(parts.file);
  // A stale token may lead to any file, which must not even be opened.
  std::error_code error;
  const std::string target = std::filesystem::read_symlink(path, error);
  require_valid(error != std::errc::permission_denied, "the emulator may not read " + path);
  require_valid(target == "/memfd:" + name_of(parts.serial) + " (deleted)", kGone);

  PhysicalMemory memory(open(path.c_str(), O_RDWR | O_CLOEXEC));
  require_valid(memory.file_ >= 0 || errno != ENOENT, kGone);
  struct stat status {};
  require_system(memory.file_ >= 0 && fstat(memory.file_, &status) == 0, "open a peer's memory");
  memory.size_ = status.st_size - sizeof(Terms);
  const Terms terms = memory.terms();
  memory.chip_ = terms.chip;
  require_valid(terms.token == token, kGone);
  require_valid(terms.kind == kind, "the handle was exported as another kind");
  require_valid(terms.exporter != importer, "a process cannot import what it has exported");
  require_valid(terms.for_any_importer != 0 || std::ranges::count(terms.importers, importer) > 0,
                "the exporter has not listed this process");
  return memory;
}

PhysicalMemory::PhysicalMemory(PhysicalMemory&& other) noexcept
    : file_(std::exchange(other.file_, -1)), size_(other.size_), chip_(other.chip_), serial_(other.serial_) {}

PhysicalMemory::~PhysicalMemory() {
  if (file_ >= 0) close(file_);
}

uint64_t PhysicalMemory::share(cann::ShareKind kind, bool for_any_importer, pid_t exporter) {
  require_valid(terms().token == 0, "the memory has been exported before");
  const auto token =
      std::bit_cast<uint64_t>(Token{static_cast<uint64_t>(getpid()), static_cast<uint64_t>(file_), serial_});
  set_terms({token, chip_, kind, exporter, for_any_importer});
  return token;
}

void PhysicalMemory::allow(std::span<const pid_t> importers) {
  Terms changed = terms();
  const auto unused = std::ranges::find(changed.importers, 0);
  require(std::ssize(importers) <= changed.importers.end() - unused, cann::kNotSupported,
          "the emulator lists at most 64 importers");
  std::ranges::copy(importers, unused);
  set_terms(changed);
}

bool PhysicalMemory::was_shared_as(uint64_t token, cann::ShareKind kind) const {
  const Terms found = terms();
  return !is_imported() && found.token == token && found.kind == kind;
}

PhysicalMemory::Terms PhysicalMemory::terms() const {
  Terms found{};
  require_system(pread(file_, &found, sizeof found, static_cast<off_t>(size_)) == sizeof found,
                 "read a file");
  return found;
}

void PhysicalMemory::set_terms(const Terms& terms) {
  require_system(pwrite(file_, &terms, sizeof terms, static_cast<off_t>(size_)) == sizeof terms,
                 "extend a file");
}

}  // namespace tilestitch::emulator
