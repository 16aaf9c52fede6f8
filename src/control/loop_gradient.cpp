// A loop's gradient is a loop that runs the other way. It carries the gradients of the carries and
// a sum for each invariant, and it stacks the gradients of the sliced inputs. The gradient of an
// invariant that is only gathered from is stacked as rows, and so stays sparse.
#include <algorithm>
#include <optional>

#include "autodiff/pull_back.h"
#include "control/loop_op.h"
#include "control/loop_residuals.h"
#include "ops/definition.h"
#include "ops/gradient_ops.h"
#include "ops/rows.h"
#include "ops/sizes.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

Tensor corner_of(const Tensor& padded, const Dims& sizes) {
  return slice(padded, repeated_dim(sizes.size(), 0), sizes);
}

/// A loop that took no steps cannot tell the shape of a row, so it comes from `table`.
Tensor as_rows_of(const Tensor& table, const Tensor& stacked, const Dim& count) {
  return reshape(stacked, stacked_dims(count, row_dims(table)));
}

class LoopGradient {
 public:
  explicit LoopGradient(const Backward& b)
      : b_(b),
        loop_(graph::Loop::of(b.attrs())),
        body_(*loop_.body),
        steady_(loop_),
        residuals_(loop_),
        steps_(loop_.conditional ? dim(b.output(residuals_.stacks.at(body_.parameters()[0])), 0)
                                 : b.dims("steps")[0]),
        is_carried_(b.input_count()) {
    for (std::size_t i = 0; i < loop_.carries; ++i) is_carried_[i] = b.upstream(i).defined();
    for (std::size_t i = loop_.carries; i < first_invariant(); ++i) {
      sliced_.push_back(loop_.conditional ? resize_rows(b.input(i), steps_) : b.input(i));
    }
    for (std::size_t i = loop_.carries; i < b.output_count(); ++i) sliced_.push_back(b.output(i));
    for (std::size_t i = loop_.carries; i < b.output_count(); ++i) {
      if (b.upstream(i).defined()) sliced_.push_back(b.upstream(i));
    }
  }

