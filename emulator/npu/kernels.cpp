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
  std::optional<uint64_t> outdated_after;  // The last stream that was made before its memory changed.
};

int under_way = 0;
std::mutex mutex;
std::map<uint64_t, Loaded> loaded;  // By the image's address.
uint64_t streams = 0;

Loaded load(const Image* image) {
  if (!is_allocated(reinterpret_cast<uint64_t>(image + 1), image->size + emulated_part().prefetch_bytes))
    throw std::runtime_error("a core fetched instructions past the end of the kernel's allocation");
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
  ScalarUnit& unit = this_scalar_unit();
  if (!unit.was_reset.mask_mode || !unit.was_reset.atomic_mode || !unit.was_reset.control)
    throw std::runtime_error("a kernel was called with whatever modes its core was left in");
  tiles::reset_core();
  ++under_way;
  unit.in_kernel = true;
  entry(arguments);
  unit.in_kernel = false;
  unit.was_reset = {};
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

void forget_kernels_under_way() {
  under_way = 0;
}

void outdate_kernels(uint64_t address, uint64_t size) {
  const std::lock_guard lock(mutex);
  const auto end = loaded.lower_bound(address + size);
  for (auto image = loaded.lower_bound(address); image != end; ++image)
    image->second.outdated_after = streams;
}

uint64_t number_stream() {
  const std::lock_guard lock(mutex);
  return ++streams;
}

void drop_outdated_kernels(uint64_t stream) {
  const std::lock_guard lock(mutex);
  for (auto image = loaded.begin(); image != loaded.end();) {
    if (stream > image->second.outdated_after.value_or(stream)) {
      dlclose(image->second.library);
      image = loaded.erase(image);
    } else {
      ++image;
    }
  }
}

}  // namespace tilestitch::emulator
