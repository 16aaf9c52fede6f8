#include "io/tensor_bundle.h"

#include <algorithm>
#include <cstring>
#include <tuple>
#include <utility>

#include "core/format.h"
#include "io/bundle_elements.h"
#include "io/bytes.h"
#include "io/limits.h"
#include "io/proto_message.h"
#include "io/sorted_table.h"
#include "io/tensor_encoding.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

// The field numbers of tensor_bundle.proto, versions.proto and tensor_slice.proto.
namespace bundle_header {
constexpr std::uint32_t kShards = 1, kEndianness = 2, kVersion = 3, kOldestReader = 2;
}
namespace bundle_entry {
constexpr std::uint32_t kDType = 1, kShape = 2, kShard = 3, kOffset = 4, kSize = 5, kChecksum = 6,
                        kSlices = 7;
}
namespace bundle_slice {
constexpr std::uint32_t kExtents = 1, kStart = 1, kLength = 2;
}

constexpr std::int64_t kBundleVersion = 1;
constexpr std::int64_t kWholeAxis = -1;

[[noreturn]] void reject_bundle(const Path& file, std::string_view cause) {
  throw DataLossError(
      fmt::format("Cannot read \"{}\" of a TensorFlow checkpoint: {}.", file.string(), cause));
}

/// In the code whose bytes sort as the numbers do: as many one bits as there are bytes lead it.
std::string ordered_code(std::int64_t number) {
  int length = 1;
  while (length < 8 && (number >> (7 * length - 1)) > 0) ++length;
  const auto lead = ((std::uint64_t{1} << length) - 1) << (7 * length);
  const std::uint64_t code = static_cast<std::uint64_t>(number) ^ lead;
  const std::string_view bytes = bytes_of(code).substr(0, length);
  return {bytes.rbegin(), bytes.rend()};
}

/// How the keys of a partitioned variable's slices start. Each axis adds its start and its length.
std::string slice_key_start(std::string_view name, std::size_t rank) {
  std::string key(1, '\0');
  for (const char byte : name) {
    key += byte;
    if (byte == '\0' || byte == '\xff') key += static_cast<char>(~byte);
  }
  key += {'\0', '\1'};
  return rank == 0 ? key + '\0' : key + '\1' + static_cast<char>(rank);
}

void copy_into_whole(const Array& part, const Ints& begin, Array& whole) {
  const int rank = whole.shape().rank();
  const std::int64_t width = rank == 0 ? 1 : part.shape()[-1];
  const auto element = static_cast<std::int64_t>(size_of(whole.dtype()));
  for (std::int64_t from = 0; from < part.size(); from += width) {
    std::int64_t to = 0;
    std::int64_t stride = 1;
    for (std::int64_t axis = rank - 1, rest = from; axis >= 0; --axis) {
      to += (begin[axis] + rest % part.shape()[axis]) * stride;
      rest /= part.shape()[axis];
      stride *= whole.shape()[axis];
    }
    if (whole.dtype() == DType::string) {
      std::copy_n(&part.values<std::string>()[from], width,
                  &whole.mutable_values<std::string>()[to]);
    } else {
      std::memcpy(static_cast<char*>(whole.mutable_data()) + to * element,
                  static_cast<const char*>(part.data()) + from * element, width * element);
    }
  }
}

/// Whether the parts hold each element once.
template <class Part>
bool tile_exactly(const std::vector<Part>& parts, const Shape& shape) {
  std::int64_t elements = 0;
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const std::int64_t begin = part->begin[axis];
      if (begin < 0 || part->sizes[axis] < 0 || part->sizes[axis] > shape[axis] - begin)
        return false;
    }
    const auto overlaps = [&](const Part& other) {
      for (int axis = 0; axis < shape.rank(); ++axis) {
        const std::int64_t end =
            std::min(part->begin[axis] + part->sizes[axis], other.begin[axis] + other.sizes[axis]);
        if (std::max(part->begin[axis], other.begin[axis]) >= end) return false;
      }
      return true;
    };
    if (std::any_of(parts.begin(), part, overlaps)) return false;
    elements += Shape(part->sizes).size();
  }
  return elements == shape.size();
}

}  // namespace

Path bundle_index_path(const Path& prefix) { return prefix.string() + ".index"; }

TensorBundle::TensorBundle(Path prefix) : prefix_(std::move(prefix)) {
  const Path index = bundle_index_path(prefix_);
  try {
    const std::map<std::string, std::string> table = parse_sorted_table(read_file(index));
    if (!table.contains("")) throw ValueError("it has no header");
    const ProtoMessage header(table.at(""));
    if (header.number(bundle_header::kEndianness) != 0) {
      throw ValueError("it was written on a big-endian machine");
    }
    if (header.message(bundle_header::kVersion).number(bundle_header::kOldestReader) >
        kBundleVersion) {
      throw ValueError("its format is newer than the one that Tideflow reads");
    }
    shards_ = header.number(bundle_header::kShards);
    for (const auto& [key, entry] : table) {
      const bool is_slice = key.starts_with('\0');
      if (!key.empty() && !is_slice) add_tensor(key, table);
    }
    require_separate_parts();
  } catch (const ValueError& error) {
    reject_bundle(index, error.what());
  }
}

