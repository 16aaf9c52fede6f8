// Gzip and zlib streams.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "io/stream.h"
#include "tideflow/io/compression.h"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's.

namespace tideflow::io {

/// The contents of a file. A cut or damaged stream throws DataLossError, after its good bytes.
ByteStream open_unpacked(const Path& path, Compression compression);

class Deflater {
 public:
  enum class Flush : std::uint8_t { readable, finished };

  /// `level` runs from 0 to 9, and -1 is zlib's default. Throws ValueError for any other.
  Deflater(Compression compression, int level);
  ~Deflater();
  Deflater(const Deflater&) = delete;
  Deflater& operator=(const Deflater&) = delete;

  /// The next part of the stream, from which all of `bytes` can be unpacked.
  std::string pack(std::string_view bytes, Flush flush);

 private:
  std::unique_ptr<z_stream_s> stream_;
};

}  // namespace tideflow::io
