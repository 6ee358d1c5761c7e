#include "run/inspector.h"

#include <algorithm>

#include <tilestitch/error.h>

namespace tilestitch::run {
namespace {

using detail::Role;
using detail::Submission;

// Of the element that is at this place in row-major order.
int64_t address_of(const Region& region, int64_t place) {
  int64_t offset = 0;
  for (int axis = region.rank; axis-- > 0; place /= region.shape[axis])
    offset += place % region.shape[axis] * region.stride[axis];
  return region.address + offset * region.element_bytes;
}

std::string index_text(const Region& region, int64_t place) {
  std::string text;
  for (int axis = region.rank; axis-- > 0; place /= region.shape[axis])
    text.insert(0, (axis == 0 ? "" : ", ") + std::to_string(place % region.shape[axis]));
  return "[" + text + "]";
}

// Such as "argument 2 ('y') at [0, 5], which is y[64, 5]".
std::string element_text(size_t parameter, const detail::TensorView& view, int64_t place) {
  const Buffer& buffer = buffer_of(view);
  const std::string index = index_text(view.region, place);
  const std::string tensor =
      buffer.name.empty() ? "scratch from " + describe(buffer.site) : "'" + buffer.name + "'";
  std::string text = "argument " + std::to_string(parameter + 1) + " (" + tensor + ") at " + index;

  const Region& whole = buffer.whole;
  const int64_t address = address_of(view.region, place);
  const int64_t in_whole = (address - whole.address) / whole.element_bytes;
  const bool is_row_major =
      in_whole >= 0 && in_whole < detail::element_count(whole) && address_of(whole, in_whole) == address;
  if (!is_row_major || index_text(whole, in_whole) == index) return text;
  return text + ", which is " + (buffer.name.empty() ? "its " : buffer.name) + index_text(whole, in_whole);
}

// The first place that holds a NaN and passes the test, or -1.
template <class Test>
int64_t first_nan(const std::string& bytes, Element element, const Test& test) {
  const int size = detail::element_bytes(element);
  for (int64_t place = 0; can_be_nan(element) && place * size < static_cast<int64_t>(bytes.size()); ++place) {
    if (is_nan(bytes.data() + place * size, element) && test(place)) return place;
  }
  return -1;
}

// Calls visit(parameter, operand) for each tensor argument.
template <class Visit>
void for_each_tensor(const Submission& submission, const Visit& visit) {
  const detail::Signature& signature = submission.kernel->signature;
  const detail::Operand* operand = submission.operands;
  for (size_t parameter = 0; parameter < signature.count; ++parameter) {
    if (signature.parameters[parameter].role != Role::Scalar) visit(parameter, *operand++);
  }
}

// An open receive may need a send that is written later, so among exchanges not all tasks can be waited for.
void wait_for_operands(Submitter& submitter, const Submission& submission) {
  if (!submitter.exchanges()) return submitter.wait_for_all();
  std::vector<detail::Operand> operands;
  for (uint32_t i = 0; i < submission.operand_count; ++i)
    operands.push_back({submission.operands[i].view, Role::In});
  Submission reading;
  reading.operands = operands.data();
  reading.operand_count = submission.operand_count;
  reading.site = submission.site;
  submitter.wait_for(submitter.submit(reading));
}

}  // namespace

Inspector::Inspector(Runtime& runtime, const Inspection& inspection, std::vector<TaskDump>* dumps,
                     TakeStores take_stores)
    : runtime_(runtime), inspection_(inspection), dumps_(dumps), take_stores_(std::move(take_stores)) {}

// What an earlier run left in scratch would show in a dump, or hide that a task writes the same NaN again.
void Inspector::on_buffer(const Buffer& buffer, bool has_values) {
  if (has_values) return;
  void* const data = reinterpret_cast<void*>(buffer.whole.address);
  const auto bytes = static_cast<size_t>(detail::element_count(buffer.whole) * buffer.whole.element_bytes);
  std::memset(data, 0, bytes);
  runtime_.memory->refresh(data, bytes);
}

std::string Inspector::read(const Region& region) const {
  const int64_t count = detail::element_count(region);
  if (count == 0) return "";
  runtime_.memory->refresh_region(region);
  const int last = region.rank - 1;
  const int64_t run = last >= 0 && region.stride[last] == 1 ? region.shape[last] : 1;
  std::string bytes;
  bytes.reserve(static_cast<size_t>(count * region.element_bytes));
  for (int64_t place = 0; place < count; place += run) {
    bytes.append(reinterpret_cast<const char*>(address_of(region, place)),
                 static_cast<size_t>(run * region.element_bytes));
  }
  return bytes;
}

// Unless `all` is set, only tensors into which the task could write a NaN are read.
std::vector<DumpedArgument> Inspector::read_arguments(const Submission& submission, bool all) const {
  const detail::Signature& signature = submission.kernel->signature;
  std::vector<DumpedArgument> arguments;
  const uint64_t* word = submission.words;
  const detail::Operand* operand = submission.operands;
  for (size_t index = 0; index < signature.count; ++index) {
    const auto [role, element] = signature.parameters[index];
    if (role == Role::Scalar) {
      const std::string bytes(reinterpret_cast<const char*>(word++), detail::element_bytes(element));
      arguments.push_back({element, Region{}, /*is_tensor=*/false, bytes, ""});
      continue;
    }
    const Region& region = (operand++)->view->region;
    const bool is_needed = all || (role != Role::In && can_be_nan(element));
    arguments.push_back({element, region, /*is_tensor=*/true, is_needed ? read(region) : "", ""});
    word += 2 + 2 * region.rank;
  }
  return arguments;
}

bool Inspector::dumps(uint64_t task) const {
  const std::vector<uint64_t>& dumped = inspection_.dumped_tasks;
  return std::find(dumped.begin(), dumped.end(), task) != dumped.end();
}

void Inspector::submit(Submitter& submitter, const Submission& submission) {
  Task task{};
  task.kernel = submission.kernel;
  task.file = submission.site.file;
  task.line = static_cast<int32_t>(submission.site.line);
  task.number = submitter.tasks();
  task.scope = submitter.scope();
  task.stack = submission.stack;
  const bool is_dumped = dumps(task.number);
  if (!is_dumped && !inspection_.stops_at_nan) {
    submitter.submit(submission);
    return;
  }

  wait_for_operands(submitter, submission);
  submitter.check_cancelled();
  std::vector<DumpedArgument> arguments = read_arguments(submission, is_dumped);
  submitter.wait_for(submitter.submit(submission));
  for (DumpedArgument& argument : arguments) {
    if (argument.is_tensor && !argument.before.empty()) argument.after = read(argument.region);
  }
  const std::string nan = inspection_.stops_at_nan ? find_nan(submission, arguments) : "";
  if (is_dumped) dumps_->push_back({task.number, describe(task), std::move(arguments)});
  if (!nan.empty()) {
    const std::string advice = ". Dump task " + std::to_string(task.number) + " to see its arguments";
    runtime_.scheduler.fail(
        std::make_exception_ptr(RunError(describe(task) + nan + advice, ErrorCode::NotANumber)));
  }
  submitter.check_cancelled();
}

// What follows the task in the error, or nothing. A NaN that was there before counts only if it was stored
// again.
std::string Inspector::find_nan(const Submission& submission,
                                const std::vector<DumpedArgument>& arguments) const {
  const NanStores stores = take_stores_ ? take_stores_() : NanStores();
  std::string found, maker;
  for_each_tensor(submission, [&](size_t parameter, const detail::Operand& operand) {
    const DumpedArgument& argument = arguments[parameter];
    if (!found.empty() || operand.role == Role::In) return;
    const auto size = static_cast<size_t>(argument.region.element_bytes);
    const auto was_written = [&](int64_t place) {
      const size_t at = static_cast<size_t>(place) * size;
      return argument.before.compare(at, size, argument.after, at, size) != 0 ||
             stores.maker_at(address_of(argument.region, place)) != nullptr;
    };
    const int64_t place = first_nan(argument.after, argument.element, was_written);
    if (place < 0) return;
    found = " wrote a NaN to " + element_text(parameter, *operand.view, place);
    if (const std::string* stored = stores.maker_at(address_of(argument.region, place))) maker = *stored;
  });
  if (found.empty()) return "";
  if (!maker.empty()) return found + ". " + maker + " made it";

  std::string given;
  for_each_tensor(submission, [&](size_t parameter, const detail::Operand& operand) {
    const DumpedArgument& argument = arguments[parameter];
    if (!given.empty() || operand.role == Role::Out) return;
    const std::string values = operand.role == Role::In ? read(argument.region) : argument.before;
    const int64_t place = first_nan(values, argument.element, [](int64_t /*place*/) { return true; });
    if (place >= 0) given = ". It was given one in " + element_text(parameter, *operand.view, place);
  });
  return found + given;
}

}  // namespace tilestitch::run
