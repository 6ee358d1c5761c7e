#include "compile/manifest.h"

#include <fmt/core.h>
#include <tilestitch/error.h>
#include <nlohmann/json.hpp>

#include "base/suggest.h"
#include "base/text.h"

namespace tilestitch::compile {
namespace {

using Json = nlohmann::json;

constexpr int kDeepest = 64;
constexpr size_t kMostCommands = 4096;
constexpr size_t kMostConstants = 4096;
// An option list can be spliced in many times, so a small manifest could stand for huge commands.
constexpr size_t kMostWords = 1 << 20;
constexpr size_t kMostWordBytes = 64 << 20;

void refuse_deep_nesting(std::string_view json) {
  int depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < json.size(); ++at) {
    const char letter = json[at];
    if (letter == '\\') ++at;
    if (letter == '"') in_string = !in_string;
    if (in_string) continue;
    if (letter == ']' || letter == '}') --depth;
    if ((letter == '[' || letter == '{') && ++depth > kDeepest) {
      throw ArgumentError(fmt::format("the nesting at byte {} is over the limit of {} levels", at, kDeepest));
    }
  }
}

Json parse_json(std::string_view json) {
  if (json.size() > kLargestManifest) {
    throw ArgumentError(fmt::format("its size is over the limit of {} MiB", kLargestManifest >> 20));
  }
  if (trim(without_byte_order_mark(json)).empty()) throw ArgumentError("it is empty");
  if (json.starts_with("\xFF\xFE") || json.starts_with("\xFE\xFF"))
    throw ArgumentError("it is in UTF-16; save it as UTF-8");
  refuse_deep_nesting(json);
  try {
    return Json::parse(json);
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();  // After the library's tag, it gives line and column.
    throw ArgumentError("it is not valid JSON: " + excerpt(reason.substr(reason.find("] ") + 2), 400));
  }
}

// A value and its place, such as kernels[0].objects[1].outputs.
class Node {
 public:
  Node(const Json& value, std::string key) : value_(&value), key_(std::move(key)) {}

  [[noreturn]] void refuse(const std::string& fault) const {
    throw ArgumentError(fmt::format("{} {}", key_.empty() ? "the top level" : key_, fault));
  }

  // Adds the name by which the user knows this entry to its place.
  Node named(const std::string& name) const {
    return {*value_, fmt::format("{}('{}')", key_, excerpt(name))};
  }

  std::optional<Node> find(const std::string& name) const {
    expect(value_->is_object(), "an object");
    const auto member = value_->find(name);
    if (member == value_->end()) return std::nullopt;
    return Node(*member, key_ + (key_.empty() ? "" : ".") + excerpt(name));
  }

  Node operator[](const std::string& name) const {
    std::optional<Node> member = find(name);
    if (!member) refuse(fmt::format("lacks the key \"{}\"", name));
    return std::move(*member);
  }

  std::vector<std::string> keys() const {
    expect(value_->is_object(), "an object");
    std::vector<std::string> names;
    for (const auto& member : value_->items()) names.push_back(member.key());
    return names;
  }

  std::vector<Node> items() const {
    expect(value_->is_array(), "an array");
    if (value_->size() > kMostWords) refuse(fmt::format("is over the limit of {} elements", kMostWords));
    std::vector<Node> nodes;
    nodes.reserve(value_->size());
    for (const Json& item : *value_) nodes.emplace_back(item, fmt::format("{}[{}]", key_, nodes.size()));
    return nodes;
  }

  std::vector<Node> some_items() const {
    std::vector<Node> nodes = items();
    if (nodes.empty()) refuse("is empty");
    return nodes;
  }

  const std::string& string() const {
    expect(value_->is_string(), "a string");
    return value_->get_ref<const std::string&>();
  }

  const std::string& some_string() const {
    if (string().empty()) refuse("is empty");
    return string();
  }

  const std::string& one_of(const char* first, const char* second) const {
    expect(string() == first || string() == second, fmt::format(R"("{}" or "{}")", first, second));
    return string();
  }

  uint64_t integer(uint64_t least, uint64_t most) const {
    const uint64_t number = value_->is_number_unsigned() ? value_->get<uint64_t>() : 0;
    expect(value_->is_number_unsigned() && number >= least && number <= most,
           fmt::format("an integer from {} to {}", least, most));
    return number;
  }

  ManifestText text() const { return {string(), key_}; }

  std::vector<ManifestText> texts() const {
    std::vector<ManifestText> texts;
    for (const Node& item : items()) texts.push_back(item.text());
    return texts;
  }

  void expect(bool holds, std::string_view wanted) const {
    if (holds) return;
    refuse(fmt::format(
        "must be {}, not {}", wanted,
        value_->is_structured() ? std::string("an ") + value_->type_name() : excerpt(value_->dump())));
  }

