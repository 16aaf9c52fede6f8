#include "tideflow/io/tfrecord.h"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "io/bytes.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

/// Large enough that the system call is a small part of writing.
constexpr std::size_t kBufferSize = 1 << 18;

constexpr std::array<std::uint32_t, 256> kCrcTable = [] {
  constexpr std::uint32_t kReflectedPolynomial = 0x82f63b78;
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    std::uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * kReflectedPolynomial);
    table[byte] = crc;
  }
  return table;
}();

void append_checked(std::string& buffer, std::string_view bytes) {
  const std::uint32_t masked_crc = std::rotr(crc32c(bytes), 15) + 0xa282ead8;
  buffer += bytes;
  buffer += bytes_of(masked_crc);
}

}  // namespace

std::uint32_t crc32c(std::string_view bytes) {
  std::uint32_t crc = 0xffffffff;
  for (const char byte : bytes) {
    crc = (crc >> 8) ^ kCrcTable[(crc ^ static_cast<std::uint8_t>(byte)) & 0xff];
  }
  return ~crc;
}

TFRecordWriter::TFRecordWriter(const Path& path) : file_(path) {}

TFRecordWriter::~TFRecordWriter() {
  try {
    if (!failed_) flush();
  } catch (const FileError& error) {
    warn(error.what());
  }
}

void TFRecordWriter::write(std::string_view record) {
  const std::uint64_t length = record.size();
  append_checked(buffer_, bytes_of(length));
  append_checked(buffer_, record);
  if (failed_ || buffer_.size() >= kBufferSize) flush();
}

void TFRecordWriter::flush() {
  if (failed_) {
    buffer_.clear();
    throw FileError(fmt::format("Cannot write \"{}\": an earlier write failed.", path().string()));
  }
  failed_ = true;
  file_.write(buffer_);
  failed_ = false;
  buffer_.clear();
}

}  // namespace tideflow::io
