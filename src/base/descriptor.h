// Owners of file descriptors.
#pragma once

#include <utility>

namespace tilestitch {

class Descriptor {
 public:
  // If the host has closed a standard stream, `number` may be that stream's. It is then exchanged for a
  // higher one, so that nothing printed lands in our file. A failure gives -1, with errno set.
  explicit Descriptor(int number = -1);
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// Closed in a forked child, which would otherwise keep a lock held or a pipe open for as long as it lives.
class UninheritedDescriptor {
 public:
  ~UninheritedDescriptor() { close(); }

  // The caller has held fork_mutex() since before `file` was opened.
  void adopt(Descriptor file);
  void close();

  int number() const { return file_.number(); }
  explicit operator bool() const { return static_cast<bool>(file_); }

 private:
  Descriptor file_;
};

}  // namespace tilestitch
