// What a program's binary says of its arguments before it has run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <tilestitch/tilestitch.h>

#include "compile/folder/folder.h"

namespace tilestitch::api {

struct Interface {
  // Sorted. Nothing if they are not all known: if the program computes a name, or for a kernel alone.
  using Names = std::optional<std::vector<std::string>>;

  explicit Interface(const compile::FolderBinaries& binaries);

  bool may_ask_for(const Argument& argument) const;
  bool may_receive_output(const Argument& argument) const;
  bool may_write(const Argument& argument) const;

  Names arguments, in_outs, outputs;
  bool uses_group = false;
  std::string digest;  // Of its binary and its kernels'.
};

}  // namespace tilestitch::api
