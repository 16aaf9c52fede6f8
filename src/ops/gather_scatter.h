// The pair of ops behind all access by index: each is the other's gradient.
#pragma once

#include <cstdint>
#include <string_view>

#include "ops/definition.h"

namespace tideflow {

/// How indices address a table.
struct Addressing {
  /// The table's first indexed axis.
  std::int64_t axis = 0;
  /// How many leading axes the table and the indices share; at most `axis`.
  std::int64_t batch_dims = 0;
  /// Whether the indices' last axis holds coordinates into several axes of the table.
  bool coordinates = false;
  /// Whether a negative index reads zeros and writes nothing, instead of being an error.
  bool drop_negative = false;
};

/// How a scatter joins an update with the value in its place.
enum class Combine : std::uint8_t { update, add, subtract, max, min };

/// (table, indices, updates) {`scatter_attrs`}. The kernel can overwrite the table.
extern const OpDef kScatter;
OpAttrs scatter_attrs(const Addressing& addressing, Combine combine);

Tensor gather_at(const Tensor& table, const Tensor& indices, const Addressing& addressing);
Tensor scatter_at(const Tensor& table, const Tensor& indices, const Tensor& updates,
                  const Addressing& addressing, Combine combine);

/// `indices` as int64, with negative ones counted from the end of an axis of this size. Throws
/// IndexError, naming `axis`, for one outside [-size, size).
Tensor wrap_indices(const Tensor& indices, const Dim& size, std::int64_t axis);

/// `where(mask)`, for a bool mask that must match the axes of `shape` from `axis` on.
Tensor mask_coordinates(const Tensor& mask, const Dims& shape, int axis);

/// For each element of a vector, the int64 position at which its value first appears.
Tensor first_occurrences(const Tensor& vector);

}  // namespace tideflow
