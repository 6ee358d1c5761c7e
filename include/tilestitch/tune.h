// Tries a program with every combination of some constants' values, and ranks those that would work on the
// chip.
#pragma once

#include <tilestitch/tilestitch.h>

namespace tilestitch {

// One setting, and how it fared.
struct Trial {
  // Why it is out of the ranking.
  enum class Dropped : uint8_t {
    No,
    Compile,
    Fit,    // The program refused the arguments, or a tile leaves its buffer.
    Check,  // Another finding, or any other failure of a run.
  };

  std::map<std::string, std::string> constants;  // Those that are swept.
  Dropped dropped = Dropped::No;
  std::string reason = {};                 // The error.
  double seconds = 0;                      // Estimated or measured.
  std::string bound = {};                  // Of the kernel with the longest estimate.
  std::vector<std::string> warnings = {};  // Of the checked run.
};

// The constants of the build options are the same in every setting.
struct TuneOptions : BuildOptions {
  std::map<std::string, std::vector<std::string>> sweep;
  // Its chip's rules and estimate are used, which need no NPU.
  std::string device = "cpu";
  // Rank by the median time of a few runs on that device itself.
  bool measure = false;
  bool emulate = false;
  int threads = 0;
  double timeout = 0;
  // Gets each trial as it ends, with the number of those so far and of all.
  std::function<void(size_t done, size_t total, const Trial& trial)> report;
  Interrupter* interrupter = nullptr;
};

// The fastest first; those with warnings after those with none, and the dropped ones last. It runs on copies
// of the tensors, so in-outs do not change. Throws ArgumentError for what is wrong in any setting, such as a
// missing argument, or for more than 4096 settings.
TILESTITCH_API std::vector<Trial> tune(const std::filesystem::path& folder,
                                       const std::vector<Argument>& arguments, const TuneOptions& options);

}  // namespace tilestitch
