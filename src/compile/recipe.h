// What the engine is asked to build, and what it gives back.
#pragma once

#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/files.h"
#include "compile/toolchain/compiler.h"
#include "compile/toolchain/first_error.h"

namespace tilestitch::compile {

// Only a compile gets pins and constants.
enum class ToolKind { Compile, Objcopy, Link };

// Another try at a step that has failed, with more flags.
struct Retry {
  std::function<bool(const CompilerRun& failed)> applies;
  Words flags;
  std::function<bool(const fs::path& output)> accepts = {};  // May be empty.
  std::string warning = {};                                  // For a success. May be empty.
};

struct ToolStep {
  ToolKind kind;
  std::string label;
  std::vector<std::string> arguments;
  std::vector<size_t> after;        // The earlier steps that must have ended.
  std::vector<Retry> retries = {};  // Only for a step whose last argument is its output.
};

// What the engine lends to an inspection.
struct Inspector {
  fs::path directory;  // Where commands run.
  fs::path scratch;    // For their output.
  // Runs a compiler, with the constants and pins. Its failure is no error.
  std::function<CompilerRun(const Words& arguments)> run;
  std::function<void(const std::string& line)> explain;
};

// A look at the sources by another compiler. It runs beside the steps, and its report is cached with them.
struct Inspection {
  std::string identity;  // Changes with all that decides the report, apart from the files that are read.
  std::string unpinned;  // A header prefix whose pins do not hold for it.
  std::function<std::string(const Inspector&)> run;
};

// Gives a few lines to stand for the output of a failed compiler, or nothing to leave that as it is.
using Summarize = std::function<std::string(const FirstError& error)>;

// Steps whose products are cached together.
struct Recipe {
  std::string label;
  fs::path directory;  // Where the steps run. Empty for the current one.
  // Where they write: a path from PrivateFolder::choose. It exists only while they run.
  fs::path folder;
  std::vector<ToolStep> steps;
  std::vector<fs::path> products;
  std::optional<Inspection> inspection;  // Its report comes after the products.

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
  Summarize summarize;    // May be empty.
  bool may_fail = false;  // A fault of its sources is then its product, and stops no other recipe.
};

struct Products {
  std::vector<std::string> contents;  // Of each of the recipe's products, and any report.
  std::set<std::string> constants;    // Those that the sources declare.
  bool cached = false;                // No command was run.
  std::exception_ptr failure;         // An Error, from a recipe that may fail.
};

}  // namespace tilestitch::compile
