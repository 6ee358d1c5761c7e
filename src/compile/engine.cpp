#include "compile/engine.h"

#include <semaphore.h>

#include <fmt/core.h>

#include "base/cpus.h"
#include "base/fork.h"
#include "base/text.h"
#include "compile/cache/cache_entry.h"
#include "compile/cache/inputs.h"
#include "compile/parallel.h"
#include "compile/pins.h"
#include "compile/toolchain/compiler.h"

namespace tilestitch::compile {
namespace {

constexpr double kSecondsToCompile = 300;
constexpr double kSecondsForOtherSteps = 60;
constexpr size_t kLongestOutputShown = 32 << 10;

// Search paths in the environment mean the caller's folder, whichever folder the compiler runs in.
std::vector<std::string> absolute_search_variables() {
  std::vector<std::string> settings;
  for (const std::string name : {"CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH"}) {
    const std::string value = environment(name).value_or("");
    if (value.empty()) continue;
    std::string folders;
    for (const std::string_view folder : split(value, ':')) {
      folders += ":" + fs::absolute(folder.empty() ? "." : folder).native();
    }
    settings.push_back(name + "=" + folders.substr(1));
  }
  return settings;
}

// The private folder is gone by the time a message is read, so the message names the user's files instead.
std::string with_original_paths(const Recipe& recipe, std::string_view output) {
  const std::string text = excerpt(output.substr(0, output.find_last_not_of('\n') + 1), kLongestOutputShown);
  return recipe.original.empty() ? text : replace_all(text, recipe.copy.native(), recipe.original.native());
}

// GCC answers UTF-16 with an error for every byte. Empty if no source of the run is in it.
std::string find_utf16_source(const CompilerRun& run, const fs::path& directory) {
  for (const std::string& file : CompilerLine(run.arguments, directory).sources + run.read) {
    if (is_utf16(try_read_file(directory / file).value_or(""))) return file;
  }
  return "";
}

std::string summary_of(const Recipe& recipe, const CompilerRun& run) {
  const std::optional<FirstError> error = find_first_error(run.finished.output);
  return error && recipe.summarize ? recipe.summarize(*error) : "";
}

std::string describe_failure(const Recipe& recipe, const ToolStep& step, const CompilerRun& run,
                             bool verbose) {
  const std::string place = recipe.directory.empty() ? "" : " in " + recipe.directory.native();
  std::string message = fmt::format("{} failed{}: ", step.label, place);
  if (const std::string file = find_utf16_source(run, recipe.directory); !file.empty()) {
    return message + with_original_paths(recipe, file) + " is in UTF-16; save it as UTF-8";
  }
  if (const std::string summary = summary_of(recipe, run); !summary.empty()) {
    message = summary + "\n  " + message;
    if (!verbose) return message + "--verbose (verbose=True) adds the compiler's whole text";
  }
  message += fmt::format("{} {}", fs::path(step.arguments[0]).filename().string(), run.finished.failure);
  if (recipe.failure_shows_command)
    message += "\n$ " + excerpt(shell_line(run.arguments), kLongestOutputShown);
  const std::string output = with_original_paths(recipe, run.finished.output);
  return output.empty() ? message : message + "\n" + output;
}

// A dependency on a file in the private folder becomes one on the file that it was copied from.
std::set<std::string> lasting_dependencies(const Recipe& recipe, const std::vector<fs::path>& copied,
                                           Inputs& inputs) {
  std::set<std::string> dependencies;
  for (const std::string& dependency : inputs.dependencies) {
    const std::string name = dependency.substr(1);
    if (!is_within(name, recipe.folder.native())) {
      dependencies.insert(dependency);
    } else if (!recipe.original.empty() && is_within(name, recipe.copy.native())) {
      const fs::path original = recipe.original.native() + name.substr(recipe.copy.native().size());
      std::error_code ignored;
      const bool was_copied =
          std::ranges::binary_search(copied, normal_path(name).lexically_relative(recipe.copy));
      if (was_copied && !fs::exists(original, ignored))
        inputs.why_uncacheable = original.native() + " is gone";
      dependencies.insert(make_dependency(kind_of(dependency), original));
    }
  }
  return dependencies;
}

class Engine {
 public:
  explicit Engine(const BuildOptions& options)
      : options_(options), constants_(options.constants), pins_(parse_pins(options.pins)) {}

