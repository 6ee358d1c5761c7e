#include "compile/compiler_family.h"

#include "base/text.h"
#include "compile/engine.h"

namespace tilestitch::compile {

CompilerFamily ask_family(const Words& compiler, const BuildOptions& options) {
  const fs::path folder = PrivateFolder::choose(temporary_root());
  const fs::path source = folder / "empty.cpp", macros = folder / "macros.h";
  const std::string label = "the compiler's macros";
  const Recipe recipe = {
      .label = label,
      .directory = "/",
      .folder = folder,
      .steps = {{ToolKind::Compile, label, compiler + Words{"-dM", "-E", source, "-o", macros}, {}}},
      .products = {macros},
      .subject = compiler[0],
      .prepare = [&] { write_file(source, ""); },
      .may_fail = true};
  const BuildOptions quiet = {.command_timeout = options.command_timeout,
                              .warn = [](const std::string&) {},
                              .interrupted = options.interrupted};
  const Products products = std::move(perform({recipe}, quiet)[0]);
  if (products.failure) return {};

  const std::string& text = products.contents[0];
  constexpr std::string_view kVersion = "#define __GNUC__ ";
  const size_t version = text.find(kVersion);
  return {.is_clang = contains(text, "#define __clang__ "),
          .gcc_version = version == std::string::npos ? 0 : std::atoi(&text[version + kVersion.size()])};
}

bool is_clang(const Words& compiler, const BuildOptions& options) {
  std::error_code ignored;
  const std::string name = fs::canonical(compiler[0], ignored).filename();
  if (contains(name, "clang")) return true;
  return !contains(name, "g++") && ask_family(compiler, options).is_clang;
}

}  // namespace tilestitch::compile
