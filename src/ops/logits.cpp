#include "ops/logits.h"

#include <memory>
#include <string>
#include <utility>

#include "ops/definition.h"
#include "ops/saved_ops.h"
#include "runtime/recorder.h"
#include "runtime/tensor_impl.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"

namespace tideflow {
namespace {

/// (condition) {message}. Unlike a host call, it lets a loop stay sealed and a batch be split.
const OpDef kWarnIf = {
    .name = "warn_if",
    .effect = Effect::asserts,
    .infer = infer_check,
};

Tensor with_logits_note(const Tensor& tensor, Tensor logits) {
  auto impl = std::make_shared<Tensor::Impl>(tensor.impl());
  impl->logits = std::move(logits);
  return Tensor(std::move(impl));
}

}  // namespace

Tensor with_logits(const Tensor& probabilities, const Tensor& logits) {
  // Otherwise `x = sigmoid(x)` in a loop would keep every step alive.
  const bool is_chain = logits.impl().logits.defined();
  return with_logits_note(probabilities, is_chain ? with_logits_note(logits, {}) : logits);
}

Tensor logits_behind(const Tensor& probabilities, std::string_view op) {
  const Tensor::Impl& impl = probabilities.impl();
  if (!impl.logits.defined() || impl.origin.op == nullptr || impl.origin.op->name != op) return {};
  // A tape that began after the activation would see no path to the loss.
  return is_watched(probabilities) && !is_watched(impl.logits) ? Tensor() : impl.logits;
}

void expect_probabilities(const Tensor& values, std::string_view warning) {
  if (values.impl().logits.defined()) return;
  constexpr double kReachWithRounding = 0.5 + 1e-4;
  // A sum, because threads that share a batch can each add up their own rows.
  const Tensor strays = reduce_sum(cast(abs(values - 0.5) > kReachWithRounding, values.dtype()));
  apply_multi(kWarnIf, {strays > 0}, {{"message", std::string(warning)}});
}

graph::SavedOps logits_ops() { return {{&kWarnIf, 1}}; }

}  // namespace tideflow