  std::vector<Products> perform(const std::vector<Recipe>& recipes) {
    std::vector<Products> results(recipes.size());
    std::vector<size_t> misses;
    DependencyReader reader(constants_);
    for (size_t index = 0; index < recipes.size(); ++index) {
      std::optional<Products> hit = CacheEntry(cache_, recipes[index], pins_, reader).find();
      if (hit) {
        results[index] = std::move(*hit);
      } else {
        misses.push_back(index);
      }
    }
    if (misses.empty()) return results;

    jobs_ = options_.jobs > 0 ? options_.jobs : usable_cpus();
    sem_init(&free_slots_, 0, jobs_);
    PrivateFolder::remove_abandoned(temporary_root());
    size_t done = 0;
    const pid_t process = getpid();
    if (options_.progress) options_.progress(done, misses.size(), recipes[misses[0]].label);
    refuse_forked_child(process);
    const auto fill = [&](size_t miss) {
      const Recipe& recipe = recipes[misses[miss]];
      post([&, miss, products = wait_or_make(recipe)]() mutable {
        results[misses[miss]] = std::move(products);
        if (options_.progress) options_.progress(++done, misses.size(), recipe.label);
      });
    };
    try {
      run_in_parallel(std::vector<std::vector<size_t>>(misses.size()), jobs_, stop_, fill, [&] {
        deliver();
        if (options_.interrupted && options_.interrupted())
          throw CompileError("the build was interrupted", ErrorCode::Interrupted);
      });
    } catch (const Error&) {
      deliver();  // What led up to the failure.
      throw;
    }
    deliver();
    return results;
  }

 private:
  // Another process may be compiling the same recipe. What it stores can change the lock's key, hence the
  // loop.
  Products wait_or_make(const Recipe& recipe) {
    DependencyReader before(constants_);
    std::string key = CacheEntry(cache_, recipe, pins_, before).lock_key();
    while (true) {
      const Cache::Lock lock(cache_, key, kSecondsToCompile, stop_);
      const auto start = std::chrono::system_clock::now();
      DependencyReader reader(constants_);
      const CacheEntry entry(cache_, recipe, pins_, reader);
      if (std::optional<Products> hit = entry.find()) return std::move(*hit);
      const std::string held = std::exchange(key, entry.lock_key());
      if (held != key) continue;

      if (options_.explain) explain(fmt::format("compiling {}: {}", recipe.label, entry.explain_miss()));
      return make(recipe, entry, start);
    }
  }

  Products make(const Recipe& recipe, const CacheEntry& entry, std::chrono::system_clock::time_point start) {
    const PrivateFolder folder(recipe.folder);
    if (recipe.prepare) recipe.prepare();
    const std::vector<fs::path> copied =
        recipe.original.empty() ? std::vector<fs::path>() : list_files(recipe.copy);
    std::string report;
    Products result;
    Inputs inputs = run_steps(recipe, report, result.failure);
    if (result.failure) return result;

    for (const fs::path& product : recipe.products) {
      std::optional<std::string> bytes = try_read_file(product);
      if (!bytes) {
        throw CompileError(fmt::format("{}: {} succeeded, but did not write its output", recipe.label,
                                       recipe.steps.back().arguments[0]));
      }
      result.constants.merge(constants_named_in(*bytes));
      result.contents.push_back(std::move(*bytes));
    }
    if (recipe.inspection) result.contents.push_back(std::move(report));
    std::set<std::string> dependencies = lasting_dependencies(recipe, copied, inputs);
    for (const std::string& name : result.constants)
      dependencies.insert(make_dependency(DependencyKind::Constant, name));
    try {
      DependencyReader reader(constants_);
      if (inputs.why_uncacheable.empty() && !entry.store(dependencies, result.contents, reader, start)) {
        inputs.why_uncacheable = "a file changed while it was compiled";
      }
    } catch (const ShortageError& error) {
      inputs.why_uncacheable = error.what();
    } catch (const Error& error) {
      if (!warned_of_cache_.exchange(true)) {
        warn(fmt::format(
            "the cache is not writable, so this will be compiled again: {}; set TILESTITCH_CACHE to "
            "a writable folder",
            error.what()));
      }
    }
    if (!inputs.why_uncacheable.empty())
      explain(fmt::format("not caching {}: {}", recipe.label, inputs.why_uncacheable));
    return result;
  }

