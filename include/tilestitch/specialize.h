// Recompiles a shipped kernel with some of its arguments baked in, from a manifest in the format of CANN's
// aclrtc.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <tilestitch/build.h>

namespace tilestitch {

struct SpecializeRequest {
  std::string kernel;                       // A kernel_name of the manifest.
  std::map<size_t, std::string> arguments;  // The bytes of each argument that a constant names, by its index.
  std::vector<std::string> options;         // For the compiles of basic objects.
  bool super_kernel = false;                // Adds the sk objects.
  std::vector<std::string> sk_options;      // For their compiles.
};

struct SpecializePlan {
  struct Patch {
    std::string constant;
    std::filesystem::path file;
    std::string template_text;
    std::string replacement;
  };
  struct Command {
    std::string kind;  // "compile", "objcopy" or "link".
    std::string label;
    std::optional<uint32_t> stage;
    std::vector<std::string> arguments;  // The first is the executable.
    std::vector<size_t> after;           // The earlier commands that it waits for.
  };

  std::vector<Patch> patches;
  std::vector<Command> commands;
  std::vector<std::filesystem::path> directories;
  std::filesystem::path output;
  std::vector<std::string> warnings;
};

// Writes nothing and runs nothing. The paths lie in a stand-in for the private folder of a real request.
// Throws ArgumentError.
TILESTITCH_API SpecializePlan plan_specialization(const std::filesystem::path& manifest,
                                                  const SpecializeRequest& request);

struct Specialized {
  bool cached = false;  // No command had to run.
};

// Writes the linked ELF to `out`, which any failure leaves as it was. Throws ArgumentError or CompileError.
// Any number of threads may call it.
TILESTITCH_API Specialized specialize(const std::filesystem::path& manifest, const SpecializeRequest& request,
                                      const std::filesystem::path& out, const BuildOptions& options = {});

}  // namespace tilestitch
