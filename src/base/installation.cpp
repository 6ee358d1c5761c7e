#include "base/installation.h"

#include <dlfcn.h>
#include <link.h>

#include "base/files.h"

namespace tilestitch {
namespace {

fs::path find_root() {
  Dl_info symbol{};
  link_map* binary = nullptr;
  dladdr1(reinterpret_cast<void*>(&find_root), &symbol, reinterpret_cast<void**>(&binary), RTLD_DL_LINKMAP);
  const bool is_library = binary != nullptr && binary->l_name[0] != '\0';
  return resolved(is_library ? binary->l_name : "/proc/self/exe").parent_path().parent_path();
}

// A library may be opened by a relative path, which means something else once the process changes folder.
[[gnu::constructor]] void find_root_at_load() {
  installation_root();
}

}  // namespace

const fs::path& installation_root() {
  static const auto& root = *new fs::path(find_root());  // Other threads may outlive exit().
  return root;
}

fs::path tiles_library() {
  return installation_root() / "lib/libtilestitch_tiles.so." SOVERSION;
}

}  // namespace tilestitch
