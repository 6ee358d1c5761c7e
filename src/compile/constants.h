// The engine's half of TILESTITCH_CONSTANT. The other half is <tilestitch/constant.h>.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tilestitch::compile {

class Constants {
 public:
  // Throws ArgumentError for a name that is no identifier, or a value that is no number or truth value.
  explicit Constants(const std::map<std::string, std::string>& given);

  // Every compile gets all of them: which ones a file names is known only afterwards.
  std::vector<std::string> flags() const;
  // The same for all spellings of one value. Empty if none was given.
  std::string literal(const std::string& name) const;

  // Throws ArgumentError if the compiler's `output` for `file` blames a constant.
  void refuse_blamed(std::string_view output, const std::string& file) const;
  // Throws ArgumentError if a value was given for a name that is not among these.
  void refuse_others(const std::set<std::string>& declared) const;

 private:
  struct Value {
    std::string text;
    std::string literal;
  };
  std::map<std::string, Value> values_;
};

// The constants that the sources of a binary declare.
std::set<std::string> constants_named_in(std::string_view binary);

}  // namespace tilestitch::compile
