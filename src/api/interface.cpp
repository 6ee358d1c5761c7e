#include "api/interface.h"

#include "base/hash.h"
#include "compile/folder/recorded_names.h"

namespace tilestitch::api {
namespace {

bool may_have(const Interface::Names& names, std::string_view name) {
  return !names ||
         std::binary_search(names->begin(), names->end(), name.substr(0, detail::kRecordedNameBytes));
}

}  // namespace

Interface::Interface(const compile::FolderBinaries& binaries) {
  if (binaries.program.empty()) return;
  const std::string program = read_file(binaries.program);
  arguments = compile::recorded_names(program, detail::NameKind::Argument).all();
  in_outs = compile::recorded_names(program, detail::NameKind::InOut).all();
  outputs = compile::recorded_names(program, detail::NameKind::Output).all();
  uses_group = !compile::recorded_names(program, detail::NameKind::Group).is_whole;
  std::vector<std::string> parts = {program};
  for (const compile::KernelBinaries& kernel : binaries.kernels) {
    for (const fs::path& binary : {kernel.cube, kernel.vector}) {
      if (!binary.empty()) parts.push_back(kernel.name + tilestitch::digest(read_file(binary)));
    }
  }
  digest = tilestitch::digest(pack(parts));
}

bool Interface::may_ask_for(const Argument& argument) const {
  return may_have(arguments, argument.name);
}

bool Interface::may_receive_output(const Argument& argument) const {
  return argument.tensor && !argument.optional && may_have(outputs, argument.name);
}

bool Interface::may_write(const Argument& argument) const {
  return argument.tensor && argument.tensor->writable() && argument._write_refusal == nullptr &&
         (may_have(in_outs, argument.name) || may_receive_output(argument));
}

}  // namespace tilestitch::api
