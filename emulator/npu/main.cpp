// One emulated device: `npu CHIP CLUSTERS STANDSTILL`, started by the stand-in rtSetDevice.
#include <cstdlib>

#include "npu/npu.h"

#ifdef __SANITIZE_THREAD__
// The host's copies stand for DMA. What orders them with the device's code happens in another process.
extern "C" TILESTITCH_API const char* __tsan_default_suppressions() {
  return "race:npu/memory.cpp";
}
#endif

int main(int count, char** arguments) {
  if (count != 4) return 2;
  tilestitch::emulator::Part part = tilestitch::emulator::kParts[std::atoi(arguments[1])];
  part.clusters = std::atoi(arguments[2]);
  part.standstill_milliseconds = std::atoi(arguments[3]);
  serve(part);
}
