#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "graph/graph.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// Where a value came from, for messages.
struct Origin {
  /// Null for a tensor that the user gave.
  const graph::OpDef* op = nullptr;
  graph::Scope scope;
  /// The names of the nearest variables that it was computed from, and then nulls.
  std::array<std::shared_ptr<const std::string>, 4> variables;
};

struct Deferred;
class OpenGraph;

/// Rises with each call, on any thread.
std::uint64_t next_id();

struct Tensor::Impl {
  struct Sparse {
    SparseRows rows;
    /// Empty if the tensor has its dense form already.
    std::function<Tensor()> densify;
    std::once_flag densified;
    Array dense;
  };

  std::uint64_t id = next_id();
  Array data;
  /// Of a tensor without `data`.
  TensorSpec spec;
  /// Of a symbolic tensor, the trace that it belongs to and its value there. Otherwise zero.
  std::uint64_t trace = 0;
  graph::Value value = 0;
  /// Set if `value` is one of an open graph. The tensor may then have data too.
  std::weak_ptr<OpenGraph> graph;

  /// Of a literal, the value before it was rounded to its default dtype.
  Array exact;
  std::shared_ptr<Sparse> sparse;
  Tensors elements;
  /// See `with_dims`.
  Tensors sizes;
  Tensor mask;
  /// Of the result of a softmax or a sigmoid, its argument, which a cross-entropy prefers.
  Tensor logits;
  /// Of a tensor that stands for a value in a functional model, what will compute it.
  std::shared_ptr<const Deferred> deferred;
  Origin origin;
};

/// The same tensor, with its dtype fixed.
Tensor without_literal(const Tensor& tensor);

Tensor make_tensor(Array data, Origin origin);
Tensor make_symbol(TensorSpec spec, std::uint64_t trace, graph::Value value, Origin origin = {});

}  // namespace tideflow
