// Runs a few slow tasks side by side, in an order that their dependencies allow.
#pragma once

#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <functional>
#include <vector>

namespace tilestitch::compile {

// Task i starts once the tasks in after[i], which all come before it, have ended; of those that are ready,
// the earliest goes first. The calling thread calls `meanwhile` every few milliseconds. Only if no thread can
// be started does it run the tasks itself instead.
//
// An exception from a task or from `meanwhile` sets `stop`, and is thrown again when the running tasks have
// ended. If another sets `stop`, Stopped is thrown.
void run_in_parallel(const std::vector<std::vector<size_t>>& after, size_t threads, std::atomic<bool>& stop,
                     const std::function<void(size_t)>& task, const std::function<void()>& meanwhile = {});

// For use after a callback, which may have forked. Throws CompileError unless this process is `parent`.
void refuse_forked_child(pid_t parent);

}  // namespace tilestitch::compile
