#include "base/descriptor.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <vector>

#include "base/fork.h"

namespace tilestitch {
namespace {

// Under fork_mutex(). Never destroyed, since other threads go on during exit().
std::vector<int>* uninherited = nullptr;

[[gnu::constructor]] void close_in_forked_children() {
  uninherited = new std::vector<int>;
  pthread_atfork(nullptr, nullptr, [] {
    for (const int number : *uninherited) close(number);
    uninherited->clear();
  });
}

}  // namespace

Descriptor::Descriptor(int number) : number_(number) {
  if (number < 0 || number > STDERR_FILENO) return;
  number_ = fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(number);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

void UninheritedDescriptor::adopt(Descriptor file) {
  if (file) uninherited->push_back(file.number());
  file_ = std::move(file);
}

void UninheritedDescriptor::close() {
  if (!file_) return;
  const std::scoped_lock lock(fork_mutex());
  std::erase(*uninherited, file_.number());
  file_ = Descriptor();
}

}  // namespace tilestitch
