// The caller's arguments to one run: finds them by name, checks them, and knows which overlap.
#pragma once

#include <string_view>
#include <vector>

#include "run/program.h"

namespace tilestitch::run {

// A number, a tensor or, for a tensor of rank 0, both.
struct Binding {
  std::string_view name;
  detail::Number number;
  bool is_tensor = false;
  bool writable = false;
  bool optional = false;  // The program need not ask for it. It receives no output.
  Element element = Element::Float32;
  Region region{};
  std::string_view refusal;  // If set, the error for asking for it.
  bool on_host = false;      // A tensor in the host's memory, which an NPU must be sent.
  // The caller's tensor overlaps another or itself, but a copy has taken the place of one. That is only right
  // while neither is written.
  bool separated = false;
  mutable bool is_in_out = false;  // Set by a run in this process, since one that fails has no result.
  bool is_only_output = false;     // The program's binary says that no argument has this name.
  // On an NPU. A core writes back whole cache lines, so tasks might clash there that would not in fresh
  // memory.
  bool starts_mid_line = false;
  std::string_view write_refusal;  // If set, why it is not writable.
};

// Thrown by a run that wants a separated tensor as an in-out. It has changed nothing of the caller's.
struct Restart {
  size_t binding;
};

inline bool has_contiguous_rows(const Region& region) {
  return region.rank == 0 || region.shape[region.rank - 1] <= 1 || region.stride[region.rank - 1] == 1;
}

class Arguments {
 public:
  // Throws ArgumentError if a name comes twice.
  Arguments(const std::vector<Binding>& bindings, Submitter& submitter);

  // These throw ArgumentError. `is_new` says whether this was the tensor's first declaration.
  Buffer& tensor(std::string_view name, Element element, Buffer::Kind kind, Site site, bool& is_new);
  uint64_t scalar(std::string_view name, Element element, Site site);
  void check_all_used() const;
  std::vector<std::string> used_names() const;

  // A tensor that was given under an output's name, and that the program has not asked for. Null if there is
  // none.
  const Binding* find_receiver(std::string_view name) const;
  // Throws ArgumentError unless it can hold the output. Gives whether tasks can write the output there.
  bool accept_receiver(const Declaration& output);

  // The index of the binding that a declared tensor came from.
  size_t index_of(std::string_view name) const;
  size_t size() const { return bindings_.size(); }
  const Binding& binding(size_t index) const { return bindings_[index]; }

  // The values of the numbers.
  void describe_scalars(GraphCache::Key& key) const;
  // All that a replay takes for granted: names, types, shapes, strides, overlaps, numbers, and what decides
  // whether an output is written in place.
  void describe(GraphCache::Key& key) const;

 private:
  struct Item {
    const Binding* binding;
    size_t group = 0;  // The tensor with the lowest address among those that overlap this one.
    bool overlaps = false;
    bool used = false;
    stitch::Table* table = nullptr;  // Of a group.
    Buffer* buffer = nullptr;
  };

  void find_overlaps();
  size_t position(std::string_view name) const;
  Item& require(std::string_view name, const char* kind, Element element, Site site);
  stitch::Table* table_of(const Item& item);

  const std::vector<Binding>& bindings_;
  Submitter& submitter_;
  std::vector<Item> items_;  // Sorted by name.
};

// Throws ArgumentError: what is to receive an output overlaps another result, or itself.
[[noreturn]] void refuse_shared_output(std::string_view output, std::string_view other);

void describe_layout(const Region& region, GraphCache::Key& key);

}  // namespace tilestitch::run
