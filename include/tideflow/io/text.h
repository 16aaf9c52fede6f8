#pragma once

#include <memory>
#include <optional>
#include <string>

#include "tideflow/io/compression.h"
#include "tideflow/io/file.h"

namespace tideflow::io {

class ByteStream;

struct TextOptions {
  /// By default a gzipped file is unpacked, whatever its name.
  std::optional<Compression> compression{};
  /// A name that iconv knows, such as "windows-1252": the text is converted from it to UTF-8. By
  /// default so is a file that starts with a byte-order mark, and any other keeps its bytes.
  std::string encoding{};
};

/// The lines of a text file, without their ends.
class LineReader {
 public:
  explicit LineReader(const Path& path, const TextOptions& options = {});
  ~LineReader();
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;

  /// Nothing at the end. Throws DataLossError if the bytes do not fit the compression or encoding,
  /// or a line is too long for memory.
  std::optional<std::string> next();

 private:
  Path path_;
  std::unique_ptr<ByteStream> stream_;
  char line_end_ = '\n';
};

}  // namespace tideflow::io
