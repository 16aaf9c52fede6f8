#include "interop/onnx_builder.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/format.h"
#include "io/bytes.h"
#include "tideflow/ops/math.h"
#include "tideflow/runtime/context.h"

namespace tideflow::onnx {
namespace {

/// Drops the nodes that nothing in `needed` comes from, and adds what the others need.
void prune(io::OnnxGraph& graph, std::set<std::string>& needed) {
  for (const io::OnnxValue& output : graph.outputs) needed.insert(output.name);
  std::vector<io::OnnxNode> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
    if (std::ranges::none_of(node->outputs, is_needed)) continue;
    needed.insert(node->inputs.begin(), node->inputs.end());
    for (auto& [name, attribute] : node->attributes) {
      if (auto* inner = std::get_if<std::shared_ptr<io::OnnxGraph>>(&attribute))
        prune(**inner, needed);
    }
    kept.push_back(std::move(*node));
  }
  graph.nodes.assign(kept.rbegin(), kept.rend());
}

template <class Fold>
Term arithmetic(std::string_view type, const Operand& left, const Operand& right, Fold fold) {
  const Term x = left.beside(right);
  const Term y = right.beside(left);
  return x.known && y.known ? x.builder->size(fold(*x.known, *y.known)) : op(type, {x, y});
}

}  // namespace

std::string Builder::unique_name(const std::string& wanted) {
  std::string name = wanted;
  while (!names_.insert(name).second) name = fmt::format("{}_{}", wanted, ++repeats_[wanted]);
  return name;
}

std::string Builder::scoped_name(std::string_view wanted) {
  return unique_name(fmt::format("{}/{}", scope_, wanted));
}

Term Builder::input(const std::string& name, const TensorSpec& spec) {
  open_.back().inputs.push_back({unique_name(name), spec});
  return {this, open_.back().inputs.back().name, spec.dtype};
}

void Builder::output(const std::string& name, const Term& value, const TensorSpec& spec) {
  // A graph must compute each output itself, even one that is an input or another output.
  op("Identity", {value});
  open_.back().nodes.back().outputs = {name};
  open_.back().outputs.push_back({name, spec});
}

Terms Builder::node(std::string_view type, const Terms& inputs, Attributes attributes,
                    const std::vector<DType>& output_dtypes) {
  io::OnnxNode node{.type = std::string(type), .attributes = std::move(attributes)};
  for (const Term& input : inputs) {
    if (input.name.empty()) throw Unsupported{"it uses the key of a random stream as a number"};
    node.inputs.push_back(input.name);
  }
  Terms outputs;
  for (const DType dtype : output_dtypes)
    outputs.push_back({this, node.outputs.emplace_back(scoped_name(type)), dtype});
  open_.back().nodes.push_back(std::move(node));
  return outputs;
}

Term Builder::weight(const std::string& name, const Array& value) {
  const auto entry = open_.front().initializers.emplace(unique_name(name), value).first;
  return {this, entry->first, value.dtype()};
}

std::string Builder::add_constant(const Array& value) {
  std::string name = unique_name("constant");
  open_.front().nodes.push_back(
      {.type = "Constant", .outputs = {name}, .attributes = {{"value", value}}});
  return name;
}

Term Builder::constant(const Array& value) {
  constexpr std::int64_t kMostSharedElements = 16;
  if (value.size() > kMostSharedElements) return {this, add_constant(value), value.dtype()};
  std::string& name = constants_[fmt::format("{}{}", value.spec(), io::bytes_of(value))];
  if (name.empty()) name = add_constant(value);
  Term term{this, name, value.dtype()};
  if (value.spec() == TensorSpec{{}, int64}) term.known = value.values<std::int64_t>()[0];
  return term;
}

Term Builder::scalar(double value, DType dtype) {
  const EagerScope eager;
  return constant(cast(Tensor(scalar_array(value)), dtype).array());
}

Term Builder::size(std::int64_t value) { return constant(scalar_array(value)); }

Term Builder::sizes(const Ints& values) { return constant(tideflow::constant(values).array()); }

Term Builder::sizes(const Terms& values) {
  Ints known;
  Terms parts;
  for (const Term& value : values) {
    if (value.known) known.push_back(*value.known);
    parts.push_back(value.known ? sizes(Ints{*value.known}) : unsqueezed(value, {0}));
  }
  return known.size() == values.size() ? sizes(known) : joined(parts, 0);
}

