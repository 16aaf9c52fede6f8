// The inputs of a graph, the names of its tensors, and the order of its effects.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tideflow/compat/graph.h"

namespace tideflow::v1 {

/// A tensor that each run must feed. Sizes may be `kUnknown`.
Tensor placeholder(const TensorSpec& spec, std::string_view name = "Placeholder");
/// One that takes any shape. Until it is fed it passes for a scalar, which serves elementwise ops.
/// Put any other op on it inside `for_any_rank`.
Tensor placeholder(DType dtype, std::string_view name = "Placeholder");
/// `value`, unless a run feeds it. Without a shape, any will do.
Tensor placeholder_with_default(const Tensor& value, const std::optional<Shape>& shape,
                                std::string_view name = "PlaceholderWithDefault");

/// `tensor`, with what `shape` says of its rank and sizes, which is checked when it runs.
Tensor with_shape(const Tensor& tensor, const Shape& shape);

/// Whether its rank depends on what a placeholder is fed.
bool has_open_rank(const Tensor& tensor);
/// `body(inputs)`. If a rank among them is open, `body` is called now with guesses, and again when
/// a session knows better. So it must own all that it uses, and take all its tensors as `inputs`.
Tensors for_any_rank(const std::function<Tensors(const Tensors& inputs)>& body,
                     const Tensors& inputs);

/// `host_function` for results of open rank. It finds their ranks in its first run, if nothing else
/// has been changed or drawn by then. Otherwise give each a shape, by `with_shape`.
Tensors py_func(const std::function<Tensors(const Tensors&)>& function, const Tensors& inputs,
                const std::vector<DType>& dtypes);

/// `tensor`, which `Graph::find` and a session now know by `name`, after the name scope and made
/// unique. Outside a graph, and inside its loops, this does nothing.
Tensor named(const Tensor& tensor, std::string_view name);
/// `result`, or a new tensor for it if it is one of `inputs`, as that of an op that changes nothing
/// is. It then has its own gradient, feed and control dependencies.
Tensor apart_from(const Tensors& inputs, const Tensor& result);
/// As "scope/x:0", or for an operation "scope/x". One that has no name gets that of its op.
std::string name_of(const Tensor& tensor);
/// "Placeholder", "MatMul" and so on.
std::string type_of(const Tensor& tensor);
/// Whether both stand for the same value of a graph.
bool is_same(const Tensor& a, const Tensor& b);
/// Equal for those that are the same.
std::size_t hash_of(const Tensor& tensor);

bool is_operation(const Tensor& tensor);
/// What computes `tensor`, and gives nothing.
Operation operation_of(const Tensor& tensor);

/// While it lives, each new op runs after these, and so needs them. With `std::nullopt` it runs
/// after nothing, whatever the enclosing ones say.
class ControlDependencies {
 public:
  explicit ControlDependencies(const std::optional<Tensors>& earlier);
  ~ControlDependencies();
  ControlDependencies(const ControlDependencies&) = delete;
  ControlDependencies& operator=(const ControlDependencies&) = delete;

 private:
  struct Saved;
  std::unique_ptr<Saved> outer_;
};

Operation no_op(std::string_view name = "NoOp");
/// Runs all of `parts`.
Operation group(const Tensors& parts, std::string_view name = "group_deps");

/// What `body` returns, made to need its assignments, prints and checks, in their order. A session
/// would otherwise skip those. If there are any and `body` returns None, this gives an operation.
Nest with_effects(const std::function<Nest()>& body);
/// The same for a body that returns nothing.
Operation effects_of(const std::function<void()>& body, std::string_view name = "effects");

}  // namespace tideflow::v1
