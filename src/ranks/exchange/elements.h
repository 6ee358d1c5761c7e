// A view's elements, numbered in row-major order.
#pragma once

#include <tilestitch/region.h>

namespace tilestitch::ranks {

class Elements {
 public:
  Elements() = default;
  explicit Elements(const Region& region);

  int64_t count() const { return detail::element_count(region_); }
  // Where the element lies, if all of them are adjacent. Otherwise null.
  char* address_of(int64_t index) const;

  // Copy elements to and from adjacent memory.
  void read(int64_t first, int64_t count, char* to) const;
  void write(int64_t first, int64_t count, const char* from) const;

 private:
  template <class Visit>
  void for_each_run(int64_t first, int64_t count, const Visit& visit) const;

  Region region_{0, 1, 1, {0}, {1}};  // With as few axes as will do.
};

}  // namespace tilestitch::ranks
