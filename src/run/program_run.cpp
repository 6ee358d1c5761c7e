#include "run/program_run.h"

#include <utility>

#include <tilestitch/error.h>

#include "run/capture/graph_capture.h"

namespace tilestitch::run {

using detail::TensorView;

size_t output_bytes(const Region& region) {
  return static_cast<size_t>(std::max<int64_t>(1, detail::element_count(region) * region.element_bytes));
}

RunResult execute(Runtime& runtime, Program& program, const std::vector<Binding>& bindings,
                  const Options& options) {
  return ProgramRun(runtime, program, bindings, options).run();
}

ProgramRun::ProgramRun(Runtime& runtime, Program& program, const std::vector<Binding>& bindings,
                       const Options& options)
    : runtime_(runtime),
      program_(program),
      invoker_(options.invoker != nullptr ? *options.invoker : unguarded_),
      inspector_(options.inspector),
      outlines_(options.outlines),
      group_(options.group),
      windows_(options.windows),
      submitter_(runtime, program.origins, options.observers, options.deterministic),
      arguments_(bindings, submitter_) {}

RunResult ProgramRun::run() {
  if (program_.runtime == nullptr) {
    for (Kernel& kernel : program_.kernels) kernel.origins = &program_.origins;
  }
  program_.runtime = this;
  program_.origins.begin_run(__builtin_frame_address(0));
  runtime_.cores->begin_run(program_.task_nanos);
  try {
    serve(last_site_, [this] {
      if (group_ != nullptr && !outlines_) submitter_.join(*group_);
      submit_all();
      meet_at_end();
    });
  } catch (const Cancelled&) {
    // The scheduler has the cause.
  } catch (...) {
    fail(std::current_exception());
  }
  submitter_.finish();
  result_.tasks = submitter_.tasks();
  result_.edges = submitter_.edges();
  result_.reused = submitter_.reused();
  if (submitter_.broken()) {
    program_.runs.clear();
    program_.calls.clear();
    program_.edge_cache.reset();
  }
  program_.task_nanos = runtime_.cores->end_run();

  if (outlines_) {
    result_.outline.tensors = std::exchange(result_.tensors, {});
    result_.outline.used_arguments = arguments_.used_names();
  }
  if (const std::exception_ptr failure = runtime_.scheduler.take_failure()) {
    for (const RunResult::Tensor& tensor : result_.tensors) {
      if (tensor.binding != RunResult::kNew) continue;
      runtime_.memory->release(reinterpret_cast<void*>(tensor.region.address), output_bytes(tensor.region));
    }
    report(failure);
  }
  deliver_outputs();
  return std::move(result_);
}

void ProgramRun::fail(std::exception_ptr failure) {
  own_failure_ = failure;
  runtime_.scheduler.fail(std::move(failure));
}

bool ProgramRun::is_unwinding() const {
  return unwound_ && unwound_->site.file == last_site_.file && unwound_->site.line == last_site_.line;
}

// Such as " (called from program.cpp:40, in 'layer 3')".
std::string ProgramRun::describe_own_failure() const {
  const Origin origin =
      program_.origins.describe(is_unwinding() ? unwound_->scope : submitter_.scope(), stack_);
  if (!origin.callers.empty()) return " (called" + origin.text() + ")";
  return origin.label.empty() ? "" : " (in '" + origin.label + "')";
}

// The program's own exceptions do not get out: their code goes away when it is unloaded.
void ProgramRun::report(const std::exception_ptr& failure) const {
  const std::string where = last_site_.line == 0 ? "program.cpp" : "after " + describe(last_site_);
  const auto origin = [&] { return failure == own_failure_ ? describe_own_failure() : ""; };
  try {
    std::rethrow_exception(failure);
  } catch (const ArgumentError& error) {
    throw ArgumentError(error.what() + origin(), error.code());
  } catch (const RunError& error) {
    if (failure != own_failure_ || error.code() == ErrorCode::Interrupted) throw;
    throw RunError(error.what() + origin(), error.code());
  } catch (const Error&) {
    throw;
  } catch (const Restart&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw RunError(where +
                       ": out of memory, in the program or in ordering its tasks; raise the process's limit, "
                       "or use fewer and larger views",
                   ErrorCode::OutOfMemory);
  } catch (const detail::ProgramError& error) {
    throw RunError(describe(error.site) + ": " + error.text + origin());
  } catch (...) {
    throw RunError(where + ": the program " + schedule::describe_current_exception() + origin(),
                   ErrorCode::Exception);
  }
}

void ProgramRun::refuse_depth() const {
  throw RunError(describe(last_site_) + ": the program " + schedule::kStackOverflowText, ErrorCode::Crash);
}

void ProgramRun::submit_all() {
  if (program_.entry == nullptr) return call_alone();
  if (outlines_) return enter_program();
  compare_scalars();
  if (!program_.replay || inspector_ != nullptr) return enter_program();
  GraphCache::Key key;
  arguments_.describe(key);
  if (GraphCache::Entry* known = program_.runs.find(key)) {
    return known->graph ? replay(*known) : enter_program();
  }
  if (!is_worth_recording(program_.runs, key)) return enter_program();
  GraphCapture capture(submitter_);
  enter_program();
  program_.runs.add(key, {capture.finish(), std::move(declarations_), received_});
}

void ProgramRun::compare_scalars() {
  key_.clear();
  arguments_.describe_scalars(key_);
  has_new_scalars_ = program_.scalars && key_ != *program_.scalars;
  program_.scalars = key_;
  if (has_new_scalars_) program_.calls.clear();
}

bool ProgramRun::is_worth_recording(GraphCache& cache, const GraphCache::Key& key) const {
  return !has_new_scalars_ || cache.is_worth_adding(key);
}

void ProgramRun::call_user_code(void (*code)(void*), void* argument) {
  submitter_.check_cancelled();
  if (std::exception_ptr failure = invoker_.call(code, argument)) {
    fail(std::move(failure));
    throw Cancelled{};
  }
}

void ProgramRun::give_up_capture() {
  if (submitter_.capture != nullptr) submitter_.capture->give_up();
}

void ProgramRun::enter_program() {
  // Such runs come again and again, and cannot be replayed. Others need not pay for taking notes.
  if ((program_.replay || has_new_scalars_) && !submitter_.observed() && !outlines_) {
    if (!program_.edge_cache) program_.edge_cache.emplace();
    submitter_.use(*program_.edge_cache);
  }
  const auto enter = [](void* self) {
    auto* run = static_cast<ProgramRun*>(self);
    run->program_.entry(run);
  };
  call_user_code(enter, this);
  submitter_.check_cancelled();
  if (outlines_) return;
  find_late_receivers();
  arguments_.check_all_used();
}

void ProgramRun::end_outline() {
  result_.outline.is_whole = false;
  throw Cancelled{};
}

void ProgramRun::replay(GraphCache::Entry& entry) {
  std::vector<TensorView> views;
  views.reserve(entry.declarations.size());
  for (const Declaration& declared : entry.declarations) {
    const detail::Role role = declared.kind == Buffer::Kind::Input ? detail::Role::In : detail::Role::InOut;
    views.push_back(declared.kind == Buffer::Kind::Output
                        ? output(declared.name, declared.element, declared.shape, declared.site)
                        : argument(declared.name, declared.element, role, declared.site));
    bases_.push_back(&views.back());
  }
  received_ = entry.received;
  entry.graph->play(submitter_, bases_);
  result_.replayed = true;
}

const Kernel* ProgramRun::combine(const Kernel* cube, const Kernel* vector0, const Kernel* vector1) {
  return serve(last_site_, [&] {
    const std::array<const Kernel*, 3> parts = {cube, vector0, vector1};
    const auto known = program_.combined.find(parts);
    if (known != program_.combined.end()) return &known->second;
    Kernel mixed{};
    mixed.origins = &program_.origins;
    if (cube != nullptr) mixed.cube = cube->cube;
    if (vector0 != nullptr) mixed.vector[0] = vector0->vector[0];
    if (vector1 != nullptr) mixed.vector[1] = vector1->vector[0];
    for (const Kernel* part : parts) {
      if (part == nullptr) continue;
      mixed.name += (mixed.name.empty() ? "" : "+") + part->name;
      mixed.may_wait |= part->may_wait;
      mixed.may_poll |= part->may_poll;
    }
    return &program_.combined.emplace(parts, std::move(mixed)).first->second;
  });
}

void ProgramRun::poll() {
  return serve(last_site_, [&] {
    if (outlines_) end_outline();
    give_up_capture();
    runtime_.cores->poll();
    submitter_.check_cancelled();
  });
}

void ProgramRun::open_label(std::string_view text, Site site) {
  serve(site, [&] {
    constexpr size_t kLongest = schedule::Origins::kLongestLabel;
    if (program_.origins.label_of(submitter_.scope()).size() + text.size() > kLongest) {
      throw RunError(describe(site) + ": this label and those around it have more than " +
                     std::to_string(kLongest) + " bytes; use shorter ones");
    }
    unwound_.reset();
    submitter_.open_scope(text, /*stack=*/0);
  });
}

void ProgramRun::close_label() noexcept {
  const auto inside = DepthScope::runtime(invoker_.depth);
  if (std::uncaught_exceptions() > 0 && !is_unwinding()) unwound_ = Unwound{submitter_.scope(), last_site_};
  try {
    submitter_.close_scope();
  } catch (const std::bad_alloc&) {
    submitter_.break_down();
  }
}

void ProgramRun::refuse(std::string_view message, Site site) {
  throw serve(site, [&] { return ArgumentError(std::string(message) + " (" + describe(site) + ")"); });
}

}  // namespace tilestitch::run
