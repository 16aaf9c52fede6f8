// The stock layers that take inputs of any rank.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "datasets.h"
#include "stock_layers.h"
#include "tideflow/nn/activation_layers.h"
#include "tideflow/nn/batch_normalization.h"
#include "tideflow/nn/einsum_dense.h"
#include "tideflow/nn/encoding.h"
#include "tideflow/nn/group_normalization.h"
#include "tideflow/nn/merging.h"
#include "tideflow/nn/noise.h"
#include "tideflow/nn/preprocessing.h"
#include "tideflow/nn/reshaping.h"
#include "tideflow/nn/seed_generator.h"
#include "tideflow/nn/single_head_attention.h"
#include "tideflow/nn/time_distributed.h"

namespace tideflow::python {
namespace {

void bind_activation_layers(nb::module_& m) {
  def_stock_layer<ReLU>(m, "ReLU", "max(x, 0), with a limit, a slope and a threshold if wanted.");
  def_stock_layer<LeakyReLU>(m, "_LeakyReLU", "x, times `negative_slope` where it is negative.");
  def_stock_layer<PReLU>(m, "PReLU", "A leaky ReLU whose slopes are learned.")
      .def_prop_ro("alpha", &PReLU::alpha);
  def_stock_layer<ELU>(m, "ELU", "x where it is positive, and alpha * (exp(x) - 1) elsewhere.");
  name_call_parameters(def_stock_layer<Softmax>(
                           m, "Softmax", "Probabilities along `axis`; 0 where `mask` is false."),
                       {"inputs", "mask"});
}

void bind_reshaping_layers(nb::module_& m) {
  def_stock_layer<Identity>(m, "Identity", "Returns its inputs.");
  def_stock_layer<Reshape>(m, "Reshape", "Maps [batch, ...] to [batch, *target_shape].");
  def_stock_layer<Permute>(m, "Permute", "Reorders the axes after the batch, counted from 1.");
  def_stock_layer<RepeatVector>(m, "RepeatVector",
                                "Maps [batch, features] to [batch, n, features].");
  auto wrapper = def_stock_layer<TimeDistributed, Layer, true>(
      m, "TimeDistributed", "Applies a layer to each step of [batch, time, ...].");
  wrapper.def_prop_ro("layer", [](const TimeDistributed& self) -> nb::typed<nb::object, Layer> {
    return module_to_python(self.layer());
  });
  name_call_parameters(wrapper, {"inputs", "training", "mask"});
}

void bind_merging_layers(nb::module_& m) {
  def_stock_layer<Add>(m, "Add", "The sum of a list of tensors.");
  def_stock_layer<Subtract>(m, "Subtract", "The first of two tensors minus the second.");
  def_stock_layer<Multiply>(m, "Multiply", "The elementwise product of a list of tensors.");
  def_stock_layer<Average>(m, "Average", "The elementwise mean of a list of tensors.");
  def_stock_layer<Maximum>(m, "Maximum", "The elementwise maximum of a list of tensors.");
  def_stock_layer<Minimum>(m, "Minimum", "The elementwise minimum of a list of tensors.");
  def_stock_layer<Concatenate>(m, "Concatenate", "Joins a list of tensors along `axis`.");
  def_stock_layer<Dot>(m, "Dot", "For each example, the product of two tensors along `axes`.");
  def_op(m, "_batch_dot", batch_dot, "The product of `Dot`.", "x"_a, "y"_a, "x_axis"_a, "y_axis"_a);
}

void adapt_normalization(Normalization& self, nb::handle data) {
  if (is_dataset(data)) {
    const data::Dataset dataset = dataset_from_python(data);
    return without_gil([&] { self.adapt(dataset); });
  }
  const nb::object batches =
      nb::module_::import_("tideflow.keras._general_layers").attr("batches_of")(data);
  if (batches.is_none()) {
    const auto whole = from_python<Tensor>(data);
    return without_gil([&] { self.adapt(whole); });
  }
  const nb::object next = nb::builtins()["next"];
  without_gil([&] {
    self.adapt([&] {
      const HeldGil gil;
      return from_python<OptionalTensor>(next(batches, nb::none()));
    });
  });
}

void bind_normalizing_layers(nb::module_& m) {
  auto batch = def_stock_layer<BatchNormalization>(
      m, "BatchNormalization",
      "Normalises each feature: in training by the batch, and otherwise by moving statistics.");
  batch.def_prop_ro("gamma", &BatchNormalization::gamma)
      .def_prop_ro("beta", &BatchNormalization::beta)
      .def_prop_ro("moving_mean", &BatchNormalization::moving_mean)
      .def_prop_ro("moving_variance", &BatchNormalization::moving_variance);
  name_call_parameters(batch, {"inputs", "training", "mask"});
  def_op(
      m, "_batch_normalization",
      +[](const Tensor& x, const Tensor& mean, const Tensor& variance, const OptionalTensor& offset,
          const OptionalTensor& scale, const Tensor& epsilon) {
        return batch_normalization(x, mean, variance, offset.value_or(Tensor()),
                                   scale.value_or(Tensor()), epsilon);
      },
      "(x - mean) / sqrt(variance + variance_epsilon) * scale + offset.", "x"_a, "mean"_a,
      "variance"_a, "offset"_a.none(), "scale"_a.none(), "variance_epsilon"_a);
  def_stock_layer<GroupNormalization>(m, "GroupNormalization",
                                      "Normalises each group of channels of each example.")
      .def_prop_ro("gamma", &GroupNormalization::gamma)
      .def_prop_ro("beta", &GroupNormalization::beta);
  def_stock_layer<UnitNormalization>(m, "UnitNormalization", "Scales to length 1 over `axis`.");
  def_stock_layer<Rescaling>(m, "Rescaling", "x * scale + offset, in the layer's dtype.");
  def_stock_layer<Normalization>(m, "Normalization",
                                 "Standardises by statistics that are given or come from `adapt`.")
      .def("adapt", adapt_normalization, "data"_a,
           "Takes the statistics of an array, a dataset or any iterable of batches.")
      .def_prop_ro("mean", &Normalization::mean, kReleaseGil)
      .def_prop_ro("variance", &Normalization::variance, kReleaseGil);
}

void bind_noise_layers(nb::module_& m) {
  nb::class_<SeedGenerator, Module, Tracking<SeedGenerator>>(m, "_SeedGenerator", module_slots())
      .def(
          "__init__",
          [](Self<SeedGenerator> self, Like<OptionalInt> seed, Like<OptionalName> name) {
            const OptionalInt given = *seed;
            const OptionalName wanted = *name;
            without_gil([&] { new (self.p) Tracking<SeedGenerator>(given); });
            if (wanted) self.p->suggest_name(*wanted);
          },
          "seed"_a = nb::none(), "name"_a = nb::none())
      .def_prop_ro("state", [](const SeedGenerator& self) { return self.stream().state(); })
      .def(
          "next", [](const SeedGenerator& self) { return self.stream().next_key(); }, kReleaseGil,
          "A seed for one stateless draw.");
  def_stock_layer<GaussianNoise>(m, "GaussianNoise", "In training, adds normal noise.");
  def_stock_layer<GaussianDropout>(m, "GaussianDropout",
                                   "In training, multiplies by normal noise of mean 1.");
  def_stock_layer<SpatialDropout1D>(m, "SpatialDropout1D",
                                    "In training, drops whole channels of a sequence.");
  def_stock_layer<SpatialDropout2D>(m, "SpatialDropout2D",
                                    "In training, drops whole channels of an image.");
  def_stock_layer<ActivityRegularization>(m, "ActivityRegularization",
                                          "Returns its input, and adds a penalty on it.");
}

void bind_encodings(nb::module_& m) {
  name_call_parameters(
      def_stock_layer<CategoryEncoding>(m, "CategoryEncoding",
                                        "Maps token numbers to one-hot, multi-hot or counts."),
      {"inputs", "count_weights"});
  def_op(m, "_to_categorical", to_categorical, "One-hot rows for class numbers.", "labels"_a,
         "num_classes"_a.none(), "dtype"_a);
  m.def(
      "_padded_positions",
      [](Like<Ints> lengths, const nb::kwargs& arguments) {
        const Ints sizes = *lengths;
        const auto options =
            options_from<PadSequencesOptions>("pad_sequences", option_from_python(arguments));
        return without_gil([&] { return padded_positions(sizes, options); });
      },
      "lengths"_a, "kwargs"_a, "The positions from which `pad_sequences` gathers.");
}

void bind_product_layers(nb::module_& m) {
  const auto attention =
      def_stock_layer<Attention>(m, "Attention",
                                 "Luong's attention over [query, value] or [query, value, key].")
          .def_prop_ro("scale", &Attention::scale)
          .def_prop_ro("concat_score_weight", &Attention::concat_score_weight);
  const auto additive = def_stock_layer<AdditiveAttention>(
                            m, "AdditiveAttention",
                            "Bahdanau's attention over [query, value] or [query, value, key].")
                            .def_prop_ro("scale", &AdditiveAttention::scale);
  for (const nb::handle type : {nb::handle(attention), nb::handle(additive)}) {
    name_call_parameters(
        type, {"inputs", "mask", "training", "return_attention_scores", "use_causal_mask"});
  }
  def_stock_layer<EinsumDense>(m, "EinsumDense", "`Dense`, with any equation for its product.")
      .def_prop_ro("kernel", &EinsumDense::kernel)
      .def_prop_ro("bias", &EinsumDense::bias);
}

}  // namespace

void bind_general_layers(nb::module_ m) {
  bind_activation_layers(m);
  bind_reshaping_layers(m);
  bind_merging_layers(m);
  bind_normalizing_layers(m);
  bind_noise_layers(m);
  bind_encodings(m);
  bind_product_layers(m);
}

}  // namespace tideflow::python
