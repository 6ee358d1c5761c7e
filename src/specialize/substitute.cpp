#include "specialize/substitute.h"

#include <cstring>
#include <set>

#include <fmt/core.h>
#include <tilestitch/error.h>

#include "base/text.h"

namespace tilestitch::specializer {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr size_t kLongestExpansion = 16 << 20;
constexpr size_t kLargestPatchedFile = 512 << 20;

std::string value_of(std::string_view name, const Placeholders& values) {
  if (name == "resource") return values.resource;
  if (name == "output") return values.output;
  if (name == "source_file_path") return values.source_folder();
  if (name.starts_with("env:")) {
    const std::string variable(name.substr(4));
    if (variable.empty()) throw ArgumentError("it names no variable");
    const std::optional<std::string> value = contains(variable, "=") ? std::nullopt : environment(variable);
    if (!value) throw ArgumentError(fmt::format("the environment variable {} is not set", excerpt(variable)));
    return *value;
  }
  if (name.starts_with("options:")) {
    throw ArgumentError(
        "${options:NAME} needs a name, must be a whole element of \"cmd\", and cannot be nested");
  }
  throw ArgumentError(
      "it is an unknown placeholder; there are ${resource}, ${output}, ${source_file_path}, ${env:NAME} and "
      "${options:NAME}");
}

// memmem takes linear time, whatever the text.
size_t find_from(std::string_view text, std::string_view part, size_t start) {
  if (text.size() - start < part.size()) return npos;
  const void* found = memmem(text.data() + start, text.size() - start, part.data(), part.size());
  return found == nullptr ? npos : static_cast<const char*>(found) - text.data();
}

}  // namespace

std::string expand_placeholders(std::string_view text, const Placeholders& values) {
  if (const size_t at = text.find('\0'); at != npos) throw ArgumentError(fmt::format("a NUL at byte {}", at));
  std::string result;
  size_t done = 0;
  for (size_t open = 0; (open = text.find("${", done)) != npos;) {
    const size_t close = text.find('}', open);
    result += text.substr(done, open - done);
    try {
      if (close == npos) throw ArgumentError("it has no closing }");
      result += value_of(text.substr(open + 2, close - open - 2), values);
      if (result.size() > kLongestExpansion)
        throw ArgumentError(fmt::format("the text grows over the limit of {} MiB", kLongestExpansion >> 20));
    } catch (const ArgumentError& error) {
      const std::string_view placeholder = text.substr(open, close == npos ? npos : close + 1 - open);
      throw ArgumentError(fmt::format("{} at byte {}: {}", excerpt(placeholder), open, error.what()));
    }
    done = close + 1;
  }
  return result.append(text.substr(done));
}

std::string fill_templates(std::string_view text, const std::vector<Template>& templates) {
  // A file saved with CRLF holds a template of several lines in that form.
  std::vector<std::string> sought;
  sought.reserve(templates.size());
  for (const Template& entry : templates) {
    sought.push_back(find_from(text, entry.text, 0) != npos ? std::string(entry.text)
                                                            : replace_all(entry.text, "\n", "\r\n"));
  }
  std::set<std::tuple<size_t, ptrdiff_t, size_t>> next;  // Position, negated length, template.
  const auto seek = [&](size_t index, size_t start) {
    const size_t at = find_from(text, sought[index], start);
    if (at != npos) next.emplace(at, -std::ssize(sought[index]), index);
  };
  for (size_t index = 0; index < templates.size(); ++index) seek(index, 0);

  std::string result;
  std::vector<bool> used(templates.size());
  size_t done = 0;
  while (!next.empty()) {
    const auto [at, length, index] = next.extract(next.begin()).value();
    if (at >= done) {
      result.append(text.substr(done, at - done)).append(templates[index].replacement);
      if (result.size() > kLargestPatchedFile)
        throw ArgumentError(fmt::format("it grows over the limit of {} MiB", kLargestPatchedFile >> 20));
      done = at + sought[index].size();
      used[index] = true;
    }
    seek(index, done);
  }
  for (size_t index = 0; index < templates.size(); ++index) {
    if (used[index]) continue;
    throw ArgumentError(
        fmt::format("the template '{}' of the constant '{}' is not in it{}", excerpt(templates[index].text),
                    excerpt(templates[index].constant),
                    find_from(text, sought[index], 0) != npos ? ", except as part of another template" : ""));
  }
  return result.append(text.substr(done));
}

}  // namespace tilestitch::specializer
