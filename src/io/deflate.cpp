#include "io/deflate.h"

#include <fmt/core.h>
#include <zlib.h>

#include <utility>

#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

/// zlib takes the kind of header as an offset to the size of its window.
int window_bits(Compression compression) {
  return compression == Compression::gzip ? MAX_WBITS + 16 : MAX_WBITS;
}

void set_zlib_input(z_stream& stream, std::string_view bytes) {
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = static_cast<uInt>(bytes.size());
}

class InflatedBytes final : public ByteSource {
 public:
  InflatedBytes(const Path& path, Compression compression)
      : path_(path), packed_(path), format_(compression == Compression::gzip ? "gzip" : "zlib") {
    if (inflateInit2(&stream_, window_bits(compression)) != Z_OK) {
      throw AllocationError("zlib has no memory for a new stream.");
    }
  }
  ~InflatedBytes() override { inflateEnd(&stream_); }
  InflatedBytes(const InflatedBytes&) = delete;
  InflatedBytes& operator=(const InflatedBytes&) = delete;

  std::string_view next() override {
    stream_.next_out = reinterpret_cast<Bytef*>(chunk_.data());
    stream_.avail_out = kChunkSize;
    while (stream_.avail_out > 0 && flaw_.empty()) {
      if (between_members_ && packed_.peek().empty()) break;
      inflate_some();
    }
    const std::size_t size = kChunkSize - stream_.avail_out;
    if (size == 0 && !flaw_.empty()) {
      throw DataLossError(fmt::format("Cannot read \"{}\": {}.", path_.string(), flaw_));
    }
    return {chunk_.data(), size};
  }

 private:
  void inflate_some() {
    const std::string_view input = packed_.peek();
    set_zlib_input(stream_, input);
    const int code = inflate(&stream_, Z_NO_FLUSH);
    packed_.consume(input.size() - stream_.avail_in);
    // Packed files that were joined with `cat` are one file of several members.
    between_members_ = code == Z_STREAM_END;
    if (between_members_) {
      has_whole_member_ = true;
      inflateReset(&stream_);
    } else if (code == Z_BUF_ERROR) {
      flaw_ = fmt::format("its {} stream is cut short", format_);
    } else if (code != Z_OK && stream_.total_in <= 2 && !has_whole_member_) {
      flaw_ = fmt::format("it is not a {} stream. Check `compression_type`", format_);
    } else if (code != Z_OK) {
      flaw_ = fmt::format("its {} stream is damaged", format_);
    }
  }

  Path path_;
  ByteStream packed_;
  std::string_view format_;
  z_stream stream_{};
  std::string chunk_ = std::string(kChunkSize, '\0');
  std::string flaw_;
  bool between_members_ = false;
  bool has_whole_member_ = false;
};

}  // namespace

Compression compression_named(std::string_view name) {
  if (name.empty()) return Compression::none;
  if (name == "GZIP") return Compression::gzip;
  if (name == "ZLIB") return Compression::zlib;
  throw ValueError(
      fmt::format(R"(`compression_type` must be "", "GZIP" or "ZLIB", but is "{}".)", name));
}

ByteStream open_unpacked(const Path& path, Compression compression) {
  if (compression == Compression::none) return ByteStream(path);
  return ByteStream(std::make_unique<InflatedBytes>(path, compression));
}

Deflater::Deflater(Compression compression, int level) : stream_(std::make_unique<z_stream>()) {
  constexpr int kMemoryLevel = 8;
  const int code = deflateInit2(stream_.get(), level, Z_DEFLATED, window_bits(compression),
                                kMemoryLevel, Z_DEFAULT_STRATEGY);
  if (code == Z_MEM_ERROR) throw AllocationError("zlib has no memory for a new stream.");
  if (code != Z_OK) {
    throw ValueError(fmt::format("`compression_level` must lie in [-1, 9], but is {}.", level));
  }
}

Deflater::~Deflater() { deflateEnd(stream_.get()); }

std::string Deflater::pack(std::string_view bytes, Flush flush) {
  const int last_mode = flush == Flush::finished ? Z_FINISH : Z_SYNC_FLUSH;
  std::string packed;
  do {
    set_zlib_input(*stream_, bytes.substr(0, kChunkSize));
    bytes.remove_prefix(stream_->avail_in);
    do {
      packed.resize(packed.size() + kChunkSize);
      stream_->next_out = reinterpret_cast<Bytef*>(packed.data() + packed.size() - kChunkSize);
      stream_->avail_out = kChunkSize;
      deflate(stream_.get(), bytes.empty() ? last_mode : Z_NO_FLUSH);
      packed.resize(packed.size() - stream_->avail_out);
    } while (stream_->avail_out == 0);
  } while (!bytes.empty());
  return packed;
}

}  // namespace tideflow::io
