#include "compiler/loop_costs.h"

#include <algorithm>
#include <cstdlib>

namespace tideflow::compiler {
namespace {
std::int64_t knob(const char* name, std::int64_t value) {
  const char* text = std::getenv(name);
  return text ? std::atoll(text) : value;
}
}  // namespace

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

bool repays_moving(const ProductSize& size) { return size.rows < knob("K_LARGE", 128); }

bool repays_separating(const ProductSize& size) {
  if (!repays_moving(size)) return false;
  if (size.rows < knob("K_FEW", 6)) return size.depth * size.columns >= knob("K_AREA", 1024);
  return std::min(size.depth, size.columns) >= knob("K_DEEP", 48);
}

bool repays_folding(const ProductSize& size) { return size.depth < knob("K_FOLD", 256); }

bool repays_copying_weights(const ProductSize& size, std::int64_t steps) {
  // Larger products gain nothing from being wider, and their copy would be felt.
  constexpr std::int64_t kMostWeights = 1 << 20;
  constexpr std::int64_t kLeastSteps = 4;
  return steps >= kLeastSteps && size.depth * size.columns <= kMostWeights;
}

bool is_small_step(const TensorSpec& spec) { return spec.shape.size() <= knob("K_SMALL", 4096); }

}  // namespace tideflow::compiler
