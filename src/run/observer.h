// Watches a run being submitted: the trace does, and the checker. Calls come from the submitting thread.
#pragma once

#include <vector>

#include "ranks/exchange/log.h"
#include "run/buffer.h"

namespace tilestitch::run {

struct NodeNote {
  Node node;
  const Task* task;  // Not yet published.
  const detail::Operand* operands;
  size_t operand_count;
  // Edge::access indexes `operands`. A join has the operands of the task that made it necessary.
  const stitch::Edge* edges;
  size_t edge_count;
};

class Observer {
 public:
  virtual ~Observer() = default;

  // The Buffer object is used again for other memory once its views are gone.
  virtual void on_buffer(const Buffer& buffer, bool has_values) = 0;

  // For each node except those that only return scratch. At most one observer may return an attachment,
  // which the device then finds in the task's extras.
  virtual void* on_node(const NodeNote& note) = 0;

  // The program submits nothing more until the last node has ended.
  virtual void on_wait() {}

  // All ranks have made a symmetric tensor. Its addresses are by rank, and 0 for one of another host.
  virtual void on_symmetric(const std::vector<uint64_t>& /*addresses*/, int64_t /*bytes*/, Site /*site*/) {}

  // On any thread, before the exchange has touched its views. It may throw RunError.
  virtual void on_exchange_begin(const Task& /*task*/) {}

  // When a run that could have exchanges has ended. One observer may take the log.
  virtual void on_exchanges(ranks::ExchangeLog& /*log*/) {}
};

using Observers = std::vector<Observer*>;

}  // namespace tilestitch::run
