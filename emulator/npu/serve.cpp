// Answers the host on the control socket.
#include <fcntl.h>
#include <sys/wait.h>

#include <cstdlib>

#include "npu/npu.h"

namespace tilestitch::emulator {
namespace {

// The host has checked every range.
void answer(const Channel& control, const Message& message) {
  const uint64_t first = message.values[0];
  const uint64_t second = message.values[1];
  switch (static_cast<Request>(message.code)) {
    case Request::Allocate:
      return control.send(0, {allocate_memory(first)});
    case Request::Free:
      free_memory(first, second);
      outdate_kernels(first, second);
      return control.send(0);
    case Request::Write:
      write_memory(first, message.bytes);
      outdate_kernels(first, message.bytes.size());
      notice_host_copy();
      return control.send(0);
    case Request::Read:
      return control.send(0, {}, read_memory(first, second));
    case Request::Fill:
      fill_memory(first, second, message.values[2]);
      outdate_kernels(first, second);
      notice_host_copy();
      return control.send(0);
    case Request::IsInWindow:
      return control.send(0, {is_in_window(first, second)});
    case Request::Window:
      return control.send(0, {answer_window_request(message)});
    case Request::SetOpTimeout:
      set_op_timeout(first);
      return control.send(0);
    case Request::MapRegisters:
      return control.send(0, {register_window()});
    case Request::TakeWarnings:
      return control.send(0, {}, take_warnings());
    case Request::AbortStream:
      abort_stream(first, second);
      return control.send(0);
    case Request::OpenTicket:
      open_ticket(first, message.bytes);
      return control.send(0);
    case Request::PollTicket: {
      const std::optional<std::string> bytes = take_if_closed(first);
      return control.send(0, {bytes.has_value()}, bytes.value_or(""));
    }
    default:
      open_stream(first, control.receive_socket());
  }
}

[[noreturn]] void serve_host(const Part& part, const std::filesystem::path& root) {
  mount_file_system(root);
  open_kernel_gate();
  power_on_cores(part);
  const Channel control(kControlSocket);
  while (const std::optional<Message> message = control.receive()) {
    try {
      answer(control, *message);
    } catch (const Refusal& refusal) {
      control.send(refusal.status, {}, refusal.reason);
    }
  }
  log_leaked_windows();
  std::fflush(nullptr);
  _exit(0);  // Cores may still be running.
}

}  // namespace

void serve(const Part& part) {
  // Fills the standard streams that the host has closed, so that nothing is printed into a socket.
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) open("/dev/null", O_RDWR);
  closefrom(kControlSocket + 1);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // What programs and kernels print.
  setsid();                                  // Ctrl-C is for the host.

  if (const char* shared = std::getenv("TILESTITCH_EMULATOR_ROOT"); shared != nullptr && *shared != '\0') {
    serve_host(part, std::filesystem::absolute(shared));
  }
  std::string root = std::filesystem::temp_directory_path() / "tilestitch-npu-XXXXXX";
  if (mkdtemp(root.data()) == nullptr) return std::perror(root.c_str());
  // This process stays behind, to remove the files even after a crash.
  if (fork() == 0) serve_host(part, root);
  close(kControlSocket);
  wait(nullptr);
  std::filesystem::remove_all(root);
}

}  // namespace tilestitch::emulator
