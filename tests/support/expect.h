// Expectations and constants that all tests share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "tideflow/core/error.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow::testing {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
inline constexpr std::int64_t kLargestInt64 = std::numeric_limits<std::int64_t>::max();

/// Whether the elements, of any dtype but string, are `expected` in row-major order, each within
/// `tolerance * max(1, |expected|)`. A NaN or an infinity matches only itself.
::testing::AssertionResult has_values(const Tensor& actual, const std::vector<double>& expected,
                                      double tolerance = 1e-6);
/// The same against a tensor, whose shape and dtype must match too.
::testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected,
                                    double tolerance = 1e-6);

::testing::AssertionResult has_words(std::string_view text,
                                     std::initializer_list<std::string_view> words);

/// Whether `action` throws an `E` whose message has all of `words`.
template <class E>
::testing::AssertionResult throws(const std::function<void()>& action,
                                  std::initializer_list<std::string_view> words) {
  try {
    action();
  } catch (const E& error) {
    return has_words(error.what(), words);
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

/// Collects warnings while it lives.
class CapturedWarnings {
 public:
  CapturedWarnings();
  ~CapturedWarnings();
  CapturedWarnings(const CapturedWarnings&) = delete;
  CapturedWarnings& operator=(const CapturedWarnings&) = delete;

  const std::vector<std::string>& messages() const { return messages_; }

 private:
  std::vector<std::string> messages_;
  WarningHandler previous_;
};

}  // namespace tideflow::testing
