#include "specialize/manifest.h"

#include <fmt/core.h>
#include <tilestitch/error.h>

#include "base/suggest.h"
#include "base/text.h"
#include "specialize/json_node.h"

namespace tilestitch::specializer {
namespace {

constexpr size_t kMostCommands = 4096;
constexpr size_t kMostConstants = 4096;
// An option list can be spliced in many times, so a small manifest could stand for huge commands.
constexpr size_t kMostWords = 1 << 20;
constexpr size_t kMostWordBytes = 64 << 20;

JsonNode parse_document(std::string_view json) {
  if (json.size() > kLargestManifest) {
    throw ArgumentError(fmt::format("its size is over the limit of {} MiB", kLargestManifest >> 20));
  }
  return JsonNode::parse(json);
}

ManifestText text_of(const JsonNode& node) {
  return {node.string(), node.place()};
}

std::vector<ManifestText> texts_of(const JsonNode& array) {
  std::vector<ManifestText> texts;
  for (const JsonNode& item : array.items()) texts.push_back(text_of(item));
  return texts;
}

ManifestHeader read_header(const JsonNode& top) {
  ManifestHeader header{};
  if (const auto version = top.find("schema_version")) {
    version->expect(version->string() == "1.0", "\"1.0\"");
    header.has_schema_version = true;
  }
  header.resource_id = top["resource_id"].nonempty_string();
  if (const auto path = top.find("resource_path")) {
    const std::string& text = path->string();
    path->expect(
        !text.starts_with('/') && !contains("/" + text + "/", "/../") && text.find('\0') == text.npos,
        "a relative path within the manifest's folder");
    header.resource_path = text;
  }
  if (const auto file = top.find("source_file")) {
    const std::string& name = file->nonempty_string();
    file->expect(!contains(name, "/") && name != "." && name != ".." && name.find('\0') == name.npos,
                 "a bare file name");
    header.source_file = name;
  }
  return header;
}

JsonNode find_kernel(const JsonNode& top, const std::string& name) {
  std::vector<std::string> others;
  for (const JsonNode& kernel : top["kernels"].items()) {
    others.push_back(kernel["kernel_name"].string());
    if (others.back() == name) return kernel;
  }
  throw ArgumentError(
      fmt::format("it has no kernel '{}'; {}", excerpt(name), excerpt(suggest(name, others), 1000)));
}

ManifestConstant read_constant(const JsonNode& entry) {
  const std::string& name = entry["name"].nonempty_string();
  const JsonNode node = entry.named(name);
  const std::vector<std::string> known = {"name", "parameter_index", "arg_type", "byte_size",
                                          "file", "template"};
  for (const std::string& key : node.keys()) {
    if (std::ranges::count(known, key) > 0) continue;
    node.refuse(fmt::format("has the unknown key \"{}\"; {}", excerpt(key), suggest(key, known)));
  }
  ManifestConstant constant{.name = name, .parameter_index = node["parameter_index"].integer(0, UINT64_MAX)};
  if (const auto type = node.find("arg_type"); type && type->one_of("struct", "pointer") == "pointer") {
    constant.byte_size = node["byte_size"].integer(1, UINT64_MAX);
  } else if (const auto size = node.find("byte_size")) {
    size->refuse(
        "is not allowed for a struct, which is as long as its argument; "
        R"(remove it, or set "arg_type" to "pointer")");
  }
  constant.file = {node["file"].nonempty_string(), node["file"].place()};
  constant.template_text = node["template"].nonempty_string();
  return constant;
}

// The format skips unknown types, and the link may succeed without an object that was meant. A type that is
// yet to come would be a lower-case word, and not one next to "basic".
bool looks_misspelt(const std::string& type) {
  if (type == "basic") return false;
  const bool is_word = type.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == type.npos;
  return !is_word || type.empty() || nearest(type, {"basic"}) != nullptr;
}

class ObjectReader {
 public:
  explicit ObjectReader(JsonNode top) : top_(std::move(top)) {}

