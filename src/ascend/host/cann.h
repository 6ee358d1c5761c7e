// The CANN toolkit, opened at run time so that one build serves hosts with and without an NPU.
#pragma once

#include <filesystem>
#include <string>

#include <tilestitch/error.h>

#include "ascend/cann_types.h"

namespace tilestitch::cann {

// Every entry point that we use: X(library, name, parameters).
#define TILESTITCH_CANN_CALLS(X)                                                                             \
  X(Runtime, rtGetDeviceCount, int32_t*)                                                                     \
  X(Runtime, rtSetDevice, int32_t)                                                                           \
  X(Runtime, rtGetDevice, int32_t*)                                                                          \
  X(Runtime, rtGetDevicePhyIdByIndex, uint32_t, uint32_t*)                                                   \
  X(Runtime, rtEnableP2P, uint32_t, uint32_t, uint32_t)                                                      \
  X(Runtime, rtCtxGetCurrent, Handle*)                                                                       \
  X(Runtime, rtCtxSetCurrent, Handle)                                                                        \
  X(Runtime, rtSetOpExecuteTimeOutV2, uint64_t, uint64_t*)                                                   \
  X(Runtime, rtGetSocVersion, char*, uint32_t)                                                               \
  X(Runtime, rtGetSocSpec, const char*, const char*, char*, uint32_t)                                        \
  X(Runtime, rtGetAiCoreCount, uint32_t*)                                                                    \
  X(Runtime, rtsGetStreamResLimit, Handle, CoreResource, uint32_t*)                                          \
  X(Runtime, rtGetC2cCtrlAddr, uint64_t*, uint32_t*)                                                         \
  X(Runtime, rtStreamCreate, Handle*, int32_t)                                                               \
  X(Runtime, rtStreamDestroy, Handle)                                                                        \
  X(Runtime, rtStreamQuery, Handle)                                                                          \
  X(Runtime, rtStreamSynchronizeWithTimeout, Handle, int32_t)                                                \
  X(Runtime, rtStreamAbort, Handle)                                                                          \
  X(Runtime, rtEventCreate, Handle*)                                                                         \
  X(Runtime, rtEventDestroy, Handle)                                                                         \
  X(Runtime, rtEventRecord, Handle, Handle)                                                                  \
  X(Runtime, rtEventQuery, Handle)                                                                           \
  X(Runtime, rtsValueWait, const void*, uint64_t, ValueTest, Handle)                                         \
  X(Runtime, rtMalloc, void**, uint64_t, uint32_t, uint16_t)                                                 \
  X(Runtime, rtFree, void*)                                                                                  \
  X(Runtime, rtMemcpy, void*, uint64_t, const void*, uint64_t, CopyKind)                                     \
  X(Runtime, rtMemcpy2d, void*, uint64_t, const void*, uint64_t, uint64_t, uint64_t, CopyKind)               \
  X(Runtime, rtAicpuKernelLaunchExWithArgs, KernelType, const char*, uint32_t, const AicpuArguments*, void*, \
    Handle, uint32_t)                                                                                        \
  X(Runtime, rtsBinaryLoadFromFile, const char*, const Options*, Handle*)                                    \
  X(Runtime, rtsFuncGetByName, Handle, const char*, Handle*)                                                 \
  X(Runtime, rtsLaunchCpuKernel, Handle, uint32_t, Handle, const Options*, CpuKernelArguments*)              \
  X(Runtime, rtsBinaryUnload, Handle)                                                                        \
  X(Runtime, rtRegisterAllKernel, const DeviceBinary*, Handle*)                                              \
  X(Runtime, rtKernelLaunchWithHandleV2, Handle, uint64_t, uint32_t, AicoreArguments*, void*, Handle,        \
    const TaskConfig*)                                                                                       \
  X(Acl, aclrtBinaryLoadFromFile, const char*, const Options*, Handle*)                                      \
  X(Acl, aclrtBinaryGetFunction, Handle, const char*, Handle*)                                               \
  X(Acl, aclrtLaunchKernelWithHostArgs, Handle, uint32_t, Handle, const Options*, void*, size_t,             \
    Placeholder*, size_t)                                                                                    \
  X(Acl, aclrtBinaryUnLoad, Handle)                                                                          \
  X(Acl, aclrtGetStreamResLimit, Handle, CoreResource, uint32_t*)                                            \
  X(Acl, aclrtValueWait, const void*, uint64_t, ValueTest, Handle)                                           \
  X(Acl, aclrtMemset, void*, size_t, int32_t, size_t)                                                        \
  X(Acl, aclrtMemGetAllocationGranularity, const PhysicalMemory*, uint32_t, size_t*)                         \
  X(Acl, aclrtMallocPhysical, Handle*, size_t, const PhysicalMemory*, uint64_t)                              \
  X(Acl, aclrtFreePhysical, Handle)                                                                          \
  X(Acl, aclrtReserveMemAddress, void**, size_t, size_t, void*, uint64_t)                                    \
  X(Acl, aclrtReleaseMemAddress, void*)                                                                      \
  X(Acl, aclrtMapMem, void*, size_t, size_t, Handle, uint64_t)                                               \
  X(Acl, aclrtUnmapMem, void*)                                                                               \
  X(Acl, aclrtMemSetAccess, void*, size_t, const MemoryAccess*, size_t)                                      \
  X(Acl, aclrtMemExportToShareableHandle, Handle, uint32_t, uint64_t, uint64_t*)                             \
  X(Acl, aclrtMemExportToShareableHandleV2, Handle, uint64_t, ShareKind, void*)                              \
  X(Acl, aclrtMemImportFromShareableHandle, uint64_t, int32_t, Handle*)                                      \
  X(Acl, aclrtMemImportFromShareableHandleV2, const void*, ShareKind, uint64_t, Handle*)                     \
  X(Acl, aclrtDevicePeerAccessStatus, int32_t, int32_t, int32_t*)                                            \
  X(Acl, aclsysGetVersionStr, const char*, char*)                                                            \
  X(Driver, halMemCtl, int32_t, void*, size_t, void*, size_t*)                                               \
  X(Driver, halResMap, uint32_t, ResourceMapRequest*, uint64_t*, uint32_t*)                                  \
  X(Driver, halGetDeviceInfoByBuff, uint32_t, int32_t, int32_t, void*, int32_t*)

// The message gives the call, its code's meaning and a remedy.
class CallError : public RunError {
 public:
  CallError(const std::string& message, ErrorCode code, Status status)
      : RunError(message, code), status_(status) {}
  Status status() const { return status_; }
  // Of a wait: whether the launch failed, rather than the call. After that, every call fails with a code that
  // says nothing of the cause, or hangs.
  bool is_fault() const;