void TensorBundle::add_tensor(const std::string& key,
                              const std::map<std::string, std::string>& table) {
  using namespace bundle_entry;
  const auto part_at = [](const ProtoMessage& entry, Ints begin, Ints sizes) {
    return Part{std::move(begin),
                std::move(sizes),
                entry.number(kShard),
                static_cast<std::uint64_t>(entry.number(kOffset)),
                static_cast<std::uint64_t>(entry.number(kSize)),
                static_cast<std::uint32_t>(entry.number(kChecksum))};
  };
  const ProtoMessage entry(table.at(key));
  const Ints sizes = decode_shape_proto(entry.message(kShape));
  if (!claimed_bytes(sizes, 1)) throw ValueError(fmt::format("\"{}\" has no valid shape", key));

  Layout layout{.dtype = entry.number(kDType)};
  for (const ProtoMessage& slice : entry.messages(kSlices)) {
    const std::vector<ProtoMessage> extents = slice.messages(bundle_slice::kExtents);
    std::string slice_key = slice_key_start(key, sizes.size());
    Ints begin(sizes.size());
    Ints lengths = sizes;
    for (std::size_t axis = 0; axis < std::min(sizes.size(), extents.size()); ++axis) {
      const std::int64_t length =
          extents[axis].find_number(bundle_slice::kLength).value_or(kWholeAxis);
      begin[axis] = extents[axis].number(bundle_slice::kStart);
      if (length != kWholeAxis) lengths[axis] = length;
      slice_key += ordered_code(begin[axis]) + ordered_code(length);
    }
    const auto found = table.find(slice_key);
    if (found == table.end()) throw ValueError(fmt::format("it lacks a part of \"{}\"", key));
    layout.parts.push_back(part_at(ProtoMessage(found->second), begin, lengths));
  }
  if (layout.parts.empty()) layout.parts.push_back(part_at(entry, Ints(sizes.size()), sizes));

  const StoredType type = bundle_type(layout.dtype);
  tensors_.emplace(key, Description{sizes, type.dtype, std::string(type.name)});
  layouts_.emplace(key, std::move(layout));
}

/// Otherwise a small file could give the same bytes any number of times.
void TensorBundle::require_separate_parts() const {
  std::vector<std::tuple<std::int64_t, std::uint64_t, std::uint64_t>> ranges;
  for (const auto& [key, layout] : layouts_) {
    for (const Part& part : layout.parts) {
      if (part.bytes > 0) ranges.emplace_back(part.shard, part.offset, part.bytes);
    }
  }
  std::ranges::sort(ranges);
  const auto overlap = [](const auto& first, const auto& second) {
    const auto& [shard, offset, bytes] = first;
    return std::get<0>(second) == shard && std::get<1>(second) - offset < bytes;
  };
  if (std::ranges::adjacent_find(ranges, overlap) != ranges.end()) {
    throw ValueError("it is damaged: two tensors have the same bytes");
  }
}

Array TensorBundle::read(const std::string& key) const {
  const auto found = tensors_.find(key);
  if (found == tensors_.end()) {
    throw NotFoundError(fmt::format("\"{}\" holds no tensor \"{}\".", prefix_.string(), key));
  }
  const auto& [shape, dtype, stored_as] = found->second;
  if (!dtype) {
    throw DTypeError(fmt::format("\"{}\" in \"{}\" is of {}, which Tideflow lacks.", key,
                                 prefix_.string(), stored_as));
  }
  const std::vector<Part>& parts = layouts_.at(key).parts;
  if (!tile_exactly(parts, shape)) {
    reject_bundle(bundle_index_path(prefix_),
                  fmt::format("the saved parts of \"{}\" do not make up its shape {}", key, shape));
  }
  // They are read first, so that no more is allocated than the files hold.
  Arrays values;
  for (const Part& part : parts) values.push_back(read_part(key, part));
  if (values.size() == 1) return values.front();
  Array whole({shape, *dtype});
  for (std::size_t i = 0; i < parts.size(); ++i) copy_into_whole(values[i], parts[i].begin, whole);
  return whole;
}

Array TensorBundle::read_part(const std::string& key, const Part& part) const {
  const InputFile file(
      fmt::format("{}.data-{:05}-of-{:05}", prefix_.string(), part.shard, shards_));
  if (part.offset > file.size() || part.bytes > file.size() - part.offset) {
    reject_bundle(file.path(), fmt::format("it is cut short before the end of \"{}\"", key));
  }
  require_memory_for(file.path(), part.bytes);
  std::string bytes(part.bytes, '\0');
  file.read(part.offset, bytes.data(), bytes.size());
  try {
    return decode_bundle_elements(bundle_type(layouts_.at(key).dtype), part.sizes, std::move(bytes),
                                  part.checksum);
  } catch (const ValueError& error) {
    reject_bundle(file.path(), fmt::format("\"{}\" cannot be read, as {}", key, error.what()));
  }
}

}  // namespace tideflow::io
