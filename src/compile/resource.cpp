#include "compile/resource.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "compile/cache.h"
#include "compile/engine.h"
#include "compile/ordering.h"

namespace tilestitch {
namespace compile {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMostBytesCopied = 1 << 30;

// Whatever goes wrong with a manifest or its files is the fault of an argument, and names the manifest.
template <class Action>
auto blaming(const Resource& resource, const Action& action) {
  try {
    return action();
  } catch (const InvalidInput&) {
    throw;
  } catch (const std::runtime_error& error) {
    throw ArgumentError(fmt::format("{}: {}", resource.name, error.what()));
  }
}

fs::path find_source_folder(const Resource& resource, const ManifestHeader& header) {
  if (!header.source_file) throw ArgumentError("the manifest has no \"source_file\"");
  if (resource.folder.empty()) return resource.source_folder;
  if (fs::exists(resource.folder / *header.source_file)) return resource.folder;
  const fs::path installed = sources_for_jit_folder(resource.folder);
  const fs::path& root = installed.empty() ? resource.folder : installed;
  return folder_of_only(*header.source_file, root, list_files(root));
}

// A plan, and the manifest and folders that it was made for.
struct Planned {
  Planned(const Resource& resource, const Request& request, const fs::path& work_folder)
      : copy(work_folder / "resource") {
    blaming(resource, [&] {
      const Manifest manifest =
          parse_manifest(resource.json, std::string(request.kernel), request.super_kernel);
      header = manifest.header;
      warning = manifest.warning;
      std::optional<std::string> source_folder;
      const auto find_once = [&] {
        if (!source_folder) source_folder = find_source_folder(resource, header);
        return *source_folder;
      };
      plan = make_plan(manifest, request, {copy, work_folder / "output", find_once}, resource.folder);
    });
  }

