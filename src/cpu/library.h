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

  bool contains(uintptr_t address) const { return begin <= address && address < end; }
};

class Library {
 public:
  // `source` names it in messages, and `macro` is what defines its entry point. Throws CompileError.
  Library(std::filesystem::path file, std::string source, const char* entry, const char* macro);

  // Null if there is none.
  void* find(const char* name) const;
  // For what the macro defines. Throws CompileError.
  void* symbol(const char* name) const;
  void* entry() const { return entry_; }
  const CodeRange& code() const { return code_; }
  void* handle() const { return handle_.get(); }
  const std::filesystem::path& file() const { return file_; }

 private:
  std::filesystem::path file_;
  std::string source_;
  const char* macro_;
  std::unique_ptr<void, void (*)(void*)> handle_;
  void* entry_;
  CodeRange code_;
};

}  // namespace tilestitch::cpu
