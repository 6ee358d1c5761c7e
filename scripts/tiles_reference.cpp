// Writes the last part of docs/reference/tiles.md from the table of instructions.
// usage: tiles_reference [--check] PAGE
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>

#include <pto/cpu/convert.hpp>

#include "tiles_rule_texts.h"

namespace {

using namespace ts::tiles;

constexpr char kMarker[] = "<!-- `make docs` writes the rest from src/tiles/include/pto/cpu/table. -->\n";
constexpr char kLegend[] = R"(
*Cost* names the formula by which [the estimate](../estimate.md#the-model) times an instruction.

Three kinds of note give rules that the checker holds a kernel to.

| Note | Meaning | Where there is none |
|---|---|---|
| *tmp* | What the chip writes from the address of `tmp`. It must fit, and is undefined afterwards | The chip leaves `tmp` alone |
| *dst may lie* | Where `dst` may share bytes with a source | Wherever no step overwrites what a later step reads: exactly in place, or usually below the source. A step takes 256 bytes of a row |
| *Within* | The chip's own `pipe_barrier(PIPE_V)` and flags. Work on the scalar unit stands between flags from and to `PIPE_V`, unless the note says otherwise | It has none |
)";
constexpr ts::ChipId kAllChips[] = {ts::ChipId::A2A3, ts::ChipId::A5};

struct NamedTypes {
  const char* name;
  TypeSet types;
};

// A group stands before its members.
constexpr NamedTypes kTypeNames[] = {{"any", kEveryType},
                                     {"f32", kFloat},
                                     {"f16", kHalf},
                                     {"bf16", kBFloat},
                                     {"integers", kIntegers},
                                     {"integers to 32 bits", kIntegersTo32},
                                     {"i4", kInt4},
                                     {"i8", kInt8},
                                     {"u8", kUInt8},
                                     {"i16", kInt16},
                                     {"u16", kUInt16},
                                     {"i32", kInt32},
                                     {"u32", kUInt32},
                                     {"i64", kInt64},
                                     {"u64", kUInt64},
                                     {"bool", kBool},
                                     {"small floats", kSmallFloats},
                                     {"e4m3", only(kE4M3)},
                                     {"e5m2", only(kE5M2)},
                                     {"e8m0", kScale8},
                                     {"hif8", kHiFloat8},
                                     {"e2m1", only(kE2M1)},
                                     {"e1m2", only(kE1M2)}};

void append(std::string& list, const char* separator, const std::string& item) {
  if (!item.empty()) list += (list.empty() ? "" : separator) + item;
}

std::string names_of(TypeSet types) {
  std::string names;
  for (const NamedTypes& named : kTypeNames) {
    if ((types & named.types) != named.types) continue;
    append(names, ", ", named.name);
    types &= ~named.types;
  }
  return names.empty() ? "none" : names;
}

std::string for_chip(ts::ChipId chip, const std::string& text) {
  return text.empty() ? "" : std::string("**") + ts::chip_of(chip).name + "** " + text;
}

std::string labelled(const std::string& label, const std::string& text) {
  return text.empty() ? "" : "*" + label + ":* " + text + ".";
}

std::string cell(const std::string& text) {
  std::string escaped = " ";
  for (const char letter : text) escaped += letter == '|' ? "\\|" : std::string(1, letter);
  return escaped + " |";
}

std::string forms_of(const Row& row) {
  const char* const name = row.spelling != nullptr ? row.spelling : row.name;
  std::string forms;
  std::istringstream lines(row.forms);
  for (std::string form; std::getline(lines, form);) append(forms, "<br>", "`" + (name + form) + "`");
  return forms;
}

std::string line_of(const Row& row) {
  std::string types = row.types.a2a3 == row.types.a5 ? names_of(row.types.a5) : "";
  std::string notes = row.notes;
  for (const ts::ChipId chip : kAllChips) {
    if (row.types.a2a3 != row.types.a5) append(types, "<br>", for_chip(chip, names_of(row.types[chip])));
    std::string quirks = row.quirks[chip];
    if (row.rounds_each_step[chip]) append(quirks, " ", "Each step rounds.");
    append(quirks, " ", labelled("tmp", text_of(row.work_tile[chip])));
    append(quirks, " ", labelled("dst may lie", text_of(row.overlap[chip])));
    append(quirks, " ", labelled("Within", text_of(row.syncs[chip])));
    append(notes, "<br>", for_chip(chip, quirks));
  }
  constexpr const char* kPipes[] = {"S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX", "by buffers"};
  return "|" + cell(forms_of(row)) + cell(row.result) + cell(kPipes[row.pipe]) + cell(text_of(row.cost)) +
         cell(types) + cell(notes) + "\n";
}

std::string conversion_table() {
  std::string table = "\n### What `TCVT` makes\n\n| From | On a2a3 | On a5 |\n|---|---|---|\n";
  for (int number = 0; number <= static_cast<int>(Type::Int4x2); ++number) {
    const auto from = static_cast<Type>(number);
    const PerChip<TypeSet> to = {conversions(ts::ChipId::A2A3, from), conversions(ts::ChipId::A5, from)};
    if ((to.a2a3 | to.a5) == 0) continue;
    table += "|" + cell(names_of(only(from))) + cell(names_of(to.a2a3)) + cell(names_of(to.a5)) + "\n";
  }
  return table;
}

std::string tables() {
  std::string text = kLegend;
#define TILESTITCH_FAMILY(title) \
  text += "\n### " title         \
          "\n\n| Instruction | Result | Pipe | Cost | Types | Notes |\n|---|---|---|---|---|---|\n";
#define TILESTITCH_ROW(name, ...) text += line_of(row_of(Opcode::name));
#include <pto/cpu/table/all.inc>
  return text + conversion_table();
}

}  // namespace

int main(int count, char** arguments) {
  const std::string path = arguments[count - 1];
  std::ostringstream read;
  read << std::ifstream(path).rdbuf();
  const std::string old = read.str();
  const size_t marker = old.find(kMarker);
  if (marker == std::string::npos) {
    std::cerr << path << " lacks the line " << kMarker;
    return 1;
  }

  const std::string page = old.substr(0, marker) + kMarker + tables();
  if (count < 3) return (std::ofstream(path) << page).flush() ? 0 : 1;
  if (page != old) std::cerr << path << " does not agree with the table of instructions. Run `make docs`\n";
  return page == old ? 0 : 1;
}
