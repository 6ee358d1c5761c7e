#include "schedule/journal.h"

#include <cstring>

#include <tilestitch/error.h>

#include "schedule/clock.h"

namespace tilestitch::schedule {
namespace {

// Calls transfer(member) for each member, in the order of the bytes.
template <class AnyJournal, class Transfer>
void for_each_member(AnyJournal& journal, Transfer& transfer) {
  transfer(journal.begin);
  transfer(journal.end);
  transfer(journal.names);
  transfer(journal.cores);
  transfer(journal.tensors);
  transfer(journal.operands);
  transfer(journal.edges);
  transfer(journal.nodes);
  transfer(journal.slices);
}

struct Writer {
  std::string bytes;

  void operator()(int64_t value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); }

  void operator()(const std::vector<std::string>& texts) {
    (*this)(static_cast<int64_t>(texts.size()));
    for (const std::string& text : texts) (*this)(text);
  }

  template <class Array>
  void operator()(const Array& array) {
    (*this)(static_cast<int64_t>(array.size()));
    bytes.append(reinterpret_cast<const char*>(array.data()), array.size() * sizeof array[0]);
  }
};

struct Reader {
  std::string_view bytes;

  void take(void* into, size_t count) {
    if (count > bytes.size()) throw RunError("the journal from the device is cut short");
    bytes.copy(static_cast<char*>(into), count);
    bytes.remove_prefix(count);
  }

  size_t take_size() {
    size_t size = 0;
    take(&size, sizeof size);
    if (size > bytes.size()) throw RunError("the journal from the device is cut short");
    return size;
  }

  void operator()(int64_t& value) { take(&value, sizeof value); }

  void operator()(std::vector<std::string>& texts) {
    texts.resize(take_size());
    for (std::string& text : texts) (*this)(text);
  }

  template <class Array>
  void operator()(Array& array) {
    array.resize(take_size());
    take(array.data(), array.size() * sizeof array[0]);
  }
};

}  // namespace

std::string Journal::to_bytes() const {
  Writer writer;
  for_each_member(*this, writer);
  return std::move(writer.bytes);
}

Journal Journal::from_bytes(std::string_view bytes) {
  Journal journal;
  Reader reader{bytes};
  for_each_member(journal, reader);
  return journal;
}

JournalWriter::JournalWriter(Journal& journal) : journal_(journal) {
  journal_.begin = now_nanos();
}

JournalWriter::~JournalWriter() {
  journal_.end = now_nanos();
}

int32_t JournalWriter::add_name(std::string name) {
  journal_.names.push_back(std::move(name));
  return static_cast<int32_t>(journal_.names.size() - 1);
}

// For text that stays at one address for the whole run.
int32_t JournalWriter::lasting_name(const char* name) {
  const auto [entry, is_new] = name_of_text_.try_emplace(name, 0);
  if (is_new) entry->second = add_name(name);
  return entry->second;
}

void JournalWriter::on_buffer(const Buffer& buffer, bool /*has_values*/) {
  const bool is_scratch = buffer.kind == Buffer::Kind::Scratch;
  const int32_t name =
      add_name(is_scratch ? "scratch " + std::to_string(scratch_count_++) + " (" + describe(buffer.site) + ")"
                          : buffer.name);
  tensor_of_buffer_[&buffer] = static_cast<int32_t>(journal_.tensors.size());
  journal_.tensors.push_back({name, buffer.whole});
}

void* JournalWriter::on_node(const NodeNote& note) {
  if (journal_.nodes.empty()) first_node_ = note.node;
  index_of_node_.resize(note.node - first_node_ + 1);
  index_of_node_.back() = journal_.nodes.size();

  const Task& task = *note.task;
  Journal::Node node{};
  node.kernel = task.kernel == nullptr ? Journal::kNone : lasting_name(task.kernel->name.c_str());
  node.file = lasting_name(task.file);
  node.line = task.line;
  node.blocks = task.blocks;
  node.submitted = now_nanos();
  node.first_operand = journal_.operands.size();
  node.operand_count = static_cast<uint32_t>(note.operand_count);
  node.first_edge = journal_.edges.size();
  for (size_t i = 0; i < note.operand_count; ++i) {
    const detail::Operand& operand = note.operands[i];
    journal_.operands.push_back(
        {tensor_of_buffer_[&buffer_of(*operand.view)], operand.role, operand.view->region});
  }
  for (size_t i = 0; i < note.edge_count; ++i) {
    const stitch::Edge& edge = note.edges[i];
    if (edge.from < first_node_) continue;  // An explicit edge from an earlier run.
    journal_.edges.push_back({index_of_node_[edge.from - first_node_], edge.access, edge.earlier});
    ++node.edge_count;
  }
  journal_.nodes.push_back(node);
  return nullptr;
}

}  // namespace tilestitch::schedule
