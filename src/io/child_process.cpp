#include "io/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <string>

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
    // This blocks for ever if another thread held the allocator's lock during the fork.
    constexpr std::size_t kPastThreadCache = 4096;
    send_to_parent(pipe, std::string_view(std::string(kPastThreadCache, '!')).substr(0, 1));
    work([pipe](std::string_view bytes) { send_to_parent(pipe, bytes); });
  } catch (...) {
    ::_exit(1);
  }
  ::_exit(0);
}

}  // namespace

std::unique_ptr<ChildProcess> ChildProcess::start(const std::function<void(const Send&)>& work,
                                                  std::chrono::seconds allowed) {
  constexpr int kAttempts = 3;
  // A busy machine may give the child only a small share of a core.
  const std::chrono::seconds patience = 20 * allowed;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) break;
    const auto [reading, writing] = ends;
    // `fork` would run other libraries' handlers, and OpenBLAS's strands a thread that is using it.
    const pid_t id = ::_Fork();
    if (id == 0) {
      ::close(reading);
      const int clear_of_stderr = ::fcntl(writing, F_DUPFD, STDERR_FILENO + 1);
      prepare_child(allowed);
      work_as_child(work, clear_of_stderr);
    }
    ::close(writing);
    if (id < 0) {
      ::close(reading);
      break;
    }
    std::unique_ptr<ChildProcess> child(new ChildProcess(id, reading, patience));
    char greeting = 0;
    if (child->speaks_within(std::chrono::seconds(1)) && ::read(reading, &greeting, 1) == 1) {
      return child;
    }
  }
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

bool ChildProcess::speaks_within(std::chrono::seconds time) const {
  using Clock = std::chrono::steady_clock;
  constexpr int kMillisecondsAtOnce = 100;
  pollfd wanted{pipe_, POLLIN};
  // A signal also ends a poll.
  for (const auto end = Clock::now() + time; Clock::now() < end;) {
    if (::poll(&wanted, 1, kMillisecondsAtOnce) > 0) return true;
  }
  return false;
}

bool ChildProcess::receive(void* destination, std::size_t bytes) const {
  constexpr std::chrono::seconds kWait(1);
  for (std::size_t done = 0; done < bytes;) {
    for (std::chrono::seconds silence{}; !speaks_within(kWait); silence += kWait) {
      check_interrupt();
      if (silence > patience_) return false;
    }
    const ssize_t got = ::read(pipe_, static_cast<char*>(destination) + done, bytes - done);
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    if (got > 0) done += got;
  }
  return true;
}

}  // namespace tideflow::io
