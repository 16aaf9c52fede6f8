#include "agents/folder_lock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <pthread.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <set>
#include <system_error>
#include <utility>

#include "tideflow/core/error.h"
#include "tideflow/io/file.h"

namespace tideflow::agents {
namespace {

/// A child would keep its parent's locks alive, so it closes its copies of them.
struct HeldLocks {
  static HeldLocks& get() {
    static HeldLocks& held = []() -> HeldLocks& {
      ::pthread_atfork([] { get().mutex.lock(); }, [] { get().mutex.unlock(); },
                       [] {
                         for (const int descriptor : std::exchange(get().descriptors, {}))
                           ::close(descriptor);
                         get().mutex.unlock();
                       });
      return *new HeldLocks;
    }();
    return held;
  }

  std::mutex mutex;
  std::set<int> descriptors;
};

}  // namespace

FolderLock::FolderLock(const std::filesystem::path& folder) {
  io::make_directories(folder);
  const std::scoped_lock lock(HeldLocks::get().mutex);
  descriptor_ = ::open((folder / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) {
    throw FileError(fmt::format("Cannot write in \"{}\": {}.", folder.string(),
                                std::generic_category().message(errno)));
  }
  // A file system that has no locks goes without.
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    ::close(descriptor_);
    throw StateError(
        fmt::format("Another run is saving checkpoints in \"{}\". Give each a folder of its own.",
                    folder.string()));
  }
  HeldLocks::get().descriptors.insert(descriptor_);
}

FolderLock::~FolderLock() {
  const std::scoped_lock lock(HeldLocks::get().mutex);
  if (HeldLocks::get().descriptors.erase(descriptor_) > 0) ::close(descriptor_);
}

}  // namespace tideflow::agents
