#include "tideflow/io/safetensors.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>
#include <vector>

#include "core/format.h"
#include "io/bytes.h"
#include "io/limits.h"
#include "io/stored_numbers.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kMetadataKey = "__metadata__";
constexpr std::uint64_t kLengthSize = sizeof(std::uint64_t);
constexpr std::uint64_t kMaxHeaderSize = 100'000'000;

struct Code {
  /// Of the `StoredType`.
  std::string_view type;
  std::string_view text;
};
constexpr auto kCodes = std::to_array<Code>({
    {"float32", "F32"},
    {"float64", "F64"},
    {"float16", "F16"},
    {"bfloat16", "BF16"},
    {"int8", "I8"},
    {"int16", "I16"},
    {"int32", "I32"},
    {"int64", "I64"},
    {"uint8", "U8"},
    {"uint16", "U16"},
    {"uint32", "U32"},
    {"uint64", "U64"},
    {"bool", "BOOL"},
});
constexpr auto kLackingCodes = std::to_array<std::string_view>({"F8_E4M3", "F8_E5M2", "C64"});

[[noreturn]] void reject_safetensors(const Path& path, std::string_view cause) {
  throw DataLossError(fmt::format("Cannot read \"{}\" as safetensors: {}.", path.string(), cause));
}

std::string_view code_of(const std::string& name, DType dtype) {
  for (const Code& code : kCodes) {
    if (code.type == name_of(dtype)) return code.text;
  }
  throw DTypeError(fmt::format("Cannot save \"{}\": safetensors has no dtype {}.", name, dtype));
}

StoredType type_of_code(const Path& path, const std::string& name, const std::string& text) {
  for (const Code& code : kCodes) {
    if (code.text == text) return stored_type(code.type);
  }
  if (std::find(kLackingCodes.begin(), kLackingCodes.end(), text) == kLackingCodes.end()) {
    reject_safetensors(path, fmt::format("\"{}\" has an unknown dtype", name));
  }
  throw DTypeError(fmt::format("\"{}\" in \"{}\" has the dtype {}, which Tideflow lacks.", name,
                               path.string(), text));
}

std::string read_header(const InputFile& file) {
  if (file.size() <= kLengthSize)
    reject_safetensors(file.path(), "it is cut short before its header");
  std::uint64_t length = 0;
  char first = 0;
  file.read(0, &length, sizeof length);
  file.read(kLengthSize, &first, 1);
  if (first != '{' || length > kMaxHeaderSize) {
    reject_safetensors(file.path(),
                       "it does not start with a header, so it is damaged or of another format");
  }
  if (length > file.size() - kLengthSize)
    reject_safetensors(file.path(), "it is cut short in its header");
  std::string header(length, '\0');
  file.read(kLengthSize, header.data(), header.size());
  return header;
}

/// The parser alone would let a later entry replace an earlier one. This is a pass of its own,
/// which keeps nothing, because with a callback it takes quadratic time for what it keeps.
void require_distinct_tensors(const Path& path, const std::string& text) {
  std::set<std::string> names;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (event == Json::parse_event_t::key && depth == 1 &&
        !names.insert(parsed.get<std::string>()).second) {
      reject_safetensors(path, fmt::format("it names {} twice", parsed.dump()));
    }
    return depth == 0;
  };
  std::ignore = Json::parse(text, check, /*allow_exceptions=*/false);
}

Json parse_header(const Path& path, const std::string& text) {
  if (is_too_deep(text)) reject_safetensors(path, "its header is nested too deeply");
  require_distinct_tensors(path, text);
  Json header = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  // The parser stops at a zero byte.
  if (!header.is_object() || text.find('\0') != std::string::npos) {
    reject_safetensors(path, "its header is damaged");
  }
  return header;
}

/// Nothing unless `entry[key]` is a list of integers that are not negative.
std::optional<Ints> sizes_at(const Json& entry, const char* key) {
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array()) return std::nullopt;
  Ints sizes;
  for (const Json& size : *list) {
    if (!size.is_number_unsigned() || size.get<std::int64_t>() < 0) return std::nullopt;
    sizes.push_back(size.get<std::int64_t>());
  }
  return sizes;
}

struct Entry {
  TensorSpec spec;
  std::string_view type;
  std::uint64_t begin;
  std::uint64_t end;
};

Entry parse_entry(const Path& path, const std::string& name, const Json& entry) {
  const std::optional<Ints> sizes = sizes_at(entry, "shape");
  const std::optional<Ints> range = sizes_at(entry, "data_offsets");
  const auto code = entry.find("dtype");
  if (!sizes || !range || range->size() != 2 || code == entry.end() || !code->is_string()) {
    reject_safetensors(path,
                       fmt::format("\"{}\" lacks a valid dtype, shape or data_offsets", name));
  }
  const StoredType type = type_of_code(path, name, code->get<std::string>());
  const auto begin = static_cast<std::uint64_t>(range->front());
  const auto end = static_cast<std::uint64_t>(range->back());
  if (end < begin || claimed_bytes(*sizes, type.size) != end - begin) {
    reject_safetensors(path, fmt::format("\"{}\" is {}{}, which does not fit its bytes {} to {}",
                                         name, type.name, to_string(*sizes), begin, end));
  }
  return {{*sizes, *type.dtype}, type.name, begin, end};
}

