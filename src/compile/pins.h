// Pins as the user gives them: every header of a prefix comes from one folder, or the compile fails.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compile/toolchain/pin.h"

namespace tilestitch::compile {

// Checks the folders and their digests. The result is in the order in which the folders must be searched.
std::vector<Pin> parse_pins(const std::map<std::string, std::string>& given);

// The message of a failed compile, and a line for each pin: headers of the wrong version are a likely cause.
std::string with_pins(std::string message, const std::vector<Pin>& pins);

}  // namespace tilestitch::compile
