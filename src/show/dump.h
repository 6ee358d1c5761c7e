// The arguments of one task, as a file of tensors.
#pragma once

#include <filesystem>
#include <string>

#include "run/inspector.h"

namespace tilestitch::show {

// Whether the file's name ends in .npz or .safetensors.
bool names_tensors(const std::filesystem::path& file);

// In the format that the file's name says. Throws Error if that cannot hold it.
std::string dump_bytes(const run::TaskDump& dump, const std::filesystem::path& file);

}  // namespace tilestitch::show
