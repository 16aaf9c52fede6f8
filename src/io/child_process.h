// For a library that can crash or hang on a damaged file.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>

namespace tideflow::io {

/// A copy of this process, which sends back what it finds.
class ChildProcess {
 public:
  using Send = std::function<void(std::string_view bytes)>;

  /// The child is ended once it has computed for `allowed`. Null if the system refuses a process.
  static std::unique_ptr<ChildProcess> start(const std::function<void(const Send&)>& work,
                                             std::chrono::seconds allowed);
  ~ChildProcess();
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  /// False if the child ended before it sent this much, or has long been silent.
  [[nodiscard]] bool receive(void* destination, std::size_t bytes) const;

 private:
  ChildProcess(pid_t id, int pipe, std::chrono::seconds patience)
      : id_(id), pipe_(pipe), patience_(patience) {}

  bool speaks_within(std::chrono::seconds time) const;

  pid_t id_;
  int pipe_;
  std::chrono::seconds patience_;
};

}  // namespace tideflow::io
