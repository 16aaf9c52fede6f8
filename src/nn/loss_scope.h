#pragma once

#include "tideflow/runtime/tensor.h"

namespace tideflow {

class Trace;

/// While it lives, it gets the losses that layers add on this thread, in place of those layers. The
/// body of a loop can then return them, since they have no value outside it.
class LossScope {
 public:
  LossScope();
  ~LossScope();
  LossScope(const LossScope&) = delete;
  LossScope& operator=(const LossScope&) = delete;

  /// Gives `loss` to the innermost scope. False if there is none in the present trace.
  static bool collect(const Tensor& loss);
  /// A scalar, or undefined if nothing was added.
  const Tensor& total() const { return total_; }

 private:
  LossScope* outer_;
  const Trace* trace_;
  Tensor total_;
};

}  // namespace tideflow
