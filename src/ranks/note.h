// What the hosts of two ranks tell each other. Both are the same release, so the header travels as its bytes.
#pragma once

#include <cstring>
#include <string>
#include <string_view>

namespace tilestitch::ranks {

struct Note {
  enum class Kind : uint64_t {
    Begun,      // `first`: whether the run is traced.
    Ended,      //
    Preparing,  // `first`: how many threads compile.
    Failed,     // `first`: the rank that failed first, `second`: its ErrorCode; the bytes: its message.
    Left,       // The bytes: why, if not in good order.
    Part,       // `first`: which of the run's gatherings.
    Mail,  // `run`: the seat, `first`: where the bytes go in the mailbox, `second`: its count of freed bytes.
  };

  struct Header {
    Kind kind;
    uint64_t run = 0;
    uint64_t first = 0;
    uint64_t second = 0;
  };

  Header header;
  std::string bytes = {};

  std::string to_bytes() const {
    return std::string(reinterpret_cast<const char*>(&header), sizeof header) + bytes;
  }

  static Note from_bytes(std::string_view all) {
    Note note{};
    all.copy(reinterpret_cast<char*>(&note.header), sizeof note.header);
    note.bytes = all.substr(sizeof note.header);
    return note;
  }
};

}  // namespace tilestitch::ranks
