// Finds manifests by resource id.
#pragma once

#include <memory>
#include <string>

#include "specialize/resource.h"

namespace tilestitch::specializer::aclrtc {

// Looks in the folders of $TILESTITCH_RESOURCE_PATH, then in CANN's custom and vendor packages, then in its
// built-in one. The folders are listed again only if the id is unknown, its file has changed, or the
// variables have. Throws ArgumentError. Any thread may call it.
std::shared_ptr<const Resource> find_resource(const std::string& id);

}  // namespace tilestitch::specializer::aclrtc
