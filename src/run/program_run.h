// One run, as its program sees it.
#pragma once

#include <set>

#include "run/run.h"

namespace tilestitch::run {

class ProgramRun final : public detail::RuntimeApi {
 public:
  ProgramRun(Runtime& runtime, Program& program, const std::vector<Binding>& bindings,
             const Options& options);

  RunResult run();

  detail::TensorView argument(std::string_view name, Element element, detail::Role role, Site site) override;
  uint64_t scalar(std::string_view name, Element element, Site site) override;
  detail::TensorView output(std::string_view name, Element element, const Region& shape, Site site) override;
  detail::TensorView scratch(const Region& shape, bool zeroed, Site site) override;
  detail::TensorView adopt(const Region& memory, Site site) override;
  void release(detail::Handle* handle) noexcept override;
  const Kernel* kernel(std::string_view name, Site site) override;
  detail::RuntimeApi* const* current() override { return &program_.runtime; }
  const Kernel* combine(const Kernel* cube, const Kernel* vector0, const Kernel* vector1) override;
  int clusters() override { return runtime_.cores->clusters(); }
  void call_kernel(const Kernel* kernel, int64_t blocks, const detail::CallArgument* arguments,
                   uint32_t count, Site site) override;
  void call_body(const detail::Body& body) override;
  detail::TaskId submit(const detail::Submission& submission) override;
  void wait(const detail::Submission& submission) override;
  void refresh(const void* address, size_t bytes) override { runtime_.memory->refresh(address, bytes); }
  void poll() override;
  [[noreturn]] void refuse(std::string_view message, Site site) override;
  void open_label(std::string_view text, Site site) override;
  void close_label() noexcept override;
  int rank() override;
  int ranks() override;
  void exchange(ranks::Kind kind, const detail::TensorView& to, const detail::TensorView& from,
                Element element, int64_t peer, Site site) override;
  detail::TensorView symmetric(const Region& shape, Element element, Site site) override;
  detail::TensorView view_on(const detail::TensorView& view, int64_t rank, Site site) override;

 private:
  // Each call from the program does its work through this.
  template <class Action>
  auto serve(Site site, const Action& action) {
    const auto inside = DepthScope::runtime(invoker_.depth);
    last_site_ = site;
    try {
      if (reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) < invoker_.stack_floor) refuse_depth();
      if (submitter_.broken()) throw Cancelled{};
      return action();
    } catch (const std::bad_alloc&) {
      submitter_.break_down();
      throw Cancelled{};
    }
  }

  [[noreturn, gnu::cold]] void refuse_depth() const;
  void submit_all();
  void compare_scalars();
  bool is_worth_recording(GraphCache& cache, const GraphCache::Key& key) const;
  void enter_program();
  void call_user_code(void (*code)(void*), void* argument);
  void give_up_capture();
  bool is_unwinding() const;
  void run_body(const detail::Body& body);
  void submit_call(const Kernel& kernel, int64_t blocks, const detail::CallArgument* arguments,
                   uint32_t count, Site site);
  static void check_operands(const detail::Submission& submission);
  void submit_exchange(const ranks::Call& call, const detail::TensorView& to, const detail::TensorView& from,
                       Site site);
  const Kernel& exchange_kernel(const ranks::Call& call, const detail::Submission& submission);
  Buffer& add_copy(SymmetricMemory::Slot& slot, int rank, Region whole, Site site);
  void meet_at_end();
  bool can_capture(const detail::Body& body) const;
  void replay(GraphCache::Entry& entry);
  static Region packed(Region shape, Site site);
  void declare(Buffer& buffer, Element element);
  void add_result(const Buffer& buffer, Element element, size_t binding);
  void add_in_out(const Buffer& buffer, Element element);
  void* place_output(const Buffer& buffer, Element element);
  void find_late_receivers();
  void check_apart(const std::string& name, bool is_output) const;
  void receive_later(const Declaration& output);
  void deliver_outputs();
  Buffer& outlined_scratch(Site site);
  void call_alone();
  [[noreturn]] void end_outline();
  void describe_call(const detail::Body& body);
  void fail(std::exception_ptr failure);
  std::string describe_own_failure() const;
  [[noreturn]] void report(const std::exception_ptr& failure) const;

  Runtime& runtime_;
  Program& program_;
  RuntimeDepth unwatched_depth_{0};
  Invoker unguarded_{unwatched_depth_};
  Invoker& invoker_;
  Inspector* const inspector_;
  const bool outlines_;
  const ranks::Place* const group_;
  ranks::WindowSource* const windows_;
  Submitter submitter_;
  Arguments arguments_;
  RunResult result_;
  std::set<std::string> result_names_;     // Only once there are two.
  std::vector<Declaration> declarations_;  // Kept only for replay.
  std::vector<Declaration> received_;      // Outputs to be copied to the caller's tensors.
  std::vector<Declaration> unsettled_;     // Outputs whose name the program may yet ask for as an argument.
  Buffer* outlined_scratch_ = nullptr;
  size_t adopted_ = 0;
  Site last_site_{"program.cpp", 0};
  schedule::StackId stack_ = 0;  // During a kernel call.

  // The innermost scope that an exception has closed, and the last site then. If the program has called the
  // runtime since, it has caught that exception.
  struct Unwound {
    schedule::ScopeId scope;
    Site site;
  };
  std::optional<Unwound> unwound_;
  std::exception_ptr own_failure_;  // The program's, rather than a task's.
  bool has_new_scalars_ = false;
  GraphCache::Key key_;
  std::vector<const detail::TensorView*> bases_;
};

}  // namespace tilestitch::run
