#include "tideflow/io/tfrecord.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "io/bytes.h"
#include "io/deflate.h"
#include "io/limits.h"
#include "io/masked_crc.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

/// Large enough that the system call is a small part of writing.
constexpr std::size_t kBufferSize = 1 << 18;
constexpr std::size_t kRecordLengthSize = sizeof(std::uint64_t);
constexpr std::size_t kCrcSize = sizeof(std::uint32_t);

/// Table k advances a byte by k more bytes, so that eight are looked up at once.
constexpr auto kCrcTables = [] {
  constexpr std::uint32_t kReflectedPolynomial = 0x82f63b78;
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * kReflectedPolynomial);
      table[byte] = crc;
    }
  }
  return tables;
}();

void append_checked(std::string& buffer, std::string_view bytes) {
  buffer += bytes;
  buffer += bytes_of(masked_crc(bytes));
}

/// For a file that does not start with a record.
std::string explain_foreign_records(std::string_view start) {
  if (start.starts_with("\x1f\x8b")) return "it is gzipped. Pass compression_type=\"GZIP\"";
  if (start.starts_with("\x78\x01") || start.starts_with("\x78\x5e") ||
      start.starts_with("\x78\x9c") || start.starts_with("\x78\xda")) {
    return "it is a zlib stream. Pass compression_type=\"ZLIB\"";
  }
  const std::string_view known = describe_signature(start);
  return std::string(known.empty() ? "it is damaged at its start, or of another format" : known);
}

}  // namespace

std::uint32_t crc32c(std::string_view bytes) {
  std::uint32_t crc = 0xffffffff;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    const std::uint64_t word = number_at<std::uint64_t>(bytes.data()) ^ crc;
    crc = 0;
    for (int i = 0; i < 8; ++i) crc ^= kCrcTables[7 - i][(word >> (8 * i)) & 0xff];
  }
  for (const char byte : bytes) {
    crc = (crc >> 8) ^ kCrcTables[0][(crc ^ static_cast<std::uint8_t>(byte)) & 0xff];
  }
  return ~crc;
}

TFRecordWriter::TFRecordWriter(const Path& path, const TFRecordOptions& options) : path_(path) {
  // Bad options must not cost the user the file that is there.
  if (options.compression != Compression::none) {
    deflater_ = std::make_unique<Deflater>(options.compression, options.compression_level);
  }
  file_.emplace(path, options.if_exists);
}

TFRecordWriter::~TFRecordWriter() {
  try {
    if (!failed_) close();
  } catch (const FileError& error) {
    warn(error.what());
  }
}

void TFRecordWriter::write(std::string_view record) {
  require_open();
  const std::uint64_t length = record.size();
  append_checked(buffer_, bytes_of(length));
  append_checked(buffer_, record);
  if (failed_ || buffer_.size() >= kBufferSize) flush();
}

void TFRecordWriter::flush() {
  require_open();
  write_buffer(false);
}

void TFRecordWriter::close() {
  if (!file_) return;
  write_buffer(true);
  file_.reset();
}

void TFRecordWriter::require_open() const {
  if (file_) return;
  throw StateError(fmt::format("the TFRecordWriter of \"{}\" is closed.", path_.string()));
}

void TFRecordWriter::write_buffer(bool is_last) {
  if (failed_) {
    buffer_.clear();
    throw FileError(fmt::format("Cannot write \"{}\": an earlier write failed.", path_.string()));
  }
  failed_ = true;
  if (deflater_) {
    using enum Deflater::Flush;
    buffer_ = deflater_->pack(buffer_, is_last ? finished : readable);
  }
  file_->write(buffer_);
  failed_ = false;
  buffer_.clear();
}

TFRecordReader::TFRecordReader(Path path, Compression compression)
    : path_(std::move(path)),
      stream_(std::make_unique<ByteStream>(open_unpacked(path_, compression))) {}

TFRecordReader::~TFRecordReader() = default;

std::optional<std::string> TFRecordReader::next() {
  const std::string header = stream_->read(kRecordLengthSize + kCrcSize);
  if (header.empty()) return std::nullopt;
  ++count_;
  if (header.size() < kRecordLengthSize + kCrcSize) {
    is_torn_ = count_ > 1;
    reject(fmt::format("it is cut short in the header of record {}", count_));
  }
  if (masked_crc({header.data(), kRecordLengthSize}) !=
      number_at<std::uint32_t>(&header[kRecordLengthSize])) {
    reject(count_ == 1 ? explain_foreign_records(header)
                       : fmt::format("the length of record {} is damaged", count_));
  }
  const auto length = number_at<std::uint64_t>(header.data());
  if (length > kBufferSize && length > largest_record()) {
    reject(fmt::format("record {} claims {} bytes, and a record may have {}", count_, length,
                       largest_record()));
  }
  std::string record = stream_->read(length);
  const std::string crc = stream_->read(kCrcSize);
  if (crc.size() < kCrcSize) {
    is_torn_ = count_ > 1;
    reject(fmt::format("it is cut short in record {}, which should have {} bytes", count_, length));
  }
  if (masked_crc(record) != number_at<std::uint32_t>(crc.data())) {
    reject(fmt::format("record {} is damaged: its checksum does not match", count_));
  }
  return record;
}

void TFRecordReader::reject(std::string_view cause) const {
  throw DataLossError(fmt::format("Cannot read \"{}\" as TFRecord: {}.", path_.string(), cause));
}

}  // namespace tideflow::io
