// Private: one line of what `tilestitch doctor` prints.
#pragma once

#include <string>
#include <vector>

#include <tilestitch/build.h>

namespace tilestitch {

struct Finding {
  bool ok = true;
  std::string subject;  // Such as "compiler".
  std::string detail;
  std::string remedy;  // Empty if `ok`.
};

}  // namespace tilestitch
