#include "io/stream.h"

#include <algorithm>
#include <array>

#include "core/interrupt.h"

namespace tideflow::io {
namespace {

class FileBytes final : public ByteSource {
 public:
  explicit FileBytes(const Path& path) : file_(path) {}

  std::string_view next() override {
    poll_interrupt();
    chunk_.resize(std::min<std::uint64_t>(kChunkSize, file_.size() - offset_));
    file_.read(offset_, chunk_.data(), chunk_.size());
    offset_ += chunk_.size();
    return chunk_;
  }
  bool jump(std::uint64_t count) override {
    offset_ += std::min(count, file_.size() - offset_);
    return true;
  }

 private:
  InputFile file_;
  std::uint64_t offset_ = 0;
  std::string chunk_;
};

}  // namespace

ByteStream::ByteStream(const Path& path) : source_(std::make_unique<FileBytes>(path)) {}

ByteStream ByteStream::over(std::string_view bytes) {
  ByteStream stream(std::unique_ptr<ByteSource>{});
  stream.pending_ = bytes;
  return stream;
}

std::string ByteStream::read(std::uint64_t count) {
  std::string bytes;
  while (bytes.size() < count && !peek().empty()) {
    const std::string_view part = pending_.substr(0, count - bytes.size());
    bytes += part;
    consume(part.size());
  }
  return bytes;
}

void ByteStream::skip(std::uint64_t count) {
  while (count > 0) {
    if (pending_.empty() && source_ && source_->jump(count)) return;
    const std::size_t part = std::min<std::uint64_t>(count, peek().size());
    if (part == 0) return;
    consume(part);
    count -= part;
  }
}

std::string_view describe_signature(std::string_view start) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 13> kSignatures{{
      {"PK\x03\x04", "it is a ZIP archive, as .xlsx and .npz files are"},
      {"\xd0\xcf\x11\xe0", "it is an Office document, such as an .xls file"},
      {"\x1f\x8b", "it is gzipped"},
      {"\x93NUMPY", "it is an .npy file"},
      {"\x89PNG", "it is a PNG image"},
      {"\xff\xd8\xff", "it is a JPEG image"},
      {"GIF87a", "it is a GIF image"},
      {"GIF89a", "it is a GIF image"},
      {"%PDF-", "it is a PDF document"},
      {"<!DOCTYPE", "it is a web page, as a failed download is"},
      {"<!doctype", "it is a web page, as a failed download is"},
      {"<html", "it is a web page, as a failed download is"},
      {"version https://git-lfs", "it is a Git LFS pointer, whose file was never fetched"},
  }};
  for (const auto& [signature, description] : kSignatures) {
    if (start.starts_with(signature)) return description;
  }
  return {};
}

}  // namespace tideflow::io
