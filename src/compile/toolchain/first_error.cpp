#include "compile/toolchain/first_error.h"

#include <utility>

#include "base/text.h"

namespace tilestitch::compile {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

struct Message {
  SourcePlace place;
  std::string_view text;
};

// Without colours, and with the quotes of any locale.
std::string plain(std::string_view output) {
  std::string text;
  for (size_t escape = 0; (escape = output.find("\x1b[")) != kNowhere;) {
    text += output.substr(0, escape);
    output.remove_prefix(std::min(output.find_first_of("mK", escape), output.size() - 1) + 1);
  }
  text += output;
  return replace_all(replace_all(text, "\u2018", "'"), "\u2019", "'");
}

std::string_view after(std::string_view text, std::string_view mark) {
  const size_t at = text.find(mark);
  return at == kNowhere ? "" : text.substr(at + mark.size());
}

// From the first quote to the last.
std::string_view quoted(std::string_view text, char quote = '\'') {
  const size_t first = text.find(quote);
  const size_t last = text.rfind(quote);
  return first == last ? "" : text.substr(first + 1, last - first - 1);
}

// Takes ":NUMBER" off the end. 0 if it is not there.
int take_number(std::string_view& text) {
  const size_t colon = text.find_last_not_of("0123456789");
  if (colon == kNowhere || colon + 1 == text.size() || text[colon] != ':') return 0;
  const int number = std::atoi(std::string(text.substr(colon + 1)).c_str());
  text = text.substr(0, colon);
  return number;
}

// From "FILE:LINE[:COLUMN]: TEXT".
std::optional<Message> parse_message(std::string_view line) {
  if (line.starts_with(' ')) return std::nullopt;  // A quoted line of the source.
  for (size_t end = 0; (end = line.find(": ", end)) != kNowhere; ++end) {
    std::string_view file = line.substr(0, end);
    const int last = take_number(file);
    if (last == 0) continue;
    const int before = take_number(file);
    return Message{{std::string(file), before != 0 ? before : last}, trim(line.substr(end + 1))};
  }
  return std::nullopt;
}

bool is_error(const Message& message) {
  return message.text.starts_with("error: ") || message.text.starts_with("fatal error: ");
}

void read_assertion(FirstError& error) {
  const std::string_view text = error.text;
  if (!text.starts_with("static assertion failed") && !text.starts_with("static_assert failed")) return;
  const std::string_view requirement = after(text, "due to requirement '");
  if (text.ends_with('"')) {  // Clang up to 14.
    error.assertion = quoted(text.substr(text.rfind(" \"")), '"');
  } else {
    error.assertion = requirement.empty() ? after(text, "failed: ") : after(requirement, "': ");
  }
  error.condition = requirement;
}

// GCC gives the stack before an error, and each line of it names the template around the place that asks.
class GccStack {
 public:
  void read(std::string_view line, const std::optional<Message>& message) {
    if (message && contains(message->text, "required from ")) {
      stack_.push_back({message->place, std::exchange(instance_, quoted(message->text))});
    } else if (!message && (contains(line, ": In ") || line.ends_with(": At global scope:"))) {
      stack_.clear();
      instance_ = quoted(after(line, ": In instantiation of "));
    }
  }

  const std::vector<Instantiation>& stack() const { return stack_; }

 private:
  std::vector<Instantiation> stack_;
  std::string instance_;
};

// Clang gives the stack in notes, and GCC the condition. From GCC 16 on, a note may have no place.
void read_note(std::string_view line, const std::optional<Message>& note, FirstError& error) {
  if (note && note->text.starts_with("note: in instantiation of ")) {
    error.stack.push_back({note->place, std::string(quoted(note->text))});
  } else if (line.ends_with("' evaluates to false") && error.condition.empty()) {
    error.condition = quoted(line);
  }
}

}  // namespace

std::optional<FirstError> find_first_error(std::string_view output) {
  const std::string text = plain(output);
  GccStack gcc;
  std::optional<FirstError> error;
  for (const std::string_view line : split(text, '\n')) {
    const std::optional<Message> message = parse_message(line);
    if (error) {
      if (message && !message->text.starts_with("note: ")) break;
      read_note(line, message, *error);
    } else if (message && is_error(*message)) {
      error = {.place = message->place,
               .text = std::string(after(message->text, "error: ")),
               .stack = gcc.stack()};
      read_assertion(*error);
    } else {
      gcc.read(line, message);
    }
  }
  return error;
}

}  // namespace tilestitch::compile
