// Fills the private folder in which a manifest's commands run.
#pragma once

#include <tilestitch/specialize.h>

#include "base/files.h"
#include "specialize/resource.h"

namespace tilestitch::specializer {

// Copies the resources to `copy`, patches them there, and makes the folders that the plan writes to.
// `resource_path` is the manifest's: the part of its folder to copy, or empty for none.
void prepare_workspace(const Resource& resource, const fs::path& resource_path, const SpecializePlan& plan,
                       const fs::path& copy);

}  // namespace tilestitch::specializer
