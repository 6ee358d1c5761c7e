#include <tilestitch/aclrtc.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include <fmt/core.h>

#include "compile/engine.h"
#include "specialize/aclrtc/registry.h"
#include "specialize/aclrtc/unversioned.h"
#include "specialize/specialize.h"

namespace tilestitch::specializer::aclrtc {
namespace {

// One byte past the limit is enough to refuse it.
std::string_view bounded(const char* text) {
  return {text, strnlen(text, kLongestRequestText + 1)};
}

std::string_view required_text(const char* text, const char* field) {
  if (text == nullptr || *text == '\0' || bounded(text).size() > kLongestRequestText) {
    throw InvalidInput(fmt::format("{} is null, empty or over the limit of 1 MiB", field));
  }
  return text;
}

void refuse_bad_counts(const aclrtcKernelSpecRequest& request) {
  if (request.optionCount > kMostOptions || request.skOptionCount > kMostOptions - request.optionCount) {
    throw InvalidInput(
        fmt::format("optionCount and skOptionCount together are over the limit of {}", kMostOptions));
  }
  if ((request.options == nullptr && request.optionCount > 0) ||
      (request.skOptions == nullptr && request.skOptionCount > 0)) {
    throw InvalidInput("options or skOptions is null, but its count is not 0");
  }
}

std::vector<std::string_view> options_of(const char* const* options, uint64_t count, const char* field) {
  std::vector<std::string_view> views;
  for (uint64_t index = 0; index < count; ++index) {
    if (options[index] == nullptr) throw InvalidOption(fmt::format("{}[{}] is null", field, index));
    views.push_back(bounded(options[index]));
  }
  return views;
}

ArgumentBytes argument_of(const aclrtcKernelSpecRequest& request, uint64_t index) {
  if (index >= request.argsCount || request.argsAddr == nullptr) return {};
  if (request.argsBytes == nullptr || request.argsBytes[index] == 0) return {request.argsAddr[index]};
  return {request.argsAddr[index], request.argsBytes[index]};
}

void specialize(const aclrtcKernelSpecRequest* request, const char* out_path) {
  if (request == nullptr) throw InvalidInput("the request is null");
  if (std::any_of(std::begin(request->reserved), std::end(request->reserved),
                  [](uint8_t byte) { return byte != 0; })) {
    throw InvalidInput("a reserved byte of the request is not 0; start from a zeroed struct");
  }
  const std::string id(required_text(request->resourceId, "resourceId"));
  const std::string_view kernel = required_text(request->kernelEntry, "kernelEntry");
  std::error_code error;
  const fs::path out = fs::absolute(required_text(out_path, "outPath"), error);
  if (error) throw InvalidInput("outPath cannot be made absolute: " + error.message());
  refuse_bad_counts(*request);

  const Request valid =
      checked({.kernel = kernel,
               .argument = [request](uint64_t index) { return argument_of(*request, index); },
               .options = options_of(request->options, request->optionCount, "options"),
               .sk_options = options_of(request->skOptions, request->skOptionCount, "skOptions")},
              id.size() + std::strlen(out_path));
  specialize_resource(*find_resource(id), valid, out, {});
}

aclError code_for(const std::exception& error) {
  if (dynamic_cast<const InvalidInput*>(&error) != nullptr) return ACLRTC_ERROR_INVALID_INPUT;
  if (dynamic_cast<const InvalidOption*>(&error) != nullptr) return ACLRTC_ERROR_INVALID_OPTION;
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return ACLRTC_ERROR_OUT_OF_MEMORY;
  if (const auto* ours = dynamic_cast<const Error*>(&error); ours && ours->code() == ErrorCode::OutOfMemory)
    return ACLRTC_ERROR_OUT_OF_MEMORY;
  if (const auto* step = dynamic_cast<const compile::StepFailed*>(&error)) {
    return step->kind == compile::ToolKind::Link ? ACLRTC_ERROR_LINKING : ACLRTC_ERROR_COMPILATION;
  }
  return ACLRTC_ERROR_FAILURE;
}

}  // namespace
}  // namespace tilestitch::specializer::aclrtc

aclError aclrtcKernelSpecialization(const aclrtcKernelSpecRequest* request, const char* outPath) {
  try {
    tilestitch::specializer::aclrtc::specialize(request, outPath);
    return ACLRTC_SUCCESS;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "aclrtcKernelSpecialization: %s\n", error.what());
    return tilestitch::specializer::aclrtc::code_for(error);
  }
}

[[gnu::alias("aclrtcKernelSpecialization")]] aclError tilestitch_aclrtc_specialize(
    const aclrtcKernelSpecRequest* request, const char* out_path);
