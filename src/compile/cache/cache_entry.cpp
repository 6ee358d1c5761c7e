#include "compile/cache/cache_entry.h"

#include "base/hash.h"
#include "base/text.h"

namespace tilestitch::compile {
namespace {

constexpr size_t kMostDependencyLists = 8;
constexpr size_t kMostReasons = 3;

// Those that GCC, Clang and their linkers document as changing the output, and those that choose a toolkit.
constexpr const char* kVariables[] = {"CPATH",
                                      "CPLUS_INCLUDE_PATH",
                                      "C_INCLUDE_PATH",
                                      "LIBRARY_PATH",
                                      "LD_RUN_PATH",
                                      "CXX",
                                      "COMPILER_PATH",
                                      "GCC_EXEC_PREFIX",
                                      "SOURCE_DATE_EPOCH",
                                      "CCC_OVERRIDE_OPTIONS",
                                      "ASCEND_HOME_PATH"};

// Debug information names the folder that the compiler ran in. Mere line tables are of use without it.
bool names_its_directory(const std::vector<std::string>& arguments) {
  bool names = false;
  for (const std::string& word : arguments) {
    if (word.starts_with("-g")) names = word != "-g0" && word != "-g1";
  }
  return names;
}

// The private folder has a new name each time, which must not count.
std::string commands_of(const Recipe& recipe) {
  std::vector<std::string> commands;
  for (const ToolStep& step : recipe.steps) {
    std::vector<std::string> words{std::to_string(static_cast<int>(step.kind))};
    for (const std::string& word : step.arguments) {
      words.push_back(replace_all(word, recipe.folder.native(), std::string_view("\0", 1)));
    }
    if (names_its_directory(step.arguments)) words.push_back(normal_path(recipe.directory));
    commands.push_back(pack(words));
  }
  for (const auto& product : recipe.products) commands.push_back(product.lexically_relative(recipe.folder));
  return pack(commands);
}

std::vector<std::string> flatten(const std::map<std::string, std::string>& pairs) {
  std::vector<std::string> items;
  for (const auto& [dependency, value] : pairs) items.insert(items.end(), {dependency, value});
  return items;
}

}  // namespace

CacheEntry::CacheEntry(const Cache& cache, const Recipe& recipe, const std::vector<Pin>& pins,
                       DependencyReader& reader)
    : cache_(cache), recipe_(recipe), reader_(reader) {
  std::vector<std::string> pinned;
  for (const Pin& pin : pins) pinned.insert(pinned.end(), {pin.prefix, pin.folder});
  const auto given = [&](const std::string& name, const std::string& value) {
    return request_[make_dependency(DependencyKind::Given, name)] = digest(value);
  };
  given("the pins", pack(pinned));
  given("the compiler or its flags", commands_of(recipe));
  if (recipe.inspection) given("the check of what an AICore refuses", recipe.inspection->identity);
  for (const auto& [name, value] : recipe.given) given(name, value);

  const auto observe = [&](const std::string& dependency) {
    request_[dependency] = reader.value_of(dependency, recipe.directory);
  };
  for (const char* name : kVariables) observe(make_dependency(DependencyKind::Variable, name));
  for (const std::string& source : recipe.sources) observe(make_dependency(DependencyKind::File, source));
  request_key_ = digest(pack(flatten(request_)));
  baked_digest_ = given("the arguments", recipe.baked);
}

std::vector<std::string> CacheEntry::dependency_lists() const {
  return unpack(cache_.get(request_key_).value_or(""));
}

std::vector<std::string> CacheEntry::values_of(const std::vector<std::string>& dependencies,
                                               DependencyReader& reader) const {
  std::vector<std::string> values;
  values.reserve(dependencies.size());
  for (const std::string& dependency : dependencies)
    values.push_back(reader.value_of(dependency, recipe_.directory));
  return values;
}

std::string CacheEntry::product_key(const std::string& dependency_list,
                                    const std::vector<std::string>& values) const {
  return digest(request_key_ + baked_digest_ + digest(dependency_list) + pack(values));
}

std::string CacheEntry::history_key() const {
  return digest(pack({"history", recipe_.subject, recipe_.label}));
}

std::optional<Products> CacheEntry::find() const {
  for (const std::string& list : dependency_lists()) {
    const std::vector<std::string> dependencies = unpack(list);
    const std::optional<std::string> entry = cache_.get(product_key(list, values_of(dependencies, reader_)));
    if (!entry) continue;
    Products result{.contents = unpack(*entry), .cached = true};
    for (const std::string& dependency : dependencies) {
      if (kind_of(dependency) == DependencyKind::Constant) result.constants.insert(dependency.substr(1));
    }
    return result;
  }
  return std::nullopt;
}

std::string CacheEntry::lock_key() const {
  std::string key = request_key_ + baked_digest_;
  const std::vector<std::string> lists = dependency_lists();
  for (const std::string& dependency : unpack(lists.empty() ? "" : lists[0])) {
    if (kind_of(dependency) == DependencyKind::Constant) key += dependency + reader_.value_of(dependency, {});
  }
  return key;
}

std::string CacheEntry::explain_miss() const {
  const std::vector<std::string> history = unpack(cache_.get(history_key()).value_or(""));
  if (history.empty()) return "it is not in the cache";
  std::string reasons;
  size_t count = 0;
  for (size_t at = 0; at + 1 < history.size(); at += 2) {
    const std::string& dependency = history[at];
    const auto requested = request_.find(dependency);
    const std::string now =
        requested != request_.end() ? requested->second : reader_.value_of(dependency, recipe_.directory);
    if (now == history[at + 1]) continue;
    const std::string reason = describe_change(dependency, history[at + 1], now);
    if (contains(reasons, reason)) continue;  // One file may have two spellings.
    if (++count > kMostReasons) return reasons + ", and more";
    reasons += (reasons.empty() ? "" : ", ") + reason;
  }
  return reasons.empty() ? "its cache entry was trimmed or damaged" : reasons;
}

bool CacheEntry::store(const std::set<std::string>& dependencies, const std::vector<std::string>& products,
                       DependencyReader& reader, std::chrono::system_clock::time_point start) const {
  const std::vector<std::string> names(dependencies.begin(), dependencies.end());
  const std::vector<std::string> values = values_of(names, reader);
  if (reader.saw_change_since(start)) return false;

  const std::string list = pack(names);
  std::map<std::string, std::string> history = request_;
  for (size_t index = 0; index < names.size(); ++index) {
    if (kind_of(names[index]) == DependencyKind::NoFolder && !values[index].empty()) return false;
    history[names[index]] = values[index];
  }
  cache_.put(history_key(), pack(flatten(history)));
  cache_.put(product_key(list, values), pack(products));

  std::vector<std::string> lists = dependency_lists();
  std::erase(lists, list);
  lists.insert(lists.begin(), list);
  lists.resize(std::min(lists.size(), kMostDependencyLists));
  cache_.put(request_key_, pack(lists));
  return true;
}

}  // namespace tilestitch::compile
