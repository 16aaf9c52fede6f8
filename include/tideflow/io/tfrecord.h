#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tideflow/io/file.h"

namespace tideflow::io {

/// The Castagnoli CRC.
std::uint32_t crc32c(std::string_view bytes);

/// Writes a new, uncompressed TFRecord file.
class TFRecordWriter {
 public:
  /// Throws FileError if the file exists.
  explicit TFRecordWriter(const Path& path);
  /// Flushes, and warns if that fails.
  ~TFRecordWriter();
  TFRecordWriter(const TFRecordWriter&) = delete;
  TFRecordWriter& operator=(const TFRecordWriter&) = delete;

  const Path& path() const { return file_.path(); }
  void write(std::string_view record);
  /// Lets other processes read all records so far. After a failure the file may end in part of a
  /// record, so any further write throws FileError too.
  void flush();

 private:
  OutputFile file_;
  std::string buffer_;
  bool failed_ = false;
};

}  // namespace tideflow::io
