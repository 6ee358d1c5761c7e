// What the hosts of two ranks tell each other. Both are the same release, so the header travels as its bytes.
#pragma once

#include <string>
#include <string_view>

#include <tilestitch/error.h>

#include "base/bytes.h"

namespace tilestitch::ranks {

struct Note {
  enum class Kind : uint8_t {
    Begun,
    Ended,
    Preparing,
    Failed,  // The bytes are the message.
    Left,    // The bytes say why, if not in good order.
    Part,    // Of a gathering.
    Mail,    // Frames for a mailbox.
  };

  // Each kind uses some of the fields.
  struct Header {
    Kind kind;
    uint64_t run = 0;
    bool is_traced = false;
    int32_t threads_preparing = 0;
    int32_t failed_rank = 0;  // The first, which may not be the sender.
    ErrorCode code = ErrorCode::Other;
    bool is_absent = false;  // The sender never met the others in this run, so it gathers nothing after it.
    uint64_t step = 0;
    uint64_t relay = 0;
    uint64_t position = 0;  // Of the frames in their mailbox.
    uint64_t freed = 0;     // As in Mailbox.
  };

  Header header;
  std::string bytes = {};

  std::string to_bytes() const { return std::string(bytes_of(header)) + bytes; }

  static Note from_bytes(std::string_view all) {
    Note note{};
    all.copy(reinterpret_cast<char*>(&note.header), sizeof note.header);
    note.bytes = all.substr(sizeof note.header);
    return note;
  }
};

}  // namespace tilestitch::ranks
