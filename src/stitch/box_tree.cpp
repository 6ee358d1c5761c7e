#include "stitch/box_tree.h"

#include <algorithm>
#include <utility>

#include "stitch/mix.h"

namespace tilestitch::stitch {
namespace {

// A leaf of no more items is searched one by one, and not split.
constexpr size_t kFewItems = 8;
// A join costs the scheduler about as much as this many edges. A branch that is wanted twice gets one sooner.
constexpr size_t kEdgesOfJoin = 8;
constexpr size_t kEdgesOfReusedJoin = 2;
// A search forks where it must enter both sides of a branch. One that suits the tree does so a few times.
constexpr size_t kFreeForks = 4;
// Further forks, for each item, that cost as much as splitting the tree anew.
constexpr size_t kForksOfRebuild = 4;
// Room for the rows and columns of a product of a million tiles.
constexpr int kAnswerBits = 12;

// Counts distinct pairs, roughly, and up to 64.
class Variety {
 public:
  void add(int64_t first, int64_t second) { seen_ |= uint64_t{1} << (mix(mix(0, first), second) >> 58); }

  int count() const { return __builtin_popcountll(seen_); }

 private:
  uint64_t seen_ = 0;
};

// A cut of values that are not all equal: the least value of its upper side. A search that divides them
// fairly at `wanted` may well be telling two kinds of box apart, and then the cut goes half-way between
// those.
int64_t find_pivot(std::vector<int64_t>& values, int64_t wanted) {
  const auto upper =
      std::partition(values.begin(), values.end(), [=](int64_t value) { return value < wanted; });
  const auto smaller_side = static_cast<size_t>(std::min(upper - values.begin(), values.end() - upper));
  if (3 * smaller_side >= values.size()) {
    const int64_t last = *std::max_element(values.begin(), upper);
    const int64_t first = *std::min_element(upper, values.end());
    return first - (first - last) / 2;
  }
  const auto middle = values.begin() + static_cast<ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  const int64_t median = *middle;
  const auto below = std::count_if(values.begin(), middle, [=](int64_t value) { return value < median; });
  const auto above = std::count_if(middle, values.end(), [=](int64_t value) { return value > median; });
  return below >= above ? median : median + 1;
}

}  // namespace

void BoxTree::reset(int levels) {
  items_.clear();
  branches_.clear();
  root_ = branches_.take();
  axes_ = 2 * levels;
  fill(*root_, nullptr);
  ++version_;
  wasted_forks_ = 0;
  size_to_forget_at_ = 0;
  forgotten_before_ = 0;
}

void BoxTree::insert(const Box& box, Node node) {
  Item& item = *items_.take();
  ++version_;
  item.node = node;
  for (int axis = 0; axis < axes_; axis += 2) {
    item.point[axis] = box.begin[axis / 2];
    item.point[axis + 1] = box.end[axis / 2];
  }
  Branch* branch = root_;
  while (branch->lower != nullptr) {
    if (--branch->grace < 0 && branch->is_lopsided()) {
      flatten(*branch);
      break;
    }
    add(*branch, item);
    branch->joined = 0;
    branch = item.point[branch->axis] < branch->pivot ? branch->lower : branch->upper;
  }
  add(*branch, item);
  item.next = std::exchange(branch->items, &item);
}

const std::vector<Node>& BoxTree::search(const Box& box, bool overwrites, Joiner& joiner) {
  found_.clear();
  met_ = 0;
  if (root_->size == 0) return found_;
  if (remembered_version_ == version_ && answers(slot_for(box), box)) {
    found_.push_back(slot_for(box).node);
    met_ = slot_for(box).met;
    return found_;
  }
  if (wasted_forks_ > kForksOfRebuild * root_->size) {
    flatten(*root_);
    wasted_forks_ = 0;
  }
  Search wanted;
  for (int axis = 0; axis < axes_; axis += 2) {
    const int64_t begin = box.begin[axis / 2];
    const int64_t end = box.end[axis / 2];
    wanted.meeting[axis] = {0, end - 1};
    wanted.meeting[axis + 1] = {begin + 1, INT64_MAX};
    wanted.inside[axis] = wanted.inside[axis + 1] = {begin, end};
  }
  wanted.joiner = &joiner;
  wanted.overwrites = overwrites;
  wanted.forks = 0;
  search(*root_, wanted);
  if (wanted.forks > kFreeForks) {
    wasted_forks_ += wanted.forks - kFreeForks;
    if (!overwrites && found_.size() > kEdgesOfJoin) remember(box, joiner);
  }
  return found_;
}

BoxTree::Answer& BoxTree::slot_for(const Box& box) {
  uint64_t hash = 0;
  for (int level = 0; level < axes_ / 2; ++level) hash = mix(mix(hash, box.begin[level]), box.end[level]);
  return answers_[hash >> (64 - kAnswerBits)];
}

bool BoxTree::answers(const Answer& answer, const Box& box) const {
  const int levels = axes_ / 2;
  return answer.version == version_ && std::equal(box.begin, box.begin + levels, answer.box.begin) &&
         std::equal(box.end, box.end + levels, answer.box.end);
}

// No one shape of tree suits both the rows and the columns of a grid of tiles, but they come again and again.
void BoxTree::remember(const Box& box, Joiner& joiner) {
  answers_.resize(size_t{1} << kAnswerBits);
  found_.assign(1, joiner.join(found_.data(), found_.size(), mode_));
  slot_for(box) = {version_, met_, found_[0], box};
  remembered_version_ = version_;
}

void BoxTree::remove(Item* item) {
  items_.give_back(item);
  ++version_;
}

// Only when the tree has doubled, which keeps the cost for each insertion constant.
void BoxTree::forget_before(Node horizon) {
  if (root_->size < size_to_forget_at_ || horizon <= forgotten_before_) return;
  Item* kept = nullptr;
  for (Item* item = take_items(*root_, nullptr); item != nullptr;) {
    Item* const next = item->next;
    if (item->node < horizon) {
      remove(item);
    } else {
      item->next = std::exchange(kept, item);
    }
    item = next;
  }
  fill(*root_, kept);
  size_to_forget_at_ = 2 * root_->size;
  forgotten_before_ = horizon;
}

// "Some" only says that the bounds cannot tell.
inline BoxTree::Share BoxTree::share_in(const Interval* range, const Branch& branch) const {
  bool all = true;
  for (int axis = 0; axis < axes_; ++axis) {
    const Interval bounds = branch.bounds[axis];
    if (bounds.most < range[axis].least || bounds.least > range[axis].most) return Share::None;
    all &= range[axis].contains(bounds);
  }
  return all ? Share::All : Share::Some;
}

inline bool BoxTree::lies_in(const Interval* range, const Item& item) const {
  for (int axis = 0; axis < axes_; ++axis) {
    if (!range[axis].contains(item.point[axis])) return false;
  }
  return true;
}

// Returns whether it had to look inside.
bool BoxTree::search(Branch& branch, Search& wanted) {
  const Share meeting = share_in(wanted.meeting, branch);
  if (meeting == Share::None) return false;
  const bool meets_all = meeting == Share::All;
  const Share removed = meets_all && wanted.overwrites ? share_in(wanted.inside, branch) : Share::None;
  if (meets_all && removed == Share::None) {
    met_ += branch.size;
    gather(branch, *wanted.joiner);
    return false;
  }
  if (removed == Share::All) flatten(branch);
  if (branch.lower == nullptr) {
    if (removed == Share::All || branch.size <= kFewItems) {
      search_items(branch, wanted);
      return true;
    }
    split(branch, meets_all ? wanted.inside : wanted.meeting);
  }
  const bool entered_lower = search(*branch.lower, wanted);
  const bool entered_upper = search(*branch.upper, wanted);
  if (entered_lower && entered_upper) ++wanted.forks;
  if (branch.lower->size + branch.upper->size < branch.size) shrink(branch);
  return true;
}

void BoxTree::search_items(Branch& leaf, const Search& wanted) {
  bool removed_any = false;
  for (Item** link = &leaf.items; *link != nullptr;) {
    Item* const item = *link;
    const bool meets = lies_in(wanted.meeting, *item);
    if (meets) {
      found_.push_back(item->node);
      ++met_;
    }
    if (meets && wanted.overwrites && lies_in(wanted.inside, *item)) {
      *link = item->next;
      remove(item);
      removed_any = true;
    } else {
      link = &item->next;
    }
  }
  if (removed_any) fill(leaf, leaf.items);
}

// Finds all the items. A leaf that has grown needs only its join and the new ones.
void BoxTree::gather(Branch& branch, Joiner& joiner) {
  const size_t first = found_.size();
  if (branch.joined > 0) found_.push_back(branch.join);
  if (branch.joined == branch.size) return;
  if (branch.lower != nullptr) {
    gather(*branch.lower, joiner);
    gather(*branch.upper, joiner);
  } else {
    const Item* item = branch.items;
    for (size_t i = branch.joined; i < branch.size; ++i, item = item->next) found_.push_back(item->node);
  }
  const size_t count = found_.size() - first;
  const bool is_reused = std::exchange(branch.wanted_whole, true);
  if (count <= (is_reused ? kEdgesOfReusedJoin : kEdgesOfJoin)) return;
  branch.join = joiner.join(&found_[first], count, mode_);
  branch.joined = branch.size;
  found_.resize(first);
  found_.push_back(branch.join);
}

// Makes a leaf of these items, with no join.
void BoxTree::fill(Branch& leaf, Item* items) const {
  leaf.lower = leaf.upper = nullptr;
  leaf.items = items;
  leaf.size = leaf.joined = 0;
  leaf.wanted_whole = false;
  std::fill_n(leaf.bounds, axes_, Interval{INT64_MAX, -1});
  for (const Item* item = items; item != nullptr; item = item->next) add(leaf, *item);
}

inline void BoxTree::add(Branch& branch, const Item& item) const {
  for (int axis = 0; axis < axes_; ++axis) {
    Interval& bounds = branch.bounds[axis];
    bounds.least = std::min(bounds.least, item.point[axis]);
    bounds.most = std::max(bounds.most, item.point[axis]);
  }
  ++branch.size;
  branch.wanted_whole = false;
}

// Of the levels on which the range divides the leaf, takes the one where it picks the fewest intervals, and
// then the one that has fewest. So a cache is split by head before position, and a prefix stays in one piece.
int BoxTree::choose_axis(const Branch& leaf, const Interval* range) const {
  int candidates[kMaxLevels];
  int count = 0;
  for (int axis = 0; axis < axes_; axis += 2) {
    const auto spread = [&](int each) {
      const Interval bounds = leaf.bounds[each];
      return range[each].contains(bounds) ? 0 : bounds.most - bounds.least;
    };
    const int wider = spread(axis) >= spread(axis + 1) ? axis : axis + 1;
    if (spread(wider) > 0) candidates[count++] = wider;
  }
  if (count == 1) return candidates[0];
  int best = 0;
  std::pair<int, int> fewest{INT32_MAX, 0};
  for (int i = 0; i < count; ++i) {
    const int begin = candidates[i] / 2 * 2;
    Variety picked;
    Variety all;
    for (const Item* item : splitting_) {
      const int64_t* ends = item->point + begin;
      all.add(ends[0], ends[1]);
      if (range[begin].contains(ends[0]) && range[begin + 1].contains(ends[1])) picked.add(ends[0], ends[1]);
    }
    const std::pair<int, int> intervals{picked.count(), all.count()};
    if (intervals < fewest) {
      fewest = intervals;
      best = candidates[i];
    }
  }
  return best;
}

void BoxTree::split(Branch& leaf, const Interval* range) {
  splitting_.clear();
  for (Item* item = leaf.items; item != nullptr; item = item->next) splitting_.push_back(item);
  leaf.axis = choose_axis(leaf, range);
  values_.clear();
  for (const Item* item : splitting_) values_.push_back(item->point[leaf.axis]);
  const Interval wanted = range[leaf.axis];
  const bool cuts_below = wanted.least > leaf.bounds[leaf.axis].least;
  leaf.pivot = find_pivot(values_, cuts_below ? wanted.least : wanted.most + 1);
  leaf.grace = static_cast<int64_t>(leaf.size);
  if (leaf.joined < leaf.size) leaf.joined = 0;

  leaf.lower = branches_.take();
  leaf.upper = branches_.take();
  fill(*leaf.lower, nullptr);
  fill(*leaf.upper, nullptr);
  for (Item* item : splitting_) {
    Branch& side = item->point[leaf.axis] < leaf.pivot ? *leaf.lower : *leaf.upper;
    add(side, *item);
    item->next = std::exchange(side.items, item);
  }
}

// After items below it have been removed. Its join goes, or it would order later tasks after those too.
void BoxTree::shrink(Branch& branch) {
  Branch* const lower = branch.lower;
  Branch* const upper = branch.upper;
  if (lower->size == 0 || upper->size == 0) {
    branch = lower->size == 0 ? *upper : *lower;
    branches_.give_back(lower);
    branches_.give_back(upper);
    return;
  }
  branch.size = lower->size + upper->size;
  branch.joined = 0;
  branch.wanted_whole = false;
  for (int axis = 0; axis < axes_; ++axis) {
    branch.bounds[axis].least = std::min(lower->bounds[axis].least, upper->bounds[axis].least);
    branch.bounds[axis].most = std::max(lower->bounds[axis].most, upper->bounds[axis].most);
  }
}

// Gives back the branches below this one, and returns a list of its items and then `rest`.
BoxTree::Item* BoxTree::take_items(Branch& branch, Item* rest) {
  if (branch.lower == nullptr) {
    Item** end = &branch.items;
    while (*end != nullptr) end = &(*end)->next;
    *end = rest;
    return branch.items;
  }
  for (Branch* side : {branch.upper, branch.lower}) {
    rest = take_items(*side, rest);
    branches_.give_back(side);
  }
  return rest;
}

// Makes it a leaf again, for later searches to split as they need.
void BoxTree::flatten(Branch& branch) {
  if (branch.lower == nullptr) return;
  branch.items = take_items(branch, nullptr);
  branch.lower = branch.upper = nullptr;
}

}  // namespace tilestitch::stitch
