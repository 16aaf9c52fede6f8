// The layers, losses and metrics of graphs.

#include "tideflow/compat/images.h"
#include "tideflow/compat/layers.h"
#include "tideflow/compat/losses.h"
#include "tideflow/compat/metrics.h"
#include "v1_calls.h"

namespace tideflow::python {
namespace {

void bind_scoped_layers(nb::module_& m) {
  def_call(
      m, "call_in", +[](v1::Template& scope, Layer& layer, const Tensor& inputs) {
        return v1::layers::call_in(scope, layer, inputs);
      });
  def_call(
      m, "dropout",
      +[](const Tensor& inputs, const Tensor& rate, const Tensor& training,
          const std::optional<Dims>& noise_shape, OptionalInt seed) {
        return v1::layers::dropout(inputs, rate, training, {noise_shape}, seed);
      });
  def_call(
      m, "resize_images",
      +[](const Tensor& images, const Dims& size, bool is_nearest, bool align_corners) {
        return v1::resize_images(images, size, {is_nearest, align_corners});
      });
  using Normalizing = v1::layers::BatchNormalizationOptions;
  def_opaque<Normalizing>(m, "BatchNormalizationOptions");
  def_call(
      m, "batch_normalization_options",
      +[](std::int64_t axis, double momentum, double epsilon, bool center, bool scale,
          bool trainable, const Initializer& beta, const Initializer& gamma,
          const Initializer& mean, const Initializer& variance, const Regularizer& on_beta,
          const Regularizer& on_gamma, bool fused) {
        return Normalizing{axis,  momentum, epsilon,  center,  scale,    trainable, beta,
                           gamma, mean,     variance, on_beta, on_gamma, fused};
      });
  def_call(
      m, "batch_normalization",
      +[](v1::Template& scope, const Tensor& inputs, const Tensor& training,
          const Normalizing& options) {
        return v1::layers::batch_normalization(scope, inputs, training, options);
      });
}

void bind_weighted_losses(nb::module_& m) {
  namespace losses = v1::losses;
  nb::enum_<losses::Reduction>(m, "Reduction")
      .value("none", losses::Reduction::none)
      .value("weighted_sum", losses::Reduction::sum)
      .value("weighted_mean", losses::Reduction::mean)
      .value("weighted_sum_over_batch_size", losses::Reduction::sum_over_batch_size)
      .value("weighted_sum_by_nonzero_weights", losses::Reduction::sum_by_nonzero_weights);
  def_opaque<losses::Options>(m, "LossOptions");
  def_call(
      m, "loss_options",
      +[](const Tensor& weights, const OptionalName& scope, const OptionalName& collection,
          losses::Reduction reduction) {
        return losses::Options{weights, reduction, collection.value_or(""), scope.value_or("")};
      });
  def_call(m, "compute_weighted_loss", losses::compute_weighted_loss);
  def_call(m, "absolute_difference", losses::absolute_difference);
  def_call(m, "mean_squared_error", losses::mean_squared_error);
  def_call(m, "huber_loss", losses::huber_loss);
  def_call(m, "log_loss", losses::log_loss);
  def_call(m, "hinge_loss", losses::hinge_loss);
  def_call(m, "cosine_distance", losses::cosine_distance);
  def_call(m, "sigmoid_cross_entropy", losses::sigmoid_cross_entropy);
  def_call(m, "softmax_cross_entropy", losses::softmax_cross_entropy);
  def_call(m, "sparse_softmax_cross_entropy", losses::sparse_softmax_cross_entropy);
  def_call(m, "get_regularization_loss", losses::get_regularization_loss);
  def_call(m, "get_total_loss", losses::get_total_loss);
}

void bind_streaming_metrics(nb::module_ m) {
  namespace metrics = v1::metrics;
  nb::class_<metrics::Streaming>(m, "Streaming")
      .def_prop_ro("value", [](const metrics::Streaming& self) { return self.value; })
      .def_prop_ro("update_op", [](const metrics::Streaming& self) { return self.update_op; });
  def_opaque<metrics::Options>(m, "Options");
  nb::enum_<metrics::Curve>(m, "Curve")
      .value("ROC", metrics::Curve::roc)
      .value("PR", metrics::Curve::precision_recall);
  def_call(
      m, "options", +[](const OptionalTensor& weights, const OptionalName& name) {
        return metrics::Options{weights.value_or(1.0), name.value_or("")};
      });
  def_call(m, "mean", metrics::mean);
  def_call(m, "accuracy", metrics::accuracy);
  def_call(m, "mean_absolute_error", metrics::mean_absolute_error);
  def_call(m, "mean_squared_error", metrics::mean_squared_error);
  def_call(m, "root_mean_squared_error", metrics::root_mean_squared_error);
  def_call(m, "true_positives", metrics::true_positives);
  def_call(m, "true_negatives", metrics::true_negatives);
  def_call(m, "false_positives", metrics::false_positives);
  def_call(m, "false_negatives", metrics::false_negatives);
  def_call(m, "precision", metrics::precision);
  def_call(m, "recall", metrics::recall);
  def_call(m, "auc", metrics::auc);
  def_call(m, "mean_iou", metrics::mean_iou);
}

}  // namespace

void bind_v1_layers(nb::module_& m) {
  bind_scoped_layers(m);
  bind_weighted_losses(m);
  bind_streaming_metrics(m.def_submodule("metrics"));
}

}  // namespace tideflow::python