  ManifestObject read(const JsonNode& entry, bool super_kernel) {
    ManifestObject object{.name = entry["object_name"].string(), .super_kernel = super_kernel};
    const JsonNode node = entry.named(object.name);
    for (const JsonNode& command : node["commands"].nonempty_items())
      object.commands.push_back(read_command(command));
    object.outputs = texts_of(node["outputs"]);
    return object;
  }

 private:
  ManifestCommand read_command(const JsonNode& node) {
    if (++commands_ > kMostCommands)
      node.refuse(fmt::format("is over the limit of {} commands", kMostCommands));
    ManifestCommand command{.compiles = node["type"].one_of("compile", "objcopy") == "compile"};
    if (const auto stage = node.find("stage")) command.stage = stage->integer(0, UINT32_MAX);
    for (const JsonNode& element : node["cmd"].nonempty_items()) {
      for (const JsonNode& word : spliced(element)) {
        bytes_ += word.string().size();
        if (++words_ > kMostWords || bytes_ > kMostWordBytes) {
          element.refuse(fmt::format("takes the commands over the limit of {} arguments or {} MiB",
                                     kMostWords, kMostWordBytes >> 20));
        }
        command.words.push_back(text_of(word));
      }
    }
    if (command.words.empty()) node["cmd"].refuse("is empty once its option lists are spliced in");
    return command;
  }

  std::vector<JsonNode> spliced(const JsonNode& element) const {
    constexpr std::string_view kOpening = "${options:";
    const std::string& text = element.string();
    if (!text.starts_with(kOpening) || text.find('}') != text.size() - 1) return {element};
    const std::string name = text.substr(kOpening.size(), text.size() - kOpening.size() - 1);
    if (name.empty()) return {element};  // It is refused with the other placeholders.
    const std::optional<JsonNode> lists = top_.find("options");
    const std::optional<JsonNode> list = lists ? lists->find(name) : std::nullopt;
    if (!list) {
      const std::string hint = suggest(name, lists ? lists->keys() : std::vector<std::string>());
      element.refuse(fmt::format("is {}, but \"options\" has no list '{}'; {}", excerpt(text), excerpt(name),
                                 excerpt(hint, 1000)));
    }
    return list->items();
  }

  JsonNode top_;
  size_t commands_ = 0;
  size_t words_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

ManifestHeader parse_manifest_header(std::string_view json) {
  return read_header(parse_document(json));
}

Manifest parse_manifest(std::string_view json, const std::string& kernel_name, bool super_kernel) {
  const JsonNode top = parse_document(json);
  Manifest manifest{.header = read_header(top)};
  if (const auto lists = top.find("options")) lists->expect_object();
  const JsonNode kernel = find_kernel(top, kernel_name);

  for (const JsonNode& constant : kernel["constant_infos"].nonempty_items()) {
    if (manifest.constants.size() == kMostConstants)
      constant.refuse(fmt::format("is over the limit of {} constants", kMostConstants));
    manifest.constants.push_back(read_constant(constant));
  }
  ObjectReader reader(top);
  bool has_basic = false;
  for (const JsonNode& object : kernel["objects"].items()) {
    const std::string& type = object["object_type"].string();
    has_basic = has_basic || type == "basic";
    if (looks_misspelt(type)) {
      manifest.warnings.push_back(fmt::format("{} is '{}', so that object is skipped; write 'basic' or 'sk'",
                                              object["object_type"].place(), excerpt(type)));
    }
    if (type == "basic" || (type == "sk" && super_kernel))
      manifest.objects.push_back(reader.read(object, type == "sk"));
  }
  if (!has_basic) kernel["objects"].refuse("has no object whose object_type is \"basic\"");
  if (const auto options = kernel.find("link_options")) manifest.link_options = texts_of(*options);
  return manifest;
}

}  // namespace tilestitch::specializer
