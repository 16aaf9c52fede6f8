#include "agents/folder_lock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "tideflow/core/error.h"
#include "tideflow/io/file.h"

namespace tideflow::agents {

FolderLock::FolderLock(const std::filesystem::path& folder) {
  io::make_directories(folder);
  descriptor_ = ::open((folder / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) {
    throw FileError(fmt::format("Cannot write in \"{}\": {}.", folder.string(),
                                std::generic_category().message(errno)));
  }
  // Unlike `flock`, this is not inherited. A file system that has no locks goes without.
  const struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (::fcntl(descriptor_, F_SETLK, &whole) == 0 || (errno != EACCES && errno != EAGAIN)) return;
  ::close(descriptor_);
  throw StateError(fmt::format(
      "Another process is saving checkpoints in \"{}\". Give each run a folder of its own.",
      folder.string()));
}

FolderLock::~FolderLock() { ::close(descriptor_); }

}  // namespace tideflow::agents
