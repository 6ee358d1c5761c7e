#include "compile/toolchain/compiler_line.h"

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"

namespace tilestitch::compile {
namespace {

constexpr int kMostResponseFiles = 256;
constexpr size_t kLargestResponseFile = 16 << 20;

bool is_listed(std::string_view word, std::string_view list) {
  return !word.empty() && !contains(word, " ") && contains(list, " " + std::string(word) + " ");
}

bool takes_next_word(std::string_view flag) {
  return is_listed(
      flag,
      " -o -x -I -D -U -L -l -B -T -u -z -e -MF -MT -MQ -MJ -include -imacros -include-pch -isystem"
      " -iquote -idirafter -isysroot -iprefix -iwithprefix -iwithprefixbefore -ivfsoverlay -Xclang"
      " -Xlinker -Xassembler -Xpreprocessor -mllvm -target -arch --sysroot --param --output ");
}

bool has_source_suffix(const fs::path& word) {
  return is_listed(word.extension().native(),
                   " .c .cc .cp .cpp .cxx .c++ .C .CPP .cce .asc .cu .S .h .hh .hpp .hxx ");
}

Words with_response_files(Words words, const fs::path& directory) {
  int expanded = 0;
  for (auto word = words.begin(); word != words.end();) {
    const bool names_file = word->starts_with('@') && expanded++ < kMostResponseFiles;
    const auto text =
        names_file ? try_read_file(directory / word->substr(1), kLargestResponseFile) : std::nullopt;
    if (!text) {
      ++word;
      continue;
    }
    const Words inner = split_words(*text);
    word = words.insert(words.erase(word), inner.begin(), inner.end());
  }
  return words;
}

}  // namespace

CompilerLine::CompilerLine(const Words& arguments, const fs::path& directory)
    : words(with_response_files(arguments, directory)) {
  bool language_given = false;
  bool stops_before_linking = false;
  for (size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    const bool separate = takes_next_word(word) && at + 1 < words.size();
    if (separate) ++at;
    const auto value_after = [&](size_t length) { return separate ? words[at] : word.substr(length); };

    if (word.starts_with("-x")) language_given = value_after(2) != "none";
    if (word == "-c" || word == "-S" || word == "-E") {
      stops_before_linking = true;
    } else if (word.starts_with("-o") || word == "--output" || word.starts_with("--output=")) {
      output = value_after(word.starts_with("-o") ? 2 : word.find('=') + 1);
    } else if (word.starts_with("-MF")) {
      dependency_file = value_after(3);
    } else if (word == "-MD") {
      dependencies = std::max(dependencies, Dependencies::Complete);
    } else if (is_listed(word, " -M -MM -MMD ") || word.starts_with("-Wp,-M")) {
      dependencies = Dependencies::Other;
    } else if (word == "-" ||
               (at > 0 && !word.starts_with('-') && (language_given || has_source_suffix(word)))) {
      sources.push_back(word);
      source_position_ = std::min(source_position_, flags_.size());
    } else if (!word.starts_with("-M")) {
      flags_.push_back(word);
      if (separate) flags_.push_back(words[at]);
    }
  }
  const auto is_assembly = [](const std::string& word) { return word.ends_with(".s"); };
  may_read_headers = !sources.empty() || (stops_before_linking && std::ranges::none_of(flags_, is_assembly));
}

Words CompilerLine::flags_for(const std::string& source) const {
  Words line = flags_;
  if (!source.empty()) line.insert(line.begin() + std::min(source_position_, line.size()), source);
  return line;
}

Words CompilerLine::values_of(std::string_view flag) const {
  Words values;
  for (size_t at = 1; at < words.size(); ++at) {
    if (!words[at].starts_with(flag)) continue;
    const bool separate = words[at] == flag && at + 1 < words.size();
    values.push_back(separate ? words[at + 1] : words[at].substr(flag.size()));
  }
  return values;
}

Words preprocessor_flags(const Words& flags) {
  Words kept;
  for (size_t at = 0; at < flags.size(); ++at) {
    for (const char* name :
         {"-D", "-U", "-I", "-include", "-imacros", "-iquote", "-isystem", "-idirafter", "-std="}) {
      if (!flags[at].starts_with(name)) continue;
      kept.push_back(flags[at]);
      if (flags[at] == name && at + 1 < flags.size()) kept.push_back(flags[++at]);
      break;
    }
  }
  return kept;
}

}  // namespace tilestitch::compile
