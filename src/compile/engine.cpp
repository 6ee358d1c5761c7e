#include "compile/engine.h"

#include <mutex>
#include <semaphore>

#include <fmt/core.h>

#include "base/cpus.h"
#include "base/text.h"
#include "compile/compiler.h"
#include "compile/compiler_line.h"
#include "compile/inputs.h"
#include "compile/parallel.h"
#include "compile/record.h"

namespace tilestitch::compile {
namespace {

namespace fs = std::filesystem;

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
std::string for_the_user(const Work& work, std::string_view output) {
  const std::string text = excerpt(output.substr(0, output.find_last_not_of('\n') + 1), kLongestOutputShown);
  return work.original.empty() ? text : replace_all(text, work.copy.native(), work.original.native());
}

// GCC answers UTF-16 with an error for every byte. Empty if no source of the run is in it.
std::string find_utf16_source(const CompilerRun& run, const fs::path& directory) {
  std::vector<std::string> files = CompilerLine(run.arguments, directory).sources;
  files.insert(files.end(), run.read.begin(), run.read.end());
  for (const std::string& file : files) {
    if (is_utf16(try_read_file(directory / file).value_or(""))) return file;
  }
  return "";
}

std::string describe_failure(const Work& work, const Step& step, const CompilerRun& run) {
  const std::string place = work.directory.empty() ? "" : " in " + work.directory.native();
  std::string message = fmt::format("{} failed{}: ", step.label, place);
  if (const std::string file = find_utf16_source(run, work.directory); !file.empty()) {
    return message + for_the_user(work, file) + " is in UTF-16; save it as UTF-8";
  }
  message += fmt::format("{} {}", fs::path(step.arguments[0]).filename().string(), run.finished.failure);
  if (work.failure_shows_command) message += "\n$ " + excerpt(shell_line(run.arguments), kLongestOutputShown);
  const std::string output = for_the_user(work, run.finished.output);
  return output.empty() ? message : message + "\n" + output;
}

// Facts about the private folder become facts about the files that it was filled from.
std::set<std::string> lasting_facts(const Work& work, const std::vector<fs::path>& copied, Inputs& inputs) {
  std::set<std::string> facts;
  for (const std::string& fact : inputs.facts) {
    const std::string name = fact.substr(1);
    if (!is_within(name, work.folder.native())) {
      facts.insert(fact);
    } else if (!work.original.empty() && is_within(name, work.copy.native())) {
      const fs::path original = work.original.native() + name.substr(work.copy.native().size());
      std::error_code ignored;
      const bool was_copied =
          std::binary_search(copied.begin(), copied.end(), normal_path(name).lexically_relative(work.copy));
      if (was_copied && !fs::exists(original, ignored)) inputs.doubt = original.native() + " is gone";
      facts.insert(make_fact(kind_of(fact), original));
    }
  }
  return facts;
}

class Engine {
 public:
  explicit Engine(const BuildOptions& options)
      : options_(options),
        constants_(options.constants),
        pins_(parse_pins(options.pins)),
        jobs_(options.jobs > 0 ? options.jobs : usable_cpus()),
        free_slots_(static_cast<ptrdiff_t>(jobs_)) {}

  std::vector<Outcome> perform(const std::vector<Work>& works) {
    std::vector<Outcome> outcomes(works.size());
    std::vector<size_t> misses;
    Observer observer(constants_);
    for (size_t index = 0; index < works.size(); ++index) {
      std::optional<Outcome> hit = Record(cache_, works[index], pins_, observer).find(observer);
      if (hit) {
        outcomes[index] = std::move(*hit);
      } else {
        misses.push_back(index);
      }
    }
    if (misses.empty()) return outcomes;

    PrivateFolder::remove_abandoned(temporary_root());
    size_t done = 0;
    if (options_.progress) options_.progress(done, misses.size(), works[misses[0]].label);
    const auto fill = [&](size_t miss) {
      const Work& work = works[misses[miss]];
      outcomes[misses[miss]] = wait_or_make(work);
      if (options_.progress) post([&] { options_.progress(++done, misses.size(), work.label); });
    };
    try {
      run_in_parallel(std::vector<std::vector<size_t>>(misses.size()), jobs_, stop_, fill, [&] {
        deliver();
        if (options_.interrupted && options_.interrupted()) throw CompileError("the build was interrupted");
      });
    } catch (const Error&) {
      deliver();  // What led up to the failure.
      throw;
    }
    deliver();
    return outcomes;
  }

 private:
  // Another process may be at the same work. Its result can change what is known about the work, and so the
  // lock.
  Outcome wait_or_make(const Work& work) {
    Observer before(constants_);
    std::string key = Record(cache_, work, pins_, before).lock_key(before);
    while (true) {
      const Cache::Lock lock(cache_, key, kSecondsToCompile, stop_);
      const auto start = std::chrono::system_clock::now();
      Observer observer(constants_);
      const Record record(cache_, work, pins_, observer);
      if (std::optional<Outcome> hit = record.find(observer)) return std::move(*hit);
      const std::string held = std::exchange(key, record.lock_key(observer));
      if (held != key) continue;

      if (options_.explain)
        explain(fmt::format("compiling {}: {}", work.label, record.explain_miss(observer)));
      return make(work, record, start);
    }
  }

