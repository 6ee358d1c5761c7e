#include "run/program_run.h"

#include <tilestitch/error.h>

#include "base/suggest.h"
#include "run/capture/graph_capture.h"

namespace tilestitch::run {
namespace {

using detail::TensorView;

constexpr int64_t kMaxTensorBytes = int64_t{1} << 62;

Region packed(Region shape, Site site) {
  int64_t bytes = shape.element_bytes;
  for (int axis = 0; axis < shape.rank; ++axis) {
    const int64_t extent = shape.shape[axis];
    if (extent < 0) {
      throw RunError(describe(site) + ": axis " + std::to_string(axis) + " has the negative extent " +
                     std::to_string(extent));
    }
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes) || bytes > kMaxTensorBytes) {
      throw RunError(describe(site) + ": out of memory: the tensor would have more than 2^62 bytes",
                     ErrorCode::OutOfMemory);
    }
  }
  detail::pack(shape);
  return shape;
}

}  // namespace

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
    serve(last_site_, [this] { submit_all(); });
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

  if (const std::exception_ptr failure = runtime_.scheduler.take_failure()) {
    for (const RunResult::Tensor& tensor : result_.tensors) {
      if (tensor.binding != RunResult::kNew) continue;
      runtime_.memory->release(reinterpret_cast<void*>(tensor.region.address), output_bytes(tensor.region));
    }
    report(failure);
  }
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
  program_.runs.add(key, {capture.finish(), std::move(declarations_)});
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
  if ((program_.replay || has_new_scalars_) && !submitter_.observed()) {
    if (!program_.edge_cache) program_.edge_cache.emplace();
    submitter_.use(*program_.edge_cache);
  }
  const auto enter = [](void* self) {
    auto* run = static_cast<ProgramRun*>(self);
    run->program_.entry(run);
  };
  call_user_code(enter, this);
  submitter_.check_cancelled();
  arguments_.check_all_used();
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
  entry.graph->play(submitter_, bases_);
  result_.replayed = true;
}

void ProgramRun::declare(Buffer& buffer, Element element) {
  buffer.runtime = this;
  if (submitter_.capture != nullptr) {
    declarations_.push_back({buffer.name, buffer.kind, element, buffer.whole, buffer.site});
  }
  submitter_.announce(buffer, /*has_values=*/true);
}

void ProgramRun::add_result(const Buffer& buffer, Element element, size_t binding) {
  if (!result_names_.insert(buffer.name).second) {
    throw RunError(describe(buffer.site) + ": two results are named '" + buffer.name + "'");
  }
  result_.tensors.push_back({buffer.name, element, buffer.whole, binding});
}

void ProgramRun::add_in_out(const Buffer& buffer, Element element) {
  const size_t index = arguments_.index_of(buffer.name);
  if (arguments_.binding(index).separated) {
    const auto is_in_out = [](const RunResult::Tensor& tensor) { return tensor.binding != RunResult::kNew; };
    if (submitter_.tasks() == 0 || std::none_of(result_.tensors.begin(), result_.tensors.end(), is_in_out)) {
      runtime_.scheduler.fail(std::make_exception_ptr(Restart{index}));
      throw Cancelled{};
    }
    throw RunError(describe(buffer.site) + ": '" + buffer.name +
                   "' overlaps another argument or itself, and one of them had to be copied; declare such an "
                   "in-out before the first kernel call");
  }
  add_result(buffer, element, index);
}

TensorView ProgramRun::argument(std::string_view name, Element element, detail::Role role, Site site) {
  return serve(site, [&] {
    if (submitter_.capture != nullptr) submitter_.capture->on_argument();
    const Buffer::Kind kind = role == detail::Role::In ? Buffer::Kind::Input : Buffer::Kind::InOut;
    bool is_new = false;
    Buffer& buffer = arguments_.tensor(name, element, kind, site, is_new);
    if (is_new) {
      if (kind == Buffer::Kind::InOut) add_in_out(buffer, element);
      declare(buffer, element);
    }
    return TensorView{&buffer, buffer.whole};
  });
}

uint64_t ProgramRun::scalar(std::string_view name, Element element, Site site) {
  return serve(site, [&] {
    if (submitter_.capture != nullptr) submitter_.capture->on_argument();
    return arguments_.scalar(name, element, site);
  });
}

TensorView ProgramRun::output(std::string_view name, Element element, const Region& shape, Site site) {
  return serve(site, [&] {
    Region whole = packed(shape, site);
    Buffer& buffer = submitter_.new_buffer(whole, site);
    buffer.kind = Buffer::Kind::Output;
    buffer.name = name;
    add_result(buffer, element, RunResult::kNew);  // First, so that run() finds the memory whatever throws.
    try {
      whole.address = reinterpret_cast<int64_t>(submitter_.allocate_output(output_bytes(whole), site));
    } catch (...) {
      result_names_.erase(buffer.name);
      result_.tensors.pop_back();
      throw;
    }
    buffer.whole = result_.tensors.back().region = whole;
    buffer.table = submitter_.open_table(&whole);
    declare(buffer, element);
    return TensorView{&buffer, whole};
  });
}

TensorView ProgramRun::scratch(const Region& shape, bool zeroed, Site site) {
  return serve(site, [&] {
    Buffer& buffer = submitter_.allocate_scratch(packed(shape, site), zeroed, site);
    buffer.runtime = this;
    return TensorView{&buffer, buffer.whole};
  });
}

TensorView ProgramRun::adopt(const Region& memory, Site site) {
  return serve(site, [&] {
    give_up_capture();  // It could not find the memory again.
    Buffer& buffer = submitter_.new_buffer(memory, site);
    buffer.kind = Buffer::Kind::InOut;
    buffer.name = "external memory " + std::to_string(adopted_++);
    buffer.table = submitter_.open_table(&memory);
    declare(buffer, Element::UInt8);
    return TensorView{&buffer, memory};
  });
}

void ProgramRun::release(detail::Handle* handle) noexcept {
  Buffer& buffer = *static_cast<Buffer*>(handle);
  if (buffer.kind != Buffer::Kind::Scratch || submitter_.broken()) return;
  const auto inside = DepthScope::runtime(invoker_.depth);
  try {
    submitter_.release(buffer);
  } catch (const std::bad_alloc&) {
    submitter_.break_down();
  }
}

const Kernel* ProgramRun::kernel(std::string_view name, Site site) {
  return serve(site, [&] {
    const std::vector<Kernel>& kernels = program_.kernels;
    const auto is_before = [](const Kernel& kernel, std::string_view wanted) { return kernel.name < wanted; };
    const auto found = std::lower_bound(kernels.begin(), kernels.end(), name, is_before);
    if (found != kernels.end() && found->name == name) return &*found;

    std::vector<std::string> names;
    names.reserve(kernels.size());
    for (const Kernel& kernel : kernels) names.push_back(kernel.name);
    throw RunError(describe(site) + ": unknown kernel '" + std::string(name) +
                   "': no such file is in vector/, cube/ or mixed/; " + suggest(name, names));
  });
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
    }
    return &program_.combined.emplace(parts, std::move(mixed)).first->second;
  });
}

void ProgramRun::poll() {
  return serve(last_site_, [&] {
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
