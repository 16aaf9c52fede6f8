// A cache file is a series of blocks, each after its length and its checksum: a description of the
// elements, then one block for each, then an empty one. An element is a marker byte and, for each
// tensor, its sizes and its data. Each string follows its length.
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include "data/cache.h"
#include "data/elements.h"
#include "io/bytes.h"
#include "runtime/apply.h"
#include "tideflow/io/tfrecord.h"

namespace tideflow::data {
namespace {

struct BlockHeader {
  std::uint64_t length = 0;
  std::uint64_t checksum = 0;
};

std::string cache_description(const Nest& spec) { return "Tideflow cache 1 of " + to_string(spec); }

std::string encode_element(const Nest& element) {
  std::string bytes = "E";
  for (const Tensor& x : element.flatten()) {
    for (const std::int64_t size : x.shape()) bytes += io::bytes_of(size);
    if (x.dtype() != DType::string) {
      bytes += io::bytes_of(x.array());
      continue;
    }
    for (const std::string& text : x.values<std::string>()) {
      bytes += io::bytes_of(std::ssize(text));
      bytes += text;
    }
  }
  return bytes;
}

class CacheFileWriter final : public CacheWriter {
 public:
  CacheFileWriter(const io::Path& path, const Nest& spec)
      : path_(path), file_(fmt::format("{}.partial-{:x}", path.string(), std::random_device()())) {
    write_block(cache_description(spec));
  }
  ~CacheFileWriter() override {
    std::error_code ignored;
    std::filesystem::remove(file_.path(), ignored);
  }
  CacheFileWriter(const CacheFileWriter&) = delete;
  CacheFileWriter& operator=(const CacheFileWriter&) = delete;

  void add(const Nest& element) override { write_block(encode_element(element)); }
  void finish() override {
    write_block("");
    file_.write(buffer_);
    file_.sync();
    std::error_code error;
    std::filesystem::rename(file_.path(), path_, error);
    if (error) fail<FileError>("cache", "cannot write {}: {}.", path_.string(), error.message());
  }

 private:
  void write_block(std::string_view block) {
    constexpr std::size_t kBufferBytes = 1 << 18;
    const BlockHeader header{block.size(), io::crc32c(block)};
    buffer_.append(io::bytes_of(header.length)).append(io::bytes_of(header.checksum)).append(block);
    if (buffer_.size() < kBufferBytes) return;
    file_.write(buffer_);
    buffer_.clear();
  }

  io::Path path_;
  io::OutputFile file_;
  std::string buffer_;
};

class CacheFileCursor final : public Cursor {
 public:
  CacheFileCursor(const io::Path& path, const Nest& spec) : file_(path), spec_(spec) {
    const std::string description = read_block();
    if (description == cache_description(spec)) return;
    fail<ValueError>("cache",
                     "{} is a {}, but the elements are {}. Delete it, or use another name.",
                     path.string(), description, to_string(spec));
  }

  std::optional<Nest> next() override {
    const std::string block = read_block();
    if (block.empty()) return std::nullopt;
    std::string_view rest = std::string_view(block).substr(1);
    return conformed("cache", spec_, spec_.map([&](const Tensor& x) { return decode(x, rest); }));
  }

 private:
  [[noreturn]] void fail_damaged() const {
    fail<DataLossError>("cache", "{} is damaged, or is no cache. Delete it, or use another name.",
                        file_.path().string());
  }

  /// The empty block at the end is never passed.
  std::string read_block() {
    BlockHeader header;
    if (file_.size() - offset_ < sizeof header) fail_damaged();
    file_.read(offset_, &header, sizeof header);
    if (header.length > file_.size() - offset_ - sizeof header) fail_damaged();
    std::string block(header.length, '\0');
    file_.read(offset_ + sizeof header, block.data(), block.size());
    if (io::crc32c(block) != header.checksum) fail_damaged();
    if (block.empty() && offset_ + sizeof header != file_.size()) fail_damaged();
    if (!block.empty()) offset_ += sizeof header + block.size();
    return block;
  }

  std::string_view cut(std::string_view& rest, std::uint64_t bytes) const {
    if (bytes > rest.size()) fail_damaged();
    const std::string_view front = rest.substr(0, bytes);
    rest.remove_prefix(bytes);
    return front;
  }

  std::int64_t cut_size(std::string_view& rest) const {
    std::int64_t size = 0;
    cut(rest, sizeof size).copy(reinterpret_cast<char*>(&size), sizeof size);
    return size;
  }

  Tensor decode(const Tensor& like, std::string_view& rest) const {
    Ints sizes(like.rank());
    for (std::int64_t& size : sizes) size = cut_size(rest);
    const bool is_text = like.dtype() == DType::string;
    const auto least =
        io::claimed_bytes(sizes, is_text ? sizeof(std::int64_t) : size_of(like.dtype()));
    if (!least || *least > rest.size()) fail_damaged();
    Array array({sizes, like.dtype()});
    if (is_text) {
      for (std::string& text : array.mutable_values<std::string>()) {
        text = cut(rest, cut_size(rest));
      }
    } else {
      cut(rest, *least).copy(static_cast<char*>(array.mutable_data()), *least);
    }
    return Tensor(std::move(array));
  }

  io::InputFile file_;
  const Nest& spec_;
  std::uint64_t offset_ = 0;
};

class FileStore final : public CacheStore {
 public:
  FileStore(io::Path path, Nest spec) : path_(std::move(path)), spec_(std::move(spec)) {}

  CursorPointer read(std::int64_t /*seed*/) override {
    if (std::error_code ignored; !std::filesystem::exists(path_, ignored)) return nullptr;
    return std::make_unique<CacheFileCursor>(path_, spec_);
  }
  std::unique_ptr<CacheWriter> write(std::int64_t /*seed*/) override {
    if (path_.has_parent_path()) io::make_directories(path_.parent_path());
    return std::make_unique<CacheFileWriter>(path_, spec_);
  }

 private:
  io::Path path_;
  Nest spec_;
};

}  // namespace

std::shared_ptr<CacheStore> file_store(const std::string& filename, const Nest& element_spec) {
  require_tensors("cache", element_spec);
  return std::make_shared<FileStore>(filename + ".cache", element_spec);
}

}  // namespace tideflow::data
