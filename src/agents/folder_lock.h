#pragma once

#include <filesystem>

namespace tideflow::agents {

/// While it lives, no other thread or process can have one for the folder, which it creates. A
/// process that is killed loses it, whatever children it has forked.
class FolderLock {
 public:
  /// Throws StateError if another has it.
  explicit FolderLock(const std::filesystem::path& folder);
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

 private:
  int descriptor_;
};

}  // namespace tideflow::agents
