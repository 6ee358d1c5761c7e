// The engine with the real host compiler, on sources small enough to compile in a moment.

#include <dlfcn.h>

#include <cmath>
#include <thread>

#include <gmock/gmock.h>
#include <tilestitch/error.h>

#include "base/hash.h"
#include "base/text.h"
#include "compile/cache/cache.h"
#include "compile/folder/folder.h"
#include "compile/toolchain/compiler.h"
#include "cpu/toolchain.h"

namespace tilestitch::compile {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;
using testing::UnorderedElementsAre;

class Engine : public testing::Test {
 protected:
  Engine() {
    setenv("TILESTITCH_CACHE", (scratch.path() / "cache").c_str(), 1);
    unsetenv("TILESTITCH_CACHE_SIZE");
    options.explain = [this](const std::string& line) {
      if (line.starts_with("compiling ")) compiled.push_back(line.substr(10));
    };
  }

  // A source whose binary returns `expression`.
  void write(const fs::path& name, const std::string& declarations,
             const std::string& expression = "0") const {
    fs::create_directories((folder / name).parent_path());
    write_file(
        folder / name,
        "#include <tilestitch/constant.h>\n" + declarations +
            "\nextern \"C\" [[gnu::visibility(\"default\")]] long double tilestitch_value() { return " +
            expression + "; }\n");
  }

  FolderBinaries build() {
    compiled.clear();
    Toolchain toolchain = cpu::toolchain_for(ChipId::A2A3, options);
    toolchain.cube.libraries = toolchain.vector.libraries = toolchain.program.libraries;  // No tile library.
    return build_folder({folder}, toolchain, options);
  }

  static long double value_in(const fs::path& binary) {
    void* library = dlopen(binary.c_str(), RTLD_NOW);
    const long double value = reinterpret_cast<long double (*)()>(dlsym(library, "tilestitch_value"))();
    dlclose(library);
    return value;
  }

