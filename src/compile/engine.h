// The one compile engine: commands in, cached bytes out. Program folders (jobs.h) and manifests
// (src/specialize) are two ways to describe its work.
#pragma once

#include <string>
#include <vector>

#include <tilestitch/build.h>
#include <tilestitch/detail/front_end.h>

#include "compile/recipe.h"

namespace tilestitch::compile {

class StepFailed : public detail::CommandFailed {
 public:
  StepFailed(ToolKind failed, const std::string& message, const std::vector<std::string>& read)
      : CommandFailed(message, {read.begin(), read.end()}), kind(failed) {}
  ToolKind kind;
};

// On the thread that asked for the build.
void warn_user(const BuildOptions& options, const std::string& message);

// Takes what it can from the cache, without a thread or a process, and does the rest in parallel. The first
// failure stops everything, unless its recipe may fail.
std::vector<Products> perform(const std::vector<Recipe>& recipes, const BuildOptions& options);

}  // namespace tilestitch::compile
