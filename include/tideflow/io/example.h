// TensorFlow's `Example` message, the usual content of a TFRecord: named lists without shapes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tideflow/runtime/nest.h"

namespace tideflow::io {

using Feature = std::variant<std::monostate, std::vector<std::string>, std::vector<float>,
                             std::vector<std::int64_t>>;
using Example = std::map<std::string, Feature>;

std::string encode_example(const Example& example);
/// Throws ValueError if the bytes are not an `Example`.
Example decode_example(std::string_view bytes);

/// A feature that has as many values as `shape`. Dtypes are float32, int64 and string.
struct FixedLenFeature {
  Shape shape{};
  DType dtype = float32;
  /// Without it, the feature is required.
  Tensor default_value{};
};

/// Any number of blocks of `shape`, as [blocks, ...]. A batch is padded to its longest.
struct FixedLenSequenceFeature {
  Shape shape{};
  DType dtype = float32;
  /// A scalar. By default, 0 or "".
  Tensor padding_value{};
};

/// Any number of values, as a list of a sparse tensor's indices, values and dense shape.
struct VarLenFeature {
  DType dtype = float32;
};

using FeatureSpec = std::variant<FixedLenFeature, FixedLenSequenceFeature, VarLenFeature>;

/// Parses a string scalar, or a vector as a batch, into a dict with the keys of `features`. Throws
/// ValueError, naming the feature, if one is missing or has another type or number of values.
Nest parse_example(const Tensor& serialized, const std::map<std::string, FeatureSpec>& features);

/// The dense form of a sparse tensor: `values[i]` at `indices[i]`, and elsewhere `default_value`,
/// or 0 or "". Throws IndexError for an index outside `dense_shape`.
Tensor sparse_to_dense(const Tensor& indices, const Tensor& values, const Tensor& dense_shape,
                       const Tensor& default_value = {});

}  // namespace tideflow::io
