// Names a library by its content. The host and the AICPU dispatcher both compile this, and so agree.
#pragma once

#include "base/elf.h"

namespace tilestitch {

// The first eight bytes of the ELF build id, else the FNV-1a hash of the whole image.
inline uint64_t fingerprint(std::string_view image) {
  uint64_t value = 0xcbf29ce484222325;
  const std::optional<Elf> elf = Elf::parse(image);
  if (const std::string_view id = elf ? elf->build_id(sizeof value) : ""; !id.empty()) {
    std::memcpy(&value, id.data(), sizeof value);
    return value;
  }
  for (const unsigned char byte : image) value = (value ^ byte) * 0x100000001b3;
  return value;
}

}  // namespace tilestitch
