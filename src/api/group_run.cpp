#include "api/group_run.h"

#include <fmt/core.h>

namespace tilestitch::api {

GroupRun::~GroupRun() try {
  if (!has_begun_ && !has_failed_)
    membership_.fail_run(number_, RunError("its run was cancelled", ErrorCode::Interrupted),
                         /*was_interrupted=*/true);
  end();
} catch (const std::bad_alloc&) {
  return;  // A destructor has nobody to tell, and without this the handler would throw again.
}

bool GroupRun::begin(bool is_traced, const std::function<bool()>& is_interrupted) {
  has_begun_ = true;
  membership_.begin_run(number_, is_traced);
  if (is_interrupted()) membership_.is_stopped = true;
  return membership_.await_ranks();
}

std::exception_ptr GroupRun::fail(bool was_interrupted) {
  has_failed_ = true;
  try {
    throw;
  } catch (const Error& error) {
    if (const std::optional<RunError> first = membership_.fail_run(number_, error, was_interrupted))
      return std::make_exception_ptr(*first);
    const std::string message = fmt::format("rank {}: {}", membership_.roster().rank(), error.what());
    if (dynamic_cast<const ArgumentError*>(&error) != nullptr)
      return std::make_exception_ptr(ArgumentError(message, error.code()));
    if (dynamic_cast<const CompileError*>(&error) != nullptr)
      return std::make_exception_ptr(CompileError(message, error.code()));
    return std::make_exception_ptr(RunError(message, error.code()));
  } catch (const std::exception& error) {
    membership_.fail_run(number_, RunError(error.what(), ErrorCode::Exception), was_interrupted);
    return std::current_exception();
  }
}

void GroupRun::end() {
  if (has_begun_ && !std::exchange(has_ended_, true)) membership_.end_run();
}

}  // namespace tilestitch::api
