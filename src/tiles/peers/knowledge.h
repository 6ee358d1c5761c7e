// What a lane knows to have happened on all ranks: a vector clock. Since a rank's stages follow each other,
// it needs only the lanes of the last stage that it has heard of.
#pragma once

#include <memory>

#include "tiles/peers/budget.h"
#include "tiles/peers/event.h"

namespace tilestitch::tiles {

class Knowledge {
 public:
  void add(const Moment& moment);
  void add(const Knowledge& other, Budget& budget);

  // Call it between adding and asking. Sorting many at once keeps a wait for many lanes linear.
  void settle();
  bool includes(const Moment& moment) const;

  size_t size() const { return moments_.size(); }

 private:
  std::vector<Moment> moments_;
  size_t settled_ = 0;
};

// What a lane passes on. Its knowledge changes only when it waits, so most of these share theirs.
struct News {
  std::shared_ptr<const Knowledge> known;
  Moment moment;

  void tell(Knowledge& listener, Budget& budget) const {
    listener.add(*known, budget);
    listener.add(moment);
  }
};

}  // namespace tilestitch::tiles
