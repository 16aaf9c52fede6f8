#include "control/loop_op.h"

#include <algorithm>
#include <memory>

#include "compiler/passes.h"
#include "control/hoisting.h"
#include "control/loop_residuals.h"
#include "control/saved_ops.h"
#include "ops/definition.h"

namespace tideflow {
namespace {

const OpDef kLoop = {
    .name = graph::names::kLoop,
    .effect = Effect::nested,
    .infer = graph::infer_loop,
    .gradient = loop_gradient,
    .with_residuals = with_loop_residuals,
};

}  // namespace

bool LoopDraft::varies(std::size_t carry) const {
  return std::find(varying.begin(), varying.end(), carry) != varying.end();
}

bool LoopDraft::passes_on(std::size_t carry) const {
  return body.graph.results()[carry] == body.graph.parameters()[carry];
}

Tensor LoopDraft::outside(graph::Value value) const {
  if (const Array* constant = body.graph.constant(value)) return Tensor(*constant);
  const graph::Values& parameters = body.graph.parameters();
  const auto from_end = parameters.end() - std::find(parameters.begin(), parameters.end(), value);
  const bool is_capture = from_end > 0 && from_end <= std::ssize(body.captures);
  return is_capture ? body.captures.end()[-from_end] : Tensor();
}

LoopDraft without_invariants(const LoopDraft& draft) {
  HoistedRegion region(draft.body);
  const std::size_t carry_count = draft.carries.size();
  for (std::size_t i = 0; i < carry_count; ++i) {
    if (draft.passes_on(i)) region.fix_value(i, draft.carries[i]);
    if (!draft.varies(i)) region.fix_shape(i, draft.carries[i]);
  }
  if (!draft.has_unsure_sizes) region.hoist_invariants();

  const graph::Graph& body = region.graph();
  const std::vector<bool> live = compiler::live_values(body);
  LoopDraft rest = draft;
  rest.sliced.clear();
  Trace trace;
  Tensors arguments(carry_count + draft.sliced.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const graph::Value parameter = body.parameters()[i];
    if (i >= carry_count && !live[parameter]) continue;
    if (i >= carry_count) rest.sliced.push_back(draft.sliced[i - carry_count]);
    arguments[i] = trace.add_parameter(body.spec(parameter));
  }
  Tensors results = region.replay(arguments);
  for (std::size_t i = 0; i < carry_count; ++i) {
    if (draft.passes_on(i)) results[i] = arguments[i];
  }
  rest.body = trace.finish(results);
  return rest;
}

Tensors emit_loop(const LoopDraft& draft) {
  const graph::Loop loop = {.body = std::make_shared<const graph::Graph>(draft.body.graph),
                            .carries = draft.carries.size(),
                            .sliced = draft.sliced.size(),
                            .steps = draft.steps.is_known() ? draft.steps.value() : kDynamic,
                            .reversed = draft.reversed,
                            .conditional = draft.conditional,
                            .varying = draft.varying,
                            .first_residual = draft.first_residual};
  const graph::LoopInputs<Tensor> inputs = {draft.carries, draft.sliced, draft.body.captures};
  const Tensors sizes = draft.steps.is_known() ? Tensors() : Tensors{draft.steps.tensor()};
  Tensors outputs = apply_multi(kLoop, inputs.joined(), {loop.attrs(), sizes});
  outputs.resize(loop.body->results().size());
  for (std::size_t i = 0; i < loop.carries; ++i) {
    if (draft.passes_on(i)) outputs[i] = draft.carries[i];
  }
  return outputs;
}

Tensors add_row_parameters(Trace& trace, const Tensors& sliced) {
  Tensors rows;
  for (const Tensor& x : sliced) rows.push_back(trace.add_parameter(graph::row_of(x.spec())));
  return rows;
}

graph::SavedOps loop_ops() { return {{&kLoop, graph::SavedOp::kAnyCount}}; }

}  // namespace tideflow
