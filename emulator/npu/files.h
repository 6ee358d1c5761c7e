// The device's file system, which is a folder of the host's.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tilestitch::emulator {

inline constexpr char kKernelFolder[] = "/usr/lib64/aicpu_kernels/";
inline constexpr char kInstallFolder[] = "/usr/lib64/aicpu_kernels/0/aicpu_kernels_device/";

// Called once, before anything runs.
void mount_file_system(const std::filesystem::path& root);

// Only the kernel folder exists; any other path gives one that cannot be opened.
std::string host_path(std::string_view device_path);

// dlopen, for a library that is in memory.
void* load_image(std::string_view image, int flags);

}  // namespace tilestitch::emulator
