// CANN's structures and constants, as of version 9.1, under names of our own. CANN's name is beside each.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tilestitch::cann {

using Status = int32_t;
using Handle = void*;  // A context, a stream, an event, a binary, a function or physical memory.

inline constexpr Status kInvalidArgument = 100000;
inline constexpr Status kInvalidParameter = 107000;
inline constexpr Status kInvalidDevice = 107001;
inline constexpr Status kNoContext = 107002;
inline constexpr Status kForeignStream = 107003;
inline constexpr Status kInvalidHandle = 107017;
inline constexpr Status kUnsupportedArgument = 200006;
inline constexpr Status kNotSupported = 207000;
inline constexpr Status kOutOfMemory = 207001;
inline constexpr Status kInternalError = 507000;
inline constexpr Status kSchedulerError = 507001;
inline constexpr Status kStreamBusy = 507004;
inline constexpr Status kEventBusy = 507006;
inline constexpr Status kContextRelease = 507007;
inline constexpr Status kUnknownSoc = 507008;
inline constexpr Status kLostHeartbeat = 507010;
inline constexpr Status kAicoreTimeout = 507014;
inline constexpr Status kAicoreException = 507015;
inline constexpr Status kAicoreTrap = 507016;
inline constexpr Status kAicpuTimeout = 507017;
inline constexpr Status kAicpuException = 507018;
inline constexpr Status kVectorTimeout = 507034;
inline constexpr Status kVectorException = 507035;
inline constexpr Status kVectorTrap = 507036;
inline constexpr Status kSyncTimeout = 507046;
inline constexpr Status kMemoryError = 507053;
inline constexpr Status kUncorrectableMemory = 507054;
inline constexpr Status kSuspectedMemoryError = 507055;
inline constexpr Status kLinkError = 507056;
inline constexpr Status kSuspectedRemoteError = 507057;
inline constexpr Status kDriverError = 507899;
inline constexpr Status kChannelClosed = 507901;

// The driver's calls have codes of their own.
inline constexpr Status kHalInvalidValue = 3;
inline constexpr Status kHalBusy = 13;
inline constexpr Status kHalProcessExited = 42;
inline constexpr Status kHalNoProcess = 62;
inline constexpr Status kHalNotSupported = 0xFFFE;

enum class CopyKind : int32_t { HostToHost, HostToDevice, DeviceToHost, DeviceToDevice };  // rtMemcpyKind_t
enum class ValueTest : uint32_t { AtLeast, Equal, AnyBit, AnyClearBit };  // ACL_STREAM_WAIT_VALUE_*
enum class CoreResource : int32_t { Cube, Vector };                       // rtDevResLimitType_t
enum class KernelType : uint32_t { Framework = 1, Aicpu = 2, Custom = 4, Kfc = 5, CustomKfc = 6, None = 99 };

inline constexpr uint32_t kLongestVersion = 128;  // ACL_PKG_VERSION_MAX_SIZE
inline constexpr uint16_t kDefaultOpSeconds = 28;
inline constexpr uint32_t kHbmMemory = 2;
inline constexpr uint32_t kUseLaunchTimeout = 0x100;
inline constexpr uint16_t kNeverTimeOut = 0xFFFF;
inline constexpr uint32_t kGeneralBinary = 0x43554245;
inline constexpr uint8_t kBatchSchedule = 1;
inline constexpr uint64_t kMostCopiedRows = 5 << 20;  // RT_MAX_MEMCPY2D_HEIGHT

struct Placeholder {  // rtHostInputInfo_t, aclrtPlaceHolderInfo
  uint32_t address_offset;
  uint32_t data_offset;
};

struct AicpuArguments {  // rtAicpuArgsEx_t
  void* bytes;
  Placeholder* placeholders;
  void* kernel_offsets;
  uint32_t size;
  uint16_t placeholder_count;
  uint16_t kernel_offset_count;
  uint32_t library_name_offset;
  uint32_t function_name_offset;
  bool on_device;
  uint16_t timeout;
  uint8_t reserved;
};
static_assert(sizeof(AicpuArguments) == 48 && offsetof(AicpuArguments, timeout) == 42);

