// The tensors that a program declares: arguments, outputs and scratch.
#include <utility>

#include <tilestitch/error.h>

#include "run/layout.h"
#include "run/program_run.h"

namespace tilestitch::run {
namespace {

using detail::TensorView;

constexpr int64_t kMaxTensorBytes = int64_t{1} << 62;

}  // namespace

Region ProgramRun::packed(Region shape, Site site) {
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

void ProgramRun::declare(Buffer& buffer, Element element) {
  buffer.runtime = this;
  if (submitter_.capture != nullptr) {
    declarations_.push_back({buffer.name, buffer.kind, element, buffer.whole, buffer.site});
  }
  submitter_.announce(buffer, /*has_values=*/true);
}

void ProgramRun::add_result(const Buffer& buffer, Element element, size_t binding) {
  if (result_.tensors.size() == 1) result_names_.insert(result_.tensors[0].name);
  if (!result_.tensors.empty() && !result_names_.insert(buffer.name).second) {
    throw RunError(describe(buffer.site) + ": two results are named '" + buffer.name + "'");
  }
  result_.tensors.push_back({buffer.name, element, buffer.whole, binding});
}

void ProgramRun::add_in_out(const Buffer& buffer, Element element) {
  const size_t index = arguments_.index_of(buffer.name);
  if (arguments_.binding(index).separated) {
    const auto is_in_out = [this](const RunResult::Tensor& tensor) {
      return tensor.binding != RunResult::kNew && arguments_.binding(tensor.binding).is_in_out;
    };
    const bool has_in_outs = std::any_of(result_.tensors.begin(), result_.tensors.end(), is_in_out);
    const bool has_had_effect = submitter_.tasks() > 0 && (has_in_outs || ranks() > 1);
    if (!has_had_effect && !submitter_.orders_peers()) {
      runtime_.scheduler.fail(std::make_exception_ptr(Restart{index}));
      throw Cancelled{};
    }
    throw RunError(describe(buffer.site) + ": '" + buffer.name +
                   "' overlaps another argument or itself, and one of them had to be copied; declare such an "
                   "in-out before the first kernel call");
  }
  check_apart(buffer.name, /*is_output=*/false);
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

// Unless the caller's tensor is as good as fresh memory, the output is copied there when the run has ended.
void* ProgramRun::place_output(const Buffer& buffer, Element element) {
  if (outlines_) return nullptr;
  if (const Binding* const receiver = arguments_.find_receiver(buffer.name)) {
    const Declaration output{buffer.name, buffer.kind, element, buffer.whole, buffer.site};
    if (!receiver->is_only_output) {
      unsettled_.push_back(output);
    } else if (!arguments_.accept_receiver(output)) {
      receive_later(output);
    } else {
      result_.tensors.back().binding = arguments_.index_of(buffer.name);
      auto* const memory = reinterpret_cast<char*>(receiver->region.address);
      const int64_t bytes = detail::element_count(buffer.whole) * buffer.whole.element_bytes;
      refresh(memory, bytes);
      std::fill_n(memory, bytes, 0);
      refresh(memory, bytes);
      return memory;
    }
  }
  return submitter_.allocate_output(output_bytes(buffer.whole), buffer.site);
}

// An input may have an output's name. It then receives nothing.
void ProgramRun::find_late_receivers() {
  for (const Declaration& output : unsettled_) {
    if (arguments_.find_receiver(output.name) == nullptr) continue;
    arguments_.accept_receiver(output);
    receive_later(output);
  }
}

// Of a result that has just been found to be an argument, against those before it.
void ProgramRun::check_apart(const std::string& name, bool is_output) const {
  const auto layout_of = [this](const std::string& result) {
    return Layout(arguments_.binding(arguments_.index_of(result)).region);
  };
  for (const Declaration& output : received_) {
    if (overlap(layout_of(output.name), layout_of(name))) refuse_shared_output(output.name, name);
  }
  if (!is_output) return;
  if (overlaps_itself(layout_of(name))) refuse_shared_output(name, name);
  for (const RunResult::Tensor& tensor : result_.tensors) {
    if (tensor.binding != RunResult::kNew && overlap(layout_of(name), layout_of(tensor.name)))
      refuse_shared_output(name, tensor.name);
  }
}

void ProgramRun::receive_later(const Declaration& output) {
  check_apart(output.name, /*is_output=*/true);
  received_.push_back(output);
}

void ProgramRun::deliver_outputs() {
  for (const Declaration& output : received_) {
    const auto is_named = [&](const RunResult::Tensor& tensor) { return tensor.name == output.name; };
    const auto tensor = std::find_if(result_.tensors.begin(), result_.tensors.end(), is_named);
    if (tensor == result_.tensors.end()) continue;  // It found no memory, and the program went on.
    tensor->binding = arguments_.index_of(output.name);
    const Region fresh = std::exchange(tensor->region, arguments_.binding(tensor->binding).region);
    runtime_.memory->refresh_region(fresh);
    runtime_.memory->refresh_region(tensor->region);
    copy_elements(Layout(fresh), Layout(tensor->region));
    runtime_.memory->refresh_region(tensor->region);
    runtime_.memory->release(reinterpret_cast<void*>(fresh.address), output_bytes(fresh));
  }
}

TensorView ProgramRun::output(std::string_view name, Element element, const Region& shape, Site site) {
  return serve(site, [&] {
    Region whole = packed(shape, site);
    Buffer& buffer = submitter_.new_buffer(whole, site);
    buffer.kind = Buffer::Kind::Output;
    buffer.name = name;
    add_result(buffer, element, RunResult::kNew);  // First, so that run() finds the memory whatever throws.
    try {
      whole.address = reinterpret_cast<int64_t>(place_output(buffer, element));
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

// One buffer stands for all. Like an output, it has no block to give back.
Buffer& ProgramRun::outlined_scratch(Site site) {
  if (outlined_scratch_ == nullptr) {
    outlined_scratch_ = &submitter_.new_buffer({}, site);
    outlined_scratch_->kind = Buffer::Kind::Output;
    outlined_scratch_->runtime = this;
  }
  return *outlined_scratch_;
}

TensorView ProgramRun::scratch(const Region& shape, bool zeroed, Site site) {
  return serve(site, [&] {
    const Region whole = packed(shape, site);
    if (outlines_) return TensorView{&outlined_scratch(site), whole};
    Buffer& buffer = submitter_.allocate_scratch(whole, zeroed, site);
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

}  // namespace tilestitch::run
