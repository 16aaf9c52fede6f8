// `tf.seq2seq`'s decoding and loss. `tideflow/seq2seq.py` has the decoders, which are plain
// records.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <new>

#include "cells.h"
#include "modules.h"
#include "nests.h"
#include "seq2seq.h"
#include "tideflow/seq2seq/beam_search.h"
#include "tideflow/seq2seq/loss.h"

namespace tideflow::python {
namespace {

using seq2seq::Helper;

Nest nest_of_values(nb::handle object) { return nest_from_python(object, Leaves::values); }

/// Calls the methods of any Python object, so that overrides and `super()` need nothing more.
class PythonHelper : public Helper {
 public:
  /// The caller keeps `object` alive.
  explicit PythonHelper(nb::handle object) : object_(object) {
    for (const char* method : {"initialize", "sample", "next_inputs"}) {
      if (!nb::hasattr(object, method)) throw_expected("a helper", object);
    }
  }

  Start initialize() override {
    const HeldGil gil;
    const nb::object start =
        tuple_of(2, object_.attr("initialize")(), "`initialize` to return (finished, inputs)");
    return {from_python<Tensor>(start[0]), nest_of_values(start[1])};
  }
  Tensor sample(const Tensor& time, const Tensor& outputs, const Nest& state) override {
    const HeldGil gil;
    return from_python<Tensor>(object_.attr("sample")(time, outputs, nest_to_python(state)));
  }
  Next next_inputs(const Tensor& time, const Tensor& outputs, const Nest& state,
                   const Tensor& sample_ids) override {
    const HeldGil gil;
    const nb::object next =
        tuple_of(3, object_.attr("next_inputs")(time, outputs, nest_to_python(state), sample_ids),
                 "`next_inputs` to return (finished, inputs, state)");
    return {from_python<Tensor>(next[0]), nest_of_values(next[1]), nest_of_values(next[2])};
  }
  Nest known_inputs() override {
    const HeldGil gil;
    if (!nb::hasattr(object_, "known_inputs")) return {};
    return nest_of_values(object_.attr("known_inputs")());
  }

 private:
  static nb::object tuple_of(std::size_t size, nb::object result, std::string_view expected) {
    if (!is_list_or_tuple(result) || nb::len(result) != size) throw_expected(expected, result);
    return result;
  }

