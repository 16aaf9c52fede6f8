// Running a cell on its own outputs.
#include <algorithm>

#include "nn/recurrent.h"
#include "runtime/apply.h"
#include "tideflow/control/loops.h"
#include "tideflow/nn/rnn.h"

namespace tideflow {
namespace {

void require_same_input(const Nest& first, const Nest& next) {
  const Tensors before = first.flatten();
  const Tensors after = next.flatten();
  const auto fits = [](const Tensor& a, const Tensor& b) {
    return a.dtype() == b.dtype() && a.shape().is_compatible_with(b.shape());
  };
  if (std::equal(before.begin(), before.end(), after.begin(), after.end(), fits)) return;
  fail<ShapeError>("feed_back",
                   "the first input is {}, but the next would be {}. Give a `next_input` that "
                   "makes an input of an output.",
                   to_string(first), to_string(next));
}

}  // namespace

CellResult feed_back(Cell& cell, const Nest& first_input, const Dim& steps,
                     const FeedBackOptions& options) {
  const Dim batch = batch_size_of(first_input, "feed_back");
  cell.build_own_weights(InputSpecs::of(first_input));
  const Nest state = options.initial_state.is_none() ? cell.initial_state(batch, cell.dtype())
                                                     : cell.fit_state(options.initial_state, batch);

  const CallArguments arguments{.training = options.training};
  const auto step = [&](const Nest& carried, const Nest& /*none*/) {
    const CellResult next = cell(carried.at("input"), carried.at("state"), arguments);
    const Nest input = options.next_input ? options.next_input(next.output) : next.output;
    require_same_input(first_input, input);
    return Recurred{Nest::dict({{"input", input}, {"state", next.state}}), next.output};
  };
  const SequenceScope sequence(cell, arguments);
  const Recurred all =
      recur(step, Nest::dict({{"input", first_input}, {"state", state}}), {}, {.steps = steps});
  return {all.outputs, all.state.at("state")};
}

}  // namespace tideflow
