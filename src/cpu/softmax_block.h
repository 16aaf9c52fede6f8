// What the softmax kernels hand to their inner loop, which exists once per instruction set.
#pragma once

#include <cstdint>

namespace tideflow::cpu {

inline constexpr std::int64_t kSoftmaxBlockRows = 128;
/// Elements after the end of a working array, so that its last vector may be a whole one.
inline constexpr std::int64_t kSoftmaxSlack = 16;

template <class T>
struct SoftmaxBlock {
  /// [rows, classes], with at least one of each.
  const T* logits;
  std::int64_t rows;
  std::int64_t classes;
  /// Gets the probabilities, or their logarithms. It may be `logits`.
  T* out;
  bool logarithm = false;
  /// Get each row's largest logit and, with slack, its log(sum(exp(logits - peak))).
  T* peaks;
  T* log_sums;
  /// Room for two copies of the block, each with slack.
  T* scratch;
};

}  // namespace tideflow::cpu
