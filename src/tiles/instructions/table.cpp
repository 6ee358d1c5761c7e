#include <pto/cpu/operands.hpp>
#include <pto/cpu/table.hpp>

namespace tilestitch::tiles {

const Row& Instruction::row() const {
  return row_of(opcode);
}

}  // namespace tilestitch::tiles
