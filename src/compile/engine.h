// The one compile engine: commands in, cached bytes out. Program folders (jobs.h) and manifests (plan.h) are
// two ways to describe its work.
#pragma once

#include <string>
#include <vector>

#include <tilestitch/build.h>
#include <tilestitch/error.h>

#include "compile/recipe.h"

namespace tilestitch::compile {

// A step exited with an error, was killed or ran out of time.
class StepFailed : public CompileError {
 public:
  StepFailed(ToolKind failed, const std::string& message) : CompileError(message), kind(failed) {}
  ToolKind kind;
};

// On the thread that asked for the build.
void warn_user(const BuildOptions& options, const std::string& message);

// Takes what it can from the cache, without a thread or a process, and does the rest in parallel. The first
// failure stops everything.
std::vector<Products> perform(const std::vector<Recipe>& recipes, const BuildOptions& options);

}  // namespace tilestitch::compile
