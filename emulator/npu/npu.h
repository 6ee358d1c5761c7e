// The process that is one emulated device: what its files offer each other.
#pragma once

#include <csignal>
#include <filesystem>

#include <tilestitch/detail/abi.h>

#include "channel.h"
#include "part.h"

namespace tilestitch::emulator {

// Is the device, for the host at the other end of the control socket, until that host is gone.
TILESTITCH_API void serve(const Part& part);

// streams.cpp
// Comes to the thread of a stream that is being aborted, again and again.
inline constexpr int kAbortSignal = SIGUSR1;
void open_stream(uint64_t id, int socket);
// Its work is dropped until the Resume with this count.
void abort_stream(uint64_t id, uint64_t count);
// That of this thread. Safe in a signal handler.
bool stream_is_aborting();
void open_ticket(uint64_t ticket, std::string bytes);
// What was downloaded under it, if anything.
std::optional<std::string> take_if_closed(uint64_t ticket);

// files.cpp
inline constexpr char kKernelFolder[] = "/usr/lib64/aicpu_kernels/";
inline constexpr char kInstallFolder[] = "/usr/lib64/aicpu_kernels/0/aicpu_kernels_device/";
// Called once, before anything runs.
void mount_file_system(const std::filesystem::path& root);
// Only the kernel folder exists; any other path gives one that cannot be opened.
std::string host_path(std::string_view device_path);
// dlopen, for a library that is in memory.
void* load_image(std::string_view image, int flags);

// memory.cpp
// New memory holds junk, as on a device. Filling all of a large block would make it cost real memory.
inline constexpr uint64_t kMostJunkBytes = 4 << 20;
inline constexpr int kJunk = 0xCD;
uint64_t allocate_memory(uint64_t size);  // Throws Refusal.
void free_memory(uint64_t address, uint64_t size);
bool is_allocated(uint64_t address, uint64_t size);
void write_memory(uint64_t address, std::string_view bytes);
void fill_memory(uint64_t address, uint64_t size, uint8_t byte);
std::string read_memory(uint64_t address, uint64_t size);

// windows.cpp
uint64_t answer_window_request(const Message& message);  // Throws Refusal.
// Whether all of the range is in one mapping, to which the device has access.
bool is_in_window(uint64_t address, uint64_t size);
bool has_mapped_peer();
// When the host is gone.
void log_leaked_windows();

// kernels.cpp
// Called once, before anything runs.
void open_kernel_gate();
// Whether a core is inside a kernel. For the cores' thread.
bool kernels_under_way();
// They have been abandoned.
void forget_kernels_under_way();
// The images that start in this range of device memory are gone, but the cores keep their instructions.
void outdate_kernels(uint64_t address, uint64_t size);
// Gives a new stream its number.
uint64_t number_stream();
// Before a launch. The cores drop the instructions that were outdated when its stream was made.
void drop_outdated_kernels(uint64_t stream);

// aicore.cpp
// Called once, before anything runs.
void power_on_cores(const Part& part);
const Part& emulated_part();
uint64_t register_window();

struct ScalarUnit {
  bool in_kernel = false;
  // An earlier launch or kernel may have left anything in these registers.
  struct {
    bool mask_mode = false;
    bool atomic_mode = false;
    bool control = false;
  } was_reset;
  int atomic_type = 0;
};
// Of the running core.
ScalarUnit& this_scalar_unit();

// Returns when every core has left the kernel, or the stream is aborted. Throws Refusal.
void run_on_aicores(const Message& launch, uint64_t stream);
// What kernels have done since the last call that would be wrong on a chip.
std::string take_warnings();
// Whoever is waiting may be waiting for this.
void notice_host_copy();

// aicpu.cpp
void set_op_timeout(uint32_t seconds);
// Returns when the launch has ended. Throws Refusal.
void run_on_aicpu(const Message& launch);

}  // namespace tilestitch::emulator