struct CpuKernelArguments {  // rtCpuKernelArgs_t
  AicpuArguments base;
  size_t head_offset;
  uint32_t reserved[4];
};
static_assert(sizeof(CpuKernelArguments) == 72);

// The value is a union of 4-byte alignment in CANN, whose narrower members start at its first byte.
struct Option {  // rtLoadBinaryOption_t, rtLaunchKernelAttr_t and their aclrt twins
  uint32_t id;
  uint32_t value[4];
};
static_assert(sizeof(Option) == 20);

struct Options {  // rtLoadBinaryConfig_t, rtKernelLaunchCfg_t and their aclrt twins
  Option* items;
  size_t count;
};

inline constexpr uint32_t kCpuKernelModeOption = 3;  // 0: the library is on the device already.
inline constexpr uint32_t kTimeoutAttribute = 7;     // Seconds; 0 is never.

struct DeviceBinary {  // rtDevBinary_t
  uint32_t magic;
  uint32_t version;
  const void* bytes;
  uint64_t size;
};
static_assert(sizeof(DeviceBinary) == 24);

struct AicoreArguments {  // rtArgsEx_t
  void* bytes;
  Placeholder* placeholders;
  uint32_t size;
  uint32_t tiling_address_offset;
  uint32_t tiling_data_offset;
  uint16_t placeholder_count;
  uint8_t has_tiling;
  uint8_t on_device;
  uint8_t reserved[4];
};
static_assert(sizeof(AicoreArguments) == 40 && offsetof(AicoreArguments, has_tiling) == 30);

struct TaskConfig {  // rtTaskCfgInfo_t
  uint8_t qos;
  uint8_t partition;
  uint8_t schedule_mode;
  bool crosses_dies;
  uint32_t block_offset;
  uint8_t dump;
  uint8_t never_time_out;
  uint8_t profile;
  uint8_t reserved;
  uint32_t local_memory_size;
};
static_assert(sizeof(TaskConfig) == 16 && offsetof(TaskConfig, never_time_out) == 9);

enum class Pages : uint32_t { HugeHbm = 4, NormalHbm = 5 };          // aclrtMemAttr
enum class Access : uint32_t { None = 0, Read = 1, ReadWrite = 3 };  // aclrtMemAccessFlags
enum class ShareKind : uint32_t { Plain = 1, Fabric = 2 };           // aclrtMemSharedHandleType

struct Location {  // aclrtMemLocation
  uint32_t id;
  uint32_t kind;
};

inline constexpr uint32_t kOnDevice = 1;  // ACL_MEM_LOCATION_TYPE_DEVICE

struct PhysicalMemory {  // aclrtPhysicalMemProp
  uint32_t handle_type;
  uint32_t allocation_type;
  Pages pages;
  Location location;  // By the logical id.
  uint64_t reserved;
};
static_assert(sizeof(PhysicalMemory) == 32 && offsetof(PhysicalMemory, location) == 12);

struct MemoryAccess {  // aclrtMemAccessDesc
  Access access;
  Location location;  // By the driver's id.
  uint8_t reserved[12];
};
static_assert(sizeof(MemoryAccess) == 24);

struct FabricHandle {  // aclrtMemFabricHandle
  uint8_t bytes[128];
};

inline constexpr uint32_t kLeastGranularity = 0;  // ACL_RT_MEM_ALLOC_GRANULARITY_MINIMUM
inline constexpr uint64_t kHugePages = 1;         // A flag of aclrtReserveMemAddress.
inline constexpr uint64_t kAnyImporter = 1;       // ACL_RT_VMM_EXPORT_FLAG_DISABLE_PID_VALIDATION

struct AddressMapRequest {  // AddrMapInPara
  uint32_t address_type;
  uint32_t device;
};

struct AddressMap {  // AddrMapOutPara
  uint64_t address;
  uint64_t size;
};

struct ResourceMapRequest {  // res_map_info
  uint32_t process_type;
  uint32_t resource_type;
  uint32_t resource;
  uint32_t flags;
  uint32_t reserved;
};
static_assert(sizeof(ResourceMapRequest) == 20);

inline constexpr uint32_t kCoreControlAddresses = 2;
inline constexpr int32_t kAicoreModule = 4;
inline constexpr int32_t kOccupancyInfo = 8;

}  // namespace tilestitch::cann