Metadata parse_metadata(const Path& path, const Json& entries) {
  if (entries.is_null()) return {};
  const auto is_string = [](const Json& value) { return value.is_string(); };
  if (!entries.is_object() || !std::all_of(entries.begin(), entries.end(), is_string)) {
    reject_safetensors(path, "its metadata is not a map of strings");
  }
  return entries.get<Metadata>();
}

std::string header_text(const Path& path, const Json& entries) {
  std::string header;
  try {
    header = entries.dump();
  } catch (const Json::type_error&) {
    throw ValueError(
        fmt::format("Cannot save \"{}\": names and metadata must be UTF-8.", path.string()));
  }
  header.append((kLengthSize - header.size() % kLengthSize) % kLengthSize, ' ');
  if (header.size() > kMaxHeaderSize) {
    throw ValueError(fmt::format("Cannot save \"{}\": its header exceeds 100 MB.", path.string()));
  }
  return header;
}

}  // namespace

void write_safetensors(const Path& path, const std::map<std::string, Array>& arrays,
                       const Metadata& metadata) {
  write_safetensors(path, arrays, metadata, nullptr);
}

void write_safetensors(const Path& path, const std::map<std::string, Array>& arrays,
                       const Metadata& draft, const std::function<Metadata()>& complete) {
  // With the widest elements first, each tensor is aligned for a reader that maps the file.
  std::vector<std::pair<std::string, Array>> ordered(arrays.begin(), arrays.end());
  std::stable_sort(ordered.begin(), ordered.end(), [](const auto& a, const auto& b) {
    return size_of(a.second.dtype()) > size_of(b.second.dtype());
  });
  Json entries = Json::object();
  if (!draft.empty()) entries[std::string(kMetadataKey)] = draft;
  std::uint64_t offset = 0;
  for (const auto& [name, array] : ordered) {
    if (name == kMetadataKey || !array.defined()) {
      throw ValueError(fmt::format("Cannot save \"{}\": {}.", name,
                                   array.defined() ? "that name is reserved" : "it is undefined"));
    }
    const std::uint64_t end = offset + array.spec().bytes();
    entries[name] = {{"dtype", code_of(name, array.dtype())},
                     {"shape", array.shape().sizes()},
                     {"data_offsets", {offset, end}}};
    offset = end;
  }
  const std::string header = header_text(path, entries);
  const std::uint64_t length = header.size();
  write_atomically(path, [&](OutputFile& file) {
    file.write(bytes_of(length));
    file.write(header);
    for (const auto& [name, array] : ordered) file.write(bytes_of(array));
    if (!complete) return;
    entries[std::string(kMetadataKey)] = complete();
    const std::string final_header = header_text(path, entries);
    if (final_header.size() != length)
      throw ValueError("The metadata is not as long as its draft.");
    file.overwrite(kLengthSize, final_header);
  });
}

SafetensorsReader::SafetensorsReader(Path path) : file_(std::move(path)) {
  const std::string text = read_header(file_);
  const Json header = parse_header(file_.path(), text);
  const std::uint64_t data_start = kLengthSize + text.size();
  std::vector<std::tuple<std::uint64_t, std::uint64_t, std::string>> ranges;
  for (const auto& [name, value] : header.get_ref<const Json::object_t&>()) {
    if (name == kMetadataKey) {
      metadata_ = parse_metadata(file_.path(), value);
      continue;
    }
    Entry entry = parse_entry(file_.path(), name, value);
    specs_.emplace(name, std::move(entry.spec));
    places_.emplace(name, Place{data_start + entry.begin, entry.type});
    ranges.emplace_back(entry.begin, entry.end, name);
  }

  std::sort(ranges.begin(), ranges.end());
  std::uint64_t covered = 0;
  for (const auto& [begin, end, name] : ranges) {
    if (begin != covered) {
      reject_safetensors(file_.path(),
                         fmt::format("\"{}\" overlaps another tensor or follows a gap", name));
    }
    covered = end;
  }
  if (const std::uint64_t present = file_.size() - data_start; present != covered) {
    reject_safetensors(file_.path(),
                       fmt::format("it is {}: its header lists {} bytes of data, but {} follow",
                                   present < covered ? "cut short" : "too long", covered, present));
  }
}

Array SafetensorsReader::read(const std::string& name) const {
  const auto spec = specs_.find(name);
  if (spec == specs_.end()) {
    throw ValueError(fmt::format("\"{}\" holds no tensor \"{}\".", path().string(), name));
  }
  const auto& [offset, stored_as] = places_.at(name);
  require_memory_for(path(), spec->second.bytes());
  if (stored_as != name_of(spec->second.dtype)) {
    const StoredType type = stored_type(stored_as);
    std::string bytes(spec->second.shape.size() * type.size, '\0');
    file_.read(offset, bytes.data(), bytes.size());
    try {
      return decode_stored_numbers(type, spec->second.shape.sizes(), std::move(bytes));
    } catch (const ValueError& error) {
      reject_safetensors(path(), fmt::format("\"{}\" cannot be read, as {}", name, error.what()));
    }
  }
  Array array(spec->second);
  file_.read(offset, array.mutable_data(), array.spec().bytes());
  if (array.dtype() == boolean &&
      bytes_of(array).find_first_not_of(std::string_view("\0\1", 2)) != std::string_view::npos) {
    reject_safetensors(path(), fmt::format("\"{}\" holds a bool that is neither 0 nor 1", name));
  }
  return array;
}

}  // namespace tideflow::io
