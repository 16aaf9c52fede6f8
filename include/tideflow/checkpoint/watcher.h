#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>

namespace tideflow {

namespace io {
class FilePin;
}

struct CheckpointWatcherOptions {
  /// The least time between two results.
  std::chrono::duration<double> min_interval{};
  /// The longest wait for each. By default there is no limit.
  std::optional<std::chrono::duration<double>> timeout{};
};

/// Waits for the checkpoints that another process saves in a folder.
///
///     tf::CheckpointWatcher watcher("runs/mlp/checkpoints");
///     while (const auto path = watcher.next()) { checkpoint.restore(*path); evaluate(); }
class CheckpointWatcher {
 public:
  explicit CheckpointWatcher(std::filesystem::path directory,
                             CheckpointWatcherOptions options = {});

  /// The latest checkpoint, once it is another than the last result; or nothing after the timeout.
  /// No `CheckpointManager` deletes that file before the next call.
  std::optional<std::filesystem::path> next();

 private:
  std::filesystem::path directory_;
  CheckpointWatcherOptions options_;
  std::optional<std::filesystem::path> last_;
  std::chrono::steady_clock::time_point found_at_;
  std::shared_ptr<io::FilePin> pin_;
};

}  // namespace tideflow
