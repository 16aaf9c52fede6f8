#include "tideflow/seq2seq/decoder.h"

#include "runtime/apply.h"
#include "seq2seq/checks.h"
#include "seq2seq/stepper.h"
#include "tideflow/control/loops.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::seq2seq {
namespace {

/// What the loop carries.
struct Progress {
  Tensor time;
  Tensor finished;
  Tensor lengths;
  Nest inputs;
  Nest state;

  Nest to_nest() const {
    return Nest::dict({{"time", time},
                       {"finished", finished},
                       {"lengths", lengths},
                       {"inputs", inputs},
                       {"state", state}});
  }
  static Progress from_nest(const Nest& nest) {
    return {nest.at("time"), nest.at("finished"), nest.at("lengths"), nest.at("inputs"),
            nest.at("state")};
  }
};

Tensor checked_finished(const Tensor& finished, const Dim& batch) {
  return composed(kDecode,
                  [&] { return as_bool(finished, {batch}, "the helper's `finished`", "[batch]"); });
}

Recurred decode_step(const Stepper& stepper, Helper& helper, const Progress& now,
                     const Nest& known_inputs, bool impute_finished) {
  const auto [logits, state] =
      stepper.step(now.inputs.is_none() ? known_inputs : now.inputs, stepper.whole(now.state));
  const Tensor sample_ids = helper.sample(now.time, logits, state);
  const Helper::Next next = helper.next_inputs(now.time, logits, state, sample_ids);
  const Nest carried = Stepper::carried(next.state);
  const Progress progress = {
      .time = now.time + 1,
      .finished = now.finished | checked_finished(next.finished, dim(now.finished, 0)),
      .lengths = now.lengths + cast(!now.finished, int32),
      .inputs = next.inputs,
      .state = impute_finished ? where_rows(!now.finished, carried, now.state) : carried};
  return {progress.to_nest(), Nest::list({logits, sample_ids, alignments_in(state)})};
}

/// A loop over known inputs is counted, which lets the passes move work out of it and split it.
Recurred run_steps(const std::function<Recurred(const Nest&, const Nest&)>& step,
                   const Progress& first, const Nest& known_inputs, const DecodeOptions& options) {
  if (known_inputs.is_none()) {
    if (first.inputs.is_none())
      fail<ValueError>(kDecode, "the helper gave no inputs for the first step.");
    return recur(step, first.to_nest(), {},
                 {.steps = step_limit(options),
                  .until = [](const Nest& now) { return reduce_all(now.at("finished")); }});
  }
  return recur(step, first.to_nest(), known_inputs.map([&](const Tensor& x) {
    return options.maximum_iterations ? x[Slice{.stop = step_limit(options)}] : x;
  }));
}

}  // namespace

Decoded dynamic_decode(const BasicDecoder& decoder, const DecodeOptions& options) {
  if (!decoder.helper) fail<ValueError>(kDecode, "the decoder needs a helper.");
  Helper& helper = *decoder.helper;
  Stepper stepper(decoder.cell, decoder.output_layer, options);
  const Helper::Start start = helper.initialize();
  const Nest known_inputs = helper.known_inputs();
  const Tensor finished = checked_finished(start.finished, -1);
  const DType dtype = stepper.dtype_for(start.inputs.is_none() ? known_inputs : start.inputs);
  const Progress first = {.time = scalar(0, int32),
                          .finished = finished,
                          .lengths = zeros_like(finished, int32),
                          .inputs = start.inputs,
                          .state = stepper.start(decoder.initial_state, dim(finished, 0), dtype)};

  const auto step = [&](const Nest& now, const Nest& known) {
    return decode_step(stepper, helper, Progress::from_nest(now), known, options.impute_finished);
  };
  const Recurred all = run_steps(step, first, known_inputs, options);

  const Progress last = Progress::from_nest(all.state);
  const Nest outputs = all.outputs.map([&](const Tensor& x) {
    return laid_out(options.impute_finished ? padded_after(x, last.lengths, 0) : x, options);
  });
  return {.rnn_output = outputs.at(0),
          .sample_id = outputs.at(1),
          .alignments = outputs.at(2),
          .state = stepper.whole(last.state),
          .lengths = last.lengths};
}

}  // namespace tideflow::seq2seq
