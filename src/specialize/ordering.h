// Which commands of a manifest may run at the same time.
#pragma once

#include <string>
#include <vector>

#include <tilestitch/specialize.h>

#include "base/words.h"

namespace tilestitch::specializer {

// Fills in each command's `after`, so that the result is that of running them in order. A manifest declares
// no dependencies, so they are taken from the paths in the two private folders that each command names. A
// command whose effects cannot be told from those runs alone.
void order_commands(std::vector<SpecializePlan::Command>& commands, const std::string& resource,
                    const std::string& output);

// The values of a command's separate -o arguments.
Words output_arguments(const Words& arguments);

}  // namespace tilestitch::specializer
