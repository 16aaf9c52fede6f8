// Bytes that are read in order and a little at a time, so that a file may exceed memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "tideflow/io/file.h"

namespace tideflow::io {

inline constexpr std::size_t kChunkSize = 1 << 16;
/// Deflate cannot pack more bytes than this into one, which bounds what a header may claim.
inline constexpr std::uint64_t kMostDeflated = 1032;

class ByteSource {
 public:
  virtual ~ByteSource() = default;
  /// The next bytes, valid until the next call. Empty only at the end.
  virtual std::string_view next() = 0;
  /// Passes `count` bytes without reading them, if it can.
  virtual bool jump(std::uint64_t /*count*/) { return false; }
};

class ByteStream {
 public:
  explicit ByteStream(std::unique_ptr<ByteSource> source) : source_(std::move(source)) {}
  /// The bytes of a file as they are.
  explicit ByteStream(const Path& path);
  /// Bytes that outlive the stream.
  static ByteStream over(std::string_view bytes);

  /// Some of the bytes that come next. Empty only at the end.
  std::string_view peek() {
    if (pending_.empty() && source_) pending_ = source_->next();
    return pending_;
  }
  /// Passes bytes that `peek` showed.
  void consume(std::size_t count) { pending_.remove_prefix(count); }
  /// Fewer bytes only at the end. Memory grows with the bytes that arrive, not with `count`.
  std::string read(std::uint64_t count);
  void skip(std::uint64_t count);

 private:
  std::unique_ptr<ByteSource> source_;
  std::string_view pending_;
};

/// For bytes that are not what their reader expected: "it is a ZIP archive" and the like, or
/// nothing if they have no signature that is known.
std::string_view describe_signature(std::string_view start);

}  // namespace tideflow::io
