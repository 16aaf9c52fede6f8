// The body is traced and run without the tapes. They see one op, from its inputs to its results,
// whose gradient runs the body again under a tape of its own.

#include "tideflow/control/recompute.h"

#include <utility>

#include "control/saved_ops.h"
#include "control/two_runs.h"
#include "graph/fence.h"
#include "ops/definition.h"
#include "runtime/recorder.h"
#include "runtime/trace.h"
#include "runtime/variable_state.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

const OpDef kRunFence = {
    .name = graph::names::kFence,
    .kind = OpKind::view,
    .infer = [](const Signature& s) -> Specs { return {s.input(0)}; },
    .gradient = [](const Backward& b) -> Gradients { return {b.upstream()}; },
};

Tensors fenced(Tensors tensors, std::int64_t run) {
  for (Tensor& x : tensors) {
    // Passes must still recognise sizes and counters.
    if (is_floating(x.dtype()) || x.rank() > 0) x = apply(kRunFence, {x}, {{"run", run}});
  }
  return tensors;
}

Gradients run_again(const Backward& b) {
  const std::size_t first = b.output_count();
  Tensors inputs;
  for (std::size_t i = first; i < b.input_count(); ++i) inputs.push_back(b.input(i));
  inputs = fenced(std::move(inputs), 2);

  GradientTape tape;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (b.needs(first + i)) tape.watch(inputs[i]);
  }
  Tensors targets;
  GradientOptions options;
  std::size_t output = 0;
  for (Tensor& result : replay(*b.attrs().region("body"), inputs)) {
    if (const Tensor& upstream = b.upstream(output++); upstream.defined()) {
      targets.push_back(std::move(result));
      options.output_gradients.push_back(upstream);
    }
  }
  Gradients gradients(first);
  for (const Tensor& gradient : tape.gradient(targets, inputs, options)) {
    // Fused with a weight's update, its gradient would hold on to the values until then.
    const bool is_dense = gradient.defined() && !gradient.sparse_rows();
    gradients.push_back(is_dense ? fenced({gradient}, 2)[0] : gradient);
  }
  return gradients;
}

/// (results..., inputs...) {body: Region} -> the results, which the body gives for those inputs.
const OpDef kRecompute = {
    .name = "recompute",
    .kind = OpKind::view,
    .infer =
        [](const Signature& s) {
          Specs results(s.attrs.region("body")->results().size());
          for (std::size_t i = 0; i < results.size(); ++i) results[i] = s.input(i);
          return results;
        },
    .gradient = run_again,
};

Tensors run_unrecorded(const graph::Graph& graph, const Tensors& inputs) {
  const Override hidden(thread_state().destination.recorders, {});
  return replay(graph, fenced(inputs, 1));
}

}  // namespace

Nest call_and_recompute(const std::function<Nest()>& body) {
  if (executing_eagerly() && thread_state().destination.recorders.empty()) return body();

  Nest results;
  const Traced traced = [&] {
    Trace trace;
    const Nest values = body();
    // An array may make its tensor when it is asked, which it cannot do after the trace.
    const Tensors flat = values.flatten();
    results = Nest::list({values.with_tensors(flat), masks_of(flat)});
    return trace.finish(results.flatten());
  }();
  TwoRuns runs = two_runs_of(traced.graph);

  Tensors operands = run_unrecorded(runs.first, traced.captures);
  const std::size_t first_note = traced.graph.results().size();
  for (std::size_t i = 0; i < runs.sources.size(); ++i) {
    if (!runs.sources[i].defined()) continue;
    announce_read(runs.sources[i]);
    announce(record_of_read(runs.sources[i], operands[first_note + i]));
  }
  operands.insert(operands.begin() + static_cast<std::ptrdiff_t>(first_note),
                  traced.captures.begin(), traced.captures.end());
  const graph::Region second = std::make_shared<const graph::Graph>(std::move(runs.second));
  results = results.with_tensors(apply_multi(kRecompute, std::move(operands), {{"body", second}}));
  return with_masks(results.at(0), results.at(1));
}

graph::SavedOps recompute_ops() {
  return {{&kRunFence, 1}, {&kRecompute, graph::SavedOp::kAnyCount}};
}

}  // namespace tideflow
