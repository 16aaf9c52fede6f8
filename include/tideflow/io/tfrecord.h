// TFRecord files: byte strings, each framed by its length and checksums.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "tideflow/io/compression.h"
#include "tideflow/io/file.h"

namespace tideflow::io {

class ByteStream;
class Deflater;

/// The Castagnoli CRC.
std::uint32_t crc32c(std::string_view bytes);

struct TFRecordOptions {
  Compression compression = Compression::none;
  /// From 0 to 9, or -1 for zlib's default.
  int compression_level = -1;
  IfExists if_exists = IfExists::overwrite;
};

class TFRecordWriter {
 public:
  explicit TFRecordWriter(const Path& path, const TFRecordOptions& options = {});
  /// Closes, and warns if that fails.
  ~TFRecordWriter();
  TFRecordWriter(const TFRecordWriter&) = delete;
  TFRecordWriter& operator=(const TFRecordWriter&) = delete;

  const Path& path() const { return path_; }
  /// Throws StateError once the writer is closed.
  void write(std::string_view record);
  /// Lets other processes read all records so far. After a failure the file may end in part of a
  /// record, so any further write throws FileError too.
  void flush();
  /// Completes the file. Does nothing the second time.
  void close();

 private:
  void require_open() const;
  void write_buffer(bool is_last);

  Path path_;
  std::unique_ptr<Deflater> deflater_;
  std::optional<OutputFile> file_;
  std::string buffer_;
  bool failed_ = false;
};

class TFRecordReader {
 public:
  explicit TFRecordReader(Path path, Compression compression = Compression::none);
  ~TFRecordReader();
  TFRecordReader(const TFRecordReader&) = delete;
  TFRecordReader& operator=(const TFRecordReader&) = delete;

  /// Nothing at the end of the file. Throws DataLossError for a torn or damaged record.
  std::optional<std::string> next();
  /// Whether `next` threw because the file ends inside a record that is not its first.
  bool is_torn() const { return is_torn_; }

 private:
  [[noreturn]] void reject(std::string_view cause) const;

  Path path_;
  std::unique_ptr<ByteStream> stream_;
  std::int64_t count_ = 0;
  bool is_torn_ = false;
};

}  // namespace tideflow::io