  PrivateFolder scratch;
  fs::path folder = scratch.path() / "my caf\xc3\xa9, $1 #2";
  BuildOptions options;
  std::vector<std::string> compiled;
};

TEST_F(Engine, ANewValueRecompilesOnlyTheFilesThatDeclareIt) {
  write("program.cpp", "int rows;  // Not the constant.");
  write("vector/a.cpp", "#include \"shape.h\"", "rows");
  write("mixed/b.cpp",
        "#ifdef __DAV_CUBE__\nTILESTITCH_CONSTANT(double, gain, 2.5);\n#else\nint gain = 7;\n#endif", "gain");
  write_file(folder / "shape.h", "TILESTITCH_CONSTANT(int, rows);");
  options.constants = {{"rows", "3"}};
  const FolderBinaries first = build();
  EXPECT_EQ(compiled.size(), 4U);

  options.constants = {{"rows", "4"}};
  EXPECT_EQ(value_in(build().kernels[0].vector), 4);
  EXPECT_THAT(compiled, ElementsAre("vector/a.cpp: the constant 'rows' changed"));

  options.constants = {{"rows", "3.0"}, {"gain", "-0.0"}};
  EXPECT_TRUE(std::signbit(value_in(build().kernels[1].cube)));
  EXPECT_THAT(compiled, ElementsAre("mixed/b.cpp (cube): the constant 'gain' changed"));

  trim_cache(0);
  EXPECT_EQ(value_in(first.kernels[0].vector), 3);
  EXPECT_EQ(value_in(first.kernels[1].cube), 2.5);
  EXPECT_EQ(value_in(first.kernels[1].vector), 7);
}

TEST_F(Engine, AConstantHoldsExactlyTheRangeOfItsType) {
  struct Case {
    std::string type;
    std::string text;
    std::optional<long double> value;
  };
  for (const Case& test : std::vector<Case>{{"signed char", "-128", -128},
                                            {"signed char", "128", {}},
                                            {"unsigned", "-1", {}},
                                            {"int", "1.5", {}},
                                            {"int", "true", {}},
                                            {"long", "-9223372036854775808", -0x1p63L},
                                            {"unsigned long", "18446744073709551615", 0x1p64L - 1},
                                            {"unsigned long", "18446744073709551616", {}},
                                            {"bool", "true", 1},
                                            {"bool", "2", {}},
                                            {"float", "0.1", 0.1F},
                                            {"float", "-inf", -INFINITY},
                                            {"float", "1e39", {}}}) {
    SCOPED_TRACE(test.type + " " + test.text);
    write("program.cpp", "TILESTITCH_CONSTANT(" + test.type + ", x);", "x");
    options.constants = {{"x", test.text}};
    if (test.value) {
      EXPECT_EQ(value_in(build().program), *test.value);
    } else {
      EXPECT_THAT([&] { build(); }, ThrowsMessage<ArgumentError>(
                                        AllOf(HasSubstr("'x' is " + test.text), HasSubstr(test.type))));
    }
  }
}

TEST_F(Engine, AMovedFolderIsAHitAndKeepsShortFileNames) {
  write("program.cpp", "", "__builtin_strcmp(__builtin_FILE(), \"program.cpp\") == 0");
  build();
  fs::rename(folder, scratch.path() / "moved");
  folder = scratch.path() / "moved";
  EXPECT_EQ(value_in(build().program), 1);
  EXPECT_THAT(compiled, IsEmpty());
}

TEST_F(Engine, BinariesUnload) {
  write("program.cpp",
        "template <class T> struct [[gnu::visibility(\"default\")]] Counter { static inline T count; };",
        "++Counter<int>::count");
  const FolderBinaries binaries = build();
  EXPECT_EQ(value_in(binaries.program), 1);
  EXPECT_EQ(value_in(binaries.program), 1);
}

TEST_F(Engine, AnUndefinedSymbolFailsTheBuildNotTheLoad) {
  write("program.cpp", "int nowhere();", "nowhere()");
  EXPECT_THAT([&] { build(); },
              ThrowsMessage<CompileError>(AllOf(HasSubstr("program.cpp"), HasSubstr("nowhere"))));
}

TEST_F(Engine, AJobMayLinkSeveralObjectsInStages) {
  write_file(scratch.path() / "a.cpp",
             "int b(); extern \"C\" long double tilestitch_value() { return b(); }");
  write_file(scratch.path() / "b.cpp", "int b() { return 5; }");
  const Job job{"both",
                scratch.path(),
                {{{"c++", "-c", "-fPIC"}, "a.cpp"}, {{"c++", "-c", "-fPIC"}, "b.cpp"}},
                {{"ld", "-r"}, {"ld", "-shared"}}};
  for (int round = 0; round < 2; ++round) {
    const Built built = compile::build({job}, options);
    EXPECT_EQ(built.jobs[0].objects.size(), 2U);
    EXPECT_EQ(value_in(built.jobs[0].result), 5);
  }
  EXPECT_EQ(compiled.size(), 1U);
}

TEST_F(Engine, CallbacksRunOnTheCallingThread) {
  write("program.cpp", "#warning look here");
  write("cube/a.cpp", "");
  const auto caller = std::this_thread::get_id();
  std::vector<std::string> calls;
  const auto note = [&](const std::string& text) {
    calls.push_back(std::this_thread::get_id() == caller ? text : "elsewhere");
  };
  options.warn = note;
  options.progress = [&](size_t done, size_t total, const std::string&) {
    note(std::to_string(done) + "/" + std::to_string(total));
  };
  build();
  EXPECT_THAT(calls, UnorderedElementsAre("0/2", "1/2", "2/2", HasSubstr("look here")));
}

TEST_F(Engine, AnInterruptEndsTheCommands) {
  options.interrupted = [] { return true; };
  const Job job{"slow", {}, {{{"sh", "-c", "sleep 600"}, "a.cpp"}}};
  EXPECT_THAT([&] { compile::build({job}, options); }, ThrowsMessage<CompileError>(HasSubstr("interrupted")));
}

TEST_F(Engine, ThreadsOnAColdCacheCompileOnce) {
  write("program.cpp", "", "9");
  std::atomic<int> compiles = 0;
  options.explain = [&](const std::string& line) { compiles += line.starts_with("compiling ") ? 1 : 0; };
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] { EXPECT_EQ(value_in(cpu::build({folder}, ChipId::A5, options).program), 9); });
  }
  threads.clear();
  EXPECT_EQ(compiles, 1);
}

TEST_F(Engine, TrimmingIsSafeWhileOthersBuild) {
  write("program.cpp", "", "9");
  const std::jthread trimmer([](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::microseconds(500))) trim_cache(0);
  });
  for (int round = 0; round < 5; ++round) EXPECT_EQ(value_in(build().program), 9);
}

TEST_F(Engine, TheCacheDropsWhatWasUsedLongestAgo) {
  setenv("TILESTITCH_CACHE_SIZE", "10K", 1);
  const Cache cache;
  const auto key = [](int index) { return digest(std::to_string(index)); };
  for (int index = 0; index < 3; ++index) {
    cache.put(key(index), std::string(3000, 'x'));
    const fs::path file = cache.store() / key(index);
    fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(3 - index));
  }
  write_file(cache.store() / "notes.txt", "not ours");
  EXPECT_TRUE(cache.get(key(0)));
  cache.put(key(3), std::string(3000, 'x'));
  EXPECT_TRUE(cache.get(key(0)) && cache.get(key(3)));
  EXPECT_FALSE(cache.get(key(1)));
  EXPECT_LE(cache.usage().bytes, 10240U);
  EXPECT_EQ(cache.trim(0).files, 0U);
  EXPECT_TRUE(fs::exists(cache.store() / "notes.txt"));
}

}  // namespace
}  // namespace tilestitch::compile
