#include "ascend/device_code/diagnostics.h"

#include <optional>

namespace tilestitch::ascend {
namespace {

struct Message {
  Place place;
  std::string_view text;
};

struct Diagnostic : Message {
  std::vector<Message> notes;
};

// From "FILE:LINE: LEVEL: TEXT".
std::optional<Message> parse_message(std::string_view line, std::string_view level) {
  const size_t end = line.find(level);
  if (end == std::string_view::npos) return std::nullopt;
  const std::string where(line.substr(0, end));
  const size_t colon = where.rfind(':');
  const int number = colon == std::string::npos ? 0 : std::atoi(where.c_str() + colon + 1);
  return Message{{fs::path(where.substr(0, colon)).lexically_normal(), number},
                 line.substr(end + level.size())};
}

std::vector<Diagnostic> parse_errors(std::string_view output) {
  std::vector<Diagnostic> errors;
  for (const std::string_view line : split(output, '\n')) {
    if (const auto error = parse_message(line, ": error: ")) {
      errors.push_back({*error, {}});
    } else if (const auto fatal = parse_message(line, ": fatal error: ")) {
      errors.push_back({*fatal, {}});
    } else if (const auto note = parse_message(line, ": note: "); note && !errors.empty()) {
      errors.back().notes.push_back(*note);
    }
  }
  return errors;
}

// The names and types that a message quotes. Of 'A' (aka 'B'), only B.
std::vector<std::string_view> quoted(std::string_view text) {
  const std::vector<std::string_view> pieces = split(text, '\'');
  std::vector<std::string_view> found;
  for (size_t at = 1; at < pieces.size(); at += 2) {
    if (pieces[at - 1].ends_with("(aka ") && !found.empty()) found.pop_back();
    found.push_back(pieces[at]);
  }
  return found;
}

bool is_gm(std::string_view type) {
  return contains(type, "__gm__") || contains(type, "address_space(");
}

// Whether the message is about two pointers or references, of which just one is to global memory.
bool mixes_spaces(std::string_view text) {
  const std::vector<std::string_view> types = quoted(text);
  if (types.size() < 2 || is_gm(types[0]) == is_gm(types[1])) return false;
  const auto is_pointer = [](std::string_view type) { return type.find_first_of("*[") != type.npos; };
  return contains(text, "binding reference") || (is_pointer(types[0]) && is_pointer(types[1]));
}

// Whether this says that an overload would fit but for `__gm__`.
bool misses_by_gm(const Message& note, const Sources& sources) {
  // Whether a whole struct can be copied from global memory depends on ccec's version.
  if (!note.text.starts_with("candidate") || contains(note.text, "(the implicit")) return false;
  if (sources.is_users(note.place)) {
    const bool names_space = contains(note.text, "address space") && !contains(note.text, "'this'");
    return names_space || mixes_spaces(note.text);
  }
  // A declaration of ours may lack a `__gm__`, but has none too many.
  const size_t parameter = contains(note.text, "deduced type") ? 0 : 1;
  return contains(note.text, "pointer to generic address space as") ||
         (mixes_spaces(note.text) && is_gm(quoted(note.text)[parameter]));
}

std::optional<Fault> address_space_fault(const Diagnostic& error, const Sources& sources) {
  const auto note =
      std::ranges::find_if(error.notes, [&](const Message& each) { return misses_by_gm(each, sources); });
  const bool is_direct = mixes_spaces(error.text);
  if (!is_direct && note == error.notes.end()) return std::nullopt;

  // To ccec a string is in global memory, and clang cannot be told so.
  const std::string_view cause = is_direct ? error.text : note->text;
  const bool may_be_string = contains(cause, "const char") && contains(sources.line_at(error.place), "\"");
  if (may_be_string || contains(cause, "const char[")) return std::nullopt;

  const std::vector<std::string_view> names = quoted(error.text);
  std::string what = "an argument and its parameter differ in __gm__";
  if (is_direct) {
    what =
        fmt::format("'{}' and '{}' differ in __gm__, and neither converts to the other", names[0], names[1]);
  } else if (!names.empty() && error.text.starts_with("no matching")) {
    what = fmt::format("an argument of '{}' and its parameter differ in __gm__", split(names[0], '<')[0]);
  }
  what = replace_all(what, "__attribute__((address_space(77)))", "__gm__");
  return gm_mismatch(error.place, what);
}

// The declaration of the host function that the error is about. The user's own, if there are several.
std::optional<Place> host_callee(const Diagnostic& error, const Sources& sources) {
  const bool is_reference = error.text.starts_with("reference to __host__ function");
  const bool is_call = error.text.starts_with("no matching function");
  std::optional<Place> callee;
  for (const Message& note : error.notes) {
    // No overload in a system header is for the device, whatever else clang holds against it.
    const bool is_host = contains(note.text, "call to __host__ function") ||
                         (is_reference && note.text.ends_with("declared here")) ||
                         (is_call && note.text.starts_with("candidate") && sources.is_system(note.place));
    if (is_host && (!callee || sources.is_users(note.place))) callee = note.place;
  }
  if (!callee && is_reference) return Place{};  // It is a host function, but clang does not say where.
  return callee;
}

std::string name_of_callee(std::string_view error) {
  const std::vector<std::string_view> names = quoted(error);
  if (error.starts_with("no matching constructor") || error.starts_with("no matching conversion")) {
    return fmt::format("the constructor of '{}'", names.back());
  }
  const bool names_it = contains(error, "for call to '") || error.starts_with("reference to");
  return names_it ? fmt::format("'{}'", names.at(0)) : "the operator or conversion used here";
}

// A qualifier of ccec's that clang could not read leaves an error there, and a function that looks unmarked.
bool is_misread(const Place& callee, const std::vector<Diagnostic>& errors) {
  return std::ranges::any_of(errors, [&](const Diagnostic& error) {
    const bool is_near = error.place == callee || error.place == Place{callee.file, callee.line - 1};
    return is_near && error.text.starts_with("unknown type name");
  });
}

std::optional<Fault> host_call_fault(const Diagnostic& error, const std::vector<Diagnostic>& errors,
                                     const Sources& sources) {
  const std::optional<Place> callee = host_callee(error, sources);
  if (!callee || contains(callee->file, "/pto/cpu/") || is_misread(*callee, errors)) return std::nullopt;
  return host_call(error.place, name_of_callee(error.text),
                   sources.is_users(*callee) ? callee : std::nullopt);
}

std::optional<Fault> static_data_fault(const Diagnostic& error, const Sources& sources) {
  if (!error.text.starts_with("reference to __host__ variable")) return std::nullopt;
  std::string name = fmt::format("'{}'", quoted(error.text).at(0));
  for (const Message& note : error.notes) {
    if (!note.text.ends_with("declared here")) continue;
    if (sources.is_ours(note.place) || sources.declares_block_local(note.place)) return std::nullopt;
    name += fmt::format(" ({})", note.place.text());
  }
  return static_data(error.place, name);
}

// As for `[aicore]`. Clang then guesses what was meant, so later errors prove nothing.
bool is_syntax_error(std::string_view error) {
  return error.starts_with("expected ") || error.starts_with("decomposition declaration") ||
         contains(error, "type specifier");
}

}  // namespace

Diagnosed read_diagnostics(std::string_view output, const Sources& sources) {
  const std::vector<Diagnostic> errors = parse_errors(output);
  Diagnosed diagnosed;
  bool is_understood = true;
  for (const Diagnostic& error : errors) {
    std::optional<Fault> fault;
    is_understood = is_understood && !is_syntax_error(error.text);
    if (is_understood && sources.is_users(error.place)) {
      fault = address_space_fault(error, sources);
      if (!fault) fault = host_call_fault(error, errors, sources);
      if (!fault) fault = static_data_fault(error, sources);
    }
    if (fault) {
      diagnosed.faults.push_back(std::move(*fault));
    } else {
      diagnosed.other_errors.emplace_back(fmt::format("{}: {}", error.place.text(), error.text));
    }
  }
  return diagnosed;
}

}  // namespace tilestitch::ascend
