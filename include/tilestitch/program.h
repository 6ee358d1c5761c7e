// What program.cpp includes. A program calls kernels on views of tensors, from one thread.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include <tilestitch/constant.h>
#include <tilestitch/detail/argument_names.h>
#include <tilestitch/tensor.h>

namespace tilestitch {

class Graph;
class Kernel;

namespace detail {

template <class T>
CallArgument call_argument(const Tensor<T>& tensor) {
  return {&tensor._view(), element_of<T>(), {}};
}

template <class T, class = std::enable_if_t<kIsNumber<T>>>
CallArgument call_argument(T number) {
  return {nullptr, Element::Float64, Number::of(number)};
}

// The first argument of a kernel call brings the line, since no default argument can follow a pack.
struct FirstArgument {
  template <class T, class = decltype(call_argument(std::declval<T>()))>
  FirstArgument(const T& value, Site site = Site::here()) : argument(call_argument(value)), site(site) {}

  CallArgument argument;
  Site site;
};

// Whether g.call can tell that two values of this type are the same.
template <class T>
inline constexpr bool kComparable = kIsNumber<T> || std::is_same_v<T, Kernel>;
template <class T>
inline constexpr bool kComparable<Tensor<T>> = true;

template <class Function, class... Arguments>
constexpr bool can_record() {
  constexpr bool kHasNoCaptures = std::is_empty_v<Function> || std::is_pointer_v<Function>;
  // Nested, so that a generic lambda is not tried with arguments that it was never meant for.
  if constexpr (kHasNoCaptures && (kComparable<Arguments> && ...)) {
    if constexpr (std::is_invocable_v<Function&, Graph&, const Arguments&...>) {
      return std::is_void_v<std::invoke_result_t<Function&, Graph&, const Arguments&...>>;
    }
  }
  return false;
}

}  // namespace detail

// Calling it submits one task and returns at once.
class Kernel {
 public:
  // The same kernel, run as n blocks.
  Kernel blocks(int64_t n) const { return Kernel(runtime_, handle_, n); }

  template <class... Rest>
  void operator()(detail::FirstArgument first, const Rest&... rest) const {
    // Field by field, because loading the whole of what was just stored in parts would stall.
    const auto& [view, element, number] = first.argument;
    const detail::CallArgument arguments[] = {{view, element, {number.kind, number.bits}},
                                              detail::call_argument(rest)...};
    (*runtime_)->call_kernel(handle_, blocks_, arguments, 1 + sizeof...(Rest), first.site);
  }

  void operator()(detail::Site site = detail::Site::here()) const {
    (*runtime_)->call_kernel(handle_, blocks_, nullptr, 0, site);
  }

 private:
  friend class Graph;

  Kernel(detail::RuntimeApi* const* runtime, const detail::KernelHandle* handle, int64_t blocks)
      : runtime_(runtime), handle_(handle), blocks_(blocks) {}

  detail::RuntimeApi* const* runtime_;  // Indirect, so that a kernel may be kept in a static.
  const detail::KernelHandle* handle_;
  int64_t blocks_;
};

// While it lives, or one that was opened within it, tasks and scratch carry its text.
class [[nodiscard]] Label {
 public:
  Label(const Label&) = delete;
  Label& operator=(const Label&) = delete;
  ~Label() {
    if (innermost_ == nullptr) return;
    Label* inner = *innermost_;
    if (inner == this) {
      *innermost_ = outer_;
      for (; open_ > 0; --open_) runtime_->close_label();
      return;
    }
    while (inner->outer_ != this) inner = inner->outer_;
    inner->outer_ = outer_;
    inner->open_ += open_;
  }

 private:
  friend class Graph;

  Label(detail::RuntimeApi* runtime, Label*& innermost)
      : runtime_(runtime), innermost_(&innermost), outer_(innermost) {
    innermost = this;
  }

  detail::RuntimeApi* runtime_;
  Label** innermost_;  // The graph's. Null for a static label, once its run has ended.
  Label* outer_;
  int open_ = 1;  // Itself, and those around it that have ended before it.
};

class Graph {
 public:
  using Site = detail::Site;

  explicit Graph(detail::RuntimeApi* runtime) : runtime_(runtime) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() {
    for (Label* label = innermost_; label != nullptr; label = label->outer_) label->innermost_ = nullptr;
  }