  // Finding a step's inputs takes milliseconds, so it is a task of its own, for which the link does not wait.
  Inputs run_steps(const Recipe& recipe, std::string& report, std::exception_ptr& failure) {
    const size_t count = recipe.steps.size();
    std::vector<std::vector<size_t>> after(2 * count);
    for (size_t index = 0; index < count; ++index) {
      after[index] = recipe.steps[index].after;
      after[count + index] = {index};
    }
    if (recipe.inspection) after.emplace_back();
    std::vector<CompilerRun> runs(count);
    std::vector<Inputs> found(count + 1, Inputs(recipe.directory));
    std::atomic<bool> has_failed = false;
    run_in_parallel(after, jobs_, stop_, [&](size_t task) {
      if (task == 2 * count) {
        report = inspect(recipe, *recipe.inspection, found.back());
        return;
      }
      const size_t index = task % count;
      if (has_failed) return;
      if (task < count) {
        const std::exception_ptr fault = try_step(recipe, index, runs[index]);
        if (fault && !has_failed.exchange(true)) failure = fault;
        return;
      }
      found[index].add_command(recipe.steps[index].arguments);
      if (recipe.steps[index].kind == ToolKind::Compile) found[index].add_compile(runs[index]);
    });

    Inputs inputs(recipe.directory);
    for (Inputs& step : found) {
      inputs.dependencies.merge(step.dependencies);
      if (!step.why_uncacheable.empty()) inputs.why_uncacheable = step.why_uncacheable;
    }
    return inputs;
  }

  Command command_for(const Recipe& recipe, const ToolStep& step) {
    const bool compiles = step.kind == ToolKind::Compile;
    Command command{
        .arguments = step.arguments, .directory = recipe.directory, .timeout = options_.command_timeout};
    if (command.timeout <= 0) command.timeout = compiles ? kSecondsToCompile : kSecondsForOtherSteps;
    if (!recipe.directory.empty()) command.environment = absolute_search_variables();
    if (compiles) command.arguments += constants_.flags();
    explain(fmt::format("{}: {}", step.label, shell_line(command.arguments)));
    return command;
  }

  // Gives the fault of a recipe that may fail.
  std::exception_ptr try_step(const Recipe& recipe, size_t index, CompilerRun& run) {
    try {
      run = run_step(recipe, index);
      return nullptr;
    } catch (const StepFailed&) {
      if (!recipe.may_fail) throw;
      return std::current_exception();
    } catch (const ArgumentError&) {  // It lacks a constant.
      if (!recipe.may_fail) throw;
      return std::current_exception();
    }
  }

  CompilerRun run_step(const Recipe& recipe, size_t index) {
    const ToolStep& step = recipe.steps[index];
    const fs::path scratch =
        step.kind == ToolKind::Compile ? recipe.folder / fmt::format("step-{}", index) : "";
    CompilerRun run = run_in_slot(recipe, command_for(recipe, step), pins_, scratch);
    for (const Retry& retry : step.retries) {
      if (run.finished.succeeded() || !retry.applies(run)) continue;
      Command command = command_for(recipe, step);
      command.arguments += retry.flags;
      CompilerRun again = run_in_slot(recipe, command, pins_, scratch);
      if (!again.finished.succeeded() || (retry.accepts && !retry.accepts(step.arguments.back()))) continue;
      if (!retry.warning.empty()) {
        warn(fmt::format("{}: {}:\n{}", step.label, retry.warning,
                         with_original_paths(recipe, run.finished.output)));
      }
      if (!again.read.empty()) again.read += run.read;  // A change to one of those may end the failure.
      run = std::move(again);
    }
    if (!run.finished.succeeded()) {
      constants_.refuse_blamed(run.finished.output, step.label);
      const std::string message =
          describe_failure(recipe, step, run, /*verbose=*/options_.explain != nullptr);
      throw StepFailed(step.kind, with_pins(message, pins_), run.read);
    }
    const std::string output = with_original_paths(recipe, run.finished.output);
    if (!output.empty()) warn(fmt::format("{}:\n{}", step.label, output));
    return run;
  }

