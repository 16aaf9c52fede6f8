// One target for each parser. A target adds the checksums that its format wants, so that a changed
// byte reaches what lies behind them, and then reads through the public API where it can.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.h"
#include "tideflow/core/error.h"

namespace tideflow::testing {

using Inputs = std::vector<std::string>;

struct FuzzTarget {
  std::string_view name;
  /// It may return or throw a Tideflow `Error`. Anything else is a fault.
  void (*read)(std::string_view input);
  /// Sound inputs, from which the fuzzer starts.
  Inputs (*seeds)();
};
using FuzzTargets = std::vector<FuzzTarget>;

FuzzTargets data_targets();
FuzzTargets checkpoint_targets();
FuzzTargets model_targets();

inline FuzzTargets fuzz_targets() {
  FuzzTargets all;
  for (const FuzzTargets& some : {data_targets(), checkpoint_targets(), model_targets()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

/// Where targets put their files.
inline const TemporaryFolder& scratch() {
  static const TemporaryFolder folder;
  return folder;
}

/// Tries each way to read one input. Unless one succeeds, the last error is thrown.
template <class... Read>
void read_in_each_way(const Read&... read) {
  std::size_t failures = 0;
  const auto attempt = [&](const auto& way) {
    try {
      way();
    } catch (const Error&) {
      if (++failures == sizeof...(read)) throw;
    }
  };
  (attempt(read), ...);
}

}  // namespace tideflow::testing
