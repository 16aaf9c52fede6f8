#include "io/bundle_elements.h"

#include <array>
#include <utility>
#include <vector>

#include "io/bytes.h"
#include "io/masked_crc.h"
#include "io/sorted_table.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

constexpr std::string_view kQuantized = "a quantized or narrow type";
constexpr auto kBundleTypeNames = std::to_array<std::string_view>(
    {"no type",    "float32",  "float64",   "int32",    "uint8",    "int16",
     "int8",       "string",   "complex64", "int64",    "bool",     kQuantized,
     kQuantized,   kQuantized, "bfloat16",  kQuantized, kQuantized, "uint16",
     "complex128", "float16",  "resource",  "variant",  "uint32",   "uint64"});

void require_bundle_checksum(std::string_view bytes, std::uint32_t checksum) {
  if (masked_crc(bytes) != checksum) throw ValueError("it does not match its checksum");
}

/// The lengths are varints, but the checksum takes them as 32-bit numbers.
Array decode_bundle_strings(const Ints& sizes, std::string_view bytes, std::uint32_t checksum) {
  std::vector<std::uint32_t> lengths;
  std::string checked;
  for (std::int64_t left = Shape(sizes).size(); left > 0; --left) {
    checked += bytes_of(lengths.emplace_back(take_varint(bytes)));
  }
  require_bundle_checksum(checked.append(bytes), checksum);
  take_bytes(bytes, sizeof(std::uint32_t));  // The checksum of the lengths alone.
  Array array({sizes, DType::string});
  auto length = lengths.begin();
  for (std::string& text : array.mutable_values<std::string>()) text = take_bytes(bytes, *length++);
  return array;
}

}  // namespace

StoredType bundle_type(std::int64_t number) {
  const bool is_known = number >= 0 && number < std::ssize(kBundleTypeNames);
  return stored_type(is_known ? kBundleTypeNames[number] : kQuantized);
}

Array decode_bundle_elements(const StoredType& type, const Ints& sizes, std::string bytes,
                             std::uint32_t checksum) {
  if (type.dtype == DType::string) return decode_bundle_strings(sizes, bytes, checksum);
  require_bundle_checksum(bytes, checksum);
  return decode_stored_numbers(type, sizes, std::move(bytes));
}

}  // namespace tideflow::io
