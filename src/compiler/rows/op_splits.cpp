#include "compiler/rows/op_splits.h"

#include <initializer_list>
#include <numeric>
#include <string_view>

#include "graph/primitives.h"

namespace tideflow::compiler {
namespace {

namespace names = graph::names;

bool is_one_of(const Node& node, std::initializer_list<std::string_view> ops) {
  return std::find(ops.begin(), ops.end(), node.op->name) != ops.end();
}

bool is_view(const Node& node) {
  return node.op->kind == graph::OpKind::view && node.inputs.size() == 1;
}

/// An op's axes as in an einsum: for each input and then each output, a label for each axis. Axes
/// with one label run together, and the op sums over a label that its outputs lack.
class AxisLabels {
 public:
  /// For an axis that cannot be cut, because it is broadcast or the op looks along it.
  static constexpr int kNone = -1;

  AxisLabels(const Graph& graph, const Node& node) : output_(node.inputs.size()) {
    for (const Values* values : {&node.inputs, &node.outputs}) {
      for (const Value value : *values) {
        shapes_.push_back(graph.spec(value).shape);
        labels_.emplace_back(shapes_.back().rank(), kNone);
      }
    }
    label(node);
  }

  int at(std::size_t port, int axis) const { return labels_[port][axis]; }

  std::optional<int> axis_of(std::size_t port, int label) const {
    const auto found = std::find(labels_[port].begin(), labels_[port].end(), label);
    if (found == labels_[port].end()) return std::nullopt;
    return found - labels_[port].begin();
  }

 private:
  int rank(std::size_t port) const { return shapes_[port].rank(); }

  /// Labels `count` axes from `axis` on with consecutive numbers.
  void run(std::size_t port, int axis, int count, int first_label) {
    std::iota(labels_[port].begin() + axis, labels_[port].begin() + axis + count, first_label);
  }

  /// Ties all but the last `skipped` axes of a port to those of one that it broadcasts to.
  void broadcast(std::size_t port, std::size_t wide, int skipped = 0) {
    for (int back = skipped + 1; back <= rank(port); ++back) {
      if (shapes_[port][-back] != shapes_[wide][-back]) continue;
      labels_[port][rank(port) - back] = rank(wide) - back;
    }
  }

  /// Ties the first `count` axes of all ports.
  void leading(int count) {
    for (std::size_t port = 0; port < labels_.size(); ++port) run(port, 0, count, 0);
  }

  /// Ties all axes but these, of ports that have one rank.
  void all_but(const Ints& axes) {
    leading(rank(0));
    for (std::vector<int>& labels : labels_) {
      for (const std::int64_t axis : axes) labels[normalize_axis(axis, rank(0))] = kNone;
    }
  }

  void label_block(const graph::Attrs& attrs) {
    Ints narrowed;
    for (int axis = 0; axis < rank(0); ++axis) {
      if (attrs.ints("size")[axis] != shapes_[0][axis] || attrs.ints("step")[axis] != 1) {
        narrowed.push_back(axis);
      }
    }
    all_but(narrowed);
  }

  void label_matmul(const graph::Attrs& attrs) {
    const int inner = rank(output_);
    run(output_, 0, inner, 0);
    for (const std::size_t side : {0, 1}) {
      broadcast(side, output_, 2);
      int* matrix = &labels_[side][rank(side) - 2];
      matrix[0] = side == 0 ? inner - 2 : inner;
      matrix[1] = side == 0 ? inner : inner - 1;
      if (attrs.flag(side == 0 ? "transpose_a" : "transpose_b")) std::swap(matrix[0], matrix[1]);
    }
  }

  /// `parts` is what a gather reads or a scatter writes: [table's first, picks, table's last].
  void label_addressing(const graph::Attrs& attrs, std::size_t parts) {
    const int axis = static_cast<int>(attrs.integer("axis"));
    const int batch = static_cast<int>(attrs.integer("batch_dims"));
    const int picks = rank(1) - batch - (attrs.flag("coordinates") ? 1 : 0);
    const int last = rank(parts) - axis - picks;
    run(parts, 0, rank(parts), 0);
    run(0, 0, axis, 0);
    run(0, rank(0) - last, last, axis + picks);
    run(1, 0, batch, 0);
    run(1, batch, picks, axis);
  }

  void label(const Node& node) {
    const graph::Attrs& attrs = node.attrs;
    if (node.op->kind == graph::OpKind::elementwise || node.is(names::kBroadcastTo)) {
      for (std::size_t port = 0; port <= output_; ++port) broadcast(port, output_);
    } else if (node.is(names::kSumTo)) {
      for (const std::size_t port : {0, 1}) broadcast(port, 0);
    } else if (node.is(names::kMatmul)) {
      label_matmul(attrs);
    } else if (node.is(names::kTranspose)) {
      run(0, 0, rank(0), 0);
      labels_[1].assign(attrs.ints("perm").begin(), attrs.ints("perm").end());
    } else if (is_one_of(node, {names::kSlice, "update_slice"})) {
      label_block(attrs);
    } else if (node.is(names::kGather)) {
      label_addressing(attrs, output_);
    } else if (node.is(names::kScatter)) {
      label_addressing(attrs, 2);
      labels_[output_] = labels_[0];
    } else if (is_one_of(node, {"argmax", "argmin"})) {
      const int axis = normalize_axis(attrs.integer("axis"), rank(0));
      run(1, 0, rank(1), 0);
      labels_[0] = labels_[1];
      labels_[0].insert(labels_[0].begin() + axis, kNone);
    } else if (is_one_of(node, {names::kConcat, names::kSplit, "reduce_prod", "cumsum", "cumprod",
                                "linear_recurrence"})) {
      all_but({attrs.integer("axis")});
    } else if (is_one_of(node, {"reduce_max", "reduce_min", "euclidean_norm"})) {
      all_but(attrs.ints("axes"));
    } else if (is_one_of(node, {"softmax", "log_softmax", "sorted_positions", "searchsorted",
                                "pick_classes"})) {
      all_but({-1});
    } else if (node.is(names::kResize)) {
      all_but({0});
    } else if (is_one_of(node,
                         {"wrap_indices", "check_numerics", "sparse_cross_entropy", "in_top_k"})) {
      leading(rank(0));
    } else if (is_one_of(node, {"max_pool2d", "max_pool2d_gradient", "max_pool2d_select",
                                "avg_pool2d", "avg_pool2d_gradient"})) {
      leading(1);
    } else if (is_one_of(node, {"conv2d", "conv2d_transpose"})) {
      labels_[0][0] = labels_[output_][0] = 0;
    } else if (node.is("conv2d_filter_gradient")) {
      labels_[0][0] = labels_[1][0] = 0;
    }
  }

