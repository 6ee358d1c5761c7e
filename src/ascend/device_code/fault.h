// Something in a kernel that works on the emulator and not on a chip.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "base/words.h"

namespace tilestitch::ascend {

struct Place {
  std::string file;  // Lexically normal. If relative, it starts at the program's folder.
  int line = 0;

  std::string text() const { return fmt::format("{}:{}", file, line); }
  bool operator==(const Place&) const = default;
};

struct Fault {
  enum Kind { AddressSpace, HostCall, Double, StaticData, Print };
  Place place;
  Kind kind;
  std::string message;  // What is wrong, and what to do.
};

inline Fault gm_mismatch(const Place& place, std::string_view what) {
  return {place, Fault::AddressSpace,
          fmt::format("{}. Write __gm__ in the type of every pointer or reference to a tensor's elements, "
                      "and in no other",
                      what)};
}

// `users_declaration` is empty for a function that the user cannot mark.
inline Fault host_call(const Place& place, std::string_view callee,
                       const std::optional<Place>& users_declaration = {}) {
  const std::string remedy =
      users_declaration ? fmt::format("Mark it __aicore__ at {}", users_declaration->text())
                        : "An AICore has no library: use tile instructions, or write an __aicore__ function";
  return {place, Fault::HostCall,
          fmt::format("{} is a host function, which a kernel cannot call. {}", callee, remedy)};
}

inline Fault static_data(const Place& place, std::string_view variable) {
  return {place, Fault::StaticData,
          fmt::format("{} is static data. Only a kernel's code goes to the device: use a local variable or a "
                      "constexpr number, or pass a tensor",
                      variable)};
}

inline Fault print_call(const Place& place, std::string_view callee) {
  return {
      place, Fault::Print,
      fmt::format("{} prints only on the CPU device and the emulator, since tilestitch gives an AICore no "
                  "print buffer. Remove it, or put it under #ifdef __CPU_SIM",
                  callee)};
}

// Whose files a compile read.
struct Sources {
  fs::path folder;  // The program's.
  Words ours;       // Folders of tilestitch's headers.
  Words system;     // The compiler's own.

  bool is_ours(const Place& place) const { return is_in(place, ours); }
  bool is_system(const Place& place) const { return is_in(place, system) && !is_ours(place); }
  bool is_users(const Place& place) const {
    const bool is_file = place.line > 0 && !place.file.starts_with('<');  // Unlike <built-in>.
    return is_file && !is_ours(place) && !is_system(place);
  }

  std::string line_at(const Place& place) const {
    const std::string text = try_read_file(folder / place.file).value_or("");
    const std::vector<std::string_view> lines = split(text, '\n');
    const auto index = static_cast<size_t>(place.line - 1);
    return index < lines.size() ? std::string(lines[index]) : "";
  }

  // Each core has its own copy of such a variable, outside the kernel's image.
  bool declares_block_local(const Place& place) const {
    const std::string line = line_at(place);
    return contains(line, "[[block_local]]") || contains(line, "__BLOCK_LOCAL__");
  }

 private:
  static bool is_in(const Place& place, const Words& folders) {
    return std::ranges::any_of(folders, [&](const std::string& each) { return is_within(place.file, each); });
  }
};

}  // namespace tilestitch::ascend
