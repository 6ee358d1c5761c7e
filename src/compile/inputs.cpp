#include "compile/inputs.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "compile/compiler_line.h"
#include "compile/facts.h"

namespace tilestitch::compile {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLargestScript = 64 << 10;

using FileId = std::pair<dev_t, ino_t>;
constexpr FileId kNoFile{};

FileId id_of(const fs::path& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) ? FileId{status.st_dev, status.st_ino}
                                                                     : kNoFile;
}

// The longest runs of letters that could make up a path.
std::set<std::string> path_like_words(std::string_view text) {
  std::set<std::string> words;
  std::string word;
  for (const char letter : std::string(text) + ' ') {
    if (is_identifier_letter(letter) || contains("/.+", {&letter, 1}) || (letter == '-' && !word.empty()) ||
        (letter & 0x80) != 0) {
      word += letter;
    } else if (!word.empty()) {
      words.insert(std::exchange(word, {}));
    }
  }
  return words;
}

// The variables that a shell script expands on a line where it passes its arguments on. One that only says
// where to write a log comes after a redirection.
std::vector<std::string> variables_passed_on(std::string_view script) {
  std::vector<std::string> names;
  const std::string joined = replace_all(replace_all(script, "\\\n", ""), "${", "$");
  for (const std::string_view line : split(joined, '\n')) {
    if (!contains(line, "$@")) continue;
    const std::vector<std::string_view> pieces = split(line.substr(0, line.find('>')), '$');
    for (auto piece = pieces.begin() + 1; piece != pieces.end(); ++piece) {
      const std::string name(piece->begin(),
                             std::find_if_not(piece->begin(), piece->end(), is_identifier_letter));
      if (is_identifier(name)) names.push_back(name);
    }
  }
  return names;
}

// The names between <> or "" on a line.
std::vector<std::string> header_names(std::string_view line) {
  std::vector<std::string> names;
  for (size_t open = 0; (open = line.find_first_of("<\"", open)) != std::string_view::npos; ++open) {
    const size_t close = line.find_first_of(line[open] == '<' ? "<>" : "\"", open + 1);
    if (close == std::string_view::npos || line[close] == '<' || close == open + 1) continue;
    names.emplace_back(line.substr(open + 1, close - open - 1));
    open = close;
  }
  return names;
}

// What the directives of a file might look for. Conditions are not evaluated, so this errs towards too much.
struct Directives {
  std::vector<std::string> included;
  std::vector<std::string> beside;   // Those of `included` in quotes, sought first beside the file.
  std::vector<std::string> tested;   // With __has_include.
  std::vector<std::string> defined;  // Whatever looks like a header's name in a macro.
  bool includes_macro = false;
  bool tests_macro = false;

  explicit Directives(std::string_view text) {
    const std::string joined =
        replace_all(replace_all(without_byte_order_mark(text), "\\\r\n", ""), "\\\n", "");
    for (std::string_view line : split(joined, '\n')) {
      line = trim(line);
      if (line.starts_with("/*") && contains(line, "*/")) line = trim(line.substr(line.find("*/") + 2));
      if (line.starts_with('#')) read(trim(line.substr(1)));
    }
  }

 private:
  void read(std::string_view line) {
    if (line.starts_with("include") || line.starts_with("import")) {
      const std::string_view operand = trim(line.substr(std::min(line.find_first_of(" \t<\""), line.size())));
      const std::vector<std::string> names = header_names(operand);
      if (names.empty() || (operand[0] != '<' && operand[0] != '"')) {
        includes_macro = true;
        return;
      }
      included.push_back(names[0]);
      if (operand[0] == '"') beside.push_back(names[0]);
      return;
    }
    if (line.starts_with("define")) {
      for (const std::string& name : header_names(line)) defined.push_back(name);
    }
    for (size_t at = 0; (at = line.find("__has_include", at)) != std::string_view::npos;) {
      at = std::min(line.find_first_not_of("_abcdefghijklmnopqrstuvwxyz \t", at), line.size());
      if (!line.substr(at).starts_with('(')) continue;
      const std::string_view operand = trim(line.substr(at + 1, line.find(')', at) - at - 1));
      const std::vector<std::string> names = header_names(operand);
      tested.insert(tested.end(), names.begin(), names.end());
      tests_macro = tests_macro || names.empty();
    }
  }
};

// As with -march=native. Machines may share a cache, and one's binary could then crash another.
bool targets_this_processor(std::string_view flags) {
  return contains(flags, "=native");
}

}  // namespace

void Inputs::add_program(const std::string& name) {
  const std::optional<fs::path> program = find_program(name);
  if (!program || !facts.insert(make_fact(FactKind::Program, name)).second) return;
  const std::string script = try_read_file(*program, kLargestScript).value_or("");
  if (!script.starts_with("#!")) return;
  if (targets_this_processor(script)) facts.insert(make_fact(FactKind::Processor, ""));
  for (const std::string& variable : variables_passed_on(script))
    facts.insert(make_fact(FactKind::Variable, variable));
  for (const std::string& word : path_like_words(script)) {
    const std::vector<std::string> value = split_words(environment(word).value_or(""));
    if (word != "_" && !value.empty() && find_program(value[0])) {
      facts.insert(make_fact(FactKind::Variable, word));
      add_program(value[0]);
    }
    add_program(word);
  }
}

