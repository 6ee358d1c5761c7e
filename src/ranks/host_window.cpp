#include "ranks/host_window.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <cstring>
#include <vector>

#include <fmt/core.h>

#include "base/files.h"

namespace tilestitch::ranks {
namespace {

[[noreturn]] void refuse_window(std::string_view action, std::string_view remedy) {
  const ErrorCode code = errno == ENOMEM ? ErrorCode::OutOfMemory : ErrorCode::Other;
  throw RunError(fmt::format("cannot {}: {}; {}", action, std::strerror(errno), remedy), code);
}

bool is_one_word(uint64_t offset, size_t bytes) {
  return bytes == sizeof(uint64_t) && offset % sizeof(uint64_t) == 0;
}

class HostWindow final : public Window {
 public:
  explicit HostWindow(uint64_t bytes) : file_(memfd_create("tilestitch window", MFD_CLOEXEC)) {
    const auto page = static_cast<uint64_t>(getpagesize());
    const uint64_t pages = (std::max<uint64_t>(bytes, 1) - 1) / page + 1;
    // Linux would grant any size, and kill the process that then uses it.
    if (pages > static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES))) {
      throw RunError(fmt::format("out of memory: {} bytes asked for, for a window", bytes),
                     ErrorCode::OutOfMemory);
    }
    size_ = pages * page;
    if (!file_ || fchmod(file_.number(), S_IRUSR | S_IWUSR) != 0 ||
        ftruncate(file_.number(), static_cast<off_t>(size_)) != 0) {
      refuse_window(fmt::format("make a window of {} bytes", size_), "raise the process's limits");
    }
    own_ = map_file(file_);
  }

  uint64_t address() const override { return reinterpret_cast<uint64_t>(own_); }
  uint64_t size() const override { return size_; }
  std::string handle() const override { return fmt::format("/proc/{}/fd/{}", getpid(), file_.number()); }
  void admit(const std::string& /*handle*/) override {}

  uint64_t map(const std::string& handle) override {
    const Descriptor file = try_open(handle, O_RDWR);
    struct stat status {};
    if (!file || fstat(file.number(), &status) != 0) {
      refuse_window("open the window " + handle,
                    "if /proc is restricted here, set TILESTITCH_SHARE_WINDOWS=0 for all ranks");
    }
    if (static_cast<uint64_t>(status.st_size) != size_) {
      throw RunError(fmt::format("a peer's window has {} bytes, and this rank's {}; give all ranks one size",
                                 status.st_size, size_));
    }
    return reinterpret_cast<uint64_t>(map_file(file));
  }

  // A single word is a counter that announces other bytes.
  void read(uint64_t offset, void* to, size_t bytes) const override {
    if (is_one_word(offset, bytes)) {
      const uint64_t word = word_at(offset).load();
      std::memcpy(to, &word, bytes);
    } else {
      std::memcpy(to, own_ + offset, bytes);
    }
  }

  void write(uint64_t offset, std::string_view bytes) override {
    if (is_one_word(offset, bytes.size())) {
      uint64_t word = 0;
      std::memcpy(&word, bytes.data(), sizeof word);
      word_at(offset).store(word);
    } else {
      bytes.copy(own_ + offset, bytes.size());
    }
  }

 private:
  std::atomic_ref<uint64_t> word_at(uint64_t offset) const {
    return std::atomic_ref(*reinterpret_cast<uint64_t*>(own_ + offset));
  }

  char* map_file(const Descriptor& file) {
    void* const memory = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, file.number(), 0);
    if (memory == MAP_FAILED)
      refuse_window(fmt::format("map a window of {} bytes", size_), "raise the process's limits");
    mappings_.emplace_back(memory, [size = size_](void* start) { munmap(start, size); });
    return static_cast<char*>(memory);
  }

  const Descriptor file_;
  uint64_t size_ = 0;
  std::vector<std::shared_ptr<void>> mappings_;
  char* own_ = nullptr;
};

}  // namespace

std::unique_ptr<Window> make_host_window(uint64_t bytes) {
  return std::make_unique<HostWindow>(bytes);
}

}  // namespace tilestitch::ranks
