#include "compile/record.h"

#include "base/hash.h"
#include "base/text.h"

namespace tilestitch::compile {
namespace {

constexpr size_t kMostFactLists = 8;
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

// The private folder has a new name each time, which must not count.
std::string commands_of(const Work& work) {
  std::vector<std::string> commands;
  for (const Step& step : work.steps) {
    std::vector<std::string> words{std::to_string(static_cast<int>(step.kind))};
    for (const std::string& word : step.arguments) {
      words.push_back(replace_all(word, work.folder.native(), std::string_view("\0", 1)));
      // Debug information names the folder that the compiler ran in. Mere line tables are of use without it.
      if (word.starts_with("-g") && word != "-g0" && word != "-g1")
        words.push_back(normal_path(work.directory));
    }
    commands.push_back(pack(words));
  }
  for (const auto& product : work.products) commands.push_back(product.lexically_relative(work.folder));
  return pack(commands);
}

std::vector<std::string> flatten(const std::map<std::string, std::string>& pairs) {
  std::vector<std::string> items;
  for (const auto& [fact, value] : pairs) items.insert(items.end(), {fact, value});
  return items;
}

}  // namespace

Record::Record(const Cache& cache, const Work& work, const std::vector<Pin>& pins, Observer& observer)
    : cache_(cache), work_(work) {
  std::vector<std::string> pinned;
  for (const Pin& pin : pins) pinned.insert(pinned.end(), {pin.prefix, pin.folder});
  request_[make_fact(FactKind::Given, "the pins")] = digest(pack(pinned));
  request_[make_fact(FactKind::Given, "the compiler or its flags")] = digest(commands_of(work));
  for (const auto& [name, value] : work.given) request_[make_fact(FactKind::Given, name)] = digest(value);

  const auto observe = [&](const std::string& fact) {
    request_[fact] = observer.value_of(fact, work.directory);
  };
  for (const char* name : kVariables) observe(make_fact(FactKind::Variable, name));
  for (const std::string& source : work.sources) observe(make_fact(FactKind::File, source));
  request_key_ = digest(pack(flatten(request_)));
  baked_digest_ = request_[make_fact(FactKind::Given, "the arguments")] = digest(work.baked);
}

std::vector<std::string> Record::fact_lists() const {
  return unpack(cache_.get(request_key_).value_or(""));
}

std::vector<std::string> Record::values_of(const std::vector<std::string>& facts, Observer& observer) const {
  std::vector<std::string> values;
  values.reserve(facts.size());
  for (const std::string& fact : facts) values.push_back(observer.value_of(fact, work_.directory));
  return values;
}

std::string Record::product_key(const std::string& fact_list, const std::vector<std::string>& values) const {
  return digest(request_key_ + baked_digest_ + digest(fact_list) + pack(values));
}

std::string Record::history_key() const {
  return digest(pack({"history", work_.subject, work_.label}));
}

std::optional<Outcome> Record::find(Observer& observer) const {
  for (const std::string& list : fact_lists()) {
    const std::vector<std::string> facts = unpack(list);
    const std::optional<std::string> entry = cache_.get(product_key(list, values_of(facts, observer)));
    if (!entry) continue;
    Outcome outcome{.products = unpack(*entry), .cached = true};
    for (const std::string& fact : facts) {
      if (kind_of(fact) == FactKind::Constant) outcome.constants.insert(fact.substr(1));
    }
    return outcome;
  }
  return std::nullopt;
}

std::string Record::lock_key(Observer& observer) const {
  std::string key = request_key_ + baked_digest_;
  const std::vector<std::string> lists = fact_lists();
  for (const std::string& fact : unpack(lists.empty() ? "" : lists[0])) {
    if (kind_of(fact) == FactKind::Constant) key += fact + observer.value_of(fact, {});
  }
  return key;
}

std::string Record::explain_miss(Observer& observer) const {
  const std::vector<std::string> history = unpack(cache_.get(history_key()).value_or(""));
  if (history.empty()) return "it is not in the cache";
  std::string reasons;
  size_t count = 0;
  for (size_t at = 0; at + 1 < history.size(); at += 2) {
    const std::string& fact = history[at];
    const auto requested = request_.find(fact);
    const std::string now =
        requested != request_.end() ? requested->second : observer.value_of(fact, work_.directory);
    if (now == history[at + 1]) continue;
    const std::string reason = describe_change(fact, history[at + 1], now);
    if (contains(reasons, reason)) continue;  // One file may have two spellings.
    if (++count > kMostReasons) return reasons + ", and more";
    reasons += (reasons.empty() ? "" : ", ") + reason;
  }
  return reasons.empty() ? "its cache entry was trimmed or damaged" : reasons;
}

bool Record::store(const std::set<std::string>& facts, const std::vector<std::string>& products,
                   Observer& observer, std::chrono::system_clock::time_point start) const {
  const std::vector<std::string> names(facts.begin(), facts.end());
  const std::vector<std::string> values = values_of(names, observer);
  if (observer.saw_change_since(start)) return false;

  const std::string list = pack(names);
  std::map<std::string, std::string> history = request_;
  for (size_t index = 0; index < names.size(); ++index) {
    if (kind_of(names[index]) == FactKind::NoFolder && !values[index].empty()) return false;
    history[names[index]] = values[index];
  }
  cache_.put(history_key(), pack(flatten(history)));
  cache_.put(product_key(list, values), pack(products));

  std::vector<std::string> lists = fact_lists();
  std::erase(lists, list);
  lists.insert(lists.begin(), list);
  lists.resize(std::min(lists.size(), kMostFactLists));
  cache_.put(request_key_, pack(lists));
  return true;
}

}  // namespace tilestitch::compile
