// The device's memory: mappings of this process alone, each followed by a page that faults.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tilestitch::emulator {

// Throws Refusal.
uint64_t allocate_memory(uint64_t size);
// Returns how many bytes are gone.
uint64_t free_memory(uint64_t address);

void write_memory(uint64_t address, std::string_view bytes);
std::string read_memory(uint64_t address, uint64_t size);

}  // namespace tilestitch::emulator
