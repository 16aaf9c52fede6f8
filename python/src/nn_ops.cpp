// The functions of `tf.nn` and `tf.keras.activations`. `spatial_ops.cpp` has those that take a
// `data_format`.

#include <nanobind/stl/pair.h>

#include <initializer_list>
#include <utility>

#include "bindings.h"
#include "candidates.h"
#include "tideflow/nn/activation_function.h"
#include "tideflow/nn/activations.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/classification.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/lookup.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/norms.h"
#include "tideflow/ops/softmax.h"
#include "tideflow/ops/sorting.h"
#include "tideflow/ops/statistics.h"

namespace tideflow::python {
namespace {

template <auto kOp>
Tensor along(const Tensor& logits, OptionalInt axis) {
  return kOp(logits, axis.value_or(-1));
}

Tensor either_gelu(const Tensor& x, bool approximate) {
  return approximate ? approximate_gelu(x) : gelu(x);
}

/// The ones that `tf.nn` and Keras share. They differ in the name of the parameter.
void bind_plain_activations(nb::module_& m, const char* parameter) {
  for (const UnaryOp& op : std::initializer_list<UnaryOp>{
           {"relu6", relu6, "min(max(x, 0), 6)"},
           {"selu", selu, "`elu`, scaled to keep a mean of 0 and a variance of 1."},
           {"silu", silu, "x * sigmoid(x)"},
           {"swish", silu, "x * sigmoid(x)"},
           {"softplus", softplus, "log(1 + exp(x)), finite for a large x."},
           {"softsign", softsign, "x / (1 + |x|)"},
       }) {
    def_op(m, op.name, op.function, op.doc, nb::arg(parameter));
  }
  def_op(m, "gelu", either_gelu, "x times the standard normal distribution function of x.",
         nb::arg(parameter), "approximate"_a = false);
}

void bind_cross_entropies(nb::module_& m) {
  def_op(m, "softmax_cross_entropy_with_logits", softmax_cross_entropy_with_logits,
         "The cross-entropy between probabilities and softmax(logits).", "labels"_a, "logits"_a,
         "axis"_a = -1);
  def_op(m, "sparse_softmax_cross_entropy_with_logits", sparse_softmax_cross_entropy_with_logits,
         "Maps class numbers [...] and logits [..., classes] to losses [...].", "labels"_a,
         "logits"_a);
  def_op(m, "sigmoid_cross_entropy_with_logits", sigmoid_cross_entropy_with_logits,
         "The cross-entropy between each label and sigmoid(logit).", "labels"_a, "logits"_a);
  def_op(m, "weighted_cross_entropy_with_logits", weighted_cross_entropy_with_logits,
         "The same, with the loss of positive labels multiplied by `pos_weight`.", "labels"_a,
         "logits"_a, "pos_weight"_a);
  def_op(
      m, "confusion_matrix",
      +[](const Tensor& labels, const Tensor& predictions, const std::optional<Dim>& num_classes,
          const OptionalTensor& weights, DType dtype) {
        return confusion_matrix(labels, predictions,
                                {num_classes, weights.value_or(Tensor()), dtype});
      },
      "How often each label, a row, met each prediction, a column.", "labels"_a, "predictions"_a,
      "num_classes"_a = nb::none(), "weights"_a = nb::none(), "dtype"_a = int32);
  def_op(m, "l2_loss", l2_loss, "sum(t ** 2) / 2", "t"_a);
  def_op(m, "in_top_k", in_top_k, "Whether fewer than `k` classes score higher than the target.",
         "targets"_a, "predictions"_a, "k"_a);
}

}  // namespace

void bind_nn(nb::module_ m) {
  bind_plain_activations(m, "features");
  bind_cross_entropies(m);
  bind_candidates(m);
  def_op(m, "relu", relu, "max(x, 0)", "features"_a);
  def_op(m, "elu", elu, "x where it is positive, and exp(x) - 1 elsewhere.", "features"_a);
  def_op(m, "crelu", crelu, "`relu` of the features and of their negatives, joined along `axis`.",
         "features"_a, "axis"_a = -1);
  def_op(m, "leaky_relu", leaky_relu, "x where it is positive, and alpha * x elsewhere.",
         "features"_a, "alpha"_a = 0.2);
  def_op(m, "softmax", along<softmax>, "exp(logits), scaled to sum to 1 along `axis` or the last.",
         "logits"_a, "axis"_a = nb::none());
  def_op(m, "embedding_lookup", embedding_lookup,
         "The rows of `params` at `ids`, each clipped to `max_norm` if that is given.", "params"_a,
         "ids"_a, "max_norm"_a = nb::none());
  def_op(m, "masked_softmax", masked_softmax,
         "`softmax` where `mask` is true, and exactly 0 elsewhere, even along a whole row.",
         "scores"_a, "mask"_a, "axis"_a = -1);
  def_op(m, "log_softmax", along<log_softmax>, "log(softmax(logits)), without underflow.",
         "logits"_a, "axis"_a = nb::none());
  def_op(
      m, "moments",
      +[](const Tensor& x, const Axes& axes, const OptionalTensor& shift, bool keepdims) {
        require_default(!shift, "shift");
        const Moments found = moments(x, axes, keepdims);
        return std::pair(found.mean, found.variance);
      },
      "The mean and the variance over `axes`.", "x"_a, "axes"_a.none(), "shift"_a = nb::none(),
      "keepdims"_a.none() = false);
}

void bind_activations(nb::module_ m) {
  bind_plain_activations(m, "x");
  for (const UnaryOp& op : std::initializer_list<UnaryOp>{
           {"linear", [](const Tensor& x) { return x; }, "x"},
           {"exponential", exp, "exp(x)"},
           {"sigmoid", sigmoid, "1 / (1 + exp(-x))"},
           {"log_sigmoid", log_sigmoid, "log(sigmoid(x))"},
           {"tanh", tanh, "The hyperbolic tangent."},
           {"hard_sigmoid", activations::hard_sigmoid, "relu6(x + 3) / 6"},
           {"hard_silu", activations::hard_silu, "x * hard_sigmoid(x)"},
           {"hard_swish", activations::hard_silu, "x * hard_sigmoid(x)"},
           {"hard_tanh", activations::hard_tanh, "x clipped to [-1, 1]."},
           {"keras2_hard_sigmoid",
            [](const Tensor& x) { return ActivationFunction("keras2_hard_sigmoid")(x); },
            "0.2 * x + 0.5, clipped to [0, 1]: `hard_sigmoid` in the files of Keras 2."},
           {"tanh_shrink", activations::tanh_shrink, "x - tanh(x)"},
           {"mish", activations::mish, "x * tanh(softplus(x))"},
           {"sparse_plus", activations::sparse_plus, "relu(x), with a parabola from -1 to 1."},
           {"sparse_sigmoid", activations::sparse_sigmoid, "(x + 1) / 2, clipped to [0, 1]."},
       }) {
    def_op(m, op.name, op.function, op.doc, "x"_a);
  }
  def_op(
      m, "relu",
      +[](const Tensor& x, double slope, std::optional<double> max_value, double threshold) {
        return activations::relu(x, {slope, max_value, threshold});
      },
      "x above `threshold`, up to `max_value`, and negative_slope * (x - threshold) below.", "x"_a,
      "negative_slope"_a = 0.0, "max_value"_a = nb::none(), "threshold"_a = 0.0);
  def_op(m, "elu", activations::elu, "x where it is positive, and alpha * (exp(x) - 1) elsewhere.",
         "x"_a, "alpha"_a = 1.0);
  def_op(m, "celu", activations::celu, "alpha * elu(x / alpha)", "x"_a, "alpha"_a = 1.0);
  def_op(m, "glu", activations::glu, "The first half of `axis` times the sigmoid of the second.",
         "x"_a, "axis"_a = -1);
  def_op(m, "hard_shrink", activations::hard_shrink, "x where |x| > threshold, and 0 elsewhere.",
         "x"_a, "threshold"_a = 0.5);
  def_op(m, "soft_shrink", activations::soft_shrink, "x moved towards 0 by up to `threshold`.",
         "x"_a, "threshold"_a = 0.5);
  def_op(m, "squareplus", activations::squareplus, "(x + sqrt(x * x + b)) / 2", "x"_a, "b"_a = 4.0);
  def_op(m, "threshold", activations::threshold,
         "x above `threshold`, and `default_value` elsewhere.", "x"_a, "threshold"_a,
         "default_value"_a);
  def_op(m, "leaky_relu", leaky_relu, "x where it is positive, and a multiple of x elsewhere.",
         "x"_a, "negative_slope"_a = 0.2);
  def_op(m, "softmax", softmax, "exp(x), scaled to sum to 1 along `axis`.", "x"_a, "axis"_a = -1);
  def_op(m, "log_softmax", log_softmax, "log(softmax(x))", "x"_a, "axis"_a = -1);
}

}  // namespace tideflow::python
