// The parsers and the planner: examples, then seeded fuzzing against plain references.

#include <random>

#include <gmock/gmock.h>
#include <tilestitch/cache.h>
#include <tilestitch/error.h>

#include "base/text.h"
#include "compile/cache/dependencies.h"
#include "compile/cache/inputs.h"
#include "compile/constants.h"
#include "compile/toolchain/compiler_line.h"
#include "compile/toolchain/compiler_reports.h"
#include "specialize/manifest.h"
#include "specialize/ordering.h"
#include "specialize/substitute.h"

namespace tilestitch::compile {
namespace {

using namespace specializer;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;
using Words = std::vector<std::string>;

class Fuzz : public testing::Test {
 protected:
  size_t below(size_t limit) { return random_() % limit; }

  std::string text_of(const Words& pieces, size_t most) {
    std::string text;
    for (size_t count = below(most + 1); count > 0; --count) text += pieces[below(pieces.size())];
    return text;
  }

 private:
  std::mt19937 random_{7};
};

TEST(Dependencies, ReadsOnlyTheFirstRule) {
  EXPECT_THAT(parse_dependencies("a.o b:c.o: a.cpp \\\r\n my\\ file.h c:d.h\r\n\r\nmy\\ file.h:\n"),
              ElementsAre("a.cpp", "my file.h", "c:d.h"));
  EXPECT_THAT(parse_dependencies("a.o: \\\n a.cpp"), ElementsAre("a.cpp"));
  EXPECT_THAT(parse_dependencies("no rule\n"), IsEmpty());
}

// As GCC writes a name.
std::string escaped(const std::string& name) {
  std::string text;
  for (size_t at = 0; at < name.size(); ++at) {
    if (name[at] == ' ' || name[at] == '\t') {
      for (size_t before = at; before > 0 && name[before - 1] == '\\'; --before) text += '\\';
    }
    if (name[at] == ' ' || name[at] == '\t' || name[at] == '#') text += '\\';
    if (name[at] == '$') text += '$';
    text += name[at];
  }
  return text;
}

TEST_F(Fuzz, DependencyFilesRoundTrip) {
  for (int round = 0; round < 3000; ++round) {
    Words names(below(5));
    std::string file = "out\\ put.o:";
    for (std::string& name : names) {
      name = text_of({"a", "/", " ", "\t", "#", "$", "\\", ":", "\xc3\xa9"}, 6) + "h";
      file += (below(2) == 0 ? " " : " \\\n ") + escaped(name);
    }
    ASSERT_EQ(parse_dependencies(file + "\nh:\n"), names) << file;
  }
}

TEST_F(Fuzz, JunkIsReadWithoutHarm) {
  for (int round = 0; round < 3000; ++round) {
    std::string junk = text_of({"\\",
                                "\n",
                                "\r",
                                " ",
                                ":",
                                "$",
                                "#",
                                "a",
                                "\"",
                                {'\0'},
                                "ignoring a directory \"",
                                "#include <...> search starts here:\n",
                                "tilestitch names [",
                                "]"},
                               12);
    for (const std::string& name : parse_dependencies(junk)) ASSERT_FALSE(name.empty()) << junk;
    for (const std::string& name : constants_named_in(junk)) ASSERT_TRUE(is_identifier(name)) << junk;
    ASSERT_FALSE(extract_search_path(junk).reported) << junk;
  }
}

TEST(SearchPath, IsTakenOutOfTheOutput) {
  std::string output =
      "clang -cc1 version 14\nignoring nonexistent directory \"/no\"\n#include \"...\" search starts here:\n "
      "/q\n"
      "#include <...> search starts here:\n /a b\n .\nEnd of search list.\na.cpp:1: warning\n  code\n";
  EXPECT_THAT(extract_search_path(output).all(), ElementsAre("/no", "/q", "/a b", "."));
  EXPECT_EQ(output, "a.cpp:1: warning\n  code");
}

TEST(CompilerLine, TellsSourcesFromTheValuesOfFlags) {
  const CompilerLine line(
      {"ccache", "g++", "-include", "a.h", "-MD", "-MT", "x.cpp", "-MFx.d", "-c", "b.cpp", "-ox.o", "-O2"},
      {});
  EXPECT_THAT(line.sources, ElementsAre("b.cpp"));
  EXPECT_EQ(line.output, "x.o");
  EXPECT_EQ(line.dependency_file, "x.d");
  EXPECT_THAT(line.flags_for("p.cpp"), ElementsAre("ccache", "g++", "-include", "a.h", "p.cpp", "-O2"));
  EXPECT_THAT(CompilerLine({"cc", "-x", "cce", "kernel.txt"}, {}).sources, ElementsAre("kernel.txt"));
  EXPECT_FALSE(CompilerLine({"cc", "a.o", "-o", "a"}, {}).may_read_headers);
}

TEST_F(Fuzz, PlaceholdersAreExpandedOnce) {
  setenv("FUZZED", "${output}", 1);
  const Placeholders values{"/r${output}", "/o${env:FUZZED}", [] { return "/s${resource}"; }};
  const std::pair<std::string, std::string> pieces[] = {{"${resource}", values.resource},
                                                        {"${output}", values.output},
                                                        {"${source_file_path}", "/s${resource}"},
                                                        {"${env:FUZZED}", "${output}"},
                                                        {"$", "$"},
                                                        {"}", "}"},
                                                        {"a{", "a{"}};
  const Words faults = {"${",           "${}",       "${env:}",      "${env:NOT_SET_AT_ALL}",
                        "${options:a}", "${Output}", "${env:FUZZED", {'\0'}};
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    std::string expected;
    for (size_t count = below(6); count > 0; --count) {
      const auto& [piece, value] = pieces[below(std::size(pieces))];
      text += piece;
      expected += value;
    }
    ASSERT_EQ(expand_placeholders(text, values), expected) << text;
    ASSERT_THAT([&] { expand_placeholders(text + faults[below(faults.size())], values); },
                ThrowsMessage<ArgumentError>(HasSubstr("at byte " + std::to_string(text.size()))));
  }
}

TEST_F(Fuzz, TemplatesAreFilledLeftmostThenLongest) {
  for (int round = 0; round < 3000; ++round) {
    const std::string text = text_of({"a", "b"}, 16);
    const std::string shorter = "a" + text_of({"a", "b"}, 1);
    const std::string longer = text_of({"a", "b"}, 1) + shorter + "b";
    std::string expected;
    for (std::string_view rest = text; !rest.empty();) {
      const bool is_longer = rest.starts_with(longer);
      const bool is_shorter = !is_longer && rest.starts_with(shorter);
      expected += is_longer ? "<aab>" : is_shorter ? "(aa)" : rest.substr(0, 1);
      rest.remove_prefix(is_longer ? longer.size() : is_shorter ? shorter.size() : 1);
    }
    const std::vector<Template> templates = {{"short", shorter, "(aa)"}, {"long", longer, "<aab>"}};
    if (contains(expected, "<") && contains(expected, "(")) {
      ASSERT_EQ(fill_templates(text, templates), expected) << text;
    } else {
      ASSERT_THROW(fill_templates(text, templates), ArgumentError) << text;
    }
  }
}

TEST_F(Fuzz, ADamagedManifestIsReadOrRefused) {
  const std::string json = R"({"schema_version":"1.0","resource_id":"r","options":{"o":["-c"]},"kernels":[{
      "kernel_name":"k","constant_infos":[{"name":"n","parameter_index":1,"arg_type":"pointer","byte_size":4,
      "file":"f","template":"t"}],"link_options":["-r"],"objects":[{"object_name":"a","object_type":"basic",
      "outputs":["a.o"],"commands":[{"type":"compile","stage":2,"cmd":["cc","${options:o}"]}]}]}]})";
  int read = 0;
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string damaged = json;
    damaged.replace(
        below(json.size()), below(4),
        text_of({"\"", "[", "]", "{", "}", ",", "-1", "1e999", "null", "\\u0000", "\xff", "a"}, 2));
    try {
      const Manifest manifest = parse_manifest(damaged, "k", true);
      ASSERT_FALSE(manifest.constants.empty() || manifest.objects.at(0).commands.at(0).words.empty())
          << damaged;
      ++read;
    } catch (const ArgumentError&) {
      ++refused;
    }
  }
  EXPECT_GT(read, 100);
  EXPECT_GT(refused, 100);
}

