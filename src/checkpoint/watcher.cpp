#include "tideflow/checkpoint/watcher.h"

#include <thread>
#include <utility>

#include "core/interrupt.h"
#include "io/tensor_bundle.h"
#include "tideflow/checkpoint/checkpoint.h"
#include "tideflow/checkpoint/reader.h"
#include "tideflow/core/error.h"
#include "tideflow/io/file.h"

namespace tideflow {

CheckpointWatcher::CheckpointWatcher(std::filesystem::path directory,
                                     CheckpointWatcherOptions options)
    : directory_(std::move(directory)), options_(options) {}

std::optional<std::filesystem::path> CheckpointWatcher::next() {
  using Clock = std::chrono::steady_clock;
  const auto rest = [] {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    check_interrupt();
  };
  pin_.reset();
  while (last_ && Clock::now() - found_at_ < options_.min_interval) rest();
  for (const Clock::time_point began = Clock::now();; rest()) {
    for (auto latest = latest_checkpoint(directory_); latest && latest != last_;
         latest = latest_checkpoint(directory_)) {
      // If it has just been deleted, there is a newer one.
      pin_ = io::FilePin::on(tensorflow_prefix(*latest) ? io::bundle_index_path(*latest) : *latest);
      if (!pin_) continue;
      found_at_ = Clock::now();
      return last_ = latest;
    }
    if (options_.timeout && Clock::now() - began >= *options_.timeout) return std::nullopt;
  }
}

}  // namespace tideflow
