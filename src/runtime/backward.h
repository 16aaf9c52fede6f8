#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// One use of an op, as a tape remembers it.
struct Record {
  const graph::OpDef* op = nullptr;
  /// The operands, then the dynamic sizes.
  Tensors inputs;
  graph::Attrs attrs;
  graph::Scope scope;
  Tensors outputs;
  /// Used in place of the op's own rule, if set.
  std::function<Gradients(const Backward&)> gradient{};
};

/// What a gradient rule sees. Sizes may be unknown, so rules use `dims(x)`, never `x.shape()`.
class Backward {
 public:
  Backward(const Record& record, std::span<const Tensor> upstream, const std::vector<bool>& needed)
      : record_(record), upstream_(upstream), needed_(needed) {}

  /// The gradient of an output. Of several outputs, some may have none: it is then undefined.
  const Tensor& upstream(std::size_t index = 0) const { return upstream_[index]; }
  const Tensor& input(std::size_t index) const { return record_.inputs[index]; }
  const Tensor& output(std::size_t index = 0) const { return record_.outputs[index]; }
  /// Without the dynamic sizes.
  std::size_t input_count() const { return record_.inputs.size() - attrs().dynamic_count(); }
  std::size_t output_count() const { return record_.outputs.size(); }

  const graph::Attrs& attrs() const { return record_.attrs; }
  /// An attribute that was given as `Dims`.
  Dims dims(std::string_view name) const;

  /// Whether anything wants this input's gradient.
  bool needs(std::size_t index) const { return needed_[index]; }
  /// The gradients of the leading inputs, from one callable each. Only those needed are called.
  template <class... Rules>
  Gradients each(const Rules&... rules) const {
    std::size_t index = 0;
    return {(needs(index++) ? Tensor(rules()) : Tensor())...};
  }

 private:
  const Record& record_;
  std::span<const Tensor> upstream_;
  const std::vector<bool>& needed_;
};

}  // namespace tideflow
