#pragma once

#include <mutex>

namespace tilestitch {

// Guards what the threads of a process share. fork() waits for it, so a child finds it free and
// what it guards whole. Its holder must not call the user's code, or wait for another thread.
std::mutex& fork_mutex();

}  // namespace tilestitch