  std::size_t output_;
  std::vector<Shape> shapes_;
  std::vector<std::vector<int>> labels_;
};

/// Where the rows that `share` picks from `from` lie after a reshape, unless they span two axes.
std::optional<Share> reshaped(Share share, const Shape& from, const Shape& to) {
  if (from.size() == 0) return std::nullopt;
  for (int axis = 0; axis < share.axis; ++axis) share.outer *= from[axis];
  for (int axis = 0; axis < to.rank(); ++axis) {
    if (to[axis] % (share.outer * share.cut.rows) == 0) return share.on_axis(axis);
    if (share.outer % to[axis] != 0) break;
    share.outer /= to[axis];
  }
  return std::nullopt;
}

bool is_additive_scatter(const Node& node) {
  return node.attrs.text("combine") == "add" || node.attrs.text("combine") == "subtract";
}

NodeSplit all_whole(const Node& node, const Cut& cut) {
  return {{Shares(node.inputs.size()), Shares(node.outputs.size())}, cut};
}

/// Ports count the inputs and then the outputs.
std::optional<NodeSplit> split_along(const Graph& graph, const Node& node, std::size_t port,
                                     const Share& rows) {
  NodeSplit split = all_whole(node, rows.cut);
  if (is_view(node)) {
    const Shape& input = graph.spec(node.inputs[0]).shape;
    const Shape& output = graph.spec(node.outputs[0]).shape;
    const auto other = port == 0 ? reshaped(rows, input, output) : reshaped(rows, output, input);
    if (!other) return std::nullopt;
    split.inputs[0] = port == 0 ? rows : *other;
    split.outputs[0] = port == 0 ? *other : rows;
    return split;
  }

  const AxisLabels labels(graph, node);
  const int label = labels.at(port, rows.axis);
  if (label == AxisLabels::kNone) return std::nullopt;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (const auto axis = labels.axis_of(i, label)) split.inputs[i] = rows.on_axis(*axis);
  }
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const auto axis = labels.axis_of(node.inputs.size() + i, label);
    split.outputs[i] = axis ? rows.on_axis(*axis) : Share::addend(rows.cut);
  }
  if (node.is(names::kScatter) && split.outputs[0].is_addend()) {
    if (!is_additive_scatter(node)) return std::nullopt;
    split.inputs[0] = split.outputs[0];
  }
  return split;
}

/// The inputs in which the op is jointly linear, if one that is an addend is `given`.
std::vector<std::size_t> linear_inputs(const Graph& graph, const Node& node, std::size_t given) {
  if (is_one_of(node, {names::kAdd, "subtract", names::kConcat, "update_slice"})) {
    std::vector<std::size_t> all(node.inputs.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
  if (is_one_of(node, {names::kMultiply, "multiply_no_nan", names::kMatmul})) return {given};
  if (node.is("where")) return {1, 2};
  if (node.is(names::kScatter)) {
    if (is_additive_scatter(node) || node.attrs.text("combine") == "update") return {0, 2};
  }
  if (node.is(names::kDivide) && is_floating(graph.spec(node.outputs[0]).dtype)) return {0};
  if (is_view(node) || is_one_of(node, {"negative", names::kTranspose, names::kSlice, names::kSumTo,
                                        names::kBroadcastTo, names::kGather, names::kResize,
                                        "relu_gradient", "sigmoid_gradient", "tanh_gradient"})) {
    return {0};
  }
  return {};
}

}  // namespace

std::optional<NodeSplit> split_op(const Graph& graph, const Node& node, const Ports& request) {
  Shares ports = request.inputs;
  ports.insert(ports.end(), request.outputs.begin(), request.outputs.end());
  for (std::size_t port = 0; port < ports.size(); ++port) {
    if (ports[port].is_rows()) return split_along(graph, node, port, ports[port]);
  }
  for (std::size_t given = 0; given < request.inputs.size(); ++given) {
    const Share& addend = request.inputs[given];
    if (!addend.is_addend()) continue;
    const std::vector<std::size_t> linear = linear_inputs(graph, node, given);
    if (linear.empty()) break;
    NodeSplit split = all_whole(node, addend.cut);
    for (const std::size_t input : linear) split.inputs[input] = addend;
    split.outputs[0] = addend;
    return split;
  }
  return std::nullopt;
}

}  // namespace tideflow::compiler
