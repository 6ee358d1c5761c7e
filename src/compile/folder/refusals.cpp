#include "compile/folder/refusals.h"

#include "base/installation.h"
#include "base/text.h"

namespace tilestitch::compile {
namespace {

// A build tree has links to the headers, which a compiler may follow or not.
bool is_in_installed(const SourcePlace& place, const char* folder) {
  const fs::path file = place.file;
  return file.is_absolute() &&
         is_within(resolved(file).native(), resolved(installation_root() / folder).native());
}

bool is_in_tile_header(const SourcePlace& place) {
  return is_in_installed(place, "share/tilestitch/cpu/pto/cpu");
}

bool is_users(const SourcePlace& place) {
  return !is_in_tile_header(place) && !is_in_installed(place, "include/tilestitch") &&
         !contains(place.file, "/include/c++/");
}

std::string text_of(const SourcePlace& place) {
  return fs::path(place.file).lexically_normal().native() + ":" + std::to_string(place.line);
}

// The places in the user's files, the innermost first.
Words users_places(const FirstError& error) {
  Words places;
  for (const auto& [place, instance] : error.stack) {
    const std::string text = text_of(place);
    if (is_users(place) && std::ranges::count(places, text) == 0) places.push_back(text);
  }
  return places;
}

// A check of an operand that is not even a tile fails before it comes to its message.
std::string_view assertion_of(const FirstError& error) {
  const bool lacks_member =
      contains(error.text, " is not a member of ") || contains(error.text, "no member named ");
  if (error.assertion.empty() && lacks_member) return "an operand is not of the kind that it takes";
  return error.assertion;
}

std::string summarize(const FirstError& error, const DescribeRefusal& describe) {
  const std::string_view assertion = assertion_of(error);
  if (assertion.empty() || !is_in_tile_header(error.place)) return "";
  const Words places = users_places(error);
  if (places.empty()) return "";
  const auto outermost =
      std::ranges::find_if_not(error.stack, is_in_tile_header, &Instantiation::requested_at);
  std::string summary = places[0] + ": " + describe(assertion, error.condition, outermost->instance);
  for (size_t index = 1; index < places.size(); ++index)
    summary += (index == 1 ? "\n  reached from " : ", from ") + places[index];
  return summary;
}

}  // namespace

Summarize summarize_refusals(DescribeRefusal describe) {
  return [describe = std::move(describe)](const FirstError& error) { return summarize(error, describe); };
}

}  // namespace tilestitch::compile
