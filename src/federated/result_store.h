#pragma once

#include <cstddef>
#include <memory>
#include <mutex>

#include "tideflow/runtime/nest.h"

namespace tideflow::federated {

/// Keeps what clients return without needing memory for all of them. Past a budget, large tensors
/// go to a file that has no name, and so disappears with the last of them.
class ResultStore {
 public:
  /// `nest`, in which a tensor may have become a leaf that only `loaded` understands. Any thread
  /// may call it. Throws FileError if the temporary folder has no room.
  Nest keep(const Nest& nest);
  static Nest loaded(const Nest& nest);

  class File;

 private:
  std::mutex mutex_;
  std::size_t bytes_in_memory_ = 0;
  std::shared_ptr<File> file_;
  std::size_t bytes_in_file_ = 0;
};

}  // namespace tideflow::federated