  nb::handle object_;
};

/// From a table, or from what `owner` has as its "embedding", where the collector sees it.
seq2seq::Embedder embedder_of(nb::handle owner) {
  const nb::object embedding = owner.attr("embedding");
  if (const Variable* table = as_variable(embedding)) return *table;
  if (PyCallable_Check(embedding.ptr()) == 0) return from_python<Tensor>(embedding);
  return [owner](const Tensor& ids) {
    const HeldGil gil;
    return nest_of_values(owner.attr("embedding")(ids));
  };
}

seq2seq::Embedder keep_embedding(nb::handle self, nb::handle embedding) {
  self.attr("embedding") = embedding;
  return embedder_of(self);
}

/// The last overload of a helper's constructor, for the calls that fit no other.
template <class T, class... Extra>
void explain_construction(nb::class_<T, Extra...> type, const char* parameters) {
  type.def(
      "__init__",
      [parameters](nb::handle self, const nb::args&, const nb::kwargs&) {
        throw DTypeError("write `" + class_name_of(self) + "(" + parameters +
                         ")`. Unlike a sampler of TensorFlow Addons, a helper takes its tensors "
                         "when it is made, so make it where you decode.");
      },
      nb::sig("def __init__(self, *args: typing.Never, **kwargs: typing.Never) -> None"));
}

void bind_helpers(nb::module_& m) {
  using seq2seq::GreedyEmbeddingHelper;
  using seq2seq::SampleEmbeddingHelper;
  using seq2seq::TrainingHelper;
  nb::class_<Helper>(m, "_StockHelper", nb::dynamic_attr())
      .def(
          "initialize",
          [](Helper& self) -> nb::typed<nb::tuple, nb::any, nb::any> {
            const Helper::Start start = without_gil([&] { return self.initialize(); });
            return nb::make_tuple(start.finished, nest_to_python(start.inputs));
          },
          "`(finished, inputs)` for the first step.")
      .def(
          "sample",
          [](Helper& self, Like<Tensor> time, Like<Tensor> outputs, nb::handle state) {
            const Tensors given = {*time, *outputs};
            const Nest nest = nest_of_values(state);
            return without_gil([&] { return self.sample(given[0], given[1], nest); });
          },
          "time"_a, "outputs"_a, "state"_a.none(), "The tokens that this step decides on.")
      .def(
          "next_inputs",
          [](Helper& self, Like<Tensor> time, Like<Tensor> outputs, nb::handle state,
             Like<Tensor> sample_ids) -> nb::typed<nb::tuple, nb::any, nb::any, nb::any> {
            const Tensors given = {*time, *outputs, *sample_ids};
            const Nest nest = nest_of_values(state);
            const Helper::Next next =
                without_gil([&] { return self.next_inputs(given[0], given[1], nest, given[2]); });
            return nb::make_tuple(next.finished, nest_to_python(next.inputs),
                                  nest_to_python(next.state));
          },
          "time"_a, "outputs"_a, "state"_a.none(), "sample_ids"_a,
          "`(finished, inputs, state)` for the next step.")
      .def(
          "known_inputs", [](Helper& self) -> Any { return nest_to_python(self.known_inputs()); },
          "The inputs [time, batch, ...] of all steps, or None if they depend on the outputs.");

  auto training =
      nb::class_<TrainingHelper, Helper>(
          m, "TrainingHelper",
          "Teacher forcing: step t takes step t of `inputs`, [batch, time, ...].")
          .def(
              "__init__",
              [](TrainingHelper* self, nb::handle inputs, Like<OptionalTensor> sequence_length,
                 bool time_major) {
                const Nest nest = nest_of_values(inputs);
                const Tensor lengths = (*sequence_length).value_or(Tensor());
                without_gil([&] { new (self) TrainingHelper(nest, {lengths, time_major}); });
              },
              "inputs"_a, "sequence_length"_a = nb::none(), "time_major"_a = false);
  auto greedy =
      nb::class_<GreedyEmbeddingHelper, Helper>(
          m, "GreedyEmbeddingHelper",
          "Feeds the likeliest token back through `embedding`: a layer, a table or a function.")
          .def(
              "__init__",
              [](nb::pointer_and_handle<GreedyEmbeddingHelper> self, nb::handle embedding,
                 Like<Tensor> start_tokens, Like<Tensor> end_token) {
                new (self.p) GreedyEmbeddingHelper(keep_embedding(self.h, embedding), *start_tokens,
                                                   *end_token);
              },
              "embedding"_a, "start_tokens"_a, "end_token"_a);
  auto sampling =
      nb::class_<SampleEmbeddingHelper, GreedyEmbeddingHelper>(
          m, "SampleEmbeddingHelper",
          "Draws each token from `softmax(logits / softmax_temperature)`.")
          .def(
              "__init__",
              [](nb::pointer_and_handle<SampleEmbeddingHelper> self, nb::handle embedding,
                 Like<Tensor> start_tokens, Like<Tensor> end_token,
                 Like<OptionalTensor> temperature, Like<OptionalInt> seed) {
                new (self.p)
                    SampleEmbeddingHelper(keep_embedding(self.h, embedding), *start_tokens,
                                          *end_token, {(*temperature).value_or(Tensor()), *seed});
              },
              "embedding"_a, "start_tokens"_a, "end_token"_a, "softmax_temperature"_a = nb::none(),
              "seed"_a = nb::none());
  explain_construction(training, "inputs, sequence_length=None, time_major=False");
  explain_construction(greedy, "embedding, start_tokens, end_token");
  explain_construction(sampling,
                       "embedding, start_tokens, end_token, softmax_temperature=None, seed=None");
}

nb::tuple decode_basic(nb::handle decoder, const seq2seq::DecodeOptions& options) {
  const nb::object helper = decoder.attr("helper");
  const seq2seq::BasicDecoder native = {
      cell_from_python(decoder.attr("cell")), PythonHelper(helper),
      nest_of_values(decoder.attr("initial_state")), optional_layer(decoder.attr("output_layer"))};
  const seq2seq::Decoded out = without_gil([&] { return dynamic_decode(native, options); });
  return nb::make_tuple(out.rnn_output, out.sample_id, nest_to_python(out.alignments),
                        nest_to_python(out.state), out.lengths);
}

nb::tuple decode_beams(nb::handle decoder, const seq2seq::DecodeOptions& options) {
  const seq2seq::BeamSearchDecoder native = {
      .cell = cell_from_python(decoder.attr("cell")),
      .embedding = embedder_of(decoder),
      .start_tokens = from_python<Tensor>(decoder.attr("start_tokens")),
      .end_token = from_python<Tensor>(decoder.attr("end_token")),
      .initial_state = nest_of_values(decoder.attr("initial_state")),
      .beam_width = from_python<std::int64_t>(decoder.attr("beam_width")),
      .output_layer = optional_layer(decoder.attr("output_layer")),
      .length_penalty_weight = from_python<double>(decoder.attr("length_penalty_weight"))};
  const seq2seq::Beams out = without_gil([&] { return dynamic_decode(native, options); });
  return nb::make_tuple(out.predicted_ids, out.scores, out.log_probs,
                        nest_to_python(out.alignments), nest_to_python(out.state), out.lengths);
}

template <auto kDecode>
void def_decode(nb::module_& m, const char* name) {
  m.def(
      name,
      [](nb::handle decoder, Like<std::optional<Dim>> maximum_iterations, bool impute_finished,
         bool output_time_major, std::optional<bool> training) {
        return kDecode(decoder,
                       {*maximum_iterations, impute_finished, output_time_major, training});
      },
      "decoder"_a, "maximum_iterations"_a.none(), "impute_finished"_a, "output_time_major"_a,
      "training"_a.none());
}

Tensor loss_of_sequences(Like<Tensor> logits, Like<Tensor> targets, Like<OptionalTensor> weights,
                         bool average_across_timesteps, bool average_across_batch,
                         bool sum_over_timesteps, bool sum_over_batch,
                         const std::optional<nb::callable>& loss_function,
                         Like<OptionalName> name) {
  seq2seq::SequenceLossOptions options{average_across_timesteps, average_across_batch,
                                       sum_over_timesteps, sum_over_batch};
  if (loss_function) {
    options.softmax_loss_function = [&](const Tensor& labels, const Tensor& scores) {
      const HeldGil gil;
      return from_python<Tensor>((*loss_function)("labels"_a = labels, "logits"_a = scores));
    };
  }
  const Tensors given = {*logits, *targets, (*weights).value_or(Tensor())};
  const OpCall call(*name);
  return seq2seq::sequence_loss(given[0], given[1], given[2], options);
}

}  // namespace

void bind_seq2seq(nb::module_ m) {
  bind_attention(m);
  bind_helpers(m);
  def_decode<decode_basic>(m, "_decode");
  def_decode<decode_beams>(m, "_search");
  m.def("sequence_loss", loss_of_sequences, "logits"_a, "targets"_a, "weights"_a = nb::none(),
        "average_across_timesteps"_a = true, "average_across_batch"_a = true, nb::kw_only(),
        "sum_over_timesteps"_a = false, "sum_over_batch"_a = false,
        "softmax_loss_function"_a = nb::none(), "name"_a = nb::none(),
        "The weighted mean cross-entropy of logits [batch, time, classes]. An axis that is not "
        "averaged stays. Where a weight is 0, the target and the logits may be anything.");
  m.def(
      "tile_batch",
      [](nb::handle rows, Like<Dim> multiplier, Like<OptionalName> name) -> Any {
        const Nest nest = nest_from_python(rows, Leaves::tensors);
        return nest_to_python([&, times = *multiplier] {
          const OpCall call(*name);
          return seq2seq::tile_batch(nest, times);
        }());
      },
      "t"_a, "multiplier"_a, "name"_a = nb::none(),
      "Repeats each row of each tensor of a nest: rows (a, b) twice are (a, a, b, b).");
  def_op(m, "gather_tree", seq2seq::gather_tree,
         "The tokens [time, batch, beam] of each last beam, followed back through its parents.",
         "step_ids"_a, "parent_ids"_a, "max_sequence_lengths"_a, "end_token"_a);
}

}  // namespace tideflow::python
