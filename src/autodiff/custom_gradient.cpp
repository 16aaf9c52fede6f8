#include "tideflow/autodiff/custom_gradient.h"

#include <algorithm>
#include <utility>

#include "autodiff/compiled_call.h"
#include "autodiff/saved_ops.h"
#include "ops/definition.h"
#include "ops/detach.h"
#include "runtime/recorder.h"
#include "runtime/trace.h"
#include "tideflow/ops/creation.h"
#include "tideflow/runtime/context.h"

namespace tideflow {
namespace {

// A rule that calls its own function would be traced for ever, so a graph holds only this many
// orders of it.
constexpr int kMostNestedRules = 3;

Specs leading_inputs(const Signature& s) {
  Specs outputs;
  while (std::ssize(outputs) < s.attrs.integer("outputs"))
    outputs.push_back(s.input(outputs.size()));
  return outputs;
}

Tensors upstream_or_zeros(const Backward& b) {
  Tensors upstream;
  for (std::size_t i = 0; i < b.output_count(); ++i) {
    upstream.push_back(b.upstream(i).defined() ? b.upstream(i) : zeros_like(b.output(i)));
  }
  return upstream;
}

Gradients replay_rule(const Backward& b) {
  const graph::Graph& rule = *b.attrs().region("rule");
  Tensors arguments = upstream_or_zeros(b);
  for (std::size_t left = rule.parameters().size() - arguments.size(); left > 0; --left) {
    arguments.push_back(b.input(b.input_count() - left));
  }
  const Tensors results = replay(rule, arguments);
  Gradients gradients(b.input_count());
  for (std::size_t i = 0; i < results.size(); ++i)
    gradients[b.attrs().ints("targets")[i]] = results[i];
  return gradients;
}

/// (outputs..., sources..., captures...) -> outputs. The region "rule" maps the outputs' gradients
/// and the captures to the gradients of the inputs that "targets" lists.
const OpDef kCustomGradient = {
    .name = "custom_gradient",
    .kind = OpKind::view,
    .infer = leading_inputs,
    .gradient = replay_rule,
};

const OpDef kNoFurtherGradient = {
    .name = "no_further_gradient",
    .kind = OpKind::view,
    .infer = leading_inputs,
    .gradient = [](const Backward&) -> Gradients {
      fail<StateError>("custom_gradient",
                       "in a compiled function, rules nest at most {} deep, and this derivative "
                       "needs more. Take it eagerly.",
                       kMostNestedRules);
    },
};

/// Notes the trainable variables that are read while it is started.
struct VariableLog final : Recorder {
  bool watches(const Tensor& /*tensor*/) const override { return false; }
  void record(const std::shared_ptr<const Record>& /*record*/) override {}
  Tensors call(const Program& program, const Tensors& arguments) override {
    return record_compiled_call(program, arguments);
  }

  void will_read(const Variable& variable) override {
    const auto is_same = [&](const Variable& other) { return other.is(variable); };
    if (variable.trainable() && is_floating(variable.dtype()) &&
        std::none_of(variables.begin(), variables.end(), is_same)) {
      variables.push_back(variable);
    }
  }

  Variables variables;
};

using Rule = std::function<Gradients(const Tensors& upstream)>;

/// Maps the gradients of `output_count` outputs to those of (outputs..., sources...).
Rule checked_rule(CustomGradient& custom, std::size_t input_count, Variables variables) {
  return [gradient = std::move(custom.gradient), output_count = custom.outputs.size(), input_count,
          variables = std::move(variables)](const Tensors& upstream) {
    Gradients gradients = gradient(upstream, variables);
    if (gradients.size() != input_count + variables.size()) {
      fail<ValueError>("custom_gradient",
                       "the rule returned {} gradients for {} inputs and {} variables.",
                       gradients.size(), input_count, variables.size());
    }
    gradients.insert(gradients.begin(), output_count, Tensor());
    return gradients;
  };
}

Tensors attach_eagerly(Tensors inputs, std::size_t output_count, const Rule& rule) {
  Tensors outputs;
  for (std::size_t i = 0; i < output_count; ++i) outputs.emplace_back(inputs[i].array());
  announce({.op = &kCustomGradient,
            .inputs = std::move(inputs),
            .scope = thread_state().scope,
            .outputs = outputs,
            .gradient = [rule](const Backward& b) { return rule(upstream_or_zeros(b)); }});
  return outputs;
}

Tensors attach_in_trace(Tensors inputs, std::size_t output_count, const Rule& rule) {
  const auto count = static_cast<std::int64_t>(output_count);
  thread_local int depth = 0;
  if (depth == kMostNestedRules)
    return apply_multi(kNoFurtherGradient, inputs, {{"outputs", count}});

  Ints targets;
  Traced traced = [&] {
    const Override nesting(depth, depth + 1);
    Trace trace;
    Tensors upstream;
    for (std::size_t i = 0; i < output_count; ++i) {
      upstream.push_back(trace.add_parameter(inputs[i].spec()));
    }
    const Gradients gradients = rule(upstream);
    Tensors results;
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      if (!gradients[i].defined()) continue;
      targets.push_back(static_cast<std::int64_t>(i));
      results.push_back(gradients[i].adapted_to(inputs[i].dtype()));
    }
    return trace.finish(results);
  }();

  inputs.insert(inputs.end(), traced.captures.begin(), traced.captures.end());
  const graph::Region region = std::make_shared<const graph::Graph>(std::move(traced.graph));
  return apply_multi(kCustomGradient, std::move(inputs),
                     {{"outputs", count}, {"targets", targets}, {"rule", region}});
}

}  // namespace

Tensor stop_gradient(const Tensor& x) { return detach(x); }

Tensors custom_gradient(const Tensors& inputs,
                        const std::function<CustomGradient(const Tensors& inputs)>& body) {
  const auto log = std::make_shared<VariableLog>();
  CustomGradient custom;
  start_recorder(log);
  try {
    custom = body(inputs);
  } catch (...) {
    stop_recorder(*log);
    throw;
  }
  stop_recorder(*log);
  if (!custom.gradient) fail<ValueError>("custom_gradient", "the body returned no rule.");

  Tensors operands = custom.outputs;
  operands.insert(operands.end(), inputs.begin(), inputs.end());
  operands.insert(operands.end(), log->variables.begin(), log->variables.end());
  const Rule rule = checked_rule(custom, inputs.size(), log->variables);
  const auto attach = executing_eagerly() ? attach_eagerly : attach_in_trace;
  return attach(std::move(operands), custom.outputs.size(), rule);
}

graph::SavedOps custom_gradient_ops() {
  return {{&kCustomGradient, graph::SavedOp::kAnyCount},
          {&kNoFurtherGradient, graph::SavedOp::kAnyCount}};
}

}  // namespace tideflow
