#include "tiles/instructions/cube/read_only.h"

#include "tiles/cores/arguments.h"
#include "tiles/cores/kernel_call.h"

namespace tilestitch::tiles {

const uint8_t* end_of_read_only(Core& core, const AddressRange& bytes) {
  if (core.call != nullptr && core.call->outside_signals) return nullptr;
  const uint8_t* end = nullptr;
  for (const ArgumentSpan& argument : arguments_of(core)) {
    if (argument.is_written && argument.bytes.meets(bytes)) return nullptr;
    if (argument.bytes.contains(bytes)) end = argument.bytes.end;
  }
  return end;
}

}  // namespace tilestitch::tiles
