#include "nn/op_config.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>

#include "runtime/apply.h"
#include "tideflow/nn/input.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/norms.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/softmax.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

struct DescribableOp {
  const graph::OpDef* op = nullptr;
  std::size_t operand_count = 0;
  /// Of one use, for their types.
  graph::Attrs attrs;
};

/// One use of each function whose ops a config may name.
Tensors sample_uses() {
  const Tensor x = Input({kUnknown});
  const Tensor flag = x < 0;
  const Tensor ids = cast(x, int32);
  Tensors uses = {where(flag, x, x),
                  x[{Slice{1, 5}, -1}],
                  reshape(x, {-1}),
                  transpose(x),
                  concat({x, x}, 0),
                  split(x, 2)[0],
                  tile(x, {2, 2}),
                  pad(x, {{1, 1}, {1, 1}}),
                  ensure_shape(x, {1, 1}),
                  identity(x),
                  squeeze(x),
                  gather(x, ids),
                  matmul(x, x),
                  softmax(x),
                  log_softmax(x),
                  reduce_mean(x),
                  reduce_sum(x),
                  reduce_prod(x),
                  reduce_max(x),
                  reduce_min(x),
                  reduce_any(flag),
                  reduce_all(flag),
                  reduce_logsumexp(x),
                  norm(x),
                  argmax(x),
                  argmin(x),
                  cumsum(x),
                  cumprod(x),
                  ones_like(x),
                  range(shape(x)[0]),
                  (flag & !flag) | (flag ^ !flag),
                  mask_of(with_mask(x, flag))};
  using Unary = Tensor (*)(const Tensor&);
  for (const Unary op : std::initializer_list<Unary>{
           negative, abs,    sign,   square,    floor, ceil, round,   reciprocal, sqrt,
           rsqrt,    exp,    expm1,  log,       log1p, sin,  cos,     tan,        atan,
           erf,      is_nan, is_inf, is_finite, relu,  gelu, sigmoid, tanh,       softplus}) {
    uses.push_back(op(x));
  }
  using Binary = Tensor (*)(const Tensor&, const Tensor&);
  for (const Binary op : std::initializer_list<Binary>{
           add, subtract, multiply, divide, floordiv, floormod, pow, maximum, minimum, atan2,
           multiply_no_nan, divide_no_nan, equal, not_equal, less_equal, greater, greater_equal}) {
    uses.push_back(op(x, x));
  }
  return uses;
}

/// Definitions are private to their files, so they are found through the functions that use them.
const std::map<std::string_view, DescribableOp>& describable_ops() {
  static const auto ops = [] {
    std::map<std::string_view, DescribableOp> found;
    const Tensors uses = sample_uses();
    std::vector<const DeferredCall*> pending;
    for (const Tensor& use : uses) pending.push_back(use.impl().deferred->port.call.get());
    while (!pending.empty()) {
      const DeferredCall& call = *pending.back();
      pending.pop_back();
      if (call.op == nullptr) continue;
      found[call.op->name] = {call.op, call.arguments.items().size() - call.attrs.dynamic_count(),
                              call.attrs};
      for (const Port& source : call.sources) pending.push_back(source.call.get());
    }
    return found;
  }();
  return ops;
}

const DescribableOp& describable_op(std::string_view name) {
  const auto found = describable_ops().find(name);
  if (found != describable_ops().end()) return found->second;
  throw ValueError(fmt::format(
      "A config cannot hold the op \"{}\" between layers. Move it into the `call` of a layer.",
      name));
}

struct DescribeAttr {
  Nest operator()(const Ints& values) const {
    std::vector<Nest> items;
    for (const std::int64_t value : values) {
      items.push_back(value == graph::kDynamic ? Nest() : to_option(value));
    }
    return Nest::list(std::move(items));
  }
  Nest operator()(DType dtype) const { return Nest::dict({{"dtype", to_option(dtype)}}); }
  template <class T>
  Nest operator()(const T& value) const {
    if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
      return to_option(value);
    } else {
      throw ValueError("A config cannot hold an op whose attributes are not plain data.");
    }
  }
};

