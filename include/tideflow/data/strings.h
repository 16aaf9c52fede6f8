// Ops on tensors of strings, which are bytes. They run on the host, in compiled functions and in
// `Dataset::map` too, and throw DTypeError for any other dtype.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/runtime/tensor.h"

namespace tideflow::strings {

/// These two change ASCII letters only.
Tensor lower(const Tensor& text);
Tensor upper(const Tensor& text);
/// Without white space at either end.
Tensor strip(const Tensor& text);
/// In bytes, as int32.
Tensor length(const Tensor& text);

/// The patterns have RE2's syntax, and a bad one throws ValueError. `rewrite` may use `\1` to `\9`.
Tensor regex_replace(const Tensor& text, const std::string& pattern, const std::string& rewrite,
                     bool replace_global = true);
Tensor regex_full_match(const Tensor& text, const std::string& pattern);

/// Joins matching elements. The tensors have one shape, or are scalars.
Tensor join(const Tensors& parts, const std::string& separator = "");
/// Joins along an axis, or everything.
Tensor reduce_join(const Tensor& text, std::optional<std::int64_t> axis = {},
                   const std::string& separator = "");

/// The parts of each string, along a new last axis.
struct Parts {
  /// Padded with "" to the most parts that any string has.
  Tensor padded;
  /// How many each has, as int64.
  Tensor counts;
};
/// At each `separator`, or by default at each run of white space. A negative `maxsplit` sets no
/// limit.
Parts split(const Tensor& text, const std::string& separator = "", std::int64_t maxsplit = -1);
/// Into UTF-8 characters.
Parts characters(const Tensor& text);
/// The runs of each of these lengths in each row of `words`, joined by spaces. Any "" at the end
/// of a row is padding.
Parts ngrams(const Tensor& words, const Ints& lengths);

/// To float32, float64, int32 or int64. Throws ValueError, quoting it, for a string that is not
/// such a number.
Tensor to_number(const Tensor& text, DType dtype = float32);
/// Numbers or bools as text. Floats have `precision` decimals.
Tensor as_string(const Tensor& x, std::int64_t precision = 6);

/// An int64 in [0, num_buckets), the same as TensorFlow's and on every machine.
Tensor to_hash_bucket_fast(const Tensor& text, std::int64_t num_buckets);

}  // namespace tideflow::strings
