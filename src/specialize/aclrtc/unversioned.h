#pragma once

#include <tilestitch/aclrtc.h>

// A second name for aclrtcKernelSpecialization, by which a library that defines the first can call it.
extern "C" [[gnu::visibility("default")]] aclError tilestitch_aclrtc_specialize(
    const aclrtcKernelSpecRequest* request, const char* out_path);
