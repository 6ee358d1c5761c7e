// Runs kernel images, as toolchain/ld.lld makes them. An image in device memory jumps through a gate at a
// fixed address; behind it, the library that the image carries is loaded and called.
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include <map>
#include <mutex>
#include <system_error>

#include "npu/npu.h"
#include "tiles/cores/resident.h"

namespace tilestitch::emulator {
namespace {

constexpr uintptr_t kGate = 0x20000000;

struct Image {
  char jump[16];
  uint64_t size;  // Of the library, which follows.
};

struct Loaded {
  void* library;
  detail::KernelEntry entry;
};

int under_way = 0;
std::mutex mutex;
std::map<uint64_t, Loaded> loaded;  // By the image's address.

Loaded load(const Image* image) {
  void* library = load_image({reinterpret_cast<const char*>(image + 1), image->size}, RTLD_NOW);
  if (library == nullptr)
    throw std::runtime_error(std::string("the kernel's image is damaged: ") + dlerror());
  const link_map* map = nullptr;
  dlinfo(library, RTLD_DI_LINKMAP, &map);
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(map->l_addr);
  return {library, reinterpret_cast<detail::KernelEntry>(map->l_addr + header->e_entry)};
}

detail::KernelEntry entry_of(const Image* image) {
  const auto address = reinterpret_cast<uint64_t>(image);
  const std::lock_guard lock(mutex);
  if (!loaded.contains(address)) loaded[address] = load(image);
  return loaded[address].entry;
}

void enter_kernel(const uint64_t* arguments, const Image* image) {
  const detail::KernelEntry entry = entry_of(image);
  tiles::reset_polls();
  ++under_way;
  entry(arguments);
  --under_way;
}

}  // namespace

void open_kernel_gate() {
  void* page = mmap(reinterpret_cast<void*>(kGate), sizeof(void*), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  if (page == MAP_FAILED)
    throw std::system_error(errno, std::generic_category(), "cannot map the kernel gate");
  *static_cast<decltype(&enter_kernel)*>(page) = enter_kernel;
}

bool kernels_under_way() {
  return under_way > 0;
}

void forget_kernels(uint64_t address, uint64_t size) {
  const std::lock_guard lock(mutex);
  for (auto image = loaded.lower_bound(address); image != loaded.end() && image->first < address + size;) {
    dlclose(image->second.library);
    image = loaded.erase(image);
  }
}

}  // namespace tilestitch::emulator
