#include "tideflow/io/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "io/limits.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

constexpr std::string_view kPartialPrefix = ".tideflow-partial-";

[[noreturn]] void fail_to(std::string_view action, const Path& path, int code = errno) {
  std::string message = fmt::format("Cannot {} \"{}\": {}.", action, path.string(),
                                    std::generic_category().message(code));
  if (code == ENOENT) throw NotFoundError(std::move(message));
  throw FileError(std::move(message));
}

/// Repeats a system call that a signal interrupted.
template <class Call>
auto uninterrupted(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

/// A descriptor that is only locked or synced. It is negative if the file cannot be opened.
class Handle {
 public:
  explicit Handle(const Path& path)
      : descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {}
  ~Handle() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  int get() const { return descriptor_; }

 private:
  int descriptor_;
};

void sync_directory(const Path& directory) {
  const Handle handle(directory);
  if (handle.get() < 0) fail_to("sync the folder", directory);
  // EINVAL says that this file system has no such thing as syncing a folder.
  if (uninterrupted([&] { return ::fsync(handle.get()); }) != 0 && errno != EINVAL) {
    fail_to("sync the folder", directory);
  }
}

/// Renaming over a link, a pipe or a device would destroy that, and not write to it.
Path file_to_replace(const Path& path) {
  std::error_code error;
  if (std::filesystem::is_other(path, error)) {
    throw FileError(fmt::format("Cannot replace \"{}\": it is not a regular file.", path.string()));
  }
  if (!std::filesystem::is_symlink(path, error)) return path;
  Path target = std::filesystem::canonical(path, error);
  if (error) fail_to("follow the link", path, error.value());
  return target;
}

Path partial_path_in(const Path& directory) {
  std::uint64_t tag = 0;
  if (::getentropy(&tag, sizeof tag) != 0) fail_to("name a new file in", directory);
  return directory / fmt::format("{}{:016x}", kPartialPrefix, tag);
}

}  // namespace

InputFile::InputFile(Path path)
    : path_(std::move(path)),
      descriptor_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail_to("open", path_);
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    throw FileError(fmt::format("Cannot read \"{}\": it is {}.", path_.string(),
                                S_ISDIR(status.st_mode) ? "a folder" : "not a regular file"));
  }
  size_ = static_cast<std::uint64_t>(status.st_size);
}

InputFile::~InputFile() { ::close(descriptor_); }

void InputFile::read(std::uint64_t offset, void* destination, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes;) {
    const auto count = uninterrupted([&] {
      return ::pread(descriptor_, static_cast<char*>(destination) + done, bytes - done,
                     static_cast<off_t>(offset + done));
    });
    if (count < 0) fail_to("read", path_);
    if (count == 0) {
      throw DataLossError(fmt::format("\"{}\" is cut short: it ends before byte {}.",
                                      path_.string(), offset + bytes));
    }
    done += static_cast<std::size_t>(count);
  }
}

OutputFile::OutputFile(const Path& path, IfExists if_exists) : OutputFile(path, path, if_exists) {}

OutputFile::OutputFile(Path path, const Path& location, IfExists if_exists)
    : path_(std::move(path)),
      descriptor_(
          ::open(location.c_str(),
                 O_WRONLY | O_CREAT | O_CLOEXEC | (if_exists == IfExists::fail ? O_EXCL : O_TRUNC),
                 0666)) {
  if (descriptor_ < 0) fail_to("create", path_);
}

OutputFile::~OutputFile() { ::close(descriptor_); }

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count =
        uninterrupted([&] { return ::write(descriptor_, bytes.data(), bytes.size()); });
    if (count < 0) fail_to("write", path_);
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void OutputFile::overwrite(std::uint64_t offset, std::string_view bytes) {
  if (::lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) fail_to("write", path_);
  write(bytes);
  if (::lseek(descriptor_, 0, SEEK_END) < 0) fail_to("write", path_);
}

void OutputFile::sync() {
  if (uninterrupted([&] { return ::fsync(descriptor_); }) != 0) fail_to("sync", path_);
}

std::string read_file(const Path& path) {
  const InputFile file(path);
  require_memory_for(path, file.size());
  std::string contents(file.size(), '\0');
  file.read(0, contents.data(), contents.size());
  return contents;
}

void make_directories(const Path& directory) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) fail_to("create the folder", directory, error.value());
}

void write_atomically(const Path& path, const std::function<void(OutputFile&)>& write) {
  const Path target = file_to_replace(path);
  const Path directory = target.has_parent_path() ? target.parent_path() : Path(".");
  make_directories(directory);
  const Path partial = partial_path_in(directory);
  OutputFile file(path, partial, IfExists::fail);
  // The lock ends with the process, which is how a later one knows that the file was abandoned.
  ::flock(file.descriptor_, LOCK_EX);
  try {
    write(file);
    file.sync();
    if (::rename(partial.c_str(), target.c_str()) != 0) fail_to("replace", path);
  } catch (...) {
    ::unlink(partial.c_str());
    throw;
  }
  sync_directory(directory);
}

std::unique_ptr<FilePin> FilePin::on(const Path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0 && errno != ENOENT) fail_to("open", path);
  if (descriptor < 0) return nullptr;
  std::unique_ptr<FilePin> pin(new FilePin(descriptor));
  uninterrupted([&] { return ::flock(descriptor, LOCK_SH); });
  struct stat status{};
  return ::fstat(descriptor, &status) == 0 && status.st_nlink == 0 ? nullptr : std::move(pin);
}

FilePin::~FilePin() { ::close(descriptor_); }

void remove_unless_pinned(const Path& path) {
  const Handle handle(path);
  if (::flock(handle.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return;
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) fail_to("delete", path);
}

void remove_abandoned_writes(const Path& directory) {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(directory, error)) {
    if (!entry.path().filename().string().starts_with(kPartialPrefix)) continue;
    const Handle handle(entry.path());
    if (::flock(handle.get(), LOCK_SH | LOCK_NB) == 0) ::unlink(entry.path().c_str());
  }
}

}  // namespace tideflow::io
