#include "run/trace.h"

#include <cstring>

#include <tilestitch/error.h>

#include "schedule/clock.h"

namespace tilestitch::run {
namespace {

// Calls transfer(member) for each member, in the order of the bytes.
template <class AnyTrace, class Transfer>
void for_each_member(AnyTrace& trace, Transfer& transfer) {
  transfer(trace.begin);
  transfer(trace.end);
  transfer(trace.names);
  transfer(trace.cores);
  transfer(trace.tensors);
  transfer(trace.operands);
  transfer(trace.edges);
  transfer(trace.nodes);
  transfer(trace.slices);
  transfer(trace.exchanges.spans);
  transfer(trace.exchanges.messages);
}

struct Clearer {
  void operator()(int64_t& value) const { value = 0; }

  template <class Array>
  void operator()(Array& array) const {
    array.clear();
  }
};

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
    if (count > bytes.size()) throw RunError("the trace from the device is cut short");
    bytes.copy(static_cast<char*>(into), count);
    bytes.remove_prefix(count);
  }

  size_t take_size() {
    size_t size = 0;
    take(&size, sizeof size);
    if (size > bytes.size()) throw RunError("the trace from the device is cut short");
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

void RunTrace::clear() {
  Clearer clearer;
  for_each_member(*this, clearer);
}

void RunTrace::shift(int64_t nanos) {
  const auto move = [nanos](auto& timed) {
    timed.begin += nanos;
    timed.end += nanos;
  };
  move(*this);
  for (Node& node : nodes) node.submitted += nanos;
  for (Slice& slice : slices) move(slice);
  for (ranks::ExchangeLog::Span& span : exchanges.spans) move(span);
}

void RunTrace::name_origins(schedule::Origins& origins) {
  const auto name_of = [this](const std::string& text) {
    if (text.empty()) return kNone;
    names.push_back(text);
    return static_cast<int32_t>(names.size() - 1);
  };
  std::unordered_map<uint64_t, const Node*> first_with;
  for (Node& node : nodes) {
    const auto [first, is_new] = first_with.try_emplace(uint64_t{node.scope} << 32 | node.stack, &node);
    if (!is_new) {
      node.label = first->second->label;
      node.callers = first->second->callers;
      continue;
    }
    const Origin origin = origins.describe(node.scope, node.stack);
    std::string callers;
    for (const std::string& caller : origin.callers) callers += (callers.empty() ? "" : "\n") + caller;
    node.label = name_of(origin.label);
    node.callers = name_of(callers);
  }
}

std::string RunTrace::to_bytes() const {
  Writer writer;
  for_each_member(*this, writer);
  return std::move(writer.bytes);
}

RunTrace RunTrace::from_bytes(std::string_view bytes) {
  RunTrace trace;
  Reader reader{bytes};
  for_each_member(trace, reader);
  return trace;
}

TraceWriter::TraceWriter(RunTrace& trace) : trace_(trace) {
  trace_.begin = schedule::now_nanos();
}

TraceWriter::~TraceWriter() {
  trace_.end = schedule::now_nanos();
}

int32_t TraceWriter::add_name(std::string name) {
  trace_.names.push_back(std::move(name));
  return static_cast<int32_t>(trace_.names.size() - 1);
}

// For text that stays at one address for the whole run.
int32_t TraceWriter::lasting_name(const char* name) {
  const auto [entry, is_new] = name_of_text_.try_emplace(name, 0);
  if (is_new) entry->second = add_name(name);
  return entry->second;
}

void TraceWriter::on_buffer(const Buffer& buffer, bool /*has_values*/) {
  const bool is_scratch = buffer.kind == Buffer::Kind::Scratch;
  const auto scratch_name = [&] {
    const Origin origin = {*buffer.label, {}};
    return "scratch " + std::to_string(scratch_count_++) + " (" + describe(buffer.site) + origin.text() + ")";
  };
  const int32_t name = add_name(is_scratch ? scratch_name() : buffer.name);
  tensor_of_buffer_[&buffer] = static_cast<int32_t>(trace_.tensors.size());
  trace_.tensors.push_back({name, is_scratch, buffer.whole});
}

void* TraceWriter::on_node(const NodeNote& note) {
  if (trace_.nodes.empty()) first_node_ = note.node;
  index_of_node_.resize(note.node - first_node_ + 1);
  index_of_node_.back() = trace_.nodes.size();

  const Task& task = *note.task;
  RunTrace::Node node{};
  node.kernel = task.kernel == nullptr ? RunTrace::kNone : lasting_name(task.kernel->name.c_str());
  node.file = lasting_name(task.file);
  node.line = task.line;
  node.blocks = task.blocks;
  node.label = node.callers = RunTrace::kNone;
  node.scope = task.scope;
  node.stack = task.stack;
  node.is_exchange = schedule::is_exchange(task);
  node.blocks_in_order = task.blocks_in_order;
  node.submitted = schedule::now_nanos();
  node.first_operand = trace_.operands.size();
  node.operand_count = static_cast<uint32_t>(note.operand_count);
  node.first_edge = trace_.edges.size();
  for (size_t i = 0; i < note.operand_count; ++i) {
    const detail::Operand& operand = note.operands[i];
    trace_.operands.push_back(
        {tensor_of_buffer_[&buffer_of(*operand.view)], operand.role, operand.view->region});
  }
  for (size_t i = 0; i < note.edge_count; ++i) {
    const stitch::Edge& edge = note.edges[i];
    if (edge.from < first_node_) continue;  // An explicit edge from an earlier run.
    trace_.edges.push_back({index_of_node_[edge.from - first_node_], edge.access, edge.earlier});
    ++node.edge_count;
  }
  trace_.nodes.push_back(node);
  return nullptr;
}

}  // namespace tilestitch::run
