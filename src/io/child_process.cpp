#include "io/child_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "tideflow/core/interrupt.h"

namespace tideflow::io {
namespace {

/// A crash is expected, so it leaves no core file, runs none of the parent's handlers and is
/// silent.
void prepare_child(std::chrono::seconds allowed) {
  ::prctl(PR_SET_DUMPABLE, 0);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) std::signal(signal, SIG_DFL);
  ::close(STDERR_FILENO);
  const auto seconds = static_cast<rlim_t>(allowed.count());
  const rlimit limit{seconds, seconds};
  ::setrlimit(RLIMIT_CPU, &limit);
}

void send_to_parent(int pipe, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::write(pipe, bytes.data(), bytes.size());
    if (sent < 0 && errno != EINTR) ::_exit(1);
    if (sent > 0) bytes.remove_prefix(sent);
  }
}

/// Nothing may unwind into the parent's frames, or run its exit handlers.
[[noreturn]] void work_as_child(const std::function<void(const ChildProcess::Send&)>& work,
                                int pipe) {
  try {
    work([pipe](std::string_view bytes) { send_to_parent(pipe, bytes); });
  } catch (...) {
    ::_exit(1);
  }
  ::_exit(0);
}

}  // namespace

std::unique_ptr<ChildProcess> ChildProcess::start(const std::function<void(const Send&)>& work,
                                                  std::chrono::seconds allowed) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return nullptr;
  const auto [reading, writing] = ends;
  const pid_t id = ::fork();
  if (id == 0) {
    ::close(reading);
    prepare_child(allowed);
    work_as_child(work, writing);
  }
  ::close(writing);
  if (id > 0) return std::unique_ptr<ChildProcess>(new ChildProcess(id, reading));
  ::close(reading);
  return nullptr;
}

ChildProcess::~ChildProcess() {
  ::close(pipe_);
  // A host that reaps its children itself may have freed the number for another process.
  if (::waitpid(id_, nullptr, WNOHANG) != 0) return;
  ::kill(id_, SIGKILL);
  while (::waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

bool ChildProcess::receive(void* destination, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t got = ::read(pipe_, static_cast<char*>(destination) + done, bytes - done);
    if (got > 0) {
      done += got;
    } else if (got < 0 && errno == EINTR) {
      check_interrupt();
    } else {
      return false;
    }
  }
  return true;
}

}  // namespace tideflow::io