void Inputs::add_if_file(std::string_view name) {
  if (id_of(directory_ / name) != kNoFile) facts.insert(make_fact(FactKind::File, std::string(name)));
}

// Many absent files share an absent folder, which then stands for them all.
void Inputs::add_place(const std::string& folder, const std::string& name) {
  fs::path place = fs::path(folder) / name;
  FactKind kind = FactKind::File;
  std::error_code ignored;
  while (place.has_parent_path() && place.has_relative_path() &&
         !fs::exists(directory_ / place.parent_path(), ignored)) {
    place = place.parent_path();
    kind = FactKind::NoFolder;
  }
  facts.insert(make_fact(kind, place));
}

void Inputs::add_command(const std::vector<std::string>& arguments) {
  // A launcher such as ccache comes before the compiler.
  for (const std::string& word : arguments) {
    if (word.starts_with('-')) break;
    add_program(word);
  }
  for (const std::string& word : arguments) {
    if (word.starts_with('@')) add_if_file(word.substr(1));
  }
  const CompilerLine line(arguments, directory_);
  std::vector<std::string> library_folders;
  std::vector<std::string> libraries;
  for (size_t at = 1; at < line.words.size(); ++at) {
    const std::string& word = line.words[at];
    if (word == line.output || word == line.dependency_file) continue;
    add_if_file(word);
    if (targets_this_processor(word)) facts.insert(make_fact(FactKind::Processor, ""));
    if (!word.starts_with('-') || word.starts_with("-D")) continue;
    for (const std::string_view part : split(word, ',')) add_if_file(part.substr(part.find('=') + 1));
    const std::string value = word.size() == 2 && at + 1 < line.words.size()
                                  ? line.words[at + 1]
                                  : word.substr(std::min<size_t>(2, word.size()));
    if (word.starts_with("-T")) add_if_file(value);
    if (word.starts_with("-L")) library_folders.push_back(value);
    if (word.starts_with("-l")) libraries.push_back("lib" + value);
  }
  for (const std::string& folder : library_folders) {
    for (const std::string& library : libraries) {
      add_place(folder, library + ".a");
      add_place(folder, library + ".so");
    }
  }
}

void Inputs::add_compile(const CompilerRun& run) {
  if (run.read.empty() || !run.search.reported) doubt = "the compiler did not report the files that it read";
  const std::vector<std::string> folders = run.search.all();
  add_program("as");
  add_program("ld");
  for (const std::string& folder : run.search.angled) {
    // The compiler proper lies near its own headers, whichever wrapper led to it.
    add_if_file(folder + "/../cc1plus");
    if (contains(folder, "/clang/")) add_if_file(folder + "/../../../../bin/clang");
  }

  std::set<FileId> read;
  std::set<std::string> names;
  std::set<std::string> tested;
  std::set<std::string> defined;
  std::set<std::string> includers_of_macros;
  std::set<std::string> testers;
  bool tests_macro = false;
  for (const std::string& file : run.read) {
    const std::optional<std::string> text = try_read_file(directory_ / file);
    if (!text) doubt = file + " cannot be read";
    if (text && contains(*text, ".incbin")) doubt = file + " uses .incbin, whose files no compiler reports";
    facts.insert(make_fact(FactKind::File, file));
    read.insert(id_of(directory_ / file));
    for (const std::string& folder : folders) {
      if (file.size() > folder.size() && is_within(file, folder)) {
        names.insert(file.substr(std::min(file.find_first_not_of('/', folder.size()), file.size())));
      }
      if (folder == "." && !file.starts_with('/')) names.insert(file);
    }

    const Directives directives(text.value_or(""));
    const std::string parent = fs::path(file).parent_path();
    for (const std::string& name : directives.beside) add_place(parent, name);
    names.insert(directives.included.begin(), directives.included.end());
    tested.insert(directives.tested.begin(), directives.tested.end());
    defined.insert(directives.defined.begin(), directives.defined.end());
    if (directives.includes_macro) includers_of_macros.insert(parent);
    if (directives.tests_macro || !directives.tested.empty()) testers.insert(parent);
    tests_macro = tests_macro || directives.tests_macro;
  }
  read.erase(kNoFile);

  for (size_t at = 1; at < run.arguments.size(); ++at) {
    const std::string& word = run.arguments[at];
    if (run.arguments[at - 1] == "-include" || run.arguments[at - 1] == "-imacros") add_place("", word);
    for (const std::string& name : header_names(word)) defined.insert(name);
  }
  // A name may have been read from several folders, through #include_next. All up to the last one matter.
  for (const std::string& name : names) {
    const auto last = std::find_if(folders.rbegin(), folders.rend(), [&](const std::string& folder) {
      return read.contains(id_of(directory_ / folder / name));
    });
    for (auto folder = last; folder != folders.rend(); ++folder) add_place(*folder, name);
    if (last == folders.rend()) continue;
    for (const std::string& folder : includers_of_macros) add_place(folder, name);
  }
  if (tests_macro) tested.merge(defined);
  testers.insert(folders.begin(), folders.end());
  for (const std::string& name : tested) {
    for (const std::string& folder : testers) add_place(folder, name);
  }
}

}  // namespace tilestitch::compile