graph::Attr attr_from(const Nest& option) {
  if (option.kind() == Nest::Kind::dict) {
    DType dtype{};
    read_option(option.at("dtype"), dtype);
    return dtype;
  }
  if (option.kind() == Nest::Kind::list) {
    Ints values;
    for (const Nest& item : option.items()) {
      values.push_back(graph::kDynamic);
      if (!item.is_none()) read_option(item, values.back());
    }
    return values;
  }
  return std::visit(
      [&]<class T>(const T& value) -> graph::Attr {
        if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
          return value;
        } else {
          refuse_option("an op's attribute", option);
        }
      },
      option.static_value());
}

template <class T>
Tensor constant_of(const Nest& values, const Shape& sizes) {
  std::vector<T> elements;
  read_option(values, elements);
  return constant(elements, sizes);
}

}  // namespace

Config describe_op(const DeferredCall& call) {
  describable_op(call.op->name);
  std::vector<std::pair<std::string, Nest>> attrs;
  for (const auto& [name, value] : call.attrs.entries()) {
    attrs.emplace_back(name, std::visit(DescribeAttr(), value));
  }
  return Nest::dict(
      {{"op", to_option(std::string(call.op->name))}, {"attrs", Nest::dict(std::move(attrs))}});
}

Tensors call_described_op(const Config& config, const Tensors& inputs) {
  std::string name;
  read_option(config.at("op"), name);
  const auto& [op, operand_count, usual_attrs] = describable_op(name);
  graph::Attrs attrs;
  const Nest& described = config.at("attrs");
  for (const std::string& key : described.keys()) attrs.set(key, attr_from(described.at(key)));

  const std::int64_t given = std::ssize(inputs) - static_cast<std::int64_t>(attrs.dynamic_count());
  const bool is_variadic = name == "concat" || op == &kWithMask;
  if (is_variadic ? given < 1 : std::cmp_not_equal(given, operand_count)) {
    fail<ValueError>(name, "a config gives it {} inputs, which it cannot take.", inputs.size());
  }
  for (const graph::Attrs::Entry& usual : usual_attrs.entries()) {
    for (const auto& [key, value] : attrs.entries()) {
      if (key != usual.name || value.index() == usual.value.index()) continue;
      fail<ValueError>(name, "a config gives it a \"{}\" of the wrong type.", key);
    }
  }
  return repeat_op(*op, inputs, attrs);
}

Config describe_constant(const Tensor& x) {
  std::vector<Nest> values;
  if (x.dtype() == DType::string) {
    values = to_option(x.to_vector<std::string>()).items();
  } else if (is_floating(x.dtype())) {
    for (const double value : x.to_vector<double>()) {
      // JSON has no infinity.
      values.push_back(std::isfinite(value) ? to_option(value) : to_option(fmt::to_string(value)));
    }
  } else {
    const EagerScope eager;
    values = to_option(cast(x, int64).to_vector<std::int64_t>()).items();
  }
  return Nest::dict({{"dtype", to_option(x.dtype())},
                     {"shape", to_option(x.shape())},
                     {"values", Nest::list(std::move(values))}});
}

Tensor constant_from(const Config& config) {
  TensorSpec spec;
  Nest values;
  read_config(
      "a constant", config,
      {required("dtype", spec.dtype), required("shape", spec.shape), required("values", values)});
  if (spec.dtype == DType::string) return constant_of<std::string>(values, spec.shape);
  const EagerScope eager;
  if (!is_floating(spec.dtype))
    return cast(constant_of<std::int64_t>(values, spec.shape), spec.dtype);
  std::vector<double> numbers;
  for (const Nest& value : values.items()) {
    const auto* text = std::get_if<std::string>(&value.static_value());
    const bool is_special = text != nullptr && (text->ends_with("inf") || text->ends_with("nan"));
    numbers.push_back(is_special ? std::strtod(text->c_str(), nullptr) : 0);
    if (!is_special) read_option(value, numbers.back());
  }
  return cast(constant(numbers, spec.shape), spec.dtype);
}

}  // namespace tideflow
