// One rank's part in a run of its group. The others wait for it from its construction on, so it tells them
// how it has ended, even if it never began.
#pragma once

#include "ranks/membership.h"

namespace tilestitch::api {

class GroupRun {
 public:
  // In the order of the device's runs.
  explicit GroupRun(ranks::Membership& membership)
      : membership_(membership), number_(membership.number_run()) {}
  GroupRun(const GroupRun&) = delete;
  GroupRun& operator=(const GroupRun&) = delete;
  ~GroupRun();

  // Waits for all ranks. Returns whether any of them is traced.
  bool begin(bool is_traced, const std::function<bool()>& is_interrupted);
  // Within a handler. Gives the error with its rank, or that of the rank that failed first.
  std::exception_ptr fail(bool was_interrupted);
  void end();

 private:
  ranks::Membership& membership_;
  const uint64_t number_;
  bool has_begun_ = false;
  bool has_failed_ = false;
  bool has_ended_ = false;
};

}  // namespace tilestitch::api
