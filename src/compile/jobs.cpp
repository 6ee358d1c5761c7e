#include "compile/jobs.h"

#include <numeric>
#include <span>

#include <fmt/core.h>

#include "compile/cache/cache.h"
#include "compile/engine.h"

namespace tilestitch::compile {
namespace {

Recipe recipe_for(const Job& job) {
  Recipe recipe{
      .label = job.label, .directory = job.directory, .folder = PrivateFolder::choose(temporary_root())};
  recipe.inspection = job.inspection;
  recipe.summarize = job.summarize;
  recipe.may_fail = job.may_fail;
  recipe.subject = normal_path(job.directory / job.compiles.at(0).source);
  const auto add_step = [&](ToolKind kind, const Words& arguments, std::vector<size_t> after) {
    fs::path output = recipe.folder / fmt::format("{}.o", recipe.steps.size());
    recipe.steps.push_back({kind, job.label, arguments + Words{"-o", output}, std::move(after)});
    return output;
  };

  for (const Compile& compile : job.compiles) {
    const bool looks_like_flag =
        compile.source.native().starts_with('-') || compile.source.native().starts_with('@');
    recipe.sources.push_back(looks_like_flag ? "." / compile.source : compile.source);
    const Words arguments = compile.command + Words{recipe.sources.back()} + compile.libraries;
    recipe.products.push_back(add_step(ToolKind::Compile, arguments, {}));
    recipe.steps.back().retries = compile.retries;
  }
  Words inputs(recipe.products.begin(), recipe.products.end());
  for (const Words& link : job.links) {
    std::vector<size_t> after(inputs.size());
    std::iota(after.begin(), after.end(), recipe.steps.size() - inputs.size());
    inputs = {add_step(ToolKind::Link, link + inputs, std::move(after))};
  }
  if (!job.links.empty()) recipe.products.emplace_back(inputs[0]);
  return recipe;
}

Built write_out(const std::vector<Job>& jobs, const std::vector<Products>& results,
                std::shared_ptr<const PrivateFolder> folder) {
  Built built{.folder = std::move(folder)};
  for (size_t index = 0; index < jobs.size(); ++index) {
    const Job& job = jobs[index];
    JobFiles& files = built.jobs.emplace_back();
    files.failure = results[index].failure;
    if (files.failure) continue;
    std::span<const std::string> contents = results[index].contents;
    if (job.inspection) {
      files.report = contents.back();
      contents = contents.first(contents.size() - 1);
    }
    for (const std::string& bytes : contents) {
      // Debuggers and profilers show this name.
      const std::string stem = job.compiles[0].source.stem().native().substr(0, 100);
      files.result = built.folder->path() / fmt::format("{}.{}.{}", stem, index, files.objects.size());
      write_file(files.result, bytes, 0777);
      if (files.objects.size() < job.compiles.size()) files.objects.push_back(files.result);
    }
    built.constants.insert(results[index].constants.begin(), results[index].constants.end());
  }
  return built;
}

}  // namespace

void with_folder_for_binaries(const std::function<void(std::shared_ptr<const PrivateFolder>)>& fill) {
  try {
    fill(std::make_shared<PrivateFolder>(PrivateFolder::choose(Cache().make_folder_for_binaries())));
  } catch (const Error&) {
    fill(std::make_shared<PrivateFolder>());
  }
}

Built build(const std::vector<Job>& jobs, const BuildOptions& options) {
  std::vector<Recipe> recipes;
  recipes.reserve(jobs.size());
  for (const Job& job : jobs) recipes.push_back(recipe_for(job));
  const std::vector<Products> results = perform(recipes, options);
  Built built;
  with_folder_for_binaries([&](auto folder) { built = write_out(jobs, results, std::move(folder)); });
  return built;
}

}  // namespace tilestitch::compile