  fs::path copy;
  ManifestHeader header;
  std::string warning;
  SpecializePlan plan;
};

void copy_resources(const Resource& resource, const Planned& planned) {
  for (const auto& [name, bytes] : resource.files) {
    fs::create_directories((planned.copy / name).parent_path());
    write_file(planned.copy / name, bytes);
  }
  const fs::path top = planned.header.resource_path.value_or(".");
  if (resource.folder.empty() || top.empty()) return;
  if (!fs::is_directory(resource.folder / top)) {
    throw ArgumentError(
        fmt::format("its resource_path is '{}', but there is no such folder beside it", top.string()));
  }
  // Links are copied as the files that they lead to, so that nothing can be written through one.
  const fs::path cache = Cache().store();
  const fs::path source = resource.folder / top;
  const fs::path target = normal_path(planned.copy / top);
  // An empty folder is copied too, so that the cache notices a header that appears in it.
  const auto skip_or_make = [&](const fs::path& folder) {
    if (PrivateFolder::is_one(folder) || folder.filename() == ".git" || normal_path(folder) == cache)
      return true;
    fs::create_directory(target / folder.lexically_relative(source));
    return false;
  };
  fs::create_directories(target);
  uint64_t bytes = 0;
  for (const fs::path& name : list_files(source, skip_or_make)) {
    std::error_code gone;  // Such as the draft of another request's output.
    const uint64_t size = fs::file_size(source / name, gone);
    if (gone || name.filename().native().starts_with(kDraftPrefix)) continue;
    if ((bytes += size) > kMostBytesCopied) {
      throw ArgumentError(
          "its resources are over the limit of 1 GiB; set resource_path to the folder that holds them");
    }
    fs::copy_file(source / name, target / name);
  }
}

void apply_patches(const Planned& planned) {
  std::map<fs::path, std::vector<Template>> by_file;
  for (const SpecializePlan::Patch& patch : planned.plan.patches) {
    by_file[patch.file].push_back({patch.constant, patch.template_text, patch.replacement});
  }
  for (const auto& [file, templates] : by_file) {
    try {
      const std::optional<std::string> text = try_read_file(file);
      if (!text) {
        throw ArgumentError(fmt::format("the file of the constant '{}' is not among the manifest's resources",
                                        excerpt(templates[0].constant)));
      }
      write_file_atomically(file, fill_templates(*text, templates));
    } catch (const ArgumentError& error) {
      throw ArgumentError(
          fmt::format("cannot patch {}: {}", file.lexically_relative(planned.copy).string(), error.what()));
    }
  }
}

void prepare(const Resource& resource, const Planned& planned) {
  fs::create_directories(planned.copy);
  copy_resources(resource, planned);
  apply_patches(planned);
  for (const fs::path& directory : planned.plan.directories) fs::create_directories(directory);
  for (const SpecializePlan::Command& command : planned.plan.commands) {
    if (command.kind != "compile") continue;
    for (const std::string& output : output_arguments(command.arguments))
      fs::create_directories(normal_path(output).parent_path());
  }
}

Work work_for(const Resource& resource, const Request& request, const Planned& planned,
              const fs::path& folder) {
  Work work{.label = std::string(request.kernel), .folder = folder, .products = {planned.plan.output}};
  for (const SpecializePlan::Command& command : planned.plan.commands) {
    const StepKind kind = command.kind == "compile" ? StepKind::Compile
                          : command.kind == "link"  ? StepKind::Link
                                                    : StepKind::Objcopy;
    work.steps.push_back({kind, command.label, command.arguments, command.after});
  }
  std::vector<std::string> targets;
  std::vector<std::string> replacements;
  for (const SpecializePlan::Patch& patch : planned.plan.patches) {
    const fs::path name = patch.file.lexically_relative(planned.copy);
    targets.insert(targets.end(), {name, patch.template_text});
    replacements.push_back(patch.replacement);
    if (!resource.folder.empty()) work.sources.push_back(resource.folder / name);
  }
  work.given = {{"the manifest's constants", pack(targets)},
                {"the resources",
                 pack({resource.folder, planned.header.resource_path.value_or("."), resource.files_digest})}};
  work.baked = pack(replacements);
  work.subject = resource.folder / planned.header.resource_id;
  work.prepare = [&] { blaming(resource, [&] { prepare(resource, planned); }); };
  work.copy = planned.copy;
  work.original = resource.folder;
  work.failure_shows_command = true;
  return work;
}

// Known before any compile is paid for.
fs::path checked_output(const fs::path& out, const Resource& resource, const Work& work) {
  std::error_code error;
  const auto refuse = [&](std::string_view fault) {
    throw ArgumentError(fmt::format("cannot write '{}': {}", excerpt(out.native(), 1000), fault));
  };
  const fs::file_status status = fs::status(out, error);
  if (!out.has_filename() || (fs::exists(status) && !fs::is_regular_file(status)))
    refuse("it is not a regular file");
  fs::path target = fs::exists(status) ? fs::canonical(out) : fs::absolute(out);
  if (!fs::is_directory(target.parent_path(), error)) refuse("its folder does not exist");
  if (access(target.parent_path().c_str(), W_OK) != 0) refuse("its folder is not writable");
  const auto is_target = [&](const fs::path& source) { return fs::equivalent(source, target, error); };
  if (is_target(resource.name) || std::any_of(work.sources.begin(), work.sources.end(), is_target))
    refuse("it is one of the inputs");
  return target;
}

Request borrow(const SpecializeRequest& request) {
  const auto argument = [&request](uint64_t index) {
    const auto found = request.arguments.find(index);
    return found == request.arguments.end() ? ArgumentBytes{}
                                            : ArgumentBytes{found->second.data(), found->second.size()};
  };
  return checked({request.kernel,
                  argument,
                  {request.options.begin(), request.options.end()},
                  request.super_kernel,
                  {request.sk_options.begin(), request.sk_options.end()}},
                 0);
}

}  // namespace

Resource read_resource(const fs::path& manifest) {
  try {
    std::string json = read_file(manifest, kLargestManifest);
    return {.name = manifest,
            .json = std::move(json),
            .folder = fs::canonical(fs::absolute(manifest).parent_path())};
  } catch (const std::runtime_error& error) {
    throw ArgumentError(error.what());
  }
}

fs::path sources_for_jit_folder(const fs::path& folder) {
  for (fs::path soc = folder; soc.has_relative_path(); soc = soc.parent_path()) {
    const fs::path kernel = soc.parent_path().parent_path();
    if (soc.parent_path().filename() == "jit" && kernel.filename() == "kernel")
      return kernel / soc.filename();
  }
  return {};
}

fs::path folder_of_only(const std::string& name, const fs::path& root, const std::vector<fs::path>& files) {
  const auto matches = [&](const fs::path& file) { return file.filename() == name; };
  const auto count = std::count_if(files.begin(), files.end(), matches);
  if (count != 1) {
    throw ArgumentError(
        fmt::format("source_file is '{}', and {} must hold exactly one file of that name, but holds {}",
                    excerpt(name), root.string(), count));
  }
  return (root / *std::find_if(files.begin(), files.end(), matches)).parent_path();
}

Specialized specialize_resource(const Resource& resource, const Request& request, const fs::path& out,
                                const BuildOptions& options) {
  if (!options.constants.empty())
    throw ArgumentError("a manifest takes its constants from the request's arguments, not from the options");
  const fs::path folder = PrivateFolder::choose(temporary_root());
  const Planned planned(resource, request, folder);
  const Work work = work_for(resource, request, planned, folder);
  const fs::path target = checked_output(out, resource, work);
  if (!planned.warning.empty()) warn_user(options, resource.name + ": " + planned.warning);
  if (!request.super_kernel && !request.sk_options.empty()) {
    warn_user(options, "the super-kernel options are ignored, since the super kernel is not enabled");
  }
  const Outcome outcome = std::move(perform({work}, options)[0]);
  write_file_atomically(target, outcome.products[0], 0777);
  return {outcome.cached};
}

}  // namespace compile

SpecializePlan plan_specialization(const std::filesystem::path& manifest, const SpecializeRequest& request) {
  const compile::Request borrowed = compile::borrow(request);
  return compile::Planned(compile::read_resource(manifest), borrowed, temporary_root() / "tilestitch-work")
      .plan;
}

Specialized specialize(const std::filesystem::path& manifest, const SpecializeRequest& request,
                       const std::filesystem::path& out, const BuildOptions& options) {
  const compile::Request borrowed = compile::borrow(request);
  return compile::specialize_resource(compile::read_resource(manifest), borrowed, out, options);
}

}  // namespace tilestitch
