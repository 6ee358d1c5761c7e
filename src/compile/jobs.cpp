#include "compile/jobs.h"

#include <numeric>

#include <fmt/core.h>

#include "compile/cache.h"
#include "compile/engine.h"

namespace tilestitch::compile {
namespace {

namespace fs = std::filesystem;

Work work_for(const Job& job) {
  Work work{
      .label = job.label, .directory = job.directory, .folder = PrivateFolder::choose(temporary_root())};
  work.subject = normal_path(job.directory / job.compiles.at(0).source);
  const auto add_step = [&](StepKind kind, std::vector<std::string> arguments, std::vector<size_t> after) {
    fs::path output = work.folder / fmt::format("{}.o", work.steps.size());
    arguments.insert(arguments.end(), {"-o", output});
    work.steps.push_back({kind, job.label, std::move(arguments), std::move(after)});
    return output;
  };

  for (const Compile& compile : job.compiles) {
    const bool looks_like_flag =
        compile.source.native().starts_with('-') || compile.source.native().starts_with('@');
    work.sources.push_back(looks_like_flag ? "." / compile.source : compile.source);
    std::vector<std::string> arguments = compile.command;
    arguments.push_back(work.sources.back());
    arguments.insert(arguments.end(), compile.libraries.begin(), compile.libraries.end());
    work.products.push_back(add_step(StepKind::Compile, std::move(arguments), {}));
  }
  std::vector<fs::path> inputs = work.products;
  for (std::vector<std::string> link : job.links) {
    link.insert(link.end(), inputs.begin(), inputs.end());
    std::vector<size_t> after(inputs.size());
    std::iota(after.begin(), after.end(), work.steps.size() - inputs.size());
    inputs = {add_step(StepKind::Link, std::move(link), std::move(after))};
  }
  if (!job.links.empty()) work.products.push_back(inputs[0]);
  return work;
}

Built write_out(const std::vector<Job>& jobs, const std::vector<Outcome>& outcomes, const fs::path& parent) {
  Built built{.folder = std::make_shared<PrivateFolder>(PrivateFolder::choose(parent))};
  for (size_t index = 0; index < jobs.size(); ++index) {
    const Job& job = jobs[index];
    JobFiles& files = built.jobs.emplace_back();
    for (const std::string& bytes : outcomes[index].products) {
      // Debuggers and profilers show this name.
      const std::string stem = job.compiles[0].source.stem().native().substr(0, 100);
      files.result = built.folder->path() / fmt::format("{}.{}.{}", stem, index, files.objects.size());
      write_file(files.result, bytes, 0777);
      if (files.objects.size() < job.compiles.size()) files.objects.push_back(files.result);
    }
    built.constants.insert(outcomes[index].constants.begin(), outcomes[index].constants.end());
  }
  return built;
}

}  // namespace

Built build(const std::vector<Job>& jobs, const BuildOptions& options) {
  std::vector<Work> works;
  works.reserve(jobs.size());
  for (const Job& job : jobs) works.push_back(work_for(job));
  const std::vector<Outcome> outcomes = perform(works, options);
  try {
    return write_out(jobs, outcomes, Cache().make_folder_for_binaries());
  } catch (const Error&) {
    return write_out(jobs, outcomes, temporary_root());
  }
}

}  // namespace tilestitch::compile
