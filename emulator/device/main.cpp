// One emulated device: `npu CHIP CLUSTERS`, started by the stand-in rtSetDevice.
#include <cstdlib>

#include "device/serve.h"

int main(int count, char** arguments) {
  if (count != 3) return 2;
  tilestitch::emulator::Part part = tilestitch::emulator::kParts[std::atoi(arguments[1])];
  part.clusters = std::atoi(arguments[2]);
  serve(part);
}