  // The caller's tensor, which no kernel may write.
  template <class T>
  [[gnu::always_inline]] Tensor<T> input(std::string_view name, Site site = Site::here()) {
    detail::record_name<detail::NameKind::Argument>(name.data(), name.size());
    return Tensor<T>(runtime_->argument(name, detail::element_of<T>(), detail::Role::In, site));
  }

  // The caller's tensor, updated in place.
  template <class T>
  [[gnu::always_inline]] Tensor<T> inout(std::string_view name, Site site = Site::here()) {
    detail::record_name<detail::NameKind::Argument>(name.data(), name.size());
    detail::record_name<detail::NameKind::InOut>(name.data(), name.size());
    return Tensor<T>(runtime_->argument(name, detail::element_of<T>(), detail::Role::InOut, site));
  }

  template <class T>
  [[gnu::always_inline]] T scalar(std::string_view name, Site site = Site::here()) {
    detail::record_name<detail::NameKind::Argument>(name.data(), name.size());
    const uint64_t word = runtime_->scalar(name, detail::element_of<T>(), site);
    return load<T>(&word);
  }

  // Unless the condition holds, ends the run with an ArgumentError: for arguments of the wrong shape.
  void require(bool condition, std::string_view message, Site site = Site::here()) {
    if (!condition) runtime_->refuse(message, site);
  }

  // A result, filled with zeros.
  template <class T>
  [[gnu::always_inline]] Tensor<T> output(std::string_view name, const Shape& shape,
                                          Site site = Site::here()) {
    detail::record_name<detail::NameKind::Output>(name.data(), name.size());
    return Tensor<T>(runtime_->output(name, detail::element_of<T>(), shape._region(sizeof(T)), site));
  }

  // Scratch. Its memory returns when no view of it is left and its tasks have ended.
  template <class T>
  Tensor<T> temp(const Shape& shape, Site site = Site::here()) {
    return Tensor<T>(runtime_->scratch(shape._region(sizeof(T)), /*zeroed=*/false, site));
  }

  template <class T>
  Tensor<T> zeros(const Shape& shape, Site site = Site::here()) {
    return Tensor<T>(runtime_->scratch(shape._region(sizeof(T)), /*zeroed=*/true, site));
  }

  [[gnu::always_inline]] Kernel kernel(std::string_view name, Site site = Site::here()) {
    detail::record_name<detail::NameKind::Kernel>(name.data(), name.size());
    return Kernel(runtime_->current(), runtime_->kernel(name, site), 1);
  }

  // auto scope = g.label("layer 3"); names what follows in errors, graphs, traces and the report. Labels
  // nest.
  Label label(std::string_view text, Site site = Site::here()) {
    runtime_->open_label(text, site);
    return Label(runtime_, innermost_);
  }

  // The value of a one-element view, once its writers have ended. Nothing else is waited for.
  template <class T>
  T read(const Tensor<T>& view, Site site = Site::here()) {
    if (view.size() != 1) detail::fail(site, "read: the view has %" PRId64 " elements, not 1", view.size());
    const detail::Operand operand{&view._view(), detail::Role::In};
    detail::Submission submission;
    submission.operands = &operand;
    submission.operand_count = 1;
    submission.site = site;
    runtime_->wait(submission);
    return load<T>(reinterpret_cast<const void*>(view._view().region.address));
  }

  // The same as function(g, arguments...). A function that has no captures, returns nothing and takes only
  // tensors, numbers and kernels is recorded, and not run again for like arguments.
  template <class Function, class... Arguments>
  decltype(auto) call(Function function, Arguments&&... arguments) {
    if constexpr (detail::can_record<Function, std::decay_t<Arguments>...>()) {
      call_recorded<Function, std::decay_t<Arguments>...>(function, arguments...);
    } else {
      return function(*this, std::forward<Arguments>(arguments)...);
    }
  }

  // This process's place in its group, and the group's size. With no group they are 0 and 1.
  int rank() const { return group().rank(); }
  int ranks() const { return group().ranks(); }

  // These and the collectives are tasks that hold no core. Between two ranks, they match in the order
  // written.
  template <class T>
  void send(const Tensor<T>& view, int64_t to, Site site = Site::here()) {
    exchange(detail::ExchangeKind::Send, view, view, to, site);
  }

  template <class T>
  void receive(const Tensor<T>& view, int64_t from, Site site = Site::here()) {
    exchange(detail::ExchangeKind::Receive, view, view, from, site);
  }

