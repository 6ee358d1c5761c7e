// The device's file system, which is a folder of the host's.
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <fstream>

#include "npu/npu.h"

namespace tilestitch::emulator {
namespace {

std::string mounted_at;

}  // namespace

void mount_file_system(const std::filesystem::path& root) {
  mounted_at = root;
  std::filesystem::create_directories(host_path(kInstallFolder));
}

std::string host_path(std::string_view device_path) {
  return device_path.starts_with(kKernelFolder) ? mounted_at + std::string(device_path) : "/dev/null/absent";
}

void* load_image(std::string_view image, int flags) {
  static std::atomic<uint64_t> count = 0;
  const std::string path = mounted_at + "/image." + std::to_string(getpid()) + "." + std::to_string(++count);
  std::ofstream(path) << image;
  void* library = dlopen(path.c_str(), flags);
  unlink(path.c_str());
  return library;
}

// The stand-in AICPU compiler links with --wrap, which sends these calls of device libraries here.
extern "C" {

TILESTITCH_API int __wrap_open(const char* path, int flags, mode_t mode) {
  return open(host_path(path).c_str(), flags, mode);
}

TILESTITCH_API int __wrap_rename(const char* from, const char* to) {
  return rename(host_path(from).c_str(), host_path(to).c_str());
}

TILESTITCH_API int __wrap_unlink(const char* path) {
  return unlink(host_path(path).c_str());
}

TILESTITCH_API void* __wrap_dlopen(const char* path, int flags) {
  return dlopen(host_path(path).c_str(), flags);
}
}

}  // namespace tilestitch::emulator
