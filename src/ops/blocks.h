// Reading and replacing a strided block of a tensor.
#pragma once

#include "ops/definition.h"

namespace tideflow {

/// Along each axis, the `size` positions from `begin` in steps of `step`.
struct Block {
  /// All of a tensor of this shape.
  static Block whole(const Dims& shape);

  OpAttrs attrs() const { return {{"begin", begin}, {"size", size}, {"step", step}}; }

  Dims begin;
  Dims size;
  Dims step;
};

extern const OpDef kSlice;
/// (x, value) {begin, size, step}: x with that block replaced. The kernel can overwrite x.
extern const OpDef kUpdateSlice;

/// Throws IndexError unless the block lies inside `x`.
Tensor take_block(const Tensor& x, const Block& block);
/// `x` with that block replaced by `value`.
Tensor put_block(const Tensor& x, const Block& block, const Tensor& value);

}  // namespace tideflow
