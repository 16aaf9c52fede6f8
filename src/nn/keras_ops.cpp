#include "nn/keras_ops.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "runtime/apply.h"
#include "tideflow/autodiff/custom_gradient.h"
#include "tideflow/nn/axes_option.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/norms.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/softmax.h"

namespace tideflow {
namespace {

/// The items of a list whose items are separated by spaces.
std::vector<std::string> words_in(std::string_view list) {
  std::vector<std::string> words(1);
  for (const char c : list) c == ' ' ? void(words.emplace_back()) : words.back().push_back(c);
  return words;
}

/// Hands out a call's arguments in the order of the parameters.
class OpArguments {
 public:
  OpArguments(const std::vector<Nest>& positional, const Config& named)
      : positional_(positional), named_(named) {}

  /// `names` lists the parameter's spellings. None if it was not given.
  Nest next(std::string_view names) {
    if (position_ < positional_.size()) return positional_[position_++];
    for (const std::string& name : words_in(names)) {
      if (named_.find(name) != nullptr) return named_.at(*used_.insert(name).first);
    }
    return {};
  }
  template <class T>
  T next(std::string_view names, T fallback) {
    if (const Nest given = next(names); !given.is_none()) read_option(given, fallback);
    return fallback;
  }
  Tensor tensor(std::string_view names = "x x1 a input tensor features logits input_tensor") {
    const Tensor x = next(names, Tensor());
    if (!x.defined()) throw ValueError(fmt::format("it lacks `{}`.", words_in(names)[0]));
    return x;
  }
  Tensors tensors() { return next("xs x values inputs", Tensors()); }
  Dims sizes(std::string_view names) {
    const Nest given = next(names);
    if (given.kind() == Nest::Kind::tensor && given.tensor().rank() == 1) return to_dims(given);
    Dims sizes;
    for (const Nest& item : items_of(given)) sizes.push_back(size_from(item));
    return sizes;
  }
  Tensors rest() {
    Tensors tensors;
    while (position_ < positional_.size()) tensors.push_back(tensor());
    return tensors;
  }

  void require_all_used() const {
    if (position_ < positional_.size()) throw ValueError("it has too many arguments.");
    for (const std::string& key : named_.keys()) {
      const Nest& value = named_.at(key);
      const bool is_off = value.is_none() || value.has_structure_of(to_option(false)) ||
                          value.has_structure_of(to_option(std::int64_t{0}));
      if (key == "name" || is_off || used_.contains(key)) continue;
      throw ValueError(fmt::format("Tideflow does not support its argument `{}`.", key));
    }
  }

  static Dim size_from(const Nest& option) {
    if (option.kind() == Nest::Kind::tensor) return Dim(option.tensor());
    std::int64_t size = 0;
    read_option(option, size);
    return size;
  }

