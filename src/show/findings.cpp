#include "show/json.h"
#include "show/show.h"

namespace tilestitch::show {
namespace {

Json line_json(const device::SourceLine& line) {
  return line.file.empty() ? Json() : Json{{"file", line.file}, {"line", line.number}};
}

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

}  // namespace

std::string findings_json(const std::vector<device::Hazard>& hazards, const std::string& failure) {
  std::string text = R"({"version": 1, "failure": )" + dump(text_or_null(failure)) + R"(, "findings": [)";
  for (const device::Hazard& hazard : hazards) {
    const Json record = {{"rule", name_of(hazard.rule)},
                         {"severity", hazard.is_error ? "error" : "warning"},
                         {"at", line_json(hazard.at)},
                         {"other", line_json(hazard.other)},
                         {"kernel", hazard.kernel},
                         {"task", hazard.task},
                         {"call", line_json(hazard.call)},
                         {"message", hazard.message},
                         {"allowed", text_or_null(hazard.allowed_because)}};
    append_record(text, with_origin(record, hazard.origin));
  }
  return text + "\n]}\n";
}

}  // namespace tilestitch::show