  Outcome make(const Work& work, const Record& record, std::chrono::system_clock::time_point start) {
    const PrivateFolder folder(work.folder);
    if (work.prepare) work.prepare();
    const std::vector<fs::path> copied =
        work.original.empty() ? std::vector<fs::path>() : list_files(work.copy);
    Inputs inputs = run_steps(work);

    Outcome outcome;
    for (const fs::path& product : work.products) {
      std::optional<std::string> bytes = try_read_file(product);
      if (!bytes) {
        throw CompileError(fmt::format("{}: {} succeeded, but did not write its output", work.label,
                                       work.steps.back().arguments[0]));
      }
      outcome.constants.merge(constants_named_in(*bytes));
      outcome.products.push_back(std::move(*bytes));
    }
    std::set<std::string> facts = lasting_facts(work, copied, inputs);
    for (const std::string& name : outcome.constants) facts.insert(make_fact(FactKind::Constant, name));
    try {
      Observer observer(constants_);
      if (inputs.doubt.empty() && !record.store(facts, outcome.products, observer, start)) {
        inputs.doubt = "a file changed while it was compiled";
      }
    } catch (const Error& error) {
      if (!warned_of_cache_.exchange(true)) {
        warn(fmt::format(
            "the cache is not writable, so this will be compiled again: {}; set TILESTITCH_CACHE to "
            "a writable folder",
            error.what()));
      }
    }
    if (!inputs.doubt.empty()) explain(fmt::format("not caching {}: {}", work.label, inputs.doubt));
    return outcome;
  }

  // Finding a step's inputs takes milliseconds, so it is a task of its own, for which the link does not wait.
  Inputs run_steps(const Work& work) {
    const size_t count = work.steps.size();
    std::vector<std::vector<size_t>> after(2 * count);
    for (size_t index = 0; index < count; ++index) {
      after[index] = work.steps[index].after;
      after[count + index] = {index};
    }
    std::vector<CompilerRun> runs(count);
    std::vector<Inputs> found(count, Inputs(work.directory));
    run_in_parallel(after, jobs_, stop_, [&](size_t task) {
      const size_t index = task % count;
      if (task < count) {
        runs[index] = run_step(work, index);
        return;
      }
      found[index].add_command(work.steps[index].arguments);
      if (work.steps[index].kind == StepKind::Compile) found[index].add_compile(runs[index]);
    });

    Inputs inputs(work.directory);
    for (Inputs& step : found) {
      inputs.facts.merge(step.facts);
      if (!step.doubt.empty()) inputs.doubt = step.doubt;
    }
    return inputs;
  }

  CompilerRun run_step(const Work& work, size_t index) {
    const Step& step = work.steps[index];
    const bool compiles = step.kind == StepKind::Compile;
    Command command{
        .arguments = step.arguments, .directory = work.directory, .timeout = options_.command_timeout};
    if (command.timeout <= 0) command.timeout = compiles ? kSecondsToCompile : kSecondsForOtherSteps;
    if (!work.directory.empty()) command.environment = absolute_search_variables();
    if (compiles) {
      for (std::string& flag : constants_.flags()) command.arguments.push_back(std::move(flag));
    }
    explain(fmt::format("{}: {}", step.label, shell_line(command.arguments)));

    CompilerRun run = run_in_slot(work, command, compiles ? work.folder / fmt::format("step-{}", index) : "");
    if (!run.finished.succeeded()) {
      constants_.refuse_blamed(run.finished.output, step.label);
      throw StepFailed(step.kind, describe_failure(work, step, run));
    }
    const std::string output = for_the_user(work, run.finished.output);
    if (!output.empty()) warn(fmt::format("{}:\n{}", step.label, output));
    return run;
  }

  // Steps of different works share the slots. Only a compile has a `scratch` folder.
  CompilerRun run_in_slot(const Work& work, const Command& command, const fs::path& scratch) {
    free_slots_.acquire();
    const std::shared_ptr<void> slot(nullptr, [this](void*) { free_slots_.release(); });
    try {
      if (scratch.empty()) return {run_command(command, stop_), command.arguments};
      const PrivateFolder folder(scratch);
      return run_compiler(command, pins_, scratch, stop_);
    } catch (const Error& error) {
      throw CompileError(for_the_user(work, error.what()));
    }
  }

  void explain(const std::string& line) {
    if (options_.explain) post([this, line] { options_.explain(line); });
  }

  void warn(const std::string& message) {
    post([this, message] { warn_user(options_, message); });
  }

  // Callbacks wait here for the calling thread.
  void post(std::function<void()> callback) {
    const std::scoped_lock lock(mutex_);
    posted_.push_back(std::move(callback));
  }

  void deliver() {
    std::unique_lock lock(mutex_);
    const std::vector<std::function<void()>> callbacks = std::exchange(posted_, {});
    lock.unlock();
    for (const auto& callback : callbacks) callback();
  }

  const BuildOptions& options_;
  const Constants constants_;
  const std::vector<Pin> pins_;
  const Cache cache_;
  const size_t jobs_;
  std::counting_semaphore<> free_slots_;
  std::atomic<bool> stop_ = false;
  std::atomic<bool> warned_of_cache_ = false;
  std::mutex mutex_;
  std::vector<std::function<void()>> posted_;
};

}  // namespace

void warn_user(const BuildOptions& options, const std::string& message) {
  if (options.warn) return options.warn(message);
  std::fprintf(stderr, "tilestitch: warning: %s\n", message.c_str());
}

std::vector<Outcome> perform(const std::vector<Work>& works, const BuildOptions& options) {
  if (options.jobs < 0) throw ArgumentError(fmt::format("jobs is {}, but cannot be negative", options.jobs));
  if (!(options.command_timeout >= 0)) {
    throw ArgumentError(
        fmt::format("the timeout is {}, but must be a number of seconds", options.command_timeout));
  }
  try {
    return Engine(options).perform(works);
  } catch (const fs::filesystem_error& error) {
    throw CompileError(error.what());
  }
}

}  // namespace tilestitch::compile
