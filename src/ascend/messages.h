// What the host asks of the AICPU runtime, and what it gets back. Both sides are built from the same sources
// for little-endian LP64 machines, so plain structures travel as their bytes.
#pragma once

#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

#include <tilestitch/error.h>

#include "ascend/bootstrap.h"
#include "device/chips.h"
#include "run/inspector.h"
#include "run/run.h"

namespace tilestitch::ascend {

inline constexpr char kRunOp[] = "tilestitch_run";

// In device memory, for as long as the program is loaded.
struct ProgramImage {
  std::string library;  // Empty for a kernel alone.
  std::vector<schedule::Kernel> kernels;
  std::vector<run::AbsentKernel> absent_kernels;
  bool replay = false;
};

struct RunSettings {
  uint64_t board;
  uint64_t run;
  ChipId chip;
  uint32_t clusters;
  int64_t timeout_nanos;  // For one task; 0 for none.
  bool serial;
  bool deterministic;
  bool keeps_trace;
  bool outlines;
};

// The arguments of the launch. The runtime makes a context or loads a program when it first sees its id.
struct AicpuRequest {
  RunSettings settings{};
  uint64_t context = 0;
  uint64_t program = 0;
  DeviceBytes image{};
  std::vector<run::Binding> bindings;
  run::Inspection inspection;
  ranks::Place place = {};       // With no routes, the run is alone.
  std::vector<uint64_t> closed;  // Ids that will not come again.
};

// Outputs stay where they are until the context's next run.
struct AicpuReply {
  enum class Outcome : uint8_t { Done, Restart, BadArgument, AbsentKernel, Failed };

  Outcome outcome = Outcome::Done;
  std::string error;
  ErrorCode code = ErrorCode::Other;
  std::string unfinished;  // The tasks that were left on their cores.
  run::RunResult result;
  run::Restart restart{};
  std::vector<uint64_t> unused_chunks;
  std::string trace;
  std::vector<run::TaskDump> dumps;
};

inline ErrorCode code_of(const std::exception& error) {
  if (const auto* own = dynamic_cast<const Error*>(&error)) return own->code();
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? ErrorCode::OutOfMemory : ErrorCode::Other;
}

// Passes a value through an Encoder or a Decoder: by its members if it holds pointers, or else by its bytes.
template <class Coder, class T>
void transfer(Coder& coder, T& value) {
  const auto members = [&](auto&... member) { (transfer(coder, member), ...); };
  if constexpr (std::is_same_v<T, ProgramImage>) {
    members(value.library, value.kernels, value.absent_kernels, value.replay);
  } else if constexpr (std::is_same_v<T, run::AbsentKernel>) {
    members(value.name, value.reason);
  } else if constexpr (std::is_same_v<T, schedule::Kernel>) {
    members(value.name, value.signature, value.cube, value.vector, value.moves_tiles);
  } else if constexpr (std::is_same_v<T, AicpuRequest>) {
    members(value.settings, value.context, value.program, value.image, value.bindings, value.inspection,
            value.place, value.closed);
  } else if constexpr (std::is_same_v<T, ranks::Place>) {
    members(value.rank, value.run, value.routes);
  } else if constexpr (std::is_same_v<T, run::Inspection>) {
    members(value.stops_at_nan, value.dumped_tasks);
  } else if constexpr (std::is_same_v<T, run::TaskDump>) {
    members(value.task, value.description, value.arguments);
  } else if constexpr (std::is_same_v<T, run::DumpedArgument>) {
    members(value.element, value.region, value.is_tensor, value.before, value.after);
  } else if constexpr (std::is_same_v<T, run::Binding>) {
    members(value.name, value.refusal, value.number, value.is_tensor, value.writable, value.optional,
            value.separated, value.is_only_output, value.starts_mid_line, value.write_refusal, value.element,
            value.region);
  } else if constexpr (std::is_same_v<T, AicpuReply>) {
    members(value.outcome, value.error, value.code, value.unfinished, value.result, value.restart,
            value.unused_chunks, value.trace, value.dumps);
  } else if constexpr (std::is_same_v<T, run::RunResult>) {
    members(value.tensors, value.outline, value.tasks, value.edges, value.reused, value.replayed);
  } else if constexpr (std::is_same_v<T, run::RunResult::Outline>) {
    members(value.tensors, value.used_arguments, value.is_whole);
  } else if constexpr (std::is_same_v<T, run::RunResult::Tensor>) {
    members(value.name, value.element, value.region, value.binding);
  } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>) {
    coder.text(value);
  } else {
    static_assert(std::is_trivially_copyable_v<T>);
    coder.plain(&value, sizeof value);
  }
}

// A decoded vector grows by one item at a time, so a damaged count cannot ask for much memory.
template <class Coder, class T>
void transfer(Coder& coder, std::vector<T>& items) {
  uint64_t count = items.size();
  transfer(coder, count);
  for (uint64_t i = 0; i < count; ++i) transfer(coder, i < items.size() ? items[i] : items.emplace_back());
}

struct Encoder {
  std::string bytes;

  void plain(const void* from, size_t size) { bytes.append(static_cast<const char*>(from), size); }

  void text(std::string_view text) {
    const uint64_t size = text.size();
    plain(&size, sizeof size);
    bytes += text;
  }
};

// The bytes start with their own size, since an op is not told the size of its arguments.
template <class T>
std::string encode(T& message) {
  Encoder encoder{std::string(sizeof(uint64_t), '\0')};
  transfer(encoder, message);
  const uint64_t size = encoder.bytes.size();
  std::memcpy(encoder.bytes.data(), &size, sizeof size);
  return std::move(encoder.bytes);
}

inline uint64_t encoded_size(const void* bytes) {
  uint64_t size = 0;
  std::memcpy(&size, bytes, sizeof size);
  return size;
}

// A kernel's stray store can damage a message, so sizes are checked. Views point into the bytes.
struct Decoder {
  std::string_view bytes;

  void plain(void* to, size_t size) { take(size).copy(static_cast<char*>(to), size); }

  template <class Text>
  void text(Text& text) {
    text = take(encoded_size(take(sizeof(uint64_t)).data()));
  }

  std::string_view take(uint64_t size) {
    if (size > bytes.size()) throw RunError("a message between the host and the AICPU is damaged");
    const std::string_view taken = bytes.substr(0, size);
    bytes.remove_prefix(size);
    return taken;
  }
};

template <class T>
T decode(std::string_view bytes) {
  Decoder decoder{bytes};
  decoder.take(sizeof(uint64_t));
  T message;
  transfer(decoder, message);
  return message;
}

}  // namespace tilestitch::ascend
