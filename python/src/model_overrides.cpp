#include "autograph.h"
#include "datasets.h"
#include "model_data.h"
#include "models.h"
#include "modules.h"
#include "nests.h"

namespace tideflow::python {
namespace {

/// The model's object if its class, or the object itself, redefines `name`. Otherwise null.
nb::handle redefining(const Model& model, const char* name) {
  const nb::handle self = existing_object(model);
  if (!self) return {};
  const bool is_inherited = nb::getattr(self.type(), name).is(nb::getattr(nb::type<Model>(), name));
  return is_inherited && !nb::inst_dict(self).contains(name) ? nb::handle() : self;
}

nb::tuple hook_arguments(const Batch& batch, const Nest& y_pred) {
  return nb::make_tuple(nest_to_python(batch.x), nest_to_python(batch.y), nest_to_python(y_pred),
                        nest_to_python(batch.sample_weight));
}

}  // namespace

std::optional<Nest> overridden_step(const Model& model, const char* method, const Nest& data) {
  const HeldGil gil;
  const nb::handle self = redefining(model, method);
  if (!self) return std::nullopt;
  return nest_from_python(converted(self.attr(method))(element_to_python(data)), Leaves::values);
}

std::optional<Tensor> overridden_loss(const Model& model, const Batch& batch, const Nest& y_pred,
                                      bool training) {
  const HeldGil gil;
  const nb::handle self = redefining(model, "compute_loss");
  if (!self) return std::nullopt;
  const nb::object loss =
      training_helper("call_compute_loss")(self, hook_arguments(batch, y_pred), training);
  if (loss.is_none()) throw ValueError("`compute_loss` must return the loss, but returned None.");
  return from_python<Tensor>(loss);
}

std::optional<Nest> overridden_metrics_update(const Model& model, const Batch& batch,
                                              const Nest& y_pred) {
  const HeldGil gil;
  const nb::handle self = redefining(model, "compute_metrics");
  if (!self) return std::nullopt;
  const nb::tuple parts = hook_arguments(batch, y_pred);
  return nest_from_python(converted(self.attr("compute_metrics"))(parts[0], parts[1], parts[2],
                                                                  "sample_weight"_a = parts[3]),
                          Leaves::values);
}

std::optional<Nest> overridden_result(const Model& model, const char* method) {
  const HeldGil gil;
  const nb::handle self = redefining(model, method);
  if (!self) return std::nullopt;
  return nest_from_python(self.attr(method)(), Leaves::values);
}

std::optional<std::vector<Ref<Metric>>> overridden_metrics(const Model& model) {
  const HeldGil gil;
  const nb::handle self = redefining(model, "metrics");
  if (!self) return std::nullopt;
  std::vector<Ref<Metric>> metrics;
  for (const nb::handle item : nb::list(self.attr("metrics"))) {
    if (!nb::isinstance<Metric>(item)) throw_expected("a Metric among the model's `metrics`", item);
    metrics.emplace_back(nb::cast<Metric&>(item));
  }
  return metrics;
}

bool overrides_loss(const Model& model) {
  const HeldGil gil;
  return redefining(model, "compute_loss").is_valid();
}

bool call_takes_training(const Model& model) {
  const HeldGil gil;
  const nb::handle self = existing_object(model);
  return !self ||
         nb::cast<bool>(nb::module_::import_("tideflow._subclassing").attr("takes_training")(self));
}

}  // namespace tideflow::python
