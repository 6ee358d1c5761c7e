// simpler's fatal errors. One does not unwind: the orchestration goes on, and its calls do nothing.
#pragma once

#include <tilestitch_simpler/calls.h>

namespace tilestitch::simpler {

class Fatal {
 public:
  bool is_set() const { return code_ != PTO2_ERROR_NONE; }

  // The first one wins.
  void set_from_list(int32_t code, Site site, const char* format, va_list values) {
    if (is_set()) return;
    code_ = code == PTO2_ERROR_NONE ? PTO2_ERROR_EXPLICIT_ORCH_FATAL : code;
    site_ = site;
    std::vsnprintf(text_, sizeof text_, format == nullptr ? "" : format, values);
  }

  [[gnu::cold, gnu::format(printf, 4, 5)]] void set(int32_t code, Site site, const char* format, ...) {
    va_list values;
    va_start(values, format);
    set_from_list(code, site, format, values);
    va_end(values);
  }

  void invalid(Site site, const char* reason) { set(PTO2_ERROR_INVALID_ARGS, site, "%s", reason); }

  // failures.py finds the code in this message.
  void throw_if_set() const {
    if (is_set()) detail::fail(site_, "fatal %d (%s): %s", code_, name(), text_);
  }

 private:
  const char* name() const {
#define TILESTITCH_SIMPLER_NAME(name, code) \
  if (code_ == (code)) return #name;
    TILESTITCH_SIMPLER_FATAL_CODES(TILESTITCH_SIMPLER_NAME)
#undef TILESTITCH_SIMPLER_NAME
    return "UNKNOWN";
  }

  int32_t code_ = PTO2_ERROR_NONE;
  Site site_;
  char text_[200] = {};
};

}  // namespace tilestitch::simpler
