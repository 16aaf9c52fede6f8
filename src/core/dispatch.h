// From a dtype known at run time to code written for its element type:
//   dispatch(dtype, [&]<class T>() { ... });
#pragma once

#include <cstdint>
#include <string>

#include "core/format.h"
#include "tideflow/core/dtype.h"
#include "tideflow/core/error.h"

namespace tideflow {

template <class F>
decltype(auto) dispatch_floating(DType dtype, F&& function) {
  if (dtype == float32) return function.template operator()<float>();
  if (dtype == float64) return function.template operator()<double>();
  throw DTypeError(fmt::format("{} is not supported.", dtype));
}

template <class F>
decltype(auto) dispatch_numeric(DType dtype, F&& function) {
  if (dtype == int32) return function.template operator()<std::int32_t>();
  if (dtype == int64) return function.template operator()<std::int64_t>();
  if (dtype == uint8) return function.template operator()<std::uint8_t>();
  return dispatch_floating(dtype, function);
}

/// Numbers and bool: every dtype that can be copied as bytes.
template <class F>
decltype(auto) dispatch_plain(DType dtype, F&& function) {
  if (dtype == boolean) return function.template operator()<bool>();
  return dispatch_numeric(dtype, function);
}

template <class F>
decltype(auto) dispatch(DType dtype, F&& function) {
  if (dtype == DType::string) return function.template operator()<std::string>();
  return dispatch_plain(dtype, function);
}

}  // namespace tideflow
