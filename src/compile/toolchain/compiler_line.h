// What the words of a GCC-style command line mean.
#pragma once

#include <string>
#include <string_view>

#include "base/files.h"
#include "base/words.h"

namespace tilestitch::compile {

class CompilerLine {
 public:
  // Response files (@FILE) are read, relative to `directory`.
  CompilerLine(const Words& arguments, const fs::path& directory);

  // The same compiler and flags for `source` alone, with no output, no -c and no dependency file. An empty
  // `source` serves a line in which none was recognised.
  Words flags_for(const std::string& source) const;
  // Of a flag that takes its value joined or as the next word, such as -L.
  Words values_of(std::string_view flag) const;

  Words words;
  Words sources;
  std::string output;             // After -o.
  std::string dependency_file;    // After -MF.
  bool may_read_headers = false;  // Not so for a link, an assembly or --version.

  enum class Dependencies { NotAsked, Complete, Other };
  // Complete: -MD, whose file has every header. Other: -MMD and the like, whose file cannot serve as proof.
  Dependencies dependencies = Dependencies::NotAsked;

 private:
  Words flags_;
  size_t source_position_ = SIZE_MAX;  // Among flags_, since -x acts on what follows it.
};

// Of flags that are meant for another compiler, those that decide what is read.
Words preprocessor_flags(const Words& flags);

}  // namespace tilestitch::compile
