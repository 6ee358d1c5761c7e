// The calls that make tasks: of a kernel, checked against its signature, of a task in full, and of a
// function.
#include <algorithm>

#include <tilestitch/error.h>

#include "base/kernel_name.h"
#include "base/suggest.h"
#include "run/capture/graph_capture.h"
#include "run/inspector.h"
#include "run/program_run.h"
#include "run/scalar.h"
#include "stitch/table.h"

namespace tilestitch::run {
namespace {

using detail::CallArgument;
using detail::Parameter;
using detail::Role;

constexpr int64_t kMaxBlocks = int64_t{1} << 24;

std::string spell(Parameter parameter) {
  constexpr const char* kRoles[] = {"a scalar ", "In<", "Out<", "InOut<", "Accum<"};
  return kRoles[static_cast<int>(parameter.role)] + std::string(detail::element_name(parameter.element)) +
         (parameter.role == Role::Scalar ? "" : ">");
}

[[noreturn, gnu::cold]] void refuse_call(const Kernel& kernel, Site site, const std::string& reason) {
  throw RunError(describe(site) + ": kernel '" + kernel.name + "' " + reason);
}

[[noreturn, gnu::cold]] void refuse_argument(const Kernel& kernel, uint32_t index,
                                             const CallArgument& argument, Site site) {
  const Parameter parameter = kernel.signature.parameters[index];
  std::string given;
  if (argument.view == nullptr) {
    given = parameter.role == Role::Scalar ? describe_misfit(argument.number, parameter.element)
                                           : "it was given a number";
  } else if (parameter.role == Role::Scalar) {
    given = "it was given a tensor; g.read gives the value of one element";
  } else if (argument.element != parameter.element) {
    given = std::string("it was given a tensor of ") + detail::element_name(argument.element);
  } else {
    given = "it was given the input '" + buffer_of(*argument.view).name +
            "', which must not be written; declare it with g.inout";
  }
  refuse_call(kernel, site,
              "takes " + spell(parameter) + " as argument " + std::to_string(index + 1) + ", but " + given);
}

[[noreturn, gnu::cold]] void refuse_layout(const Kernel& kernel, const Buffer& buffer, Site site) {
  throw ArgumentError("argument '" + buffer.name + "' must have contiguous rows for the tile kernel '" +
                      kernel.name + "' (" + describe(site) +
                      "), and cannot be run on a copy, because it overlaps another argument and one of the "
                      "two is updated in place; pass a copy of one");
}

uint64_t convert(const Kernel& kernel, uint32_t index, const CallArgument& argument, Site site) {
  const std::optional<uint64_t> word = to_word(argument.number, kernel.signature.parameters[index].element);
  if (!word) refuse_argument(kernel, index, argument, site);
  return *word;
}

[[noreturn, gnu::cold]] void refuse_view(const detail::TensorView& view, Site site) {
  throw RunError(describe(site) + (view.handle == nullptr
                                       ? ": this tensor was never assigned, or has been moved from"
                                       : ": this tensor is from an earlier run; keep none in a static"));
}

// For a name that is not the whole name of a kernel with a binary.
const Kernel& search_kernel(const Program& program, std::string_view name, Site site) {
  std::vector<std::string> names;
  names.reserve(program.kernels.size() + program.absent_kernels.size());
  for (const Kernel& kernel : program.kernels) names.push_back(kernel.name);
  for (const AbsentKernel& kernel : program.absent_kernels) names.push_back(kernel.name);
  const std::vector<size_t> meant = kernels_meant_by(name, names);
  const std::string subject = "kernel '" + std::string(name) + "'";
  if (meant.empty()) {
    throw RunError(describe(site) + ": unknown " + subject +
                   ": no such file is in vector/, cube/ or mixed/; " + suggest(name, names));
  }
  if (meant.size() > 1) {
    throw RunError(describe(site) + ": " + subject + " could be '" + names[meant[0]] + "' or '" +
                   names[meant[1]] + "'; give the whole name");
  }
  if (meant[0] < program.kernels.size()) return program.kernels[meant[0]];
  throw CompileError(describe(site) + ": " + subject + " cannot be called: " +
                     program.absent_kernels[meant[0] - program.kernels.size()].reason);
}

[[gnu::cold]] std::string describe_blocks(int64_t blocks) {
  return "cannot run as " + std::to_string(blocks) + " blocks; give 0 to " + std::to_string(kMaxBlocks);
}

[[gnu::cold]] std::string describe_count(const Kernel& kernel, size_t count) {
  return "takes " + std::to_string(kernel.signature.count) + " arguments, but it was given " +
         std::to_string(count);
}

}  // namespace

void ProgramRun::check_operands(const detail::Submission& submission) {
  for (uint32_t i = 0; i < submission.operand_count; ++i) {
    if (!is_live(*submission.operands[i].view)) refuse_view(*submission.operands[i].view, submission.site);
  }
}

const Kernel* ProgramRun::kernel(std::string_view name, Site site) {
  return serve(site, [&] {
    const std::vector<Kernel>& kernels = program_.kernels;
    const auto is_before = [](const Kernel& kernel, std::string_view wanted) { return kernel.name < wanted; };
    const auto found = std::lower_bound(kernels.begin(), kernels.end(), name, is_before);
    return found != kernels.end() && found->name == name ? &*found : &search_kernel(program_, name, site);
  });
}

inline void ProgramRun::submit_call(const Kernel& kernel, int64_t blocks, const CallArgument* arguments,
                                    uint32_t count, Site site) {
  const detail::Signature& signature = kernel.signature;
  if (count != signature.count) refuse_call(kernel, site, describe_count(kernel, count));
  if (blocks < 0 || blocks > kMaxBlocks) refuse_call(kernel, site, describe_blocks(blocks));

  uint64_t words[detail::kMaxParameters * (2 + 2 * kMaxRank)];
  detail::Operand* const operands = runtime_.operands;
  uint32_t word_count = 0;
  uint32_t operand_count = 0;
  for (uint32_t i = 0; i < count; ++i) {
    const CallArgument& argument = arguments[i];
    const Parameter parameter = signature.parameters[i];
    if ((argument.view == nullptr) != (parameter.role == Role::Scalar))
      refuse_argument(kernel, i, argument, site);
    if (argument.view == nullptr) {
      const bool is_plain = is_own_word(argument.number, parameter.element);
      words[word_count++] = is_plain ? argument.number.bits : convert(kernel, i, argument, site);
      continue;
    }
    if (!is_live(*argument.view)) refuse_view(*argument.view, site);
    const Buffer& buffer = buffer_of(*argument.view);
    const bool writes_input = parameter.role != Role::In && buffer.kind == Buffer::Kind::Input;
    if (writes_input || argument.element != parameter.element) refuse_argument(kernel, i, argument, site);
    if (kernel.moves_tiles && !has_contiguous_rows(buffer.whole)) refuse_layout(kernel, buffer, site);

    operands[operand_count++] = {argument.view, parameter.role, /*ordered=*/true, /*needs_dcci=*/false,
                                 static_cast<int32_t>(word_count)};
    const Region& region = argument.view->region;
    words[word_count++] = static_cast<uint64_t>(region.address);
    words[word_count++] = static_cast<uint64_t>(region.rank);
    for (int axis = 0; axis < region.rank; ++axis) {
      words[word_count++] = static_cast<uint64_t>(region.shape[axis]);
      words[word_count++] = static_cast<uint64_t>(region.stride[axis]);
    }
  }
  if (blocks == 0 || outlines_) return;

  detail::Submission submission;
  submission.kernel = &kernel;
  submission.words = words;
  submission.word_count = word_count;
  submission.operands = operands;
  submission.operand_count = operand_count;
  submission.blocks = static_cast<int32_t>(blocks);
  submission.stack = stack_;
  submission.site = site;
  if (submitter_.orders_peers()) {
    const auto is_symmetric = [](const detail::Operand& each) { return buffer_of(*each.view).is_symmetric; };
    submission.meets_peers = std::any_of(operands, operands + operand_count, is_symmetric);
  }
  if (inspector_ != nullptr) return inspector_->submit(submitter_, submission);
  submitter_.submit(submission);
}

void ProgramRun::call_kernel(const Kernel* kernel, int64_t blocks, const CallArgument* arguments,
                             uint32_t count, Site site) {
  const void* const frame = __builtin_frame_address(0);
  serve(site, [&] {
    stack_ = program_.origins.stack_of(frame);
    submit_call(*kernel, blocks, arguments, count, site);
    stack_ = 0;
  });
}

// The kernel's signature stands for the program.
void ProgramRun::call_alone() {
  const Site site{"device.kernel", 0};
  const Kernel& kernel = program_.kernels.at(0);
  const uint32_t count = kernel.signature.count;
  if (const size_t given = arguments_.size() - 1; given != count)
    throw ArgumentError("kernel '" + kernel.name + "' " + describe_count(kernel, given));
  const auto blocks = static_cast<int64_t>(scalar("blocks", Element::Int64, site));
  if (blocks < 0 || blocks > kMaxBlocks)
    throw ArgumentError("kernel '" + kernel.name + "' " + describe_blocks(blocks));

  detail::TensorView views[detail::kMaxParameters];
  CallArgument arguments[detail::kMaxParameters];
  for (uint32_t i = 0; i < count; ++i) {
    const Parameter parameter = kernel.signature.parameters[i];
    const std::string name = std::to_string(i + 1);
    if (parameter.role == Role::Scalar) {
      scalar(name, parameter.element, site);
      arguments[i].number = arguments_.binding(arguments_.index_of(name)).number;
    } else {
      views[i] = argument(name, parameter.element, parameter.role, site);
      arguments[i] = {&views[i], parameter.element, {}};
    }
  }
  submit_call(kernel, blocks, arguments, count, site);
}

detail::TaskId ProgramRun::submit(const detail::Submission& submission) {
  return serve(submission.site, [&] {
    if (outlines_) end_outline();
    check_operands(submission);
    for (uint32_t i = 0; i < submission.after_count; ++i) {
      if (submission.after[i] >= runtime_.queue.size()) {
        throw RunError(describe(last_site_) + ": a task cannot wait for one that has not been submitted");
      }
    }
    return submitter_.submit(submission);
  });
}

void ProgramRun::wait(const detail::Submission& submission) {
  return serve(submission.site, [&] {
    if (outlines_) end_outline();
    check_operands(submission);
    submitter_.wait(submission);
  });
}

// Sets key_ to all that the function's graph may depend on, and bases_ to its tensors.
void ProgramRun::describe_call(const detail::Body& body) {
  key_.assign({reinterpret_cast<int64_t>(body.type), reinterpret_cast<int64_t>(body.function)});
  bases_.clear();
  for (uint32_t i = 0; i < body.argument_count; ++i) {
    const CallArgument& argument = body.arguments[i];
    if (argument.view == nullptr) {
      key_.push_back(static_cast<int64_t>(argument.number.bits));
      continue;
    }
    const Buffer& buffer = buffer_of(*argument.view);
    const Region& region = argument.view->region;
    const stitch::Coordinates& coordinates = buffer.table->coordinates();
    key_.push_back((buffer.kind == Buffer::Kind::Input ? 1 : 0) + (buffer.tracked ? 2 : 0));
    describe_layout(region, key_);
    for (int level = 0; level < coordinates.levels(); ++level) key_.push_back(coordinates.pitch(level));
    for (size_t earlier = 0; earlier < bases_.size(); ++earlier) {
      const detail::TensorView& other = *bases_[earlier];
      if (buffer_of(other).table != buffer.table || !coordinates.overlap(region, other.region)) continue;
      key_.insert(key_.end(), {static_cast<int64_t>(earlier), region.address - other.region.address});
    }
    key_.push_back(-1);
    bases_.push_back(argument.view);
  }
}

bool ProgramRun::can_capture(const detail::Body& body) const {
  if (submitter_.capture != nullptr) return false;  // The call simply becomes part of that one.
  if (inspector_ != nullptr || outlines_ || submitter_.orders_peers()) return false;
  return std::none_of(body.arguments, body.arguments + body.argument_count, [](const CallArgument& argument) {
    return argument.view != nullptr && !is_live(*argument.view);
  });
}

// The function is a scope, since its graph may be played for another caller.
void ProgramRun::call_body(const detail::Body& body) {
  const auto inside = DepthScope::runtime(invoker_.depth);
  const void* const frame = __builtin_frame_address(0);
  serve(last_site_, [&] { submitter_.open_scope("", program_.origins.stack_of(frame)); });
  struct Opened {
    ProgramRun& run;
    ~Opened() { run.close_label(); }
  } const opened{*this};
  run_body(body);
}

// The body is called outside serve(), since a std::bad_alloc of its own leaves the runtime whole.
void ProgramRun::run_body(const detail::Body& body) {
  std::unique_ptr<GraphCapture> capture;
  GraphCache::Key key;
  const bool played = serve(last_site_, [&] {
    if (!can_capture(body)) return false;
    describe_call(body);
    const GraphCache::Entry* known = program_.calls.find(key_);
    if (known == nullptr && is_worth_recording(program_.calls, key_)) {
      key = key_;
      capture = std::make_unique<GraphCapture>(submitter_, bases_);
    }
    if (known == nullptr || !known->graph) return false;
    known->graph->play(submitter_, bases_);
    return true;
  });
  if (played) return;
  call_user_code(body.run, body.closure);
  if (capture) serve(last_site_, [&] { program_.calls.add(key, {capture->finish()}); });
}

}  // namespace tilestitch::run
