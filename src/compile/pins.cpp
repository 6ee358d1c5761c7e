#include "compile/pins.h"

#include <fmt/core.h>
#include <tilestitch/build.h>
#include <tilestitch/error.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "compile/cache/cache.h"

namespace tilestitch {
namespace compile {
namespace {

constexpr std::string_view kDigestScheme = "xxh128:";
constexpr size_t kMostFilesNamed = 5;

Pin checked_pin(std::string prefix, const fs::path& folder) {
  if (prefix.ends_with('/')) prefix.pop_back();
  for (const std::string_view part : split(prefix, '/')) {
    if (!part.empty() && part != "." && part != "..") continue;
    throw ArgumentError(
        fmt::format("cannot pin '{}': a prefix is the start of a header's name, such as the "
                    "pto of <pto/pto-inst.hpp>",
                    excerpt(prefix)));
  }
  if (folder.empty() || !is_folder(folder / prefix)) {
    const bool one_too_deep = normal_path(folder).filename() == prefix && is_folder(folder);
    throw ArgumentError(
        fmt::format("cannot pin {0} to '{1}': there is no folder {2}; name the folder that holds {0}/{3}",
                    prefix, folder.string(), (folder / prefix).string(),
                    one_too_deep ? ", which is " + normal_path(folder).parent_path().string() : ""));
  }
  // Dropping "link/.." by its spelling could lead to another folder.
  return {prefix, contains(folder.native(), "..") ? resolved(folder) : normal_path(folder)};
}

// "NAME\0DIGEST\n" for each file. Users have stored digests of this text, so its form is fixed.
std::string listing_of(const Pin& pin) {
  std::string listing;
  for (const fs::path& name : list_files(pin.tree())) {
    listing += name.native() + '\0' + digest(read_file(pin.tree() / name)) + '\n';
  }
  return listing;
}

std::map<std::string_view, std::string_view> digests_by_name(std::string_view listing) {
  std::map<std::string_view, std::string_view> digests;
  for (size_t end = 0; (end = listing.find('\0')) != listing.npos;) {
    digests[listing.substr(0, end)] = listing.substr(end + 1, kDigestLength);
    listing.remove_prefix(std::min(end + kDigestLength + 2, listing.size()));
  }
  return digests;
}

// A digest cannot tell which files differ, so the cache keeps the listing behind each one that it has seen.
std::string digest_and_remember(const std::string& listing) {
  std::string result = std::string(kDigestScheme) + digest(listing);
  try {
    const Cache cache;
    if (!cache.get(digest(result))) cache.put(digest(result), listing);
  } catch (const Error&) {
    // A later refusal will say that it has no listing.
  }
  return result;
}

// A line for each kind of difference.
std::string describe_differences(const Pin& pin, const std::string& before, const std::string& after) {
  std::map<std::string_view, std::vector<std::string_view>> names_by_kind;
  auto old_digests = digests_by_name(before);
  for (const auto& [name, new_digest] : digests_by_name(after)) {
    const auto old = old_digests.extract(name);
    if (!old || old.mapped() != new_digest) names_by_kind[old ? "changed" : "added"].push_back(name);
  }
  for (const auto& [name, old_digest] : old_digests) names_by_kind["removed"].push_back(name);

  std::string text;
  for (const auto& [kind, names] : names_by_kind) {
    text += fmt::format("\n  {}:", kind);
    for (size_t index = 0; index < std::min(names.size(), kMostFilesNamed); ++index)
      text += fmt::format("{} {}/{}", index > 0 ? "," : "", pin.prefix, names[index]);
    if (names.size() > kMostFilesNamed) text += fmt::format(" and {} more", names.size() - kMostFilesNamed);
  }
  return text;
}

void refuse_other_content(const Pin& pin, const std::string& expected) {
  const std::string listing = listing_of(pin);
  const std::string actual = digest_and_remember(listing);
  if (actual == expected) return;
  const std::optional<std::string> original = Cache().get(digest(expected));
  const std::string differences =
      original
          ? describe_differences(pin, *original, listing)
          : fmt::format(
                "\nWhich files differ is not known, since the cache has no listing of the original. To give "
                "it one, run `tilestitch cc --pin {}=ORIGINAL --digest`.",
                pin.prefix);
  throw CompileError(
      fmt::format("{} is not what was pinned: its digest is {}, not {}; restore the folder, or "
                  "pin the new digest if the change is meant{}",
                  pin.tree().string(), actual, excerpt(expected), differences));
}

}  // namespace

std::vector<Pin> parse_pins(const std::map<std::string, std::string>& given) {
  std::vector<Pin> pins;
  for (const auto& [prefix, text] : given) {
    const size_t at = text.rfind("@" + std::string(kDigestScheme));
    const Pin pin = checked_pin(prefix, text.substr(0, at));
    for (const Pin& other : pins) {
      if (!is_within(pin.prefix, other.prefix)) continue;
      throw ArgumentError(fmt::format("the pins {} and {} overlap; keep one", other.prefix, pin.prefix));
    }
    if (at != std::string::npos) refuse_other_content(pin, text.substr(at + 1));
    pins.push_back(pin);
  }
  // A folder that also holds another pin's prefix must come after that pin's folder.
  const auto prefixes_held = [all = pins](const Pin& pin) {
    return std::ranges::count_if(all, [&](const Pin& other) { return is_folder(pin.folder / other.prefix); });
  };
  std::ranges::stable_sort(pins, {}, prefixes_held);
  return pins;
}

std::string with_pins(std::string message, const std::vector<Pin>& pins) {
  for (const Pin& pin : pins)
    message += fmt::format("\npin in force: {}={}", pin.prefix, pin.folder.string());
  return message;
}

}  // namespace compile

std::string pin_digest(const std::string& prefix, const fs::path& folder) {
  return compile::digest_and_remember(compile::listing_of(compile::checked_pin(prefix, folder)));
}

}  // namespace tilestitch
