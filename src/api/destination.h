// A file that the user has named for us to write.
#pragma once

#include "base/files.h"

namespace tilestitch::api {

// A pipe or a terminal, as in `--graph /dev/stdout`. Renaming a file onto it would replace it.
bool is_stream(const fs::path& file);

// What to replace, so that a link keeps pointing at the file.
fs::path file_behind(const fs::path& file);

// Throws ArgumentError now for a file that could not be written later.
void check_writable(const fs::path& file);

void write_whole(const fs::path& file, const std::string& text);

}  // namespace tilestitch::api
