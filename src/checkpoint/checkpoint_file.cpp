#include "checkpoint/checkpoint_file.h"

#include <fmt/core.h>
#include <zlib.h>

#include <charconv>
#include <future>
#include <limits>

#include "core/format.h"
#include "io/bytes.h"
#include "tideflow/core/error.h"
#include "tideflow/io/safetensors.h"

namespace tideflow {
namespace {

constexpr std::string_view kFormat = "tideflow.checkpoint";
constexpr std::string_view kModelFormat = "tideflow.model";
constexpr std::int64_t kVersion = 1;

[[noreturn]] void reject(const io::Path& path, std::string_view cause) {
  throw DataLossError(fmt::format("Cannot load \"{}\": {}.", path.string(), cause));
}

std::string checksum(std::string_view bytes) {
  const auto* data = reinterpret_cast<const Bytef*>(bytes.data());
  return fmt::format("{:08x}", crc32_z(0, data, bytes.size()));
}

std::string checksum_key(const std::string& tensor) { return "crc32:" + tensor; }

/// Covers what the tensors' own checksums do not. It spells out dtypes and sizes itself, since the
/// wording of messages may change and this may not.
std::string header_checksum(const std::map<std::string, TensorSpec>& specs,
                            std::int64_t save_counter) {
  std::string text = fmt::format("{}\n", save_counter);
  for (const auto& [key, spec] : specs) {
    text += fmt::format("{} {}", key, name_of(spec.dtype));
    for (const std::int64_t size : spec.shape) text += fmt::format(" {}", size);
    text += '\n';
  }
  return checksum(text);
}

std::string_view text_at(const io::SafetensorsReader& file, const std::string& key) {
  const auto found = file.metadata().find(key);
  return found == file.metadata().end() ? std::string_view() : found->second;
}

std::int64_t number_at(const io::SafetensorsReader& file, const std::string& key) {
  const std::string_view text = text_at(file, key);
  std::int64_t number = -1;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  if (end != text.data() + text.size() || number < 0 ||
      number == std::numeric_limits<std::int64_t>::max()) {
    reject(file.path(), fmt::format("its {} is damaged", key));
  }
  return number;
}

}  // namespace

bool has_keras_name(const io::Path& path) {
  const io::Path ending = path.extension();
  return ending == ".keras" || ending == ".h5" || ending == ".hdf5";
}

void require_native_name(std::string_view op, const io::Path& path) {
  if (!has_keras_name(path)) return;
  throw ValueError(
      fmt::format("{}: \"{}\" names one of Keras's own formats, which are for `model.save` and "
                  "`load_model`. End "
                  "the name in \".safetensors\".",
                  op, path.string()));
}

void write_checkpoint_file(const io::Path& path, const CheckpointFile& contents) {
  io::Metadata metadata{{"format", std::string(contents.is_model ? kModelFormat : kFormat)},
                        {"version", std::to_string(kVersion)},
                        {"save_counter", std::to_string(contents.save_counter)}};
  std::map<std::string, TensorSpec> specs;
  std::size_t bytes = 0;
  for (const auto& [key, array] : contents.state) {
    specs.emplace(key, array.spec());
    metadata.emplace(checksum_key(key), checksum(""));
    bytes += array.spec().bytes();
  }
  metadata.emplace("header_crc32", header_checksum(specs, contents.save_counter));

  // Checksums take half as long as writing, so another thread works on large ones meanwhile.
  constexpr std::size_t kWorthAThread = std::size_t{4} << 20U;
  std::future<io::Metadata> complete =
      std::async(bytes < kWorthAThread ? std::launch::deferred : std::launch::async, [&] {
        io::Metadata sums = metadata;
        for (const auto& [key, array] : contents.state)
          sums[checksum_key(key)] = checksum(io::bytes_of(array));
        return sums;
      });
  io::write_safetensors(path, contents.state, metadata, [&] { return complete.get(); });
}

CheckpointFile read_checkpoint_file(const io::Path& path) {
  const io::SafetensorsReader file(path);
  const bool is_model = text_at(file, "format") == kModelFormat;
  if (!is_model && text_at(file, "format") != kFormat) {
    reject(path, "it is damaged, or a safetensors file that is not a Tideflow checkpoint or model");
  }
  if (const std::int64_t version = number_at(file, "version"); version != kVersion) {
    reject(path, fmt::format("it has format version {}, but this Tideflow reads version {}{}",
                             version, kVersion, version > kVersion ? ". Upgrade Tideflow" : ""));
  }
  CheckpointFile contents{.save_counter = number_at(file, "save_counter"), .is_model = is_model};
  if (text_at(file, "header_crc32") != header_checksum(file.specs(), contents.save_counter)) {
    reject(path, "its header is damaged");
  }
  for (const auto& [key, spec] : file.specs()) {
    Array array = file.read(key);
    if (text_at(file, checksum_key(key)) != checksum(io::bytes_of(array))) {
      reject(path, fmt::format("it is damaged: \"{}\" does not match its checksum", key));
    }
    contents.state.emplace(key, std::move(array));
  }
  return contents;
}

}  // namespace tideflow