 private:
  const Json* value_;
  std::string key_;
};

ManifestHeader read_header(const Node& top) {
  ManifestHeader header{};
  if (const auto version = top.find("schema_version")) {
    version->expect(version->string() == "1.0", "\"1.0\"");
    header.has_schema_version = true;
  }
  header.resource_id = top["resource_id"].some_string();
  if (const auto path = top.find("resource_path")) {
    const std::string& text = path->string();
    path->expect(
        !text.starts_with('/') && !contains("/" + text + "/", "/../") && text.find('\0') == text.npos,
        "a relative path within the manifest's folder");
    header.resource_path = text;
  }
  if (const auto file = top.find("source_file")) {
    const std::string& name = file->some_string();
    file->expect(!contains(name, "/") && name != "." && name != ".." && name.find('\0') == name.npos,
                 "a bare file name");
    header.source_file = name;
  }
  return header;
}

Node find_kernel(const Node& top, const std::string& name) {
  std::vector<std::string> others;
  for (const Node& kernel : top["kernels"].items()) {
    others.push_back(kernel["kernel_name"].string());
    if (others.back() == name) return kernel;
  }
  throw ArgumentError(
      fmt::format("it has no kernel '{}'; {}", excerpt(name), excerpt(suggest(name, others), 1000)));
}

ManifestConstant read_constant(const Node& entry) {
  const std::string& name = entry["name"].some_string();
  const Node node = entry.named(name);
  const std::vector<std::string> known = {"name", "parameter_index", "arg_type", "byte_size",
                                          "file", "template"};
  for (const std::string& key : node.keys()) {
    if (std::find(known.begin(), known.end(), key) != known.end()) continue;
    node.refuse(fmt::format("has the unknown key \"{}\"; {}", excerpt(key), suggest(key, known)));
  }
  ManifestConstant constant{.name = name, .parameter_index = node["parameter_index"].integer(0, UINT64_MAX)};
  if (const auto type = node.find("arg_type"); type && type->one_of("struct", "pointer") == "pointer") {
    constant.byte_size = node["byte_size"].integer(1, UINT64_MAX);
  } else if (const auto size = node.find("byte_size")) {
    size->refuse(
        R"(is not allowed for a struct, which is as long as its argument; remove it, or set "arg_type" to "pointer")");
  }
  node["file"].some_string();
  constant.file = node["file"].text();
  constant.template_text = node["template"].some_string();
  return constant;
}

class ObjectReader {
 public:
  explicit ObjectReader(Node top) : top_(std::move(top)) {}

  ManifestObject read(const Node& entry, bool super_kernel) {
    ManifestObject object{.name = entry["object_name"].string(), .super_kernel = super_kernel};
    const Node node = entry.named(object.name);
    for (const Node& command : node["commands"].some_items())
      object.commands.push_back(read_command(command));
    object.outputs = node["outputs"].texts();
    return object;
  }

 private:
  ManifestCommand read_command(const Node& node) {
    if (++commands_ > kMostCommands)
      node.refuse(fmt::format("is over the limit of {} commands", kMostCommands));
    ManifestCommand command{.compiles = node["type"].one_of("compile", "objcopy") == "compile"};
    if (const auto stage = node.find("stage")) command.stage = stage->integer(0, UINT32_MAX);
    for (const Node& element : node["cmd"].some_items()) {
      for (const Node& word : spliced(element)) {
        bytes_ += word.string().size();
        if (++words_ > kMostWords || bytes_ > kMostWordBytes) {
          element.refuse(fmt::format("takes the commands over the limit of {} arguments or {} MiB",
                                     kMostWords, kMostWordBytes >> 20));
        }
        command.words.push_back(word.text());
      }
    }
    if (command.words.empty()) node["cmd"].refuse("is empty once its option lists are spliced in");
    return command;
  }

  std::vector<Node> spliced(const Node& element) const {
    constexpr std::string_view kOpening = "${options:";
    const std::string& text = element.string();
    if (!text.starts_with(kOpening) || text.find('}') != text.size() - 1 ||
        text.size() == kOpening.size() + 1)
      return {element};
    const std::string name = text.substr(kOpening.size(), text.size() - kOpening.size() - 1);
    const std::optional<Node> lists = top_.find("options");
    const std::optional<Node> list = lists ? lists->find(name) : std::nullopt;
    if (!list) {
      element.refuse(
          fmt::format("is {}, but \"options\" has no list '{}'; {}", excerpt(text), excerpt(name),
                      excerpt(suggest(name, lists ? lists->keys() : std::vector<std::string>()), 1000)));
    }
    return list->items();
  }

  Node top_;
  size_t commands_ = 0;
  size_t words_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

ManifestHeader parse_manifest_header(std::string_view json) {
  return read_header(Node(parse_json(json), ""));
}

Manifest parse_manifest(std::string_view json, const std::string& kernel_name, bool super_kernel) {
  const Json document = parse_json(json);
  const Node top(document, "");
  Manifest manifest{.header = read_header(top)};
  if (const auto lists = top.find("options")) lists->keys();
  const Node kernel = find_kernel(top, kernel_name);

  for (const Node& constant : kernel["constant_infos"].some_items()) {
    if (manifest.constants.size() == kMostConstants)
      constant.refuse(fmt::format("is over the limit of {} constants", kMostConstants));
    manifest.constants.push_back(read_constant(constant));
  }
  ObjectReader reader(top);
  const std::vector<std::string> basic = {"basic"};
  bool has_basic = false;
  for (const Node& object : kernel["objects"].items()) {
    const std::string& type = object["object_type"].string();
    has_basic = has_basic || type == "basic";
    // The format skips unknown types. Without an object that was meant, the link may still succeed.
    if (type != "basic" && nearest(trim(type), basic) != nullptr) {
      manifest.warning = fmt::format("{} is '{}', so that object is skipped; did you mean 'basic'?",
                                     object["object_type"].text().key, excerpt(type));
    }
    if (type == "basic" || (type == "sk" && super_kernel))
      manifest.objects.push_back(reader.read(object, type == "sk"));
  }
  if (!has_basic) kernel["objects"].refuse("has no object whose object_type is \"basic\"");
  if (const auto options = kernel.find("link_options")) manifest.link_options = options->texts();
  return manifest;
}

}  // namespace tilestitch::compile
