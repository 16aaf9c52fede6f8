// When it pays to move work out of a loop, and how much memory that may take. Passes that prepare
// a move and the pass that makes it must agree, so they all ask here.
#pragma once

#include <cstdint>

#include "compiler/open_loop.h"

namespace tideflow::compiler {

/// The size of a value of the body, stacked over all steps. A double, which cannot overflow.
double stack_bytes(const OpenLoop& loop, Value value);

/// How many bytes of further stacks a pass may give the loop.
double room_for_stacks(const OpenLoop& loop);

/// One step's product of [rows, depth] and [depth, columns].
struct ProductSize {
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
};

/// Of a matmul. The rows of a batch count together.
ProductSize size_of_product(const Graph& graph, const Node& matmul);

/// Whether a product by weights is better made for all steps at once than in the loop.
bool repays_moving(const ProductSize& size);
/// The same, if in the loop it could be part of another product.
bool repays_separating(const ProductSize& size);
/// Whether a product that is summed over the steps is better made once, with a longer depth.
bool repays_folding(const ProductSize& size);
/// Whether a product is made often enough to repay a copy of its weights.
bool repays_copying_weights(const ProductSize& size, std::int64_t steps);
/// Whether calling a kernel on a value like this costs about as much as the work itself.
bool is_small_step(const TensorSpec& spec);

}  // namespace tideflow::compiler
