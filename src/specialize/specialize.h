// Turns a manifest and a request into work for the engine, and publishes the result.
#pragma once

#include <tilestitch/specialize.h>

#include "base/files.h"
#include "specialize/plan.h"
#include "specialize/resource.h"

namespace tilestitch::specializer {

// `request` has been checked.
Specialized specialize_resource(const Resource& resource, const Request& request, const fs::path& out,
                                const BuildOptions& options);

}  // namespace tilestitch::specializer
