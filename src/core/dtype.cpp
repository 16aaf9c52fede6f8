#include "tideflow/core/dtype.h"

#include <array>

#include "core/dispatch.h"

namespace tideflow {
namespace {

// In the order of the enumerators.
constexpr std::array<std::string_view, 7> kNames = {"float32", "float64", "int32", "int64",
                                                    "uint8",   "bool",    "string"};

}  // namespace

std::string_view name_of(DType dtype) { return kNames.at(static_cast<std::size_t>(dtype)); }

DType dtype_named(std::string_view name) {
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (kNames[i] == name) return static_cast<DType>(i);
  }
  throw DTypeError(
      fmt::format("The dtype \"{}\" is not supported. Use float32, float64, int32, int64, uint8, "
                  "bool or string.",
                  name));
}

std::size_t size_of(DType dtype) {
  return dispatch(dtype, []<class T>() { return sizeof(T); });
}

}  // namespace tideflow
