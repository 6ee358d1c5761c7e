#include "ranks/exchange/elements.h"

#include <algorithm>
#include <cstring>

namespace tilestitch::ranks {
namespace {

// Steps are in bytes.
template <size_t kBytes>
void copy_each(char* to, int64_t to_step, const char* from, int64_t from_step, int64_t count) {
  for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * to_step, from + i * from_step, kBytes);
}

void copy_run(char* to, int64_t to_step, const char* from, int64_t from_step, int64_t count, int bytes) {
  if (to_step == bytes && from_step == bytes) {
    std::memcpy(to, from, static_cast<size_t>(count * bytes));
    return;
  }
  const auto copy = bytes == 1   ? copy_each<1>
                    : bytes == 2 ? copy_each<2>
                    : bytes == 4 ? copy_each<4>
                                 : copy_each<8>;
  copy(to, to_step, from, from_step, count);
}

}  // namespace

Elements::Elements(const Region& region) : region_{region.address, region.element_bytes, 0, {}, {}} {
  for (int axis = 0; axis < region.rank; ++axis) {
    if (region.shape[axis] == 1) continue;
    const int last = region_.rank - 1;
    if (last >= 0 && region_.stride[last] == region.shape[axis] * region.stride[axis]) {
      region_.shape[last] *= region.shape[axis];
    } else {
      region_.shape[region_.rank++] = region.shape[axis];
    }
    region_.stride[region_.rank - 1] = region.stride[axis];
  }
  if (region_.rank == 0) region_ = {region.address, region.element_bytes, 1, {1}, {1}};
}

char* Elements::address_of(int64_t index) const {
  if (region_.rank > 1 || region_.stride[0] != 1) return nullptr;
  return reinterpret_cast<char*>(region_.address + index * region_.element_bytes);
}

// visit(address, step, done, length) gets each part of a row, after `done` elements.
template <class Visit>
void Elements::for_each_run(int64_t first, int64_t count, const Visit& visit) const {
  const int last = region_.rank - 1;
  const int64_t row = region_.shape[last];
  for (int64_t done = 0; done < count;) {
    int64_t offset = 0;
    int64_t rest = first + done;
    for (int axis = last; axis > 0; --axis) {
      offset += rest % region_.shape[axis] * region_.stride[axis];
      rest /= region_.shape[axis];
    }
    offset += rest * region_.stride[0];
    const int64_t length = last == 0 ? count : std::min(count - done, row - (first + done) % row);
    visit(reinterpret_cast<char*>(region_.address + offset * region_.element_bytes),
          region_.stride[last] * region_.element_bytes, done, length);
    done += length;
  }
}

void Elements::read(int64_t first, int64_t count, char* to) const {
  const int bytes = region_.element_bytes;
  for_each_run(first, count, [&](const char* run, int64_t step, int64_t done, int64_t length) {
    copy_run(to + done * bytes, bytes, run, step, length, bytes);
  });
}

void Elements::write(int64_t first, int64_t count, const char* from) const {
  const int bytes = region_.element_bytes;
  for_each_run(first, count, [&](char* run, int64_t step, int64_t done, int64_t length) {
    copy_run(run, step, from + done * bytes, bytes, length, bytes);
  });
}

}  // namespace tilestitch::ranks
