#include "compiler/loop_costs.h"

#include <algorithm>

namespace tideflow::compiler {

double stack_bytes(const OpenLoop& loop, Value value) {
  const TensorSpec& spec = loop.body().spec(value);
  if (!spec.shape.is_known()) return 0;
  return static_cast<double>(spec.bytes()) * static_cast<double>(loop.steps());
}

double room_for_stacks(const OpenLoop& loop) {
  constexpr double kAlwaysAllowed = 4 << 20;
  // The gates of a cell are a few times as wide as the input and the output that it stacks.
  constexpr double kGrowth = 4;
  const Graph& body = loop.body();
  double stacked = 0;
  for (const Value value : loop.settings().split(body.parameters()).sliced) {
    stacked += stack_bytes(loop, value);
  }
  for (std::size_t i = loop.settings().carries; i < body.results().size(); ++i) {
    stacked += stack_bytes(loop, body.results()[i]);
  }
  return std::max(kAlwaysAllowed, kGrowth * stacked);
}

ProductSize size_of_product(const Graph& graph, const Node& matmul) {
  const Shape& result = graph.spec(matmul.outputs[0]).shape;
  const Shape& left = graph.spec(matmul.inputs[0]).shape;
  return {.rows = result.size() / std::max<std::int64_t>(result[-1], 1),
          .depth = left[matmul.attrs.flag("transpose_a") ? -2 : -1],
          .columns = result[-1]};
}

bool repays_moving(const ProductSize& size) {
  constexpr std::int64_t kRowsOfALargeProduct = 128;
  return size.rows < kRowsOfALargeProduct;
}

bool repays_separating(const ProductSize& size) {
  // With a register tile's worth of rows, packed weights run as fast in the loop as outside it and
  // need no stack, for as long as they fit in the second-level cache beside the others.
  constexpr std::int64_t kRowsOfATile = 6;
  constexpr std::int64_t kWeightsThatCrowdTheCache = 1 << 16;
  // With fewer rows, a step's time goes on loading the weights.
  constexpr std::int64_t kWeightsWorthAStack = 1 << 10;
  const bool fills_tile = size.rows >= kRowsOfATile;
  return repays_moving(size) && size.depth * size.columns >=
                                    (fills_tile ? kWeightsThatCrowdTheCache : kWeightsWorthAStack);
}

bool repays_folding(const ProductSize& size) {
  // From here on, adding to the total costs little beside the product.
  constexpr std::int64_t kDepthOfALargeProduct = 256;
  return size.depth < kDepthOfALargeProduct;
}

bool repays_copying_weights(const ProductSize& size, std::int64_t steps) {
  // Larger products gain nothing from being wider, and their copy would be felt.
  constexpr std::int64_t kMostWeights = 1 << 20;
  constexpr std::int64_t kLeastSteps = 4;
  return steps >= kLeastSteps && size.depth * size.columns <= kMostWeights;
}

bool is_small_step(const TensorSpec& spec) {
  constexpr std::int64_t kMostElements = 4096;
  return spec.shape.size() <= kMostElements;
}

}  // namespace tideflow::compiler
