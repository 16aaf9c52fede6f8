#include "nn/loss_scope.h"

#include <utility>

#include "runtime/thread_state.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"

namespace tideflow {
namespace {

thread_local LossScope* innermost_loss_scope = nullptr;

}  // namespace

LossScope::LossScope()
    : outer_(std::exchange(innermost_loss_scope, this)), trace_(thread_state().destination.trace) {}

LossScope::~LossScope() { innermost_loss_scope = outer_; }

bool LossScope::collect(const Tensor& loss) {
  LossScope* scope = innermost_loss_scope;
  if (scope == nullptr || scope->trace_ != thread_state().destination.trace) return false;
  Tensor& total = scope->total_;
  total = total.defined() ? total + cast(reduce_sum(loss), total.dtype()) : reduce_sum(loss);
  return true;
}

}  // namespace tideflow