std::vector<std::vector<size_t>> waits_of(std::vector<SpecializePlan::Command> commands) {
  order_commands(commands, "/w/resource", "/w/output");
  std::vector<std::vector<size_t>> waits;
  waits.reserve(commands.size());
  for (const auto& command : commands) waits.push_back(command.after);
  return waits;
}

TEST(Ordering, CommandsWaitOnlyForWhatTheyMayTouch) {
  const auto compile = [](const std::string& name) {
    return SpecializePlan::Command{
        .kind = "compile",
        .arguments = {"cc", "-I/w/output", "/w/resource/k.cpp", "-o", "/w/output/" + name}};
  };
  const auto objcopy = [](const std::string& from, const std::string& to) {
    return SpecializePlan::Command{.kind = "objcopy",
                                   .arguments = {"objcopy", "/w/output/" + from, "/w/output/" + to}};
  };
  const SpecializePlan::Command link{.kind = "link", .arguments = {"ld", "/w/output/a.o"}};
  EXPECT_THAT(waits_of({compile("a.o"), compile("b.o"), objcopy("./a.o", "c.o"), compile("a.o"), link}),
              ElementsAre(IsEmpty(), IsEmpty(), ElementsAre(0), ElementsAre(2), ElementsAre(0, 1, 2, 3)));
  // A generated header could be read by any compile.
  EXPECT_THAT(waits_of({compile("a.o"), compile("made.h"), compile("b.o"), compile("c.o")}),
              ElementsAre(IsEmpty(), ElementsAre(0), ElementsAre(1), ElementsAre(1)));
}

