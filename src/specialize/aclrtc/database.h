// The layout of what a CANN compile database (lib*_compile_database.so) exports, in version 1 of its ABI.
#pragma once

#include <cstdint>

namespace tilestitch::specializer::aclrtc {

inline constexpr const char* kDatabaseEntry = "AscendcGetCompileResourceBundle";
inline constexpr uint32_t kDatabaseMagic = 0x41435253;
inline constexpr uint32_t kDatabaseVersion = 1;

template <class T>
struct Array {
  const T* data;
  uint64_t size;
};

struct DatabaseFile {
  Array<char> name;
  Array<char> path;  // Relative to ${resource}, and ending in the name.
  Array<char> bytes;
};

struct DatabaseManifest {
  Array<char> json;
  Array<DatabaseFile> files;
};

struct Database {
  uint32_t magic;
  uint32_t version;
  uint32_t size;   // Of this struct.
  uint32_t flags;  // None is defined.
  Array<DatabaseManifest> manifests;
  Array<void> extensions;  // Reserved.
};

}  // namespace tilestitch::specializer::aclrtc
