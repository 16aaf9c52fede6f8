#include "tideflow/control/traced_block.h"

#include <utility>

#include "runtime/concrete.h"
#include "runtime/trace.h"

namespace tideflow {

struct TracedBlock::State {
  Nest results;
  Traced traced;
};

TracedBlock::TracedBlock(const std::function<Nest()>& body) {
  Trace trace;
  Nest results = body();
  Traced traced = finish_with_masks(trace, results);
  state_ = std::make_shared<const State>(State{std::move(results), std::move(traced)});
}

const Nest& TracedBlock::results() const { return state_->results; }

Nest TracedBlock::operator()() const {
  return with_tensors_and_masks(state_->results,
                                replay(state_->traced.graph, state_->traced.captures));
}

}  // namespace tideflow
