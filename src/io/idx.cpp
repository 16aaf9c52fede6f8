#include "tideflow/io/idx.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/format.h"
#include "io/bytes.h"
#include "io/deflate.h"
#include "io/limits.h"
#include "tideflow/core/error.h"
#include "tideflow/io/file.h"

namespace tideflow::io {
namespace {

[[noreturn]] void reject_idx(const Path& path, std::string_view cause) {
  throw DataLossError(fmt::format("Cannot read \"{}\" as IDX: {}.", path.string(), cause));
}

template <class Stored, class Element>
Array decode(const std::string& bytes, const Shape& shape) {
  Array array({shape, dtype_of<Element>()});
  const char* next = bytes.data();
  for (Element& element : array.mutable_values<Element>()) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): a signed byte is a number, not a character.
    element = static_cast<Element>(big_endian_at<Stored>(next));
    next += sizeof(Stored);
  }
  return array;
}

struct ElementType {
  char code;
  std::size_t size;
  Array (*decode)(const std::string& bytes, const Shape& shape);
};

template <class Stored, class Element = Stored>
constexpr ElementType element_type(char code) {
  return {code, sizeof(Stored), decode<Stored, Element>};
}

constexpr std::array kElementTypes{
    element_type<std::uint8_t>(0x08),
    element_type<std::int8_t, std::int32_t>(0x09),
    element_type<std::int16_t, std::int32_t>(0x0B),
    element_type<std::int32_t>(0x0C),
    element_type<float>(0x0D),
    element_type<double>(0x0E),
};

/// Says what a file that starts with these bytes is instead.
std::string describe_foreign(std::string_view start) {
  if (start.starts_with("PK")) return "it is a ZIP archive. Unpack it first";
  if (start.starts_with("\x1f\x8b")) return "it was gzipped twice. Unpack it once";
  if (start.starts_with('<')) return "it holds markup, as a failed download does. Fetch it again";
  return "it does not start with two zero bytes and a known type code, so it is of another format";
}

}  // namespace

Tensor read_idx(const std::filesystem::path& path) {
  ByteStream stream(path);
  const bool is_packed = stream.peek().starts_with("\x1f\x8b");
  if (is_packed) stream = open_unpacked(path, Compression::gzip);
  const std::string magic = stream.read(4);
  if (magic.empty()) reject_idx(path, "it is empty");
  if (magic.size() < 4) reject_idx(path, "it is cut short in its header");
  const auto* type = std::find_if(kElementTypes.begin(), kElementTypes.end(),
                                  [&](const ElementType& known) { return known.code == magic[2]; });
  if (magic[0] != 0 || magic[1] != 0 || type == kElementTypes.end()) {
    reject_idx(path, describe_foreign(magic));
  }

  Ints sizes(static_cast<std::uint8_t>(magic[3]));
  for (std::int64_t& size : sizes) {
    const std::string field = stream.read(sizeof(std::uint32_t));
    if (field.size() < sizeof(std::uint32_t)) reject_idx(path, "it is cut short in its header");
    size = big_endian_at<std::uint32_t>(field.data());
  }
  const std::optional<std::uint64_t> expected = claimed_bytes(sizes, type->size);
  if (!expected) {
    reject_idx(path, fmt::format("its header claims the impossible shape {}", to_string(sizes)));
  }

  const std::uint64_t file_size = InputFile(path).size();
  if (*expected > file_size * (is_packed ? kMostDeflated : 1)) {
    reject_idx(path,
               fmt::format("it is cut short: the shape {} needs {} bytes, but the file has {}",
                           to_string(sizes), *expected, file_size));
  }
  // The bytes are held beside the tensor.
  require_memory_for(path, 2 * *expected);
  const std::string data = stream.read(*expected);
  if (data.size() < *expected) {
    reject_idx(path, fmt::format("it is cut short: the shape {} needs {} bytes, but only {} follow",
                                 to_string(sizes), *expected, data.size()));
  }
  // Reading on to the end also makes zlib verify its checksum.
  if (!stream.read(1).empty()) {
    reject_idx(path, fmt::format("it is longer than the {} bytes of data that the shape {} needs",
                                 *expected, to_string(sizes)));
  }
  return Tensor(type->decode(data, sizes));
}

}  // namespace tideflow::io