 private:
  const std::vector<Nest>& positional_;
  const Config& named_;
  std::size_t position_ = 0;
  std::set<std::string> used_;
};

using KerasOp = std::function<Nest(OpArguments&)>;
constexpr std::int64_t kFirstAxis = 0;
constexpr std::int64_t kLastAxis = -1;

KerasOp unary_op(Tensor (*op)(const Tensor&)) {
  return [op](OpArguments& a) { return op(a.tensor()); };
}

/// Keras 3 promotes an integer or a bool that meets a float.
KerasOp binary_op(Tensor (*op)(const Tensor&, const Tensor&)) {
  return [op](OpArguments& a) {
    std::array operands = {a.tensor(), a.tensor("x2 y b")};
    for (const std::size_t i : {0, 1}) {
      const DType other = operands.at(1 - i).dtype();
      Tensor& x = operands.at(i);
      if (!x.is_literal() && !is_floating(x.dtype()) && is_floating(other)) x = cast(x, other);
    }
    return op(operands[0], operands[1]);
  };
}

KerasOp reducing_op(Tensor (*op)(const Tensor&, const Axes&, bool)) {
  return [op](OpArguments& a) {
    const Tensor x = a.tensor();
    const Axes axes = a.next("axis", Axes(kAllAxes));
    return op(x, axes, a.next("keepdims", false));
  };
}

/// A function of a tensor and of one option.
template <class T, class Body>
KerasOp op_with(const char* names, const T& fallback, Body body) {
  return [=](OpArguments& a) -> Nest {
    const Tensor x = a.tensor();
    return body(x, a.next(names, fallback));
  };
}

KerasOp sizing_op(const char* names, Tensor (*op)(const Tensor&, const Dims&)) {
  return [=](OpArguments& a) {
    const Tensor x = a.tensor();
    return op(x, a.sizes(names));
  };
}

KerasOp joining_op(Tensor (*op)(const Tensors&, std::int64_t)) {
  return [op](OpArguments& a) {
    const Tensors parts = a.tensors();
    return op(parts, a.next("axis", kFirstAxis));
  };
}

Index index_from(const Nest& key) {
  if (key.is_none()) return kNewAxis;
  if (key.kind() == Nest::Kind::tensor) return key.tensor();
  if (key.kind() != Nest::Kind::dict) return OpArguments::size_from(key);
  const Nest& bounds = key.find("config") != nullptr ? key.at("config") : key;
  if (bounds.find("start") == nullptr) return kEllipsis;
  const auto bound = [&](const char* name) -> std::optional<Dim> {
    if (bounds.at(name).is_none()) return std::nullopt;
    return OpArguments::size_from(bounds.at(name));
  };
  return Slice{bound("start"), bound("stop"), bound("step").value_or(1)};
}

Nest item_at(OpArguments& a) {
  const Tensor x = a.tensor();
  const Nest key = a.next("key slice_spec");
  std::vector<Index> indices;
  for (const Nest& item : key.kind() == Nest::Kind::list ? key.items() : std::vector{key}) {
    indices.push_back(index_from(item));
  }
  return subscript(x, indices);
}

/// Keras 3 lists where to cut, and TensorFlow the sizes of the pieces.
template <bool kListsCuts>
Nest pieces_of(OpArguments& a) {
  const Tensor x = a.tensor("x value");
  const Nest how = a.next("indices_or_sections num_or_size_splits");
  const std::int64_t axis = a.next("axis", kFirstAxis);
  Ints numbers;
  read_option(how, numbers);
  if (how.kind() != Nest::Kind::list) return split(x, numbers.at(0), axis);
  Dims sizes(numbers);
  for (std::size_t i = 1; kListsCuts && i < numbers.size(); ++i)
    sizes[i] = numbers[i] - numbers[i - 1];
  if (kListsCuts) sizes.emplace_back(-1);
  return split(x, sizes, axis);
}

Nest padded_as_told(OpArguments& a) {
  const Tensor x = a.tensor();
  std::vector<PadWidth> widths;
  for (const Ints& pair : a.next("pad_width paddings", std::vector<Ints>())) {
    widths.push_back({pair.at(0), pair.at(1)});
  }
  const Nest mode = to_option(a.next("mode", std::string("constant")));
  const std::size_t choice =
      read_choice(mode, {"constant", "reflect", "symmetric", "CONSTANT", "REFLECT", "SYMMETRIC"});
  return pad(x, widths, {static_cast<PadMode>(choice % 3), a.next("constant_values", Tensor())});
}

/// None stands for the size that the tensor has.
Nest broadcast_as_told(OpArguments& a) {
  const Tensor x = a.tensor();
  const std::vector<Nest> wanted = items_of(a.next("shape"));
  Dims sizes;
  for (const Nest& size : wanted) {
    const std::int64_t axis = std::ssize(sizes) - std::ssize(wanted);
    sizes.push_back(size.is_none() ? dim(x, axis) : OpArguments::size_from(size));
  }
  return broadcast_to(x, sizes);
}

Nest product_of(OpArguments& a) {
  const std::array operands = {a.tensor(), a.tensor("x2 b")};
  return matmul(operands[0], operands[1],
                {a.next("transpose_a", false), a.next("transpose_b", false)});
}

KerasOp ternary_op(std::array<const char*, 3> names,
                   Tensor (*op)(const Tensor&, const Tensor&, const Tensor&)) {
  return [=](OpArguments& a) {
    const std::array operands = {a.tensor(names[0]), a.tensor(names[1]), a.tensor(names[2])};
    return op(operands[0], operands[1], operands[2]);
  };
}

KerasOp positioning_op(Tensor (*op)(const Tensor&, std::int64_t, DType), bool is_keras3) {
  return [=](OpArguments& a) {
    const Tensor x = a.tensor();
    const auto axis = a.next("axis", std::optional<std::int64_t>());
    const DType dtype = a.next("output_type", is_keras3 ? int32 : int64);
    return op(is_keras3 && !axis ? reshape(x, {-1}) : x, axis.value_or(0), dtype);
  };
}

KerasOp gelu_op(bool approximates) {
  return op_with("approximate", approximates, [](const Tensor& x, bool is_rough) {
    return is_rough ? approximate_gelu(x) : gelu(x);
  });
}

/// TensorFlow's names are without their modules.
const std::map<std::string, KerasOp, std::less<>>& keras_ops() {
  using MaybeDType = std::optional<DType>;
  static const auto ops = [] {
    const std::vector<std::pair<const char*, KerasOp>> listed = {
        {"Absolute Abs abs", unary_op(abs)},
        {"Negative negative", unary_op(negative)},
        {"Sign sign", unary_op(sign)},
        {"Square square", unary_op(square)},
        {"Sqrt sqrt", unary_op(sqrt)},
        {"Rsqrt rsqrt", unary_op(rsqrt)},
        {"Reciprocal reciprocal", unary_op(reciprocal)},
        {"Exp exp", unary_op(exp)},
        {"Expm1 expm1", unary_op(expm1)},
        {"Log log", unary_op(log)},
        {"Log1p log1p", unary_op(log1p)},
        {"Sin sin", unary_op(sin)},
        {"Cos cos", unary_op(cos)},
        {"Tan tan", unary_op(tan)},
        {"Arctan atan", unary_op(atan)},
        {"Tanh tanh", unary_op(tanh)},
        {"Erf erf", unary_op(erf)},
        {"Floor floor", unary_op(floor)},
        {"Ceil ceil", unary_op(ceil)},
        {"Round round", unary_op(round)},
        {"Isnan is_nan", unary_op(is_nan)},
        {"Isinf is_inf", unary_op(is_inf)},
        {"Isfinite is_finite", unary_op(is_finite)},
        {"LogicalNot logical_not", unary_op(logical_not)},
        {"Copy identity", unary_op(identity)},
        {"StopGradient stop_gradient", unary_op(stop_gradient)},
        {"Relu relu", unary_op(relu)},
        {"Relu6 relu6", unary_op(relu6)},
        {"Selu selu", unary_op(selu)},
        {"Silu silu", unary_op(silu)},
        {"Sigmoid sigmoid", unary_op(sigmoid)},
        {"Softplus softplus", unary_op(softplus)},
        {"Softsign softsign", unary_op(softsign)},
        {"shape", unary_op([](const Tensor& x) { return shape(x); })},
        {"Gelu", gelu_op(true)},
        {"gelu", gelu_op(false)},
        {"LeakyRelu leaky_relu", op_with("negative_slope alpha", 0.2, leaky_relu)},
        {"Softmax softmax", op_with("axis", kLastAxis, softmax)},
        {"LogSoftmax log_softmax", op_with("axis", kLastAxis, log_softmax)},
        {"l2_normalize",
         op_with("axis", Axes(kAllAxes),
                 [](const Tensor& x, const Axes& axes) { return l2_normalize(x, axes); })},
        {"Add add", binary_op(add)},
        {"Subtract subtract", binary_op(subtract)},
        {"Multiply multiply", binary_op(multiply)},
        {"Divide TrueDivide divide truediv", binary_op(divide)},
        {"DivideNoNan divide_no_nan", binary_op(divide_no_nan)},
        {"FloorDivide floordiv floor_div", binary_op(floordiv)},
        {"Mod floormod", binary_op(floormod)},
        {"Power pow", binary_op(pow)},
        {"Maximum maximum", binary_op(maximum)},
        {"Minimum minimum", binary_op(minimum)},
        {"Arctan2 atan2", binary_op(atan2)},
        {"squared_difference", binary_op(squared_difference)},
        {"Equal equal eq", binary_op(equal)},
        {"NotEqual not_equal ne", binary_op(not_equal)},
        {"Less less", binary_op(less)},
        {"LessEqual less_equal", binary_op(less_equal)},
        {"Greater greater", binary_op(greater)},
        {"GreaterEqual greater_equal", binary_op(greater_equal)},
        {"LogicalAnd logical_and", binary_op(logical_and)},
        {"LogicalOr logical_or", binary_op(logical_or)},
        {"LogicalXor logical_xor", binary_op(logical_xor)},
        {"Matmul matmul", product_of},
        {"Where where", ternary_op({"condition", "x1 x", "x2 y"}, where)},
        {"Clip clip_by_value",
         ternary_op({"x t", "x_min clip_value_min", "x_max clip_value_max"}, clip_by_value)},
        {"Sum reduce_sum", reducing_op(reduce_sum)},
        {"Mean reduce_mean", reducing_op(reduce_mean)},
        {"Prod reduce_prod", reducing_op(reduce_prod)},
        {"Max Amax reduce_max", reducing_op(reduce_max)},
        {"Min Amin reduce_min", reducing_op(reduce_min)},
        {"Any reduce_any", reducing_op(reduce_any)},
        {"All reduce_all", reducing_op(reduce_all)},
        {"Var reduce_variance", reducing_op(reduce_variance)},
        {"Std reduce_std", reducing_op(reduce_std)},
        {"Logsumexp reduce_logsumexp", reducing_op(reduce_logsumexp)},
        {"Argmax", positioning_op(argmax, true)},
        {"Argmin", positioning_op(argmin, true)},
        {"argmax", positioning_op(argmax, false)},
        {"argmin", positioning_op(argmin, false)},
        {"Cast cast ConvertToTensor",
         op_with("dtype", MaybeDType(),
                 [](const Tensor& x, MaybeDType to) { return cast(x, to.value_or(x.dtype())); })},
        {"ZerosLike zeros_like", op_with("dtype", MaybeDType(), zeros_like)},
        {"OnesLike ones_like", op_with("dtype", MaybeDType(), ones_like)},
        {"ExpandDims expand_dims", op_with("axis", kFirstAxis, expand_dims)},
        {"Squeeze squeeze", op_with("axis", Ints(), squeeze)},
        {"Flip reverse", op_with("axis", Axes(kAllAxes),
                                 [](const Tensor& x, const Axes& axes) {
                                   return reverse(x, axes.resolve(x.rank()));
                                 })},
        {"Transpose transpose", op_with("axes perm", Ints(),
                                        [](const Tensor& x, const Ints& order) {
                                          return order.empty() ? transpose(x) : transpose(x, order);
                                        })},
        {"Reshape reshape", sizing_op("newshape shape", reshape)},
        {"BroadcastTo broadcast_to", broadcast_as_told},
        {"Tile tile", sizing_op("repeats multiples", tile)},
        {"Concatenate concat", joining_op(concat)},
        {"Stack stack", joining_op(stack)},
        {"Split", pieces_of<true>},
        {"split", pieces_of<false>},
        {"Pad pad", padded_as_told},
        {"GetItem getitem", item_at},
        {"Einsum",
         [](OpArguments& a) {
           const Tensors operands = a.rest();
           return einsum(a.next("subscripts", std::string()), operands);
         }},
    };
    std::map<std::string, KerasOp, std::less<>> by_name;
    for (const auto& [names, op] : listed) {
      for (const std::string& name : words_in(names)) by_name.emplace(name, op);
    }
    return by_name;
  }();
  return ops;
}

std::string_view without_module(std::string_view name) { return name.substr(name.rfind('.') + 1); }

}  // namespace

bool is_keras_op(std::string_view name) { return keras_ops().contains(without_module(name)); }

Nest call_keras_op(const Nest& name, const std::vector<Nest>& positional, const Config& named) {
  std::string text;
  read_option(name, text);
  const auto op = keras_ops().find(without_module(text));
  if (op == keras_ops().end()) {
    throw ValueError(fmt::format("Tideflow cannot read the op \"{}\" between layers.", text));
  }
  return composed(text, [&] {
    OpArguments arguments(positional, named);
    Nest outputs = op->second(arguments);
    arguments.require_all_used();
    return outputs;
  });
}

}  // namespace tideflow
