#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <cstring>

#include <fmt/core.h>
#include <tilestitch/error.h>

#include "base/files.h"
#include "base/fork.h"
#include "base/text.h"

namespace tilestitch {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMostOutput = 1 << 20;
constexpr auto kTimeToCleanUp = std::chrono::seconds(1);
constexpr long kLongestPauseNanoseconds = 10'000'000;

struct Pipe {
  Pipe() {
    const std::scoped_lock lock(fork_mutex());
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) throw_system_error("open", "a pipe");
    Descriptor writing(ends[1]);
    reader.adopt(Descriptor(ends[0]));
    writer.adopt(std::move(writing));
    if (!reader || !writer) throw_system_error("open", "a pipe");
  }
  UninheritedDescriptor reader;
  UninheritedDescriptor writer;
};

std::vector<char*> c_strings(const Words& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  return pointers;
}

std::vector<char*> environment_with(const Words& settings) {
  std::vector<char*> variables = c_strings(settings);
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    const std::string_view name(*variable, std::strcspn(*variable, "=") + 1);
    const auto replaces = [&](const std::string& setting) { return setting.starts_with(name); };
    if (std::ranges::none_of(settings, replaces)) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  return variables;
}

void refuse_what_cannot_run(const Command& command) {
  if (command.arguments.empty()) throw Error("cannot run an empty command");
  for (const std::string& argument : command.arguments) {
    if (argument.find('\0') == std::string::npos) continue;
    throw Error(fmt::format("cannot pass '{}' to a program: it holds a NUL byte", excerpt(argument)));
  }
  struct sigaction action {};
  sigaction(SIGCHLD, nullptr, &action);
  if (action.sa_handler == SIG_IGN || (action.sa_flags & SA_NOCLDWAIT) != 0) {
    throw Error(
        fmt::format("cannot run {}: this process ignores SIGCHLD, which hides whether a child "
                    "succeeded; restore the signal's default action",
                    command.arguments[0]));
  }
}

class Child {
 public:
  explicit Child(const Command& command) {
    const auto check = [&](int failure) {
      errno = failure;
      if (failure != 0) throw_system_error("run", command.arguments[0]);
    };
    posix_spawn_file_actions_t actions;
    check(posix_spawn_file_actions_init(&actions));
    const std::shared_ptr<void> owner(&actions, posix_spawn_file_actions_destroy);
    if (command.capture) {
      check(posix_spawn_file_actions_adddup2(&actions, output_.writer.number(), STDOUT_FILENO));
      check(posix_spawn_file_actions_adddup2(&actions, output_.writer.number(), STDERR_FILENO));
    }
    check(posix_spawn_file_actions_adddup2(&actions, lifeline_.reader.number(), lifeline_.reader.number()));
    check(posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0));
    if (!command.directory.empty())
      check(posix_spawn_file_actions_addchdir_np(&actions, command.directory.c_str()));

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);

    std::vector<char*> arguments = c_strings(command.arguments);
    arguments.push_back(nullptr);
    check(posix_spawnp(&id_, arguments[0], &actions, &attributes, arguments.data(),
                       environment_with(command.environment).data()));

    output_.writer.close();
    // Only this process holds the lifeline's other end. If it dies, the kernel announces the end of input to
    // the child's whole group, and with this signal.
    fcntl(lifeline_.reader.number(), F_SETOWN, -id_);
    fcntl(lifeline_.reader.number(), F_SETSIG, SIGKILL);
    fcntl(lifeline_.reader.number(), F_SETFL, O_ASYNC);
  }

  ~Child() {
    if (id_ == 0) return;
    kill(-id_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(id_, nullptr, 0));
  }

  // The child stays a zombie, so that its group's number is not given to another.
  bool has_exited() const {
    siginfo_t info{};
    return waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
  }

  // Collects output for a few milliseconds at most.
  void wait_briefly() {
    // The end of the output is usually the moment of exit, so the pauses after it start short.
    if (!output_.reader) pause_ = std::min(2 * pause_, kLongestPauseNanoseconds);
    const timespec pause{0, output_.reader ? kLongestPauseNanoseconds : pause_};
    pollfd event{output_.reader.number(), POLLIN, 0};
    if (ppoll(&event, 1, &pause, nullptr) <= 0) return;
    char buffer[1 << 16];
    const ssize_t count = TEMP_FAILURE_RETRY(read(event.fd, buffer, sizeof buffer));
    if (count <= 0) {
      output_.reader.close();
    } else if (text_.size() < kMostOutput) {
      text_.append(buffer, count);
    }
  }

  void ask_to_end() {
    kill(-id_, SIGTERM);
    for (const auto limit = Clock::now() + kTimeToCleanUp; !has_exited() && Clock::now() < limit;)
      wait_briefly();
  }

  Finished finish() {
    kill(-id_, SIGKILL);
    // A daemon that left the group may keep the pipe open for ever.
    for (const auto limit = Clock::now() + kTimeToCleanUp; output_.reader && Clock::now() < limit;)
      wait_briefly();
    int status = 0;
    const pid_t id = std::exchange(id_, 0);
    if (TEMP_FAILURE_RETRY(waitpid(id, &status, 0)) < 0) {
      throw Error(
          "cannot tell whether a tool succeeded: other code in this process reaped it, or began to ignore "
          "SIGCHLD; let that code wait only for its own children, by their ids");
    }
    if (WIFSIGNALED(status)) {
      const int signal = WTERMSIG(status);
      return {128 + signal, fmt::format("was killed by signal {} ({})", signal, strsignal(signal)), text_};
    }
    const int code = WEXITSTATUS(status);
    return {code, code == 0 ? "" : fmt::format("exited with code {}", code), text_};
  }

 private:
  Pipe output_;
  Pipe lifeline_;
  pid_t id_ = 0;
  long pause_ = 25'000;
  std::string text_;
};

}  // namespace

Finished run_command(const Command& command, const std::atomic<bool>& stop) {
  refuse_what_cannot_run(command);
  if (stop) throw Stopped{};
  Child child(command);
  const auto start = Clock::now();
  while (!child.has_exited()) {
    const std::chrono::duration<double> elapsed = Clock::now() - start;
    if (stop || (command.timeout > 0 && elapsed.count() > command.timeout)) {
      child.ask_to_end();
      const std::string output = child.finish().output;
      if (stop) throw Stopped{};
      return {128 + SIGTERM, fmt::format("timed out after {:g} s", command.timeout), output};
    }
    child.wait_briefly();
  }
  return child.finish();
}

std::string shell_line(const Words& arguments) {
  const auto is_plain = [](char letter) {
    return is_identifier_letter(letter) || contains("+-=/.,:@%", {&letter, 1});
  };
  std::string line;
  for (const std::string& argument : arguments) {
    if (!line.empty()) line += ' ';
    const bool plain = !argument.empty() && std::ranges::all_of(argument, is_plain);
    line += plain ? argument : "'" + replace_all(argument, "'", "'\\''") + "'";
  }
  return line;
}

Words split_words(std::string_view line) {
  Words words;
  bool in_word = false;
  char quote = 0;
  for (size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (quote == 0 && contains(" \t\r\n", {&letter, 1})) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (letter == '\\' && quote != '\'' && at + 1 < line.size()) {
      words.back() += line[++at];
    } else if (quote == 0 && (letter == '\'' || letter == '"')) {
      quote = letter;
    } else if (quote != 0 && letter == quote) {
      quote = 0;
    } else {
      words.back() += letter;
    }
  }
  return words;
}

}  // namespace tilestitch
