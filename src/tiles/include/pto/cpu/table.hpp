// The table of instructions. A row drives the static checks, the checker, the estimate and the reference
// page. Private.
#pragma once

#include <pto/cpu/row.hpp>

namespace tilestitch::tiles {

#define TILESTITCH_FAMILY(title)

enum class Opcode : uint8_t {
  None,
#define TILESTITCH_ROW(name, ...) name,
#include <pto/cpu/table/all.inc>
#undef TILESTITCH_ROW
};

// Before C++20, designators are an extension.
__extension__ inline constexpr Row kRows[] = {
    {.name = ""},
#define TILESTITCH_ROW(instruction, ...) {.name = #instruction, __VA_ARGS__},
#include <pto/cpu/table/all.inc>
#undef TILESTITCH_ROW
};

#undef TILESTITCH_FAMILY

constexpr const Row& row_of(Opcode opcode) {
  return kRows[static_cast<int>(opcode)];
}

}  // namespace tilestitch::tiles
