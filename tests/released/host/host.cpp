// host FOLDER: uses the C++ and C interfaces on the files of FOLDER, and writes to the current folder.
#undef NDEBUG
#include <cassert>
#include <cstdlib>

#include <tilestitch/aclrtc.h>
#include <tilestitch/aicpu.h>
#include <tilestitch/stitch.h>
#include <tilestitch/tilestitch.h>

namespace fs = std::filesystem;

template <class Expected, class Action>
static bool throws(Action action) {
  try {
    action();
  } catch (const ts::Error& error) {
    return dynamic_cast<const Expected*>(&error) != nullptr && *error.what() != '\0';
  }
  return false;
}

static ts::LoadOptions load_options(const fs::path& root) {
  ts::LoadOptions options;
  options.constants = {{"blocks", "2"}};
  options.pins["gain"] = (root / "pinned").string() + "@" + ts::pin_digest("gain", root / "pinned");
  options.jobs = 2;
  options.command_timeout = 300;
  options.explain = [](const std::string&) {};
  options.warn = [](const std::string&) {};
  options.progress = [](size_t, size_t, const std::string&) {};
  options.interrupted = [] { return false; };
  options.replay = true;
  return options;
}

static void run_a_program(const fs::path& root) {
  const ts::LoadOptions options = load_options(root);
  ts::build(root / "everything", static_cast<const ts::BuildOptions&>(options), "cpu", false);
  ts::BuildOptions unpinned;
  unpinned.constants = options.constants;
  assert(throws<ts::CompileError>([&] { ts::build(root / "everything", unpinned); }));

  // By position, which fixes the order of the fields.
  const ts::Device device("cpu", ts::DeviceOptions{2, 60.0, false, false, true, false, fs::path()});
  const ts::Program program = device.load(root / "everything", options);

  const std::vector<float> ones(32, 1);
  const ts::Array x(ones.data(), {2, 16}, {1, 2});
  const auto counts = std::make_shared<std::vector<int32_t>>(2, 5);
  const ts::Array state(counts->data(), ts::Element::Int32, {2}, {}, true, counts);
  std::vector<ts::Argument> arguments = {{"x", x}, {"state", state}, {"by", 2}, {"spare", true}};
  assert(throws<ts::ArgumentError>([&] { program(arguments); }));
  arguments.back().optional = true;

  *counts = {5, 5};
  ts::Interrupter interrupter;
  const ts::Results results = program(arguments, {"graph.json", "trace.json", "report.html", &interrupter});
  const ts::Array& y = results.at("y");
  assert(y.element() == ts::Element::Float32 && y.rank() == 2 && y.size() == 32 && !y.on_device());
  assert(y.shape(1) == 16 && y.stride(0) == 16 && y.data<float>()[31] == 6);
  assert(*results.at("total").data<float>() == 96 && counts->at(1) == 6);
  assert(fs::exists("graph.json") && fs::exists("trace.json") && fs::exists("report.html"));

  const ts::Array resident = device.tensor(state);
  arguments[1] = ts::Argument("state", resident);
  program(arguments);
  program(arguments);
  assert(resident.on_device() && resident.copy().data<int32_t>()[0] == 8);
  const ts::Stats stats = program.stats();
  assert(stats.tasks == 6 && stats.edges > 0 && stats.seconds > 0 && stats.replayed);

  ts::RunOptions interruptible;
  interruptible.graph = interruptible.trace = interruptible.report = fs::path();
  interruptible.interrupter = &interrupter;
  interrupter.interrupt();
  assert(interrupter.interrupted() && throws<ts::RunError>([&] { program(arguments, interruptible); }));
  interrupter.reset();
  assert(program(arguments, interruptible).size() == 3);
}

static void launch_an_op(const fs::path& root) {
  ts::DeviceOptions options;
  options.threads = 0;
  options.timeout = 0;
  options.check = options.serial = options.deterministic = false;
  options.dispatcher.clear();
  options.emulate = true;
  const ts::Device device("a2a3:0", options);
  const int64_t zero = 0;
  const ts::Array counter = device.tensor(ts::Array(&zero, {1}));
  const ts::AicpuOps ops(device, root / "host/op.cpp", {"count"});
  const uint64_t address = ops.address_of(counter);
  ops.launch("count", &address, sizeof address, 3);
  assert(*counter.copy().data<int64_t>() == 3);
}

static void specialize(const fs::path& root) {
  setenv("ASCEND_HOME_PATH", (root / "examples/specialize/toolkit").c_str(), 1);
  setenv("TILESTITCH_RESOURCE_PATH", (root / "examples/specialize").c_str(), 1);
  const fs::path manifest = root / "examples/specialize/pool_manifest.json";
  const int tiling[] = {8, 8, 3};
  ts::SpecializeRequest request;
  request.kernel = "pool";
  request.arguments[3].assign(reinterpret_cast<const char*>(tiling), sizeof tiling);
  request.options = request.sk_options = {};
  request.super_kernel = false;

  const ts::SpecializePlan plan = ts::plan_specialization(manifest, request);
  const ts::SpecializePlan::Patch& patch = plan.patches.at(0);
  assert(patch.constant == "tiling_data" && patch.file.filename() == "tiling.h");
  assert(patch.template_text.front() == '@' && patch.replacement.front() == '{');
  const ts::SpecializePlan::Command& link = plan.commands.back();
  assert(link.kind == "link" && !link.label.empty() && !link.stage && link.after.size() == 2);
  assert(!link.arguments.empty() && !plan.directories.empty() && !plan.output.empty() &&
         plan.warnings.empty());

  ts::specialize(manifest, request, "pool.elf");
  const ts::Specialized again = ts::specialize(manifest, request, "pool.elf", ts::BuildOptions());
  assert(again.cached);

  const void* addresses[] = {nullptr, nullptr, nullptr, tiling};
  const uint64_t sizes[] = {0, 0, 0, sizeof tiling};
  aclrtcKernelSpecRequest in_c = {"pool-example", "pool", 4, addresses, sizes, nullptr, 0, nullptr, 0, {}};
  assert(aclrtcKernelSpecialization(&in_c, "from_c.elf") == ACLRTC_SUCCESS && fs::exists("from_c.elf"));
  in_c.kernelEntry = nullptr;
  assert(aclrtcKernelSpecialization(&in_c, "from_c.elf") == ACLRTC_ERROR_INVALID_INPUT);
}

static void stitch() {
  ts::stitch::Stitcher stitcher;
  const ts::Region row{0, 4, 1, {8}, {1}};
  ts::stitch::Table* table = stitcher.open(&row, 1);
  const ts::stitch::Node bare = stitcher.add_bare();
  const ts::stitch::Access access{table, &row, ts::stitch::Mode::Accumulate};
  const ts::stitch::Step& step = stitcher.add(&access, 1, &bare, 1);
  assert(step.edges.at(0).access == ts::stitch::Edge::kExplicit && step.forgotten_edges == 0);
  stitcher.forget_before(step.node);
  stitcher.close(table);
}

int main(int /*count*/, char** words) {
  run_a_program(words[1]);
  launch_an_op(words[1]);
  specialize(words[1]);
  stitch();
  const ts::CacheUsage usage = ts::cache_usage();
  assert(fs::exists(usage.folder) && usage.files > 0 && ts::trim_cache(usage.limit).bytes <= usage.bytes);
}