 private:
  Status status_;
};

// The first CallError of this thread since the last time, for a report. Empty if there was none.
std::string take_first_error();

class Toolkit;

// An entry point that the toolkit may lack. Calling an absent one throws.
class EntryPoint {
 public:
  EntryPoint(const Toolkit& toolkit, const char* name, void* library);
  explicit operator bool() const { return address_ != nullptr; }

  // Throws CallError unless the status is 0.
  void check(Status status) const;

 protected:
  void* address() const;

 private:
  const Toolkit& toolkit_;
  const char* name_;
  void* address_;
};

template <class... Parameters>
class TypedEntryPoint : public EntryPoint {
 public:
  using EntryPoint::EntryPoint;

  void operator()(Parameters... arguments) const { check(attempt(arguments...)); }

  Status attempt(Parameters... arguments) const {
    return reinterpret_cast<Status (*)(Parameters...)>(address())(arguments...);
  }
};

class Toolkit {
 public:
  // One object for each folder, kept until the process ends: CANN cannot be unloaded. Throws RunError.
  static const Toolkit& open(const std::filesystem::path& home);

  const std::filesystem::path& home() const { return home_; }

  // What CANN has to add about this thread's last failure, if anything.
  std::string recent_error() const;

  // What the cores of this thread's device have reported since the last call. Only the stand-in's do.
  std::string take_emulated_warnings() const;

 private:
  explicit Toolkit(const std::filesystem::path& home);

  enum Library : uint8_t { Runtime, Acl, Driver };

  std::filesystem::path home_;
  void* libraries_[3];

 public:
#define TILESTITCH_MEMBER(library, name, ...) \
  const TypedEntryPoint<__VA_ARGS__> name{*this, #name, libraries_[library]};
  TILESTITCH_CANN_CALLS(TILESTITCH_MEMBER)
#undef TILESTITCH_MEMBER
};

}  // namespace tilestitch::cann
