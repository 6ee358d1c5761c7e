#include <tilestitch_target.h>

#include <mutex>

#include "tiles/launch.h"

namespace tilestitch {
namespace {
thread_local int index = 0;
thread_local int count = 1;
std::mutex adding;

template <class T>
void add(void* address, const void* value) {
  *static_cast<T*>(address) += *static_cast<const T*>(value);
}
}  // namespace

int target::block_index() noexcept { return index; }
int target::block_count() noexcept { return count; }

void target::add_element(void* address, const void* value, Element element, const char*, int) {
  const std::lock_guard lock(adding);
  if (element == Element::Float32) return add<float>(address, value);
  if (element == Element::Float16) return add<half>(address, value);
  if (element == Element::BFloat16) return add<bfloat16_t>(address, value);
  switch (detail::element_bytes(element)) {
    case 1: return add<uint8_t>(address, value);
    case 2: return add<uint16_t>(address, value);
    case 4: return add<uint32_t>(address, value);
    default: return add<uint64_t>(address, value);
  }
}

bool tiles::may_wait(void*) { return false; }

void tiles::run_block(const Call& call, int32_t block) {
  index = block;
  count = call.blocks;
  (call.cube != nullptr ? call.cube : call.vector[0])(call.arguments);
}
}  // namespace tilestitch
