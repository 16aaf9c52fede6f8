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
  const Nest returned = body();
  // An array may make its tensor when it is asked, which it cannot do after the trace.
  const Tensors flat = returned.flatten();
  Nest results = returned.with_tensors(flat);
  Traced traced = trace.finish(followed_by_masks(flat, results));
  state_ = std::make_shared<const State>(State{std::move(results), std::move(traced)});
}

const Nest& TracedBlock::results() const { return state_->results; }

Nest TracedBlock::operator()() const {
  return with_tensors_and_masks(state_->results,
                                replay(state_->traced.graph, state_->traced.captures));
}

}  // namespace tideflow
