#include "io/zip.h"

#include <fmt/core.h>
#include <zip.h>

#include <memory>

#include "core/interrupt.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

using ZipArchive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

[[noreturn]] void reject_zip(const Path& path, std::string_view cause) {
  throw DataLossError(fmt::format("Cannot read \"{}\" as an archive: {}.", path.string(), cause));
}

[[noreturn]] void fail_to_zip(const Path& path, std::string_view cause) {
  throw FileError(fmt::format("Cannot write \"{}\": {}.", path.string(), cause));
}

std::string zip_error_text(int code) {
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  std::string text = zip_error_strerror(&error);
  zip_error_fini(&error);
  return text;
}

ZipArchive open_zip(const Path& path) {
  // This also says why a path cannot be read, which libzip does not.
  const std::string start = ByteStream(path).read(32);
  if (!start.starts_with("PK")) {
    const std::string_view known = start.empty() ? "it is empty" : describe_signature(start);
    reject_zip(path, known.empty() ? "it is of another format" : known);
  }
  int code = 0;
  ZipArchive archive(zip_open(path.c_str(), ZIP_RDONLY, &code), zip_discard);
  if (!archive)
    reject_zip(path, fmt::format("it is cut short or damaged ({})", zip_error_text(code)));
  return archive;
}

class ZippedBytes final : public ByteSource {
 public:
  ZippedBytes(const Path& path, const std::string& name)
      : path_(path),
        name_(name),
        archive_(open_zip(path)),
        file_(zip_fopen(archive_.get(), name.c_str(), 0), zip_fclose) {
    if (!file_) reject_zip(path_, fmt::format("\"{}\": {}", name, zip_strerror(archive_.get())));
  }

  std::uint64_t checked_size() const {
    zip_stat_t status{};
    zip_stat(archive_.get(), name_.c_str(), 0, &status);
    const std::uint64_t ratio = status.comp_method == ZIP_CM_STORE ? 1 : kMostDeflated;
    if (status.comp_size > InputFile(path_).size() || status.size > ratio * status.comp_size) {
      reject_zip(path_, fmt::format("it is too small for the {} bytes that it claims for \"{}\"",
                                    status.size, name_));
    }
    return status.size;
  }

  std::string_view next() override {
    poll_interrupt();
    const zip_int64_t count = zip_fread(file_.get(), chunk_.data(), chunk_.size());
    if (count < 0) {
      reject_zip(path_,
                 fmt::format("\"{}\" is damaged ({})", name_, zip_file_strerror(file_.get())));
    }
    return {chunk_.data(), static_cast<std::size_t>(count)};
  }

 private:
  Path path_;
  std::string name_;
  ZipArchive archive_;
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_;
  std::string chunk_ = std::string(kChunkSize, '\0');
};

}  // namespace

std::vector<std::string> zip_names(const Path& archive) {
  const ZipArchive opened = open_zip(archive);
  std::vector<std::string> names(zip_get_num_entries(opened.get(), 0));
  for (std::size_t i = 0; i < names.size(); ++i) {
    const char* name = zip_get_name(opened.get(), i, 0);
    if (name == nullptr) reject_zip(archive, zip_strerror(opened.get()));
    names[i] = name;
  }
  return names;
}

ZipMember open_zip_member(const Path& archive, const std::string& name) {
  auto source = std::make_unique<ZippedBytes>(archive, name);
  const std::uint64_t size = source->checked_size();
  return {ByteStream(std::move(source)), size};
}

void write_zip(const Path& archive, const std::map<std::string, std::string>& members,
               bool compress) {
  // In memory, since libzip neither syncs a file nor cleans up after a kill.
  const std::unique_ptr<zip_source_t, decltype(&zip_source_free)> image(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  ZipArchive opened(zip_open_from_source(image.get(), ZIP_TRUNCATE, nullptr), zip_discard);
  if (!opened) fail_to_zip(archive, zip_error_text(ZIP_ER_MEMORY));
  zip_source_keep(image.get());
  zip_t* const zip = opened.get();
  for (const auto& [name, bytes] : members) {
    zip_source_t* source = zip_source_buffer(zip, bytes.data(), bytes.size(), 0);
    const zip_int64_t index = zip_file_add(zip, name.c_str(), source, ZIP_FL_ENC_GUESS);
    if (index < 0) zip_source_free(source);
    // At libzip's own level, 9, arrays of small integers take ten times as long.
    constexpr int kLevel = 6;
    if (index < 0 || zip_set_file_compression(zip, index, compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                              compress ? kLevel : 0) != 0) {
      fail_to_zip(archive, zip_strerror(zip));
    }
  }
  if (zip_close(zip) != 0) fail_to_zip(archive, zip_strerror(zip));
  [[maybe_unused]] const zip_t* const closed = opened.release();
  write_atomically(archive, [&](OutputFile& file) {
    std::string chunk(kChunkSize, '\0');
    zip_int64_t count = zip_source_open(image.get());
    while (count >= 0 && (count = zip_source_read(image.get(), chunk.data(), chunk.size())) > 0) {
      file.write({chunk.data(), static_cast<std::size_t>(count)});
    }
    if (count < 0) fail_to_zip(archive, zip_error_strerror(zip_source_error(image.get())));
  });
}

}  // namespace tideflow::io