  // The sum over the ranks, in place. Every rank gets the same bits.
  template <class T>
  void all_reduce(const Tensor<T>& view, Site site = Site::here()) {
    exchange(detail::ExchangeKind::AllReduce, view, view, 0, site);
  }

  template <class T>
  void broadcast(const Tensor<T>& view, int64_t root, Site site = Site::here()) {
    exchange(detail::ExchangeKind::Broadcast, view, view, root, site);
  }

  // The first axis of `whole`, `to` and `from` is divided among the ranks, in order.
  template <class T>
  void all_gather(const Tensor<T>& whole, const Tensor<T>& part, Site site = Site::here()) {
    exchange(detail::ExchangeKind::AllGather, whole, part, 0, site);
  }

  template <class T>
  void reduce_scatter(const Tensor<T>& part, const Tensor<T>& whole, Site site = Site::here()) {
    exchange(detail::ExchangeKind::ReduceScatter, part, whole, 0, site);
  }

  template <class T>
  void all_to_all(const Tensor<T>& to, const Tensor<T>& from, Site site = Site::here()) {
    exchange(detail::ExchangeKind::AllToAll, to, from, 0, site);
  }

  // Zeroed scratch that every rank makes, and that the others' kernels reach through view.on(rank). It waits
  // for all earlier tasks, and for the other ranks. Kernels that take such memory keep their written order.
  template <class T>
  Tensor<T> symmetric(const Shape& shape, Site site = Site::here()) {
    return Tensor<T>(group().symmetric(shape._region(sizeof(T)), detail::element_of<T>(), site));
  }

  detail::RuntimeApi& _runtime() const {
    detail::record_any_name<detail::NameKind::Argument>();
    detail::record_any_name<detail::NameKind::InOut>();
    detail::record_any_name<detail::NameKind::Output>();
    detail::record_any_name<detail::NameKind::Kernel>();
    return *runtime_;
  }

 private:
  detail::RuntimeApi& group() const {
    detail::record_any_name<detail::NameKind::Group>();
    return *runtime_;
  }

  template <class T>
  void exchange(detail::ExchangeKind kind, const Tensor<T>& to, const Tensor<T>& from, int64_t peer,
                Site site) {
    group().exchange(kind, to._view(), from._view(), detail::element_of<T>(), peer, site);
  }

  template <class T>
  static T load(const void* address) {
    T value;
    std::memcpy(static_cast<void*>(&value), address, sizeof(T));
    return value;
  }

  template <class T>
  static void describe(const T& value, detail::CallArgument*& next) {
    if constexpr (std::is_same_v<T, Kernel>) {
      *next++ = detail::call_argument(reinterpret_cast<uintptr_t>(value.handle_));
      *next++ = detail::call_argument(value.blocks_);
    } else {
      *next++ = detail::call_argument(value);
    }
  }

  template <class Function, class... Arguments>
  void call_recorded(Function& function, const Arguments&... arguments) {
    static char type;
    detail::CallArgument described[2 * sizeof...(Arguments) + 1];
    detail::CallArgument* next = described;
    (describe(arguments, next), ...);

    auto closure = [&] { function(*this, arguments...); };
    const auto run = [](void* bound) { (*static_cast<decltype(closure)*>(bound))(); };
    detail::Body body{&type, nullptr, described, static_cast<uint32_t>(next - described), run, &closure};
    if constexpr (std::is_pointer_v<Function>) body.function = reinterpret_cast<const void*>(function);
    runtime_->call_body(body);
  }

  detail::RuntimeApi* runtime_;
  Label* innermost_ = nullptr;
};

}  // namespace tilestitch

// TILESTITCH_PROGRAM(ts::Graph& g) { ... }, once in program.cpp.
#define TILESTITCH_PROGRAM(...)                                                                        \
  extern "C" TILESTITCH_API const uint32_t tilestitch_program_abi = ::tilestitch::detail::kAbiVersion; \
  [[gnu::noinline]] static void tilestitch_program_body(__VA_ARGS__);                                  \
  extern "C" TILESTITCH_API void tilestitch_program(::tilestitch::detail::RuntimeApi* runtime) {       \
    TILESTITCH_DETAIL_RECORD("", );                                                                    \
    ::tilestitch::Graph graph(runtime);                                                                \
    tilestitch_program_body(graph);                                                                    \
  }                                                                                                    \
  static void tilestitch_program_body(__VA_ARGS__)
