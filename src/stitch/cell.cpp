#include "stitch/cell.h"

#include <algorithm>

namespace tilestitch::stitch {

void Group::push_to_many(Node node, Node horizon) {
  if (size_ == kSmall) {
    if (!many_) many_ = std::make_unique<Many>();
    many_->nodes.assign(few_, few_ + kSmall);
    many_->forgotten = 0;
  }
  // Looking only at powers of two, and dropping only when half can go, keeps a push O(1). The first few stay,
  // so that the group remains a large one.
  std::vector<Node>& nodes = many_->nodes;
  const bool worth_a_look = size_ >= 4 * kSmall && (size_ & (size_ - 1)) == 0;
  if (worth_a_look && nodes[size_ / 2] < horizon) {
    const auto has_ended = [horizon](Node member) { return member < horizon; };
    nodes.erase(std::remove_if(nodes.begin() + kSmall, nodes.end(), has_ended), nodes.end());
    many_->forgotten += size_ - nodes.size();
  }
  nodes.push_back(node);
  size_ = static_cast<uint32_t>(nodes.size());
}

}  // namespace tilestitch::stitch
