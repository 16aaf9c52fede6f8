#pragma once

#include <functional>
#include <memory>

#include "tideflow/runtime/nest.h"

namespace tideflow {

/// Code that has run once, on its own, and whose ops have yet to join the function being traced.
/// It lets a caller see what a branch or a loop body gives before building the branch or the loop.
class TracedBlock {
 public:
  /// `body` may use the tensors of the present trace.
  explicit TracedBlock(const std::function<Nest()>& body);

  /// What the body returned. Only the structure and the specs are of use.
  const Nest& results() const;
  /// Calls its ops, as the body would.
  Nest operator()() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace tideflow
