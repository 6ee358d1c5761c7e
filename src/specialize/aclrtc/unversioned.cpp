// Installed as libtilestitch_aclrtc.so. Callers pass that name to dlopen, so it cannot be a linker script.
#include "specialize/aclrtc/unversioned.h"

aclError aclrtcKernelSpecialization(const aclrtcKernelSpecRequest* request, const char* outPath) {
  return tilestitch_aclrtc_specialize(request, outPath);
}