std::shared_ptr<io::OnnxGraph> Builder::subgraph(const std::vector<TensorSpec>& inputs,
                                                 const std::vector<TensorSpec>& outputs,
                                                 const std::function<Terms(const Terms&)>& build) {
  const std::string scope = scope_;
  open_.push_back({.name = scoped_name("graph")});
  Terms parameters;
  for (const TensorSpec& spec : inputs) parameters.push_back(input(scope + "/parameter", spec));
  const Terms results = build(parameters);
  scope_ = scope;
  for (std::size_t i = 0; i < results.size(); ++i)
    output(scoped_name("result"), results[i], outputs[i]);
  auto graph = std::make_shared<io::OnnxGraph>(std::move(open_.back()));
  open_.pop_back();
  return graph;
}

io::OnnxGraph Builder::finish(std::string name) && {
  io::OnnxGraph& graph = open_.front();
  graph.name = std::move(name);
  std::set<std::string> needed;
  prune(graph, needed);
  std::erase_if(graph.initializers,
                [&](const auto& entry) { return !needed.contains(entry.first); });
  return std::move(graph);
}

Term Operand::beside(const Operand& other) const {
  return term.builder != nullptr ? term : other.term.builder->scalar(number, other.term.dtype);
}

Term op(std::string_view type, const Terms& inputs, Attributes attributes,
        std::optional<DType> dtype) {
  const Term& first = inputs.front();
  return first.builder->node(type, inputs, std::move(attributes), {dtype.value_or(first.dtype)})[0];
}

Term compare(std::string_view type, const Operand& x, const Operand& y) {
  return op(type, {x.beside(y), y.beside(x)}, {}, boolean);
}

Term operator+(const Operand& x, const Operand& y) { return arithmetic("Add", x, y, std::plus()); }
Term operator-(const Operand& x, const Operand& y) { return arithmetic("Sub", x, y, std::minus()); }
Term operator*(const Operand& x, const Operand& y) {
  return arithmetic("Mul", x, y, std::multiplies());
}
Term operator/(const Operand& x, const Operand& y) {
  return y.term.known == 0 ? op("Div", {x.beside(y), y.term})
                           : arithmetic("Div", x, y, std::divides());
}
Term larger(const Operand& x, const Operand& y) {
  return arithmetic("Max", x, y, std::ranges::max);
}

Term choose(const Term& condition, const Operand& x, const Operand& y) {
  const Term chosen = x.beside(y);
  const Term other = y.beside(x);
  // ONNX Runtime has no `Where` for bools.
  if (chosen.dtype == boolean)
    return op("Or", {op("And", {condition, chosen}), op("And", {op("Not", {condition}), other})});
  return op("Where", {condition, chosen, other}, {}, chosen.dtype);
}

Term as(DType dtype, const Term& x) {
  return x.dtype == dtype ? x : op("Cast", {x}, {{"to", io::onnx_type(dtype)}}, dtype);
}

Term shape_of(const Term& x) { return op("Shape", {x}, {}, int64); }

Term size_of_axis(const Term& x, std::int64_t axis) {
  return op("Gather", {shape_of(x), x.builder->size(axis)});
}

Term reshaped(const Term& x, const Term& shape) {
  return op("Reshape", {x, shape}, {{"allowzero", 1}});
}

Term unsqueezed(const Term& x, const Ints& axes) {
  return axes.empty() ? x : op("Unsqueeze", {x, x.builder->sizes(axes)});
}

Term transposed(const Term& x, const Ints& perm) {
  return std::ranges::is_sorted(perm) ? x : op("Transpose", {x}, {{"perm", perm}});
}

Term joined(const Terms& parts, std::int64_t axis) {
  return parts.size() == 1 ? parts[0] : op("Concat", parts, {{"axis", axis}});
}

Term filled(const Term& shape, double value, DType dtype) {
  return op("Expand", {shape.builder->scalar(value, dtype), shape});
}

Term no_rows_of(const Term& row) {
  return filled(joined({row.builder->sizes(Ints{0}), shape_of(row)}, 0), 0, row.dtype);
}

Term count_to(const Term& count) {
  return op("Range", {count.builder->size(0), count, count.builder->size(1)});
}

Term reduced(std::string_view type, const Term& x, const Ints& axes, bool keeps_axes) {
  if (axes.empty()) return x;
  return op(type, {x, x.builder->sizes(axes)}, {{"keepdims", keeps_axes ? 1 : 0}});
}

Term any_along(const Term& x, const Ints& axes, bool keeps_axes) {
  return compare("Greater", reduced("ReduceSum", as(int64, x), axes, keeps_axes), 0);
}

Ints axes_between(std::int64_t first, std::int64_t end) {
  Ints axes(std::max<std::int64_t>(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

}  // namespace tideflow::onnx