  Gradients run() {
    std::optional<LoopDraft> draft;
    while (!draft) draft = try_to_trace();
    const Tensors outputs = emit_loop(without_invariants(*draft));

    Gradients gradients(b_.input_count());
    auto next = outputs.begin();
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      if (is_carried_[i]) gradients[i] = *next++;
    }
    for (const std::size_t i : stacked_) {
      const Tensor rows = as_rows_of(b_.input(i), *next++, steps_);
      gradients[i] = loop_.conditional ? resize_rows(rows, dim(b_.input(i), 0)) : rows;
    }
    for (const std::size_t i : sparse_) {
      const Tensor indices = reshape(next[0], {-1});
      const Tensor rows = as_rows_of(b_.input(i), next[1], dim(indices, 0));
      gradients[i] = sparse_from_rows(indices, rows, dims(b_.input(i)));
      next += 2;
    }
    return gradients;
  }

 private:
  std::size_t first_invariant() const { return loop_.carries + loop_.sliced; }
  bool is_sliced(std::size_t input) const {
    return input >= loop_.carries && input < first_invariant();
  }

  Tensor first_gradient(std::size_t input) const {
    if (input >= loop_.carries) return zeros_like(b_.input(input));
    return b_.upstream(input).defined() ? b_.upstream(input) : zeros_like(b_.output(input));
  }

  /// Traces a step with the carries that are known to be needed. Returns nothing if that shows
  /// more.
  std::optional<LoopDraft> try_to_trace() {
    LoopDraft draft{.sliced = sliced_, .steps = steps_, .reversed = !loop_.reversed};
    const bool may_be_idle = !steps_.is_known() || steps_.value() == 0;
    draft.has_unsure_sizes =
        may_be_idle && std::any_of(sliced_.begin(), sliced_.end(), [](const Tensor& x) {
          return !graph::row_of(x.spec()).shape.is_known();
        });
    for (std::size_t i = 0; i < is_carried_.size(); ++i) {
      if (!is_carried_[i]) continue;
      if (loop_.varies(i)) draft.varying.push_back(std::ssize(draft.carries));
      draft.carries.push_back(first_gradient(i));
    }

    Trace trace;
    Tensors carried(is_carried_.size());
    auto first = draft.carries.begin();
    for (std::size_t i = 0; i < carried.size(); ++i) {
      if (!is_carried_[i]) continue;
      const TensorSpec& spec = (first++)->spec();
      carried[i] = trace.add_parameter(loop_.varies(i) ? body_.spec(body_.parameters()[i]) : spec);
    }
    rows_ = add_row_parameters(trace, sliced_);

    const Tensors values = forward_values();
    const Tensors gradients = step_gradients(values, carried);
    if (carry_more(gradients)) return std::nullopt;

    Tensors results;
    for (std::size_t i = 0; i < carried.size(); ++i) {
      if (!is_carried_[i]) continue;
      if (i >= loop_.carries) {
        results.push_back(gradients[i].defined() ? add_gradients(carried[i], gradients[i])
                                                 : carried[i]);
      } else {
        results.push_back(gradients[i].defined() ? gradients[i]
                                                 : zeros_like(values[body_.parameters()[i]]));
      }
    }
    for (std::size_t i = loop_.carries; i < carried.size(); ++i) {
      if (!is_carried_[i] && gradients[i].defined())
        (is_sliced(i) ? stacked_ : sparse_).push_back(i);
    }
    for (const std::size_t i : stacked_) results.push_back(gradients[i]);
    draft.first_residual = results.size();  // Zeros that pad sparse rows add nothing.
    for (const std::size_t i : sparse_) {
      const SparseRows rows = gradients[i].sparse_rows().value_or(SparseRows());
      results.insert(results.end(), {rows.indices, rows.values});
    }
    draft.body = trace.finish(results);
    return draft;
  }

  bool carry_more(const Tensors& gradients) {
    const std::vector<bool> before = is_carried_;
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      if (!gradients[i].defined() || is_sliced(i)) continue;
      if (i < loop_.carries || !gradients[i].sparse_rows()) is_carried_[i] = true;
    }
    return is_carried_ != before;
  }

  /// Of each parameter of the forward body.
  Tensors step_gradients(const Tensors& values, const Tensors& carried) const {
    std::vector<Seed> seeds;
    std::size_t next_row = loop_.sliced + b_.output_count() - loop_.carries;
    for (std::size_t i = 0; i < b_.output_count(); ++i) {
      const graph::Value result = body_.results()[i];
      if (i < loop_.carries) {
        if (is_carried_[i]) seeds.push_back({values[result], carried[i]});
      } else if (b_.upstream(i).defined()) {
        const Tensor& row = rows_[next_row++];
        const bool is_padded = i >= loop_.first_residual && !steady_.shape[result];
        seeds.push_back({values[result], is_padded ? corner_of(row, dims(values[result])) : row});
      }
    }
    std::vector<bool> wanted;
    for (const graph::Value parameter : body_.parameters()) {
      const std::size_t i = wanted.size();
      wanted.push_back(i < loop_.carries ? is_floating(body_.spec(parameter).dtype) : b_.needs(i));
    }
    return parameter_gradients(body_, values, seeds, wanted);
  }

  /// A tensor of the present trace for each value of the forward body.
  Tensors forward_values() const {
    Tensors values(body_.value_count());
    for (std::size_t i = 0; i < body_.parameters().size(); ++i) {
      const graph::Value parameter = body_.parameters()[i];
      if (i < loop_.carries) {
        values[parameter] = recalled(parameter);
      } else if (is_sliced(i)) {
        values[parameter] = with_dims(rows_[i - loop_.carries], row_dims(b_.input(i)));
      } else {
        // A tensor of its own, because two parameters may be given the same one.
        values[parameter] = with_dims(identity(b_.input(i)), dims(b_.input(i)));
      }
    }
    for (const graph::Node& node : body_.nodes()) {
      if (node.op == &graph::kDimension) {
        values[node.outputs[0]] = dim(values[node.inputs[0]], node.attrs.integer("axis")).tensor();
      } else if (!node.outputs.empty() && steady_.value[node.outputs[0]]) {
        replay_node(node, values);
      } else {
        for (const graph::Value output : node.outputs) values[output] = recalled(output);
      }
    }
    return values;
  }

  const Tensor& row_of_output(std::size_t output) const {
    return rows_[loop_.sliced + output - loop_.carries];
  }

  /// This step's row of a stacked value.
  Tensor recalled(graph::Value value) const {
    const Tensor& row = row_of_output(residuals_.stacks.at(value));
    const Shape& shape = body_.spec(value).shape;
    const auto witness = residuals_.shapes.find(value);
    const bool is_padded = witness == residuals_.shapes.end();
    if (shape.is_known() || (is_padded && steady_.shape[value])) return row;
    Dims sizes;
    for (std::int64_t axis = 0; axis < shape.rank(); ++axis) {
      const auto size = residuals_.sizes.find({value, axis});
      if (!is_padded) {
        sizes.push_back(dim(b_.output(witness->second), axis + 2));
      } else {
        sizes.push_back(size != residuals_.sizes.end() ? row_of_output(size->second)
                                                       : dim(row, axis));
      }
    }
    return with_dims(is_padded ? corner_of(row, sizes) : row, sizes);
  }

  const Backward& b_;
  graph::Loop loop_;
  const graph::Graph& body_;
  Steadiness steady_;
  LoopResiduals residuals_;
  Dim steps_;
  /// The forward loop's sliced inputs, its stacked outputs, and the gradients of those that have
  /// one.
  Tensors sliced_;
  /// A parameter for each of those.
  Tensors rows_;
  /// By input of the forward loop: whether its gradient is a carry.
  std::vector<bool> is_carried_;
  /// The other inputs that have a gradient.
  std::vector<std::size_t> stacked_;
  std::vector<std::size_t> sparse_;
};

}  // namespace

Gradients loop_gradient(const Backward& b) { return LoopGradient(b).run(); }

}  // namespace tideflow