TEST(Constants, SpellingsOfOneValueAreOne) {
  const auto literal = [](const std::string& text) { return Constants({{"x", text}}).literal("x"); };
  for (const char* text : {"+128", "0x80", "128.0", "1.28e2", " 128\r\n", "0128"})
    EXPECT_EQ(literal(text), literal("128")) << text;
  EXPECT_NE(literal("0.0"), literal("-0.0"));
  EXPECT_NE(literal("9007199254740993"), literal("9007199254740992"));
  for (const char* text : {"", "2,0", "--1", "1 2", "0x", "1e999", "yes", "1);evil(", "1.5f"}) {
    EXPECT_THAT([&] { literal(text); }, ThrowsMessage<ArgumentError>(HasSubstr("constant 'x'"))) << text;
  }
}

TEST(Inputs, IncludeTheProcessorOnlyForANativeBuild) {
  const auto dependencies_for = [](const std::string& flag) {
    Inputs inputs("/");
    inputs.add_command({"compiler", flag, "-c", "a.cpp"});
    return inputs.dependencies;
  };
  const std::string processor = make_dependency(DependencyKind::Processor, "");
  EXPECT_TRUE(dependencies_for("-march=native").contains(processor));
  EXPECT_TRUE(dependencies_for("-mcpu=native").contains(processor));
  EXPECT_FALSE(dependencies_for("-march=x86-64-v3").contains(processor));
  const Constants none({});
  EXPECT_NE(DependencyReader(none).value_of(processor, {}), "");
}

TEST(Sizes, AreReadAsPeopleWriteThem) {
  EXPECT_EQ(parse_size("100", "size"), 100U);
  EXPECT_EQ(parse_size("2k", "size"), 2048U);
  EXPECT_EQ(parse_size("1.5 GiB", "size"), 3U << 29);
  EXPECT_EQ(parse_size("3MB", "size"), 3U << 20);
  for (const char* text : {"", "M", "-1", "1,5G", "nan", "1e30", "5 apples"})
    EXPECT_THROW(parse_size(text, "size"), ArgumentError) << text;
}

}  // namespace
}  // namespace tilestitch::compile
