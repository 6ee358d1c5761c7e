// The container of a program file: a ZIP archive whose comment is a digest of all the bytes before it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "base/files.h"
#include "base/zip.h"

namespace tilestitch::compile {

// The manifest becomes the first member, with the format's version. Throws Error.
void write_archive(const fs::path& file, nlohmann::json manifest, std::vector<ZipMember> members);

// Gives the other members, whose names are all inner paths. Throws ArgumentError.
std::vector<ZipMember> read_archive(const fs::path& file, nlohmann::json& manifest);

// Whether it is relative, and leads nowhere but down.
bool is_inner_path(const std::string& path);

// Throws ArgumentError.
[[noreturn]] void refuse_damaged(const fs::path& file, const std::string& fault);

}  // namespace tilestitch::compile
