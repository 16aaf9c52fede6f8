#include "autodiff/backpropagate.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ops/gradient_ops.h"
#include "runtime/apply.h"
#include "runtime/thread_state.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

using Ids = std::unordered_set<std::uint64_t>;

Ids ids_of(const Tensors& tensors) {
  Ids ids;
  for (const Tensor& tensor : tensors) ids.insert(tensor.id());
  return ids;
}

/// `ids`, and every tensor that is a differentiable function of them.
Ids with_dependents(Ids ids, const Records& records) {
  const auto is_dependent = [&](const Tensor& tensor) { return ids.contains(tensor.id()); };
  for (const auto& record : records) {
    if (std::none_of(record->inputs.begin(), record->inputs.end(), is_dependent)) continue;
    for (const Tensor& output : record->outputs) {
      if (is_floating(output.dtype())) ids.insert(output.id());
    }
  }
  return ids;
}

graph::Scope gradient_scope(const graph::Scope& forward) {
  return std::make_shared<const std::string>(forward ? "gradient/" + *forward : "gradient");
}

/// Gives what a rule returned for an input that input's shape, or throws if that cannot be.
Tensor fit_to_input(Tensor gradient, const Tensor& input, const Record& record) {
  gradient = gradient.adapted_to(input.dtype());
  // Equal shapes with unknown sizes may still broadcast, unless there is nothing to broadcast with.
  const bool is_exact =
      gradient.shape() == input.shape() && (input.shape().is_known() || record.inputs.size() == 1);
  if (record.op->kind == graph::OpKind::elementwise && !is_exact) {
    gradient = sum_to(broadcast_to(gradient, dims(record.outputs[0])), dims(input));
  }
  if (gradient.dtype() != input.dtype()) {
    fail<DTypeError>(record.op->name, "the gradient of {} is {}.", input.spec(), gradient.spec());
  }
  if (!gradient.shape().is_compatible_with(input.shape())) {
    fail<ShapeError>(record.op->name, "the gradient of {} is {}.", input.spec(), gradient.spec());
  }
  return gradient;
}

class ReversePass {
 public:
  ReversePass(const Records& records, const Tensors& sources)
      : sources_(ids_of(sources)), dependents_(with_dependents(sources_, records)) {}

  void add(const Tensor& tensor, const Tensor& gradient) {
    if (!dependents_.contains(tensor.id())) return;
    Tensor& total = gradients_[tensor.id()];
    total = total.defined() ? add_gradients(total, gradient) : gradient;
  }

  /// The gradient of a tensor whose uses have all been visited.
  Tensor take(const Tensor& tensor) {
    const auto found = gradients_.find(tensor.id());
    if (found == gradients_.end()) return {};
    Tensor gradient = found->second;
    if (!sources_.contains(tensor.id())) gradients_.erase(found);
    return gradient;
  }

  void visit(const Record& record) {
    Tensors upstream;
    for (const Tensor& output : record.outputs) upstream.push_back(take(output));
    std::vector<bool> needed;
    for (const Tensor& input : record.inputs) needed.push_back(dependents_.contains(input.id()));
    if (std::none_of(upstream.begin(), upstream.end(), std::mem_fn(&Tensor::defined)) ||
        std::find(needed.begin(), needed.end(), true) == needed.end()) {
      return;
    }

    const Override scope(thread_state().scope, gradient_scope(record.scope));
    const Backward backward(record, upstream, needed);
    const Gradients gradients =
        record.gradient ? record.gradient(backward) : record.op->gradient(backward);
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      if (!needed[i] || !gradients[i].defined()) continue;
      add(record.inputs[i], fit_to_input(gradients[i], record.inputs[i], record));
    }
  }

 private:
  Ids sources_;
  Ids dependents_;
  std::unordered_map<std::uint64_t, Tensor> gradients_;
};

}  // namespace

Tensors backpropagate(Records records, const std::vector<Seed>& seeds, const Tensors& sources) {
  ReversePass pass(records, sources);
  for (const Seed& seed : seeds) pass.add(seed.target, seed.gradient);
  for (; !records.empty(); records.pop_back()) pass.visit(*records.back());

  Tensors gradients;
  for (const Tensor& source : sources) gradients.push_back(pass.take(source));
  return gradients;
}

}  // namespace tideflow
