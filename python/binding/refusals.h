// Arguments that no program could take, whichever library they are from. All throw ArgumentError.
#pragma once

#include <nanobind/nanobind.h>

#include <tilestitch/tilestitch.h>

namespace tilestitch::python {

[[noreturn]] inline void refuse(const std::string& name, const std::string& reason) {
  throw ArgumentError("argument '" + name + "' " + reason);
}

inline void check_rank(const std::string& name, size_t rank) {
  if (rank <= kMaxRank) return;
  refuse(name, "has " + std::to_string(rank) + " axes, but a tensor has at most 5; reshape it");
}

[[noreturn]] inline void refuse_type(const std::string& name, nanobind::handle tensor) {
  refuse(name,
         std::string("holds ") +
             nanobind::str(nanobind::getattr(tensor, "dtype", nanobind::str("an unknown type"))).c_str() +
             ", which no kernel takes; use float32, float16, bfloat16, bool, an integer type, "
             "float8_e4m3fn, float8_e5m2, float8_e8m0fnu or float4_e2m1fn");
}

}  // namespace tilestitch::python
