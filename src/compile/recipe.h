// What the engine is asked to build, and what it gives back.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/files.h"

namespace tilestitch::compile {

// Only a compile gets pins and constants.
enum class ToolKind { Compile, Objcopy, Link };

struct ToolStep {
  ToolKind kind;
  std::string label;
  std::vector<std::string> arguments;
  std::vector<size_t> after;  // The earlier steps that must have ended.
};

// Steps whose products are cached together.
struct Recipe {
  std::string label;
  fs::path directory;  // Where the steps run. Empty for the current one.
  // Where they write: a path from PrivateFolder::choose. It exists only while they run.
  fs::path folder;
  std::vector<ToolStep> steps;
  std::vector<fs::path> products;

  // The main file. A cache miss is explained by comparison with the last compile of this file.
  fs::path subject;
  // Whatever else decides the products, under a name that completes "... changed".
  std::map<std::string, std::string> given;
  // Bytes that `prepare` bakes into the sources. They change often, and rarely change which files are read.
  std::string baked;
  // Sources that tell this recipe from others with the same commands.
  std::vector<std::string> sources;

  // Fills `folder` before the first step.
  std::function<void()> prepare;
  // If `prepare` fills `copy` from `original`, what the steps read there counts as read from the original.
  fs::path copy;
  fs::path original;
  bool failure_shows_command = false;
};

struct Products {
  std::vector<std::string> contents;  // Of each of the recipe's products.
  std::set<std::string> constants;    // Those that the sources declare.
  bool cached = false;                // No command was run.
};

}  // namespace tilestitch::compile
