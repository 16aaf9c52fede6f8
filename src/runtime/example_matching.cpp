#include "tideflow/runtime/example_matching.h"

#include <algorithm>

#include "runtime/apply.h"
#include "runtime/op_table.h"

namespace tideflow {
namespace {

thread_local ExampleMatching* innermost_matching = nullptr;

bool ends_in_one(const Tensor& tensor) { return tensor.rank() > 1 && tensor.shape()[-1] == 1; }

Shape without_last_axis(const Tensor& tensor) {
  return Ints(tensor.shape().begin(), tensor.shape().end() - 1);
}

Tensor with_last_axis_of_one(const Tensor& tensor) {
  Dims shape = dims(tensor);
  shape.emplace_back(1);
  return apply(op_table().reshape, {tensor}, {{"shape", shape}});
}

}  // namespace

ExampleMatching::ExampleMatching(const Tensor& y_true, const Tensor& y_pred,
                                 const Tensor& sample_weight)
    : outer_(innermost_matching) {
  if (!y_true.defined() || !y_pred.defined()) return;
  const Tensor& longer = y_true.rank() > y_pred.rank() ? y_true : y_pred;
  if (!ends_in_one(longer)) return;
  flat_ = without_last_axis(longer);
  const auto fits = [&](const Tensor& tensor) { return is_flat(tensor) || is_column(tensor); };
  if (!fits(y_true) || !fits(y_pred)) return;

  sources_[y_true.id()] |= 1U;
  sources_[y_pred.id()] |= 2U;
  if (sample_weight.defined() && fits(sample_weight)) sources_[sample_weight.id()] |= 4U;
  innermost_matching = this;
}

ExampleMatching::~ExampleMatching() { innermost_matching = outer_; }

ExampleMatching* ExampleMatching::current() { return innermost_matching; }

ExampleMatching::Sources ExampleMatching::sources_of(const Tensor& tensor) const {
  const auto found = sources_.find(tensor.id());
  return found == sources_.end() ? 0 : found->second;
}

bool ExampleMatching::is_flat(const Tensor& tensor) const {
  return tensor.shape().is_compatible_with(flat_);
}

bool ExampleMatching::is_column(const Tensor& tensor) const {
  return ends_in_one(tensor) && without_last_axis(tensor).is_compatible_with(flat_);
}

void ExampleMatching::before(const graph::OpDef& op, Tensors& inputs) {
  if (op.kind != graph::OpKind::elementwise) return;
  for (Tensor& input : inputs) {
    const Sources own = sources_of(input);
    const auto is_other_column = [&](const Tensor& other) {
      return sources_of(other) != 0 && sources_of(other) != own && is_column(other);
    };
    if (own == 0 || !is_flat(input)) continue;
    if (std::none_of(inputs.begin(), inputs.end(), is_other_column)) continue;
    input = with_last_axis_of_one(input);
    sources_[input.id()] = own;
  }
}

void ExampleMatching::after(const Tensors& inputs, const Tensors& outputs) {
  for (const Tensor& output : outputs) {
    Sources sources = 0;
    for (const Tensor& input : inputs) {
      if (input.rank() >= output.rank()) sources |= sources_of(input);
    }
    if (sources != 0 && (is_flat(output) || is_column(output))) sources_[output.id()] = sources;
  }
}

}  // namespace tideflow
