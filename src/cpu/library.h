// A loaded program or kernel.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

namespace tilestitch::cpu {

// Where a loaded object lies.
struct CodeRange {
  uintptr_t base = 0;  // What was added to the addresses in its file.
  uintptr_t begin = 0;
  uintptr_t end = 0;

  static CodeRange around(const void* address);
  bool contains(uintptr_t address) const { return begin <= address && address < end; }
};

class Library {
 public:
  // `source` names it in messages. Throws CompileError.
  Library(std::filesystem::path file, std::string source);

  // Null if there is none.
  void* find(const char* name) const;
  // Throws CompileError, which tells the user to write `macro`.
  void* symbol(const char* name, const char* macro) const;
  void* handle() const { return handle_.get(); }
  const std::filesystem::path& file() const { return file_; }

 private:
  std::filesystem::path file_;
  std::string source_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

}  // namespace tilestitch::cpu
