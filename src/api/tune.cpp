#include <tilestitch/tune.h>

#include <algorithm>

#include <fmt/format.h>

#include <tilestitch/detail/front_end.h>

#include "api/execution.h"

namespace tilestitch {
namespace {

using Constants = std::map<std::string, std::string>;

constexpr size_t kMostSettings = 4096;
constexpr size_t kMeasuredRuns = 5;

std::vector<Constants> settings_of(const TuneOptions& options) {
  std::vector<Constants> settings(1);
  for (const auto& [name, values] : options.sweep) {
    if (values.empty()) throw ArgumentError(fmt::format("the constant '{}' has no values to try", name));
    if (settings.size() * values.size() > kMostSettings)
      throw ArgumentError(
          fmt::format("the sweep has more than {} settings; try fewer values at a time", kMostSettings));
    std::vector<Constants> longer;
    for (const Constants& setting : settings) {
      for (const std::string& value : values) longer.emplace_back(setting)[name] = value;
    }
    settings = std::move(longer);
  }
  return settings;
}

// Whether it would be the same in every setting, or asks for the sweep to end.
bool ends_sweep(const Error& error) {
  const ErrorCode code = error.code();
  return code == ErrorCode::MissingArgument || code == ErrorCode::UnusedArgument ||
         code == ErrorCode::Interrupted;
}

// For the error that is being handled, which it throws again if that ends the sweep.
Trial drop(const Constants& setting, Trial::Dropped stage, const Error& error) {
  if (ends_sweep(error)) throw;
  return {setting, stage, error.what()};
}

bool is_misplaced_tile(const device::Hazard& hazard) {
  return hazard.rule == device::Rule::Placement && hazard.fails_run();
}

class Tuner {
 public:
  Tuner(const std::filesystem::path& folder, const std::vector<Argument>& arguments,
        const TuneOptions& options)
      : folder_(folder),
        arguments_(arguments),
        options_(options),
        checked_(chip_of(device::parse_device_name(options.device).chip).cpu_device,
                 {.threads = options.threads, .timeout = options.timeout, .check = true, .estimate = true}) {
    if (!options.measure) return;
    measured_.emplace(
        options.device,
        DeviceOptions{.threads = options.threads, .timeout = options.timeout, .emulate = options.emulate});
  }

  Trial attempt(const Constants& setting) const {
    LoadOptions load = {options_};
    for (const auto& [name, value] : setting) load.constants[name] = value;
    try {
      Trial trial = estimate(checked_.load(folder_, load), setting);
      if (measured_ && trial.dropped == Trial::Dropped::No)
        trial.seconds = measure(measured_->load(folder_, load));
      return trial;
    } catch (const CompileError& error) {
      return drop(setting, Trial::Dropped::Compile, error);
    } catch (const RunError& error) {
      return drop(setting, Trial::Dropped::Check, error);
    }
  }

 private:
  Trial estimate(const Program& program, const Constants& setting) const {
    Trial trial = {setting};
    const auto keep = [&](const std::string& warning) { trial.warnings.push_back(warning); };
    const std::vector<Argument> arguments = copies_on(checked_);
    const RunOptions options = {.interrupter = options_.interrupter, .warn = keep};
    detail::Execution execution(detail::ProgramAccess::state(program), arguments, options);
    try {
      execution.perform();
    } catch (const RunError& error) {
      if (std::ranges::none_of(execution.hazards(), is_misplaced_tile)) throw;
      return drop(setting, Trial::Dropped::Fit, error);
    } catch (const ArgumentError& error) {
      // One of the run, unlike one of the build, may hold for this setting alone.
      return drop(setting, Trial::Dropped::Fit, error);
    }
    const Stats stats = execution.stats();
    trial.seconds = stats.estimated_seconds;
    if (!stats.estimated_kernels.empty()) trial.bound = stats.estimated_kernels.front().bound;
    return trial;
  }

  // The first run warms the device up.
  double measure(const Program& program) const {
    std::vector<double> seconds;
    const std::vector<Argument> arguments = copies_on(*measured_);
    // The checked run has given the warnings.
    const RunOptions options = {.interrupter = options_.interrupter, .warn = [](const std::string&) {}};
    program(arguments, options);
    while (seconds.size() < kMeasuredRuns) {
      program(arguments, options);
      seconds.push_back(program.stats().seconds);
    }
    std::ranges::sort(seconds);
    return seconds[kMeasuredRuns / 2];
  }

  std::vector<Argument> copies_on(const Device& device) const {
    std::vector<Argument> copies = arguments_;
    for (Argument& argument : copies) {
      if (argument.tensor) argument.tensor = device.tensor(*argument.tensor, options_.interrupter);
    }
    return copies;
  }

  const std::filesystem::path& folder_;
  const std::vector<Argument>& arguments_;
  const TuneOptions& options_;
  const Device checked_;
  std::optional<Device> measured_;
};

}  // namespace

std::vector<Trial> tune(const std::filesystem::path& folder, const std::vector<Argument>& arguments,
                        const TuneOptions& options) {
  const std::vector<Constants> settings = settings_of(options);
  const Tuner tuner(folder, arguments, options);
  std::vector<Trial> trials;
  for (const Constants& setting : settings) {
    trials.push_back(tuner.attempt(setting));
    if (options.report) options.report(trials.size(), settings.size(), trials.back());
  }
  const auto rank = [](const Trial& trial) {
    return std::tuple(trial.dropped != Trial::Dropped::No, !trial.warnings.empty(), trial.seconds);
  };
  std::ranges::stable_sort(trials, {}, rank);
  return trials;
}

}  // namespace tilestitch
