#include "run/arguments.h"

#include <algorithm>

#include <tilestitch/error.h>

#include "base/suggest.h"
#include "run/layout.h"
#include "run/scalar.h"

namespace tilestitch::run {
namespace {

std::string quoted(std::string_view name) {
  return "'" + std::string(name) + "'";
}

[[noreturn]] void refuse(std::string_view name, Site site, const std::string& reason) {
  throw ArgumentError("argument " + quoted(name) + " (" + run::describe(site) + ") " + reason);
}

void check_element(const Binding& binding, Element element, Site site) {
  // Few arrays can be of these types, so their bytes do as well.
  const bool takes_bytes = element == Element::HiFloat8 || detail::is_packed(element);
  if (binding.element == element || (takes_bytes && binding.element == Element::UInt8)) return;
  refuse(binding.name, site,
         std::string("must hold ") + detail::element_name(element) + ", but it holds " +
             detail::element_name(binding.element) +
             (takes_bytes ? "; convert it first, or pass its bytes as uint8" : "; convert it first"));
}

void check_writable(const Binding& binding, const char* use, Site site) {
  if (binding.writable) return;
  const std::string_view reason =
      binding.write_refusal.empty() ? "it is read-only; pass a writable copy" : binding.write_refusal;
  refuse(binding.name, site, std::string(use) + ", but " + std::string(reason));
}

// Eight characters to a word, since a model has hundreds of long names.
void describe_name(std::string_view name, GraphCache::Key& key) {
  key.push_back(static_cast<int64_t>(name.size()));
  const size_t first = key.size();
  key.resize(first + name.size() / sizeof(int64_t) + 1);
  name.copy(reinterpret_cast<char*>(&key[first]), name.size());
}

}  // namespace

Arguments::Arguments(const std::vector<Binding>& bindings, Submitter& submitter)
    : bindings_(bindings), submitter_(submitter) {
  items_.reserve(bindings.size());
  for (const Binding& binding : bindings) items_.push_back({&binding});
  std::sort(items_.begin(), items_.end(),
            [](const Item& a, const Item& b) { return a.binding->name < b.binding->name; });
  for (size_t i = 1; i < items_.size(); ++i) {
    const std::string_view name = items_[i].binding->name;
    if (name == items_[i - 1].binding->name)
      throw ArgumentError("argument " + quoted(name) + " is given twice");
  }
  find_overlaps();
}

void Arguments::find_overlaps() {
  struct Extent {
    detail::ByteRange range;
    size_t item;
  };
  std::vector<Extent> extents;
  size_t tensors = 0;
  for (size_t i = 0; i < items_.size(); ++i) {
    items_[i].group = i;
    tensors += items_[i].binding->is_tensor ? 1 : 0;
  }
  if (tensors < 2) return;
  extents.reserve(tensors);
  for (size_t i = 0; i < items_.size(); ++i) {
    if (!items_[i].binding->is_tensor) continue;
    const detail::ByteRange range = detail::byte_range(items_[i].binding->region);
    if (range.begin < range.end) extents.push_back({range, i});
  }
  std::sort(extents.begin(), extents.end(), [](const Extent& a, const Extent& b) {
    return std::pair(a.range.begin, a.item) < std::pair(b.range.begin, b.item);
  });
  size_t group = 0;
  int64_t group_end = INT64_MIN;
  for (const Extent& extent : extents) {
    if (extent.range.begin >= group_end) {
      group = extent.item;
    } else {
      items_[extent.item].group = group;
      items_[extent.item].overlaps = items_[group].overlaps = true;
    }
    group_end = std::max(group_end, extent.range.end);
  }
}

size_t Arguments::position(std::string_view name) const {
  const auto is_before = [](const Item& item, std::string_view wanted) {
    return item.binding->name < wanted;
  };
  return static_cast<size_t>(std::lower_bound(items_.begin(), items_.end(), name, is_before) -
                             items_.begin());
}

size_t Arguments::index_of(std::string_view name) const {
  return static_cast<size_t>(items_[position(name)].binding - bindings_.data());
}

Arguments::Item& Arguments::require(std::string_view name, const char* kind, Element element, Site site) {
  const size_t index = position(name);
  if (index < items_.size() && items_[index].binding->name == name) {
    const std::string_view refusal = items_[index].binding->refusal;
    if (!refusal.empty()) throw ArgumentError(std::string(refusal) + " (" + run::describe(site) + ")");
    items_[index].used = true;
    return items_[index];
  }
  std::vector<std::string> unused;
  for (const Item& item : items_) {
    if (!item.used) unused.emplace_back(item.binding->name);
  }
  std::string message = "missing argument " + quoted(name) + ", a " + kind + " of " +
                        detail::element_name(element) + " (" + run::describe(site) + ")";
  if (const std::string* given = nearest(name, unused)) {
    message += "; " + quoted(*given) + " was given: did you mean " + quoted(name) + "?";
  }
  throw ArgumentError(message, ErrorCode::MissingArgument);
}

stitch::Table* Arguments::table_of(const Item& item) {
  stitch::Table*& table = items_[item.group].table;
  if (table != nullptr) return table;
  if (!item.overlaps) return table = submitter_.open_table(&item.binding->region);
  std::vector<Region> regions;
  for (const Item& other : items_) {
    if (other.group == item.group) regions.push_back(other.binding->region);
  }
  return table = submitter_.open_table(regions.data(), regions.size());
}

Buffer& Arguments::tensor(std::string_view name, Element element, Buffer::Kind kind, Site site,
                          bool& is_new) {
  Item& item = require(name, "tensor", element, site);
  const Binding& binding = *item.binding;
  if (!binding.is_tensor) {
    refuse(name, site,
           std::string("must be a tensor of ") + detail::element_name(element) + ", not a number");
  }
  check_element(binding, element, site);
  if (kind == Buffer::Kind::InOut) check_writable(binding, "is updated in place", site);
  is_new = item.buffer == nullptr;
  if (is_new) {
    binding.is_in_out = kind == Buffer::Kind::InOut;
    item.buffer = &submitter_.new_buffer(binding.region, site);
    item.buffer->kind = kind;
    item.buffer->name = name;
    item.buffer->tracked = kind == Buffer::Kind::InOut || item.overlaps;
    item.buffer->table = table_of(item);
  } else if (item.buffer->kind != kind) {
    throw RunError(run::describe(site) + ": " + quoted(name) +
                   " is declared both as an input and as an in-out; use g.inout for both");
  }
  return *item.buffer;
}

uint64_t Arguments::scalar(std::string_view name, Element element, Site site) {
  const Binding& binding = *require(name, "scalar", element, site).binding;
  if (detail::is_storage_only(element))
    refuse(name, site,
           std::string("cannot be a number of type ") + detail::element_name(element) + "; make it a tensor");
  if (binding.number.kind == detail::Number::Kind::None) refuse(name, site, "must be a number, not a tensor");
  const std::optional<uint64_t> word = to_word(binding.number, element);
  if (!word) refuse(name, site, "does not fit: " + describe_misfit(binding.number, element));
  return *word;
}

const Binding* Arguments::find_receiver(std::string_view name) const {
  const size_t index = position(name);
  if (index == items_.size() || items_[index].used) return nullptr;
  const Binding* const binding = items_[index].binding;
  return binding->name == name && binding->is_tensor && !binding->optional ? binding : nullptr;
}

bool Arguments::accept_receiver(const Declaration& output) {
  Item& item = items_[position(output.name)];
  const Region& given = item.binding->region;
  check_element(*item.binding, output.element, output.site);
  if (!std::equal(given.shape, given.shape + given.rank, output.shape.shape,
                  output.shape.shape + output.shape.rank)) {
    refuse(output.name, output.site,
           "receives an output of shape [" + list_extents(output.shape) + "], but its shape is [" +
               list_extents(given) + "]");
  }
  check_writable(*item.binding, "receives an output", output.site);
  item.used = true;
  return !item.overlaps && !item.binding->separated && !item.binding->starts_mid_line && is_row_major(given);
}

void Arguments::check_all_used() const {
  for (const Item& item : items_) {
    if (item.used || item.binding->optional) continue;
    throw ArgumentError("the program takes no argument " + quoted(item.binding->name) + "; " +
                            suggest(item.binding->name, used_names()),
                        ErrorCode::UnusedArgument);
  }
}

void Arguments::describe_scalars(GraphCache::Key& key) const {
  key.reserve(key.size() + 2 * items_.size());
  for (const Item& item : items_) {
    key.push_back(static_cast<int64_t>(item.binding->number.kind));
    key.push_back(static_cast<int64_t>(item.binding->number.bits));
  }
}

void Arguments::describe(GraphCache::Key& key) const {
  describe_scalars(key);
  for (const Item& item : items_) {
    const Binding& binding = *item.binding;
    describe_name(binding.name, key);
    key.insert(key.end(), {binding.is_tensor, binding.writable, binding.optional, binding.separated});
    key.insert(key.end(), {binding.refusal.empty(), binding.starts_mid_line});
    if (!binding.is_tensor) continue;
    key.push_back(static_cast<int64_t>(binding.element));
    key.push_back(static_cast<int64_t>(item.group));
    key.push_back(binding.region.address - items_[item.group].binding->region.address);
    describe_layout(binding.region, key);
  }
}

std::vector<std::string> Arguments::used_names() const {
  std::vector<std::string> names;
  for (const Item& item : items_) {
    if (item.used) names.emplace_back(item.binding->name);
  }
  return names;
}

void refuse_shared_output(std::string_view output, std::string_view other) {
  const std::string fault = output == other ? "its elements overlap each other, as those of a broadcast do"
                                            : "it overlaps " + quoted(other) + ", which is written too";
  throw ArgumentError("argument " + quoted(output) + " receives an output, but " + fault +
                      "; pass memory of its own");
}

void describe_layout(const Region& region, GraphCache::Key& key) {
  key.push_back(region.rank);
  for (int axis = 0; axis < region.rank; ++axis) {
    key.push_back(region.shape[axis]);
    key.push_back(region.stride[axis]);
  }
}

}  // namespace tilestitch::run
