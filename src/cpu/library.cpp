#include "cpu/library.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>

#include <cstring>

#include <fmt/core.h>

#include <tilestitch/error.h>

#include "base/fork.h"

namespace tilestitch::cpu {
namespace {

// A child that was forked in the middle of dlopen or dlclose could load nothing more. It is not fork_mutex(),
// since these run the user's constructors.
constinit std::mutex loading;
[[maybe_unused]] const int kForkWaits = hold_during_fork<loading>();

void* open_library(const std::filesystem::path& file) {
  const std::lock_guard lock(loading);
  return dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
}

void close_library(void* handle) {
  // Before glibc 2.36, dlclose needs a lock that fork() holds while it waits for ours.
  std::unique_lock lock(loading, std::defer_lock);
  if (strverscmp(gnu_get_libc_version(), "2.36") >= 0) lock.lock();
  dlclose(handle);
}

CodeRange code_around(const void* address) {
  struct Search {
    uintptr_t address;
    CodeRange found;
  } search{reinterpret_cast<uintptr_t>(address), {}};

  const auto visit = [](dl_phdr_info* object, size_t, void* data) {
    Search& search = *static_cast<Search*>(data);
    for (int i = 0; i < object->dlpi_phnum; ++i) {
      const ElfW(Phdr)& segment = object->dlpi_phdr[i];
      const uintptr_t begin = object->dlpi_addr + segment.p_vaddr;
      const CodeRange range{object->dlpi_addr, begin, begin + segment.p_memsz};
      if (segment.p_type != PT_LOAD || !range.contains(search.address)) continue;
      search.found = range;
      return 1;
    }
    return 0;
  };
  const std::lock_guard lock(loading);
  dl_iterate_phdr(visit, &search);
  return search.found;
}

}  // namespace

Library::Library(std::filesystem::path file, std::string source, const char* entry, const char* macro)
    : file_(std::move(file)),
      source_(std::move(source)),
      macro_(macro),
      handle_(open_library(file_), close_library) {
  if (!handle_) throw CompileError(fmt::format("cannot load the binary of {}: {}", source_, dlerror()));
  entry_ = symbol(entry);
  code_ = code_around(entry_);
}

void* Library::find(const char* name) const {
  return dlsym(handle_.get(), name);
}

void* Library::symbol(const char* name) const {
  void* address = find(name);
  if (address == nullptr)
    throw CompileError(fmt::format("{} has no {}; it needs exactly one", source_, macro_));
  return address;
}

}  // namespace tilestitch::cpu