  std::string inspect(const Recipe& recipe, const Inspection& inspection, Inputs& inputs) {
    std::vector<Pin> pins = pins_;
    std::erase_if(pins, [&](const Pin& pin) { return is_within(pin.prefix, inspection.unpinned); });
    const auto run = [&](const Words& arguments) {
      const Command command = command_for(recipe, {ToolKind::Compile, recipe.label, arguments, {}});
      CompilerRun finished = run_in_slot(recipe, command, pins, recipe.folder / "inspection");
      inputs.add_inspection(finished);
      return finished;
    };
    const auto say = [&](const std::string& line) { explain(fmt::format("{}: {}", recipe.label, line)); };
    try {
      return inspection.run({recipe.directory, recipe.folder, run, say});
    } catch (const CompileError& error) {  // The steps may well succeed without that compiler.
      inputs.why_uncacheable = error.what();
      warn(fmt::format("{} was not checked: {}", recipe.label, error.what()));
      return "";
    }
  }

  // Steps of different recipes share the slots. Only a compile has a `scratch` folder.
  CompilerRun run_in_slot(const Recipe& recipe, const Command& command, const std::vector<Pin>& pins,
                          const fs::path& scratch) {
    TEMP_FAILURE_RETRY(sem_wait(&free_slots_));
    const std::shared_ptr<void> slot(nullptr, [this](void*) { sem_post(&free_slots_); });
    try {
      if (scratch.empty()) return {run_command(command, stop_), command.arguments};
      const PrivateFolder folder(scratch);
      return run_compiler(command, pins, scratch, stop_);
    } catch (const Error& error) {
      throw CompileError(with_pins(with_original_paths(recipe, error.what()), pins), error.code());
    }
  }

  void explain(const std::string& line) {
    if (options_.explain) post([this, line] { options_.explain(line); });
  }

  void warn(const std::string& message) {
    post([this, message] { warn_user(options_, message); });
  }

  // Queues work for the calling thread.
  void post(std::function<void()> callback) {
    const std::scoped_lock lock(fork_mutex());
    posted_.push_back(std::move(callback));
  }

  void deliver() {
    std::unique_lock lock(fork_mutex());
    const std::vector<std::function<void()>> callbacks = std::exchange(posted_, {});
    lock.unlock();
    for (const auto& callback : callbacks) callback();
  }

  const BuildOptions& options_;
  const Constants constants_;
  const std::vector<Pin> pins_;
  const Cache cache_;
  size_t jobs_ = 0;   // Found only if something must be compiled.
  sem_t free_slots_;  // libstdc++'s std::counting_semaphore can lose a wake-up.
  std::atomic<bool> stop_ = false;
  std::atomic<bool> warned_of_cache_ = false;
  std::vector<std::function<void()>> posted_;  // Under fork_mutex(), since a callback may fork.
};

}  // namespace

void warn_user(const BuildOptions& options, const std::string& message) {
  if (options.warn) return options.warn(message);
  std::fprintf(stderr, "tilestitch: warning: %s\n", message.c_str());
}

std::vector<Products> perform(const std::vector<Recipe>& recipes, const BuildOptions& options) {
  if (options.jobs < 0) throw ArgumentError(fmt::format("jobs is {}, but cannot be negative", options.jobs));
  if (!(options.command_timeout >= 0)) {
    throw ArgumentError(
        fmt::format("the timeout is {}, but must be a number of seconds", options.command_timeout));
  }
  try {
    return Engine(options).perform(recipes);
  } catch (const fs::filesystem_error& error) {
    throw CompileError(error.what());
  }
}

}  // namespace tilestitch::compile
