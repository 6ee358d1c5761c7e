// Reads little-endian ELF64 files that may be damaged: whatever lies outside the bytes counts as absent.
// Header-only and C++17, since the AICPU dispatcher uses it too. Results point into the caller's bytes.
#pragma once

#include <elf.h>

#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

namespace tilestitch {

class Elf {
 public:
  struct Section {
    std::string_view name;
    std::string_view bytes;
    Elf64_Shdr header;
  };

  struct Symbol {
    std::string_view name;
    Elf64_Sym header;
  };

  static std::optional<Elf> parse(std::string_view file) {
    const auto header = record<Elf64_Ehdr>(file, 0);
    if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return std::nullopt;
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
      return std::nullopt;
    return Elf(file, *header);
  }

  // The first GNU build id of at least `least_bytes` that the program headers lead to, or nothing.
  std::string_view build_id(size_t least_bytes) const {
    const std::string_view table = slice(file_, header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr));
    for (const Elf64_Phdr& segment : records<Elf64_Phdr>(table)) {
      if (segment.p_type != PT_NOTE) continue;
      const std::string_view notes = slice(file_, segment.p_offset, segment.p_filesz);
      const uint64_t mask = segment.p_align == 8 ? 7 : 3;
      uint64_t offset = 0;
      while (const auto note = record<Elf64_Nhdr>(notes, offset)) {
        const std::string_view owner = slice(notes, offset + sizeof *note, note->n_namesz);
        offset = (offset + sizeof *note + note->n_namesz + mask) & ~mask;
        const std::string_view content = slice(notes, offset, note->n_descsz);
        offset = (offset + note->n_descsz + mask) & ~mask;
        const bool is_id = note->n_type == NT_GNU_BUILD_ID && owner == std::string_view("GNU\0", 4);
        if (is_id && content.size() >= least_bytes) return content;
      }
    }
    return {};
  }

  // In the file's order, so that headers can index it.
  const std::vector<Section>& sections() const { return sections_; }

  // The symbols of a SHT_SYMTAB or SHT_DYNSYM section.
  std::vector<Symbol> symbols(uint32_t table) const {
    const uint32_t names = table < sections_.size() ? sections_[table].header.sh_link : 0;
    std::vector<Symbol> found;
    for (const Elf64_Sym& symbol : records<Elf64_Sym>(bytes_of(table))) {
      found.push_back({text_at(bytes_of(names), symbol.st_name), symbol});
    }
    return found;
  }

  // The symbols that the file defines in its first table of this type.
  std::vector<Symbol> defined(uint32_t table_type = SHT_SYMTAB) const {
    uint32_t table = 0;
    while (table < sections_.size() && sections_[table].header.sh_type != table_type) ++table;
    std::vector<Symbol> found;
    for (const Symbol& symbol : symbols(table)) {
      if (symbol.header.st_shndx != SHN_UNDEF && symbol.header.st_shndx < sections_.size()) {
        found.push_back(symbol);
      }
    }
    return found;
  }

  // Where a symbol from defined() starts within its section.
  uint64_t offset_of(const Symbol& symbol) const {
    return symbol.header.st_value - sections_[symbol.header.st_shndx].header.sh_addr;
  }

  std::string_view bytes_of(const Symbol& symbol) const {
    return slice(bytes_of(symbol.header.st_shndx), offset_of(symbol), symbol.header.st_size);
  }

  // What the entries of a SHT_RELA section refer to. A symbol without a name is given its section's.
  std::vector<Symbol> relocated(const Section& relocations) const {
    const std::vector<Symbol> table = symbols(relocations.header.sh_link);
    std::vector<Symbol> found;
    for (const Elf64_Rela& entry : records<Elf64_Rela>(relocations.bytes)) {
      if (ELF64_R_SYM(entry.r_info) >= table.size()) continue;
      Symbol& symbol = found.emplace_back(table[ELF64_R_SYM(entry.r_info)]);
      const size_t section = symbol.header.st_shndx;
      if (symbol.name.empty() && section < sections_.size()) symbol.name = sections_[section].name;
    }
    return found;
  }

 private:
  Elf(std::string_view file, const Elf64_Ehdr& header) : file_(file), header_(header) {
    const std::string_view table = slice(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    for (const Elf64_Shdr& section : records<Elf64_Shdr>(table)) {
      const uint64_t stored = section.sh_type == SHT_NOBITS ? 0 : section.sh_size;
      sections_.push_back({{}, slice(file, section.sh_offset, stored), section});
    }
    for (Section& section : sections_) {
      section.name = text_at(bytes_of(header.e_shstrndx), section.header.sh_name);
    }
  }

  std::string_view bytes_of(uint32_t section) const {
    return section < sections_.size() ? sections_[section].bytes : std::string_view();
  }

  static std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size) {
    return offset <= bytes.size() && size <= bytes.size() - offset ? bytes.substr(offset, size)
                                                                   : std::string_view();
  }

  static std::string_view text_at(std::string_view table, uint64_t offset) {
    return slice(table, offset, table.find('\0', offset) - offset);
  }

  template <class Record>
  static std::optional<Record> record(std::string_view bytes, uint64_t offset) {
    if (slice(bytes, offset, sizeof(Record)).empty()) return std::nullopt;
    Record value;
    std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
  }

  template <class Record>
  static std::vector<Record> records(std::string_view bytes) {
    std::vector<Record> all;
    while (const auto next = record<Record>(bytes, all.size() * sizeof(Record))) all.push_back(*next);
    return all;
  }

  std::string_view file_;
  Elf64_Ehdr header_;
  std::vector<Section> sections_;
};

}  // namespace tilestitch
