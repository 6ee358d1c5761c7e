// Where tilestitch's own files are.
#pragma once

#include <filesystem>

namespace tilestitch {

// The folder that holds lib/, include/ and share/tilestitch/. It is found from the binary that this code is
// part of, which lies in lib/ or bin/, so an installation can be moved.
const std::filesystem::path& installation_root();

// The library that kernels link: the file itself, so that the cache sees it change.
std::filesystem::path tiles_library();

}  // namespace tilestitch
