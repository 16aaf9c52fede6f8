#include "support/expect.h"

#include <algorithm>
#include <cmath>

namespace tideflow::testing {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

AssertionResult has_values(const Tensor& actual, const std::vector<double>& expected,
                           double tolerance) {
  if (!actual.defined()) return AssertionFailure() << "the tensor is undefined";
  const std::vector<double> values = actual.to_vector<double>();
  if (values.size() != expected.size()) {
    return AssertionFailure() << actual << " should have " << expected.size() << " elements";
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double got = values[i];
    const double want = expected[i];
    const bool matches = std::isfinite(want)
                             ? std::abs(got - want) <= tolerance * std::max(1.0, std::abs(want))
                             : got == want || (std::isnan(got) && std::isnan(want));
    if (!matches) {
      return AssertionFailure() << "element " << i << " is " << got << ", not " << want << ", in "
                                << actual;
    }
  }
  return AssertionSuccess();
}

AssertionResult is_close(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.defined() && actual.spec() != expected.spec()) {
    return AssertionFailure() << to_string(actual.spec()) << " should be "
                              << to_string(expected.spec());
  }
  return has_values(actual, expected.to_vector<double>(), tolerance);
}

AssertionResult has_words(std::string_view text, std::initializer_list<std::string_view> words) {
  for (const std::string_view word : words) {
    if (text.find(word) == std::string_view::npos) {
      return AssertionFailure() << '"' << word << "\" is missing from: " << text;
    }
  }
  return AssertionSuccess();
}

CapturedWarnings::CapturedWarnings()
    : previous_(set_warning_handler(
          [this](const std::string& message) { messages_.push_back(message); })) {}

CapturedWarnings::~CapturedWarnings() { set_warning_handler(previous_); }

}  // namespace tideflow::testing
