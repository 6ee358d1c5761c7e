#include "tiles/cores/imports.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <string_view>

namespace tilestitch::tiles {
namespace {

// Whether any of these begins the name of a symbol that the library imports. True if that cannot be told.
bool imports(void* library, std::initializer_list<std::string_view> prefixes) {
  link_map* map = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return true;
  const char* names = nullptr;
  size_t bytes = 0;
  for (const ElfW(Dyn)* entry = map->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) names = reinterpret_cast<const char*>(entry->d_un.d_ptr);
    if (entry->d_tag == DT_STRSZ) bytes = entry->d_un.d_val;
  }
  const std::string_view table(names, bytes);
  return std::ranges::any_of(prefixes,
                             [&](std::string_view prefix) { return table.find(prefix) != table.npos; });
}

}  // namespace

bool may_wait(void* library) {
  return imports(library, {"_ZN10tilestitch5tiles8blocking"});
}

bool may_poll(void* library) {
  return imports(
      library,
      {"_ZN10tilestitch5tiles8blocking11flush_cache", "_ZN10tilestitch5tiles8blocking13load_uncached",
       "_ZN10tilestitch5tiles8blocking12await_signal", "_ZN10tilestitch5tiles8blocking11test_signal",
       "_ZN10tilestitch5tiles8blocking15meet_at_counter"});
}

}  // namespace tilestitch::tiles
