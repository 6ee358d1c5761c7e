// The errors that tilestitch throws. Each message names what failed, where, and what to do.
#pragma once

#include <stdexcept>

#include <tilestitch/detail/abi.h>

namespace tilestitch {

class TILESTITCH_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The caller asked for something that cannot be: a missing or mistyped argument, option or file.
class TILESTITCH_API ArgumentError : public Error {
 public:
  using Error::Error;
};

// Sources did not become binaries.
class TILESTITCH_API CompileError : public Error {
 public:
  using Error::Error;
};

// A program, a kernel or the device failed.
class TILESTITCH_API RunError : public Error {
 public:
  using Error::Error;
};

}  // namespace tilestitch
