#include "ascend/device_code/instructions.h"

#include "ascend/device_code/llvm_module.h"

namespace tilestitch::ascend {
namespace {

using Instruction = LlvmModule::Instruction;

constexpr std::string_view kFloatingOpcodes[] = {"fadd",    "fsub",   "fmul",  "fdiv",   "frem",
                                                 "fneg",    "fcmp",   "fpext", "sitofp", "uitofp",
                                                 "fptrunc", "fptosi", "fptoui"};

// Clang lets device code call these as __builtin_NAME, and ccec's linker then finds no such function.
constexpr std::string_view kLibraryBuiltins[] = {"acos", "asin",  "atan", "atan2", "cbrt",  "cos",   "cosh",
                                                 "erf",  "erfc",  "exp",  "exp2",  "expm1", "fma",   "fmod",
                                                 "free", "hypot", "log",  "log2",  "log10", "log1p", "malloc",
                                                 "pow",  "sin",   "sinh", "tan",   "tanh"};

bool is_among(std::string_view word, const auto& words) {
  return std::ranges::find(words, word) != std::end(words);
}

// Of a direct call. Empty for anything else.
std::string_view callee_of(const Instruction& instruction) {
  const bool calls = instruction.opcode == "call" || instruction.opcode == "invoke";
  return calls && !instruction.symbols.empty() ? instruction.symbols[0] : "";
}

Fault table_read(const std::string& name, const Place& place) {
  return {
      place, Fault::StaticData,
      fmt::format("{} is read at run time, so it is static data. Only a kernel's code goes to the device: "
                  "index it with constants, or pass it as a tensor",
                  name)};
}

class Scanner {
 public:
  Scanner(std::string_view code, const Sources& sources) : module_(code), sources_(sources) {}

  Scanned scan() {
    for (const Instruction& instruction : module_.instructions_from("tilestitch_")) {
      const auto place = std::ranges::find_if(instruction.places,
                                              [&](const Place& each) { return sources_.is_users(each); });
      const bool is_users = place != instruction.places.end();
      note_data(instruction, is_users ? *place : Place{});
      if (!is_users) continue;
      note_cast(instruction, *place);
      note_string(instruction, *place);
      note_library_call(instruction, *place);
      note_print(instruction, *place);
      note_double(instruction, *place);
    }
    for (const Fault& read : unplaced_reads_) {
      const bool is_known = std::ranges::count(found_.table_reads, read.message, &Fault::message) > 0;
      if (!is_known) found_.table_reads.push_back(read);
    }
    return std::move(found_);
  }

 private:
  std::optional<LlvmModule::Definition> users_definition(std::string_view symbol) const {
    std::optional<LlvmModule::Definition> definition = module_.definition_of(symbol);
    return definition && sources_.is_users(definition->place) ? definition : std::nullopt;
  }

  void note_cast(const Instruction& instruction, const Place& place) {
    if (instruction.opcode != "addrspacecast" || !contains(instruction.text, "addrspace(77)")) return;
    found_.faults.push_back(gm_mismatch(place, "no cast may add or drop __gm__"));
  }

  // A template or `auto` would take the string's own type.
  void note_string(const Instruction& instruction, const Place& place) {
    const auto is_string = [](std::string_view symbol) { return symbol.starts_with(".str"); };
    if (std::ranges::none_of(instruction.symbols, is_string)) return;
    if (contains(instruction.text, "addrspace(77)* addrspacecast")) return;
    const auto callee = users_definition(callee_of(instruction));
    const bool is_passed = callee && !contains(callee->name, "<");
    const bool is_kept = instruction.opcode == "store" && contains(sources_.line_at(place), "char");
    // Without address spaces, only the source shows whether the pointer is marked.
    if (!(is_passed || is_kept) || contains(sources_.line_at(is_passed ? callee->place : place), "__gm__"))
      return;
    found_.faults.push_back({place, Fault::AddressSpace,
                             "a string is in global memory, and a plain pointer drops its __gm__. Make the "
                             "pointer a `__gm__ const char*`"});
  }

  void note_library_call(const Instruction& instruction, const Place& place) {
    const std::string_view callee = callee_of(instruction);
    if (callee.empty() || module_.definition_of(callee)) return;
    std::string_view name = callee.starts_with("llvm.") ? split(callee, '.')[1] : callee;
    if (name.ends_with('f') && name != "erf") name.remove_suffix(1);
    if (callee.starts_with("_Znw") || callee.starts_with("_Zna")) {
      name = "operator new";
    } else if (callee != "__cxa_throw" && !is_among(name, kLibraryBuiltins)) {
      return;
    }
    found_.faults.push_back(host_call(place, fmt::format("'{}'", name)));
  }

  void note_print(const Instruction& instruction, const Place& place) {
    const std::string_view callee = callee_of(instruction);
    if (callee.starts_with("_ZN3pto6TPRINTI")) found_.faults.push_back(print_call(place, "TPRINT"));
    if (callee.starts_with("_ZN10tilestitch5tiles8printing6printfI"))
      found_.faults.push_back(print_call(place, "cce::printf"));
  }

  // Clang has folded whatever is constant. Merely to copy a double is not known to be refused.
  void note_double(const Instruction& instruction, const Place& place) {
    const std::string_view callee = callee_of(instruction);
    const bool computes = is_among(instruction.opcode, kFloatingOpcodes);
    const bool hands_over = !callee.empty() && !users_definition(callee);
    const std::string text = replace_all(instruction.text, " noundef", "");
    for (const char* type : {"double", "x86_fp80", "fp128"}) {
      const bool is_used = computes ? contains(text, fmt::format(" {}", type))
                                    : hands_over && contains(text, fmt::format("{} %", type));
      if (!is_used) continue;
      found_.faults.push_back({place, Fault::Double,
                               "this computes with a double at run time, which an AICore cannot. Use float, "
                               "and write numbers as 0.5f"});
    }
  }

  void note_data(const Instruction& instruction, const Place& place) {
    for (const std::string_view symbol : instruction.symbols) {
      // Clang may read a constexpr table through a copy, of which it records nothing.
      if (place.line > 0 && contains(symbol, ".const"))
        found_.table_reads.push_back(table_read("a table", place));
      const auto variable = users_definition(symbol);
      if (!variable || !variable->heading.starts_with('@')) continue;
      if (sources_.declares_block_local(variable->place)) continue;
      // The optimizer drops the place of what it moves.
      const Place& where = place.line > 0 ? place : variable->place;
      const std::string name = fmt::format("'{}' ({})", variable->name, variable->place.text());
      if (!contains(variable->heading, " constant ")) {
        found_.faults.push_back(static_data(where, name));
      } else if (variable->heading.find_first_of("[{%") != std::string_view::npos) {
        (place.line > 0 ? found_.table_reads : unplaced_reads_)
            .push_back(table_read("the table " + name, where));
      }
    }
  }

  const LlvmModule module_;
  const Sources& sources_;
  Scanned found_;
  std::vector<Fault> unplaced_reads_;  // At the declaration of their table.
};

}  // namespace

Scanned scan_instructions(std::string_view code, const Sources& sources) {
  return Scanner(code, sources).scan();
}

}  // namespace tilestitch::ascend
