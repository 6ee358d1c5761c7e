#include "base/zip.h"

#include <minizip/unzip.h>
#include <minizip/zip.h>

#include <memory>

namespace tilestitch {
namespace {

// What minizip takes for a file.
struct MemoryFile {
  static MemoryFile& of(void* opaque) { return *static_cast<MemoryFile*>(opaque); }

  zlib_filefunc64_def functions() {
    const auto succeed = [](void*, void*) { return 0; };
    return {
        .zopen64_file = [](void* self, const void*, int) { return self; },
        .zread_file = [](void* self, void*, void* to, uLong size) { return of(self).read(to, size); },
        .zwrite_file = [](void* self, void*, const void* from,
                          uLong size) { return of(self).write(from, size); },
        .ztell64_file = [](void* self, void*) -> ZPOS64_T { return of(self).position; },
        .zseek64_file = [](void* self, void*, ZPOS64_T by, int origin) { return of(self).seek(by, origin); },
        .zclose_file = succeed,
        .zerror_file = succeed,
        .opaque = this};
  }

  uLong read(void* to, uLong size) {
    const size_t count = content.copy(static_cast<char*>(to), size, position);
    position += count;
    return count;
  }

  uLong write(const void* from, uLong size) try {
    content = written.replace(position, size, static_cast<const char*>(from), size);
    position += size;
    return size;
  } catch (const std::bad_alloc&) {
    return 0;
  }

  int64_t seek(uint64_t offset, int origin) {
    if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += position;
    if (origin == ZLIB_FILEFUNC_SEEK_END) offset += content.size();
    if (offset > content.size()) return -1;
    position = offset;
    return 0;
  }

  std::string_view content;
  std::string written = {};
  size_t position = 0;
};

bool add_member(zipFile archive, const ZipMember& member) {
  constexpr uLong kFirstDay = 0x21 << 16;
  const zip_fileinfo info{.dosDate = kFirstDay};
  return zipOpenNewFileInZip(archive, member.name.c_str(), &info, nullptr, 0, nullptr, 0, nullptr,
                             /*method=*/0, /*level=*/0) == ZIP_OK &&
         zipWriteInFileInZip(archive, member.bytes.data(), member.bytes.size()) == ZIP_OK &&
         zipCloseFileInZip(archive) == ZIP_OK;
}

bool read_member(unzFile archive, uint64_t most_bytes, ZipMember& member) {
  unz_file_info64 info{};
  const auto describe = [&] {
    return unzGetCurrentFileInfo64(archive, &info, member.name.data(), member.name.size(), nullptr, 0,
                                   nullptr, 0) == UNZ_OK;
  };
  if (!describe() || info.uncompressed_size > std::min<uint64_t>(most_bytes, INT32_MAX)) return false;
  member.name.resize(info.size_filename);
  member.bytes.resize(info.uncompressed_size);
  return describe() && unzOpenCurrentFile(archive) == UNZ_OK &&
         unzReadCurrentFile(archive, member.bytes.data(), member.bytes.size()) == std::ssize(member.bytes) &&
         unzCloseCurrentFile(archive) == UNZ_OK;
}

}  // namespace

std::string zip_bytes(const std::vector<ZipMember>& members, const std::string& comment) {
  MemoryFile file;
  zlib_filefunc64_def functions = file.functions();
  zipFile archive = zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &functions);
  bool is_written = archive != nullptr;
  for (const ZipMember& member : members) is_written = is_written && add_member(archive, member);
  if (zipClose(archive, comment.c_str()) != ZIP_OK || !is_written) throw std::bad_alloc();
  return std::move(file.written);
}

std::optional<std::vector<ZipMember>> unzip(std::string_view archive, size_t count, uint64_t most_bytes) {
  MemoryFile file{archive};
  zlib_filefunc64_def functions = file.functions();
  const std::unique_ptr<void, int (*)(unzFile)> opened(unzOpen2_64("", &functions), unzClose);
  if (!opened) return std::nullopt;
  std::vector<ZipMember> members;
  for (int status = unzGoToFirstFile(opened.get());
       status != UNZ_END_OF_LIST_OF_FILE && members.size() < count; status = unzGoToNextFile(opened.get())) {
    if (status != UNZ_OK || !read_member(opened.get(), most_bytes, members.emplace_back()))
      return std::nullopt;
    most_bytes -= members.back().bytes.size();
  }
  return members;
}

}  // namespace tilestitch
