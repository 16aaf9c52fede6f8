#include "io/bundle_elements.h"

#include <array>
#include <utility>
#include <vector>

#include "io/bytes.h"
#include "io/masked_crc.h"
#include "io/npy_format.h"
#include "io/sorted_table.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

constexpr auto kBundleTypes = std::to_array<BundleType>({
    {1, "float32", float32, 'f', 4},
    {2, "float64", float64, 'f', 8},
    {3, "int32", int32, 'i', 4},
    {4, "uint8", uint8, 'u', 1},
    {5, "int16", int32, 'i', 2},
    {6, "int8", int32, 'i', 1},
    {7, "string", DType::string},
    {8, "complex64"},
    {9, "int64", int64, 'i', 8},
    {10, "bool", boolean, 'b', 1},
    {14, "bfloat16", float32, 'f', 2},
    {17, "uint16", int32, 'u', 2},
    {18, "complex128"},
    {19, "float16", float32, 'f', 2},
    {20, "resource"},
    {21, "variant"},
    {22, "uint32", int64, 'u', 4},
    {23, "uint64", int64, 'u', 8},
});
constexpr BundleType kOtherBundleType = {0, "a quantized or narrow type"};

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

const BundleType& bundle_type(std::int64_t number) {
  for (const BundleType& type : kBundleTypes) {
    if (type.number == number) return type;
  }
  return kOtherBundleType;
}

Array decode_bundle_elements(const BundleType& type, const Ints& sizes, std::string bytes,
                             std::uint32_t checksum) {
  if (type.dtype == DType::string) return decode_bundle_strings(sizes, bytes, checksum);
  if (claimed_bytes(sizes, type.size) != bytes.size()) {
    throw ValueError("its bytes do not fill its shape");
  }
  require_bundle_checksum(bytes, checksum);
  Array array({sizes, *type.dtype});
  if (type.name == "bfloat16") {
    // It is the upper half of a float32.
    const char* next = bytes.data();
    for (float& element : array.mutable_values<float>()) {
      element = std::bit_cast<float>(std::uint32_t{number_at<std::uint16_t>(next)} << 16U);
      next += type.size;
    }
  } else {
    const NpyHeader header{.spec = array.spec(), .kind = type.kind, .element_size = type.size};
    decode_npy_elements(header, std::move(bytes), array, 0, 1);
  }
  return array;
}

}  // namespace tideflow::io
