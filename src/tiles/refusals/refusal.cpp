#include "tiles/refusals/refusal.h"

#include <pto/cpu/convert.hpp>

#include "base/text.h"
#include "base/words.h"
#include "tiles/cores/core.h"
#include "tiles/instructions/type_name.h"
#include "tiles/refusals/instance.h"

namespace tilestitch::tiles {
namespace {

struct Explanation {
  std::string reason;
  std::string remedy;
};

// "a, b and c"
std::string listed(const Words& words, const char* before_last = " and ") {
  std::string list;
  for (size_t index = 0; index < words.size(); ++index) {
    if (index > 0) list += index + 1 < words.size() ? ", " : before_last;
    list += words[index];
  }
  return list;
}

Words names_of(TypeSet types) {
  Words names;
  for (int number = 0; number <= static_cast<int>(Type::Int4x2); ++number) {
    const auto type = static_cast<Type>(number);
    if ((types & only(type)) != 0) names.emplace_back(type_name(type));
  }
  return names;
}

class Refusal {
 public:
  Refusal(ChipId chip, std::string_view instance)
      : chip_(chip),
        chip_name_(chip_of(chip).name),
        name_(template_name(instance)),
        operands_(operands_in(instance)) {
    const auto* const row = std::ranges::find(kRows, name_, &Row::name);
    if (row != std::end(kRows)) row_ = row;
  }

  std::string text(std::string_view assertion, std::string_view condition) const {
    const Explanation explanation = explain(assertion, condition);
    std::string text = explanation.reason + "\n  " + explanation.remedy;
    for (const NamedOperand& operand : operands_)
      text += (&operand == operands_.data() ? "\n  given: " : "; ") + operand.text;
    return text;
  }

 private:
  Explanation explain(std::string_view assertion, std::string_view condition) const {
    if (row_ != nullptr && assertion == "this chip lacks this instruction") return absent_instruction();
    if (row_ != nullptr && assertion == name_ + " does not take this element type on this chip") {
      const std::vector<NamedOperand> blamed = operands_in(condition);
      if (!blamed.empty() && blamed[0].type) return refused_type(*blamed[0].type);
      return {reason(assertion), types_taken()};
    }
    if (assertion.starts_with("TCVT cannot convert") && !operands_.empty()) {
      const std::optional<Type> to = operands_[0].type;
      const std::optional<Type> from = operands_[operands_.size() > 1 ? 1 : 0].type;
      if (to && from) return refused_conversion(*to, *from);
    }
    const size_t colon = assertion.find(": ");
    if (colon != std::string_view::npos)
      return {reason(assertion.substr(0, colon)), std::string(assertion.substr(colon + 2))};
    return {reason(assertion), usual_remedy(assertion)};
  }

  Explanation absent_instruction() const {
    return {
        fmt::format("{} does not compile for {}: this chip lacks this instruction", subject(), chip_name_),
        "use other instructions" + or_other_chip(kEveryType)};
  }

  Explanation refused_type(Type type) const {
    return {fmt::format("{} does not take {} on {}", name_, type_name(type), chip_name_),
            types_taken() + or_other_chip(only(type))};
  }

  Explanation refused_conversion(Type to, Type from) const {
    const Words targets = names_of(conversions(chip_, from));
    return {fmt::format("TCVT does not convert {} to {} on {}", type_name(from), type_name(to), chip_name_),
            targets.empty()
                ? fmt::format("there it converts {} to nothing: use another type", type_name(from))
                : fmt::format("there it converts {} to {}: go by way of one of them, or use another type",
                              type_name(from), listed(targets))};
  }

  std::string types_taken() const {
    return fmt::format("there it takes {}: convert with TCVT", listed(names_of(row_->types[chip_])));
  }

  // Empty if no chip has the instruction for any of these types.
  std::string or_other_chip(TypeSet types) const {
    for (const Chip& other : kChips) {
      if ((row_->types[static_cast<ChipId>(&other - kChips)] & types) != 0)
        return fmt::format(", or compile for {} (device {})", other.name, other.cpu_device);
    }
    return "";
  }

  std::string usual_remedy(std::string_view assertion) const {
    const bool is_too_large = assertion.starts_with("this tile") && contains(assertion, "buffer");
    if (const auto location = operands_.empty() ? std::nullopt : operands_[0].location;
        is_too_large && location) {
      return fmt::format("the {} buffer of {} has {} KiB: keep the tile within it", location_name(*location),
                         chip_name_, capacity(*location, chip_) / 1024);
    }
    if (row_ == nullptr) return "change its arguments to fit";
    Words forms;
    for (const std::string_view form : split(row_->forms, '\n')) forms.push_back(name_ + std::string(form));
    return "change its operands to fit; it is written " + listed(forms, " or ");
  }

  std::string reason(std::string_view rule) const {
    return fmt::format("{} does not compile for {}: {}", subject(), chip_name_, rule);
  }

  // "TADD of float and int32_t"
  std::string subject() const {
    Words types;
    for (const NamedOperand& operand : operands_) {
      if (operand.type && std::ranges::count(types, type_name(*operand.type)) == 0)
        types.emplace_back(type_name(*operand.type));
    }
    return types.empty() ? name_ : name_ + " of " + listed(types);
  }

  const ChipId chip_;
  const char* const chip_name_;
  const std::string name_;
  const std::vector<NamedOperand> operands_;
  const Row* row_ = nullptr;  // Null unless it is an instruction.
};

}  // namespace

std::string describe_refusal(ChipId chip, std::string_view assertion, std::string_view condition,
                             std::string_view instance) {
  return Refusal(chip, instance).text(assertion, condition);
}

}  // namespace tilestitch::tiles
