// The library that CANN's bootstrap loader runs. It installs the library that came with it, whatever that is.
// CANN keeps the first dispatcher that a process sends, so its contract in bootstrap.h can never change.
#include <tilestitch/detail/abi.h>

#include "ascend/aicpu/install.h"
#include "ascend/aicpu/memory_order.h"
#include "ascend/bootstrap.h"
#include "base/fingerprint.h"

using namespace tilestitch::ascend;

extern "C" {

TILESTITCH_API uint32_t DynTileFwkBackendKernelServerInit(void* arguments) {
  const auto* block = reinterpret_cast<BootstrapBlock*>(static_cast<BootstrapArguments*>(arguments)->block);
  refresh(block, sizeof *block);
  const std::string_view image(reinterpret_cast<const char*>(block->library.address), block->library.size);
  refresh(image.data(), image.size());
  if (image.empty()) return 1;
  const std::string name = installed_name(tilestitch::fingerprint(image), block->device);
  return install(name, image) ? 0 : 1;
}

// The loader wants these two to exist. We never have them called.
TILESTITCH_API uint32_t DynTileFwkBackendKernelServer(void*) {
  return 1;
}

TILESTITCH_API uint32_t StaticTileFwkBackendKernelServer(void*) {
  return 1;
}
}
