#include "io/stored_numbers.h"

#include <algorithm>
#include <array>
#include <utility>

#include "io/bytes.h"
#include "io/npy_format.h"
#include "tideflow/core/error.h"

namespace tideflow::io {
namespace {

constexpr auto kStoredTypes = std::to_array<StoredType>({
    {"bool", boolean, 'b', 1},
    {"uint8", uint8, 'u', 1},
    {"uint16", int32, 'u', 2},
    {"uint32", int64, 'u', 4},
    {"uint64", int64, 'u', 8},
    {"int8", int32, 'i', 1},
    {"int16", int32, 'i', 2},
    {"int32", int32, 'i', 4},
    {"int64", int64, 'i', 8},
    {"bfloat16", float32, 'f', 2},
    {"float16", float32, 'f', 2},
    {"float32", float32, 'f', 4},
    {"float64", float64, 'f', 8},
    {"string", DType::string},
});

}  // namespace

StoredType stored_type(std::string_view name) {
  const auto* found = std::ranges::find(kStoredTypes, name, &StoredType::name);
  return found != kStoredTypes.end() ? *found : StoredType{name};
}

Array decode_stored_numbers(const StoredType& type, const Ints& sizes, std::string bytes) {
  if (claimed_bytes(sizes, type.size) != bytes.size()) {
    throw ValueError("its bytes do not fill its shape");
  }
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
