// Files whose every failure is a FileError that names the path and the cause.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace tideflow::io {

using Path = std::filesystem::path;

/// An open file. It stays readable even if it is deleted or replaced.
class InputFile {
 public:
  /// Throws NotFoundError if there is no such file.
  explicit InputFile(Path path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  const Path& path() const { return path_; }
  /// When it was opened.
  std::uint64_t size() const { return size_; }
  /// Throws DataLossError if the file ends before the last of these bytes.
  void read(std::uint64_t offset, void* destination, std::size_t bytes) const;

 private:
  Path path_;
  int descriptor_;
  std::uint64_t size_ = 0;
};

enum class IfExists : std::uint8_t { fail, overwrite };

/// A file that is written with no buffer in between.
class OutputFile {
 public:
  explicit OutputFile(const Path& path, IfExists if_exists = IfExists::fail);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  const Path& path() const { return path_; }
  void write(std::string_view bytes);
  /// Replaces bytes that were written before.
  void overwrite(std::uint64_t offset, std::string_view bytes);
  /// Returns once all that was written is on the disk.
  void sync();

 private:
  friend void write_atomically(const Path& path, const std::function<void(OutputFile&)>& write);
  /// Creates `location`, which is to become `path`.
  OutputFile(Path path, const Path& location, IfExists if_exists);

  Path path_;
  int descriptor_;
};

std::string read_file(const Path& path);

/// Creates the folder and its parents, unless they exist.
void make_directories(const Path& directory);

/// Replaces `path` with what `write` writes, creating its folder if need be. Whenever the process
/// or the machine stops, `path` holds all of the old contents or all of the new. If anything
/// throws, the old file stays and nothing is left behind. A link is followed, and a pipe or a
/// device is refused.
void write_atomically(const Path& path, const std::function<void(OutputFile&)>& write);

/// While it lives, `remove_unless_pinned` spares a file, in any process.
class FilePin {
 public:
  /// Null if the file is gone.
  static std::unique_ptr<FilePin> on(const Path& path);
  ~FilePin();
  FilePin(const FilePin&) = delete;
  FilePin& operator=(const FilePin&) = delete;

 private:
  explicit FilePin(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
};

/// Does nothing if there is no such file.
void remove_unless_pinned(const Path& path);

/// Deletes what killed processes left of their atomic writes. Writes in progress are safe.
void remove_abandoned_writes(const Path& directory);

}  // namespace tideflow::io
