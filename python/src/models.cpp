// `tf.keras.Model`: `compile`, and the hooks that a subclass overrides and calls.
#include "models.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <string>

#include "configs.h"
#include "model_data.h"
#include "modules.h"
#include "nests.h"
#include "networks.h"
#include "objectives.h"
#include "tideflow/train/compiled_metrics.h"

namespace tideflow::python {
namespace {

using ModelClass = nb::class_<Model, Network, Overridable<ModelOverrides<Model>>>;

/// Keras's form for an object is a dict too.
bool names_outputs(nb::handle value) {
  return PyDict_Check(value.ptr()) && !nb::borrow<nb::dict>(value).contains("class_name");
}

template <class Choice, class Read>
PerOutput<Choice> per_output(nb::handle value, const Read& read) {
  if (value.is_none()) return {};
  const RecursionGuard guard;
  if (is_list_or_tuple(value)) {
    std::vector<PerOutput<Choice>> parts;
    for (const nb::handle item : value) parts.push_back(per_output<Choice>(item, read));
    return PerOutput<Choice>::listed(parts);
  }
  if (!names_outputs(value)) return read(value);
  std::vector<std::pair<std::string, PerOutput<Choice>>> parts;
  for (const auto [key, item] : nb::borrow<nb::dict>(value)) {
    parts.emplace_back(from_python<std::string>(key), per_output<Choice>(item, read));
  }
  return PerOutput<Choice>::named(parts);
}

void compile_model(Self<Model> self, nb::handle optimizer, nb::handle loss, nb::handle loss_weights,
                   nb::handle metrics, nb::handle weighted_metrics,
                   Like<std::optional<bool>> run_eagerly, Like<std::int64_t> steps_per_execution,
                   nb::handle jit_compile, bool /*auto_scale_loss*/, const nb::kwargs& others) {
  refuse_keywords(self.h, others);
  const std::int64_t steps = *steps_per_execution;
  const nb::object owner = training_helper("CompiledArguments")();
  const auto read_loss = [&](nb::handle value) { return loss_from_python(value, owner); };
  const auto read_metric = [&](nb::handle value) { return metric_from_python(value, owner); };
  // Under the lock, because the collector looks at what this replaces.
  self.p->compile({.optimizer = optimizer_from_python(optimizer),
                   .loss = per_output<LossChoice>(loss, read_loss),
                   .loss_weights = per_output<double>(loss_weights, from_python<double>),
                   .metrics = per_output<MetricChoice>(metrics, read_metric),
                   .weighted_metrics = per_output<MetricChoice>(weighted_metrics, read_metric),
                   .run_eagerly = (*run_eagerly).value_or(false)});

  const nb::dict attributes = nb::inst_dict(self.h);
  attributes.attr("pop")("optimizer", nb::none());
  attributes["_compiled_arguments"] = owner;
  attributes["steps_per_execution"] = steps;
  attributes["jit_compile"] = jit_compile;
  // Not in an attribute, where a network inside the loss would count as a part of the model.
  if (!loss.is_none()) attributes.attr("pop")("loss", nb::none());
  owner.attr("loss") = loss;
}

Any loss_of(nb::handle self) {
  const nb::object find = nb::inst_dict(self).attr("get");
  return find("loss", nb::getattr(find("_compiled_arguments"), "loss", nb::none()));
}

void assign_loss(nb::handle self, nb::handle value) { nb::inst_dict(self)["loss"] = value; }

Any optimizer_of(nb::handle self) {
  const nb::dict attributes = nb::inst_dict(self);
  if (attributes.contains("optimizer")) return nb::object(attributes["optimizer"]);
  Optimizer* optimizer = nb::cast<Model&>(self).optimizer();
  return optimizer != nullptr ? module_to_python(*optimizer) : nb::none();
}

/// A subclass may keep anything there, even before it calls `super().__init__()`.
void assign_optimizer(nb::handle self, nb::handle value) {
  nb::inst_dict(self)["optimizer"] = value;
  if (!nb::inst_ready(self)) return;
  nb::cast<Model&>(self).set_optimizer(nb::isinstance<Optimizer>(value)
                                           ? Ref<Optimizer>(nb::cast<Optimizer&>(value))
                                           : Ref<Optimizer>());
}

nb::typed<nb::list, Metric> metrics_to_python(const std::vector<Ref<Metric>>& metrics) {
  nb::list objects;
  for (const Ref<Metric>& metric : metrics) {
    const bool is_known = metric->host_object() != nullptr;
    objects.append(is_known ? module_to_python(*metric)
                            : nb::cast(metric.get(), nb::rv_policy::take_ownership));
  }
  return objects;
}

Nest hook_argument(nb::handle value) { return nest_from_python(value, Leaves::tensors); }

Batch hook_batch(nb::handle x, nb::handle y, nb::handle sample_weight) {
  return {nest_from_python(x, Leaves::values), hook_argument(y), hook_argument(sample_weight)};
}

/// These call the library's own code, which is what `super()` asks for.
void def_model_hooks(ModelClass& type) {
  const auto def_step = [&](const char* name, Nest (*step)(Model&, const Nest&), const char* doc) {
    const auto bound = [step](Model& self, nb::handle data) -> Any {
      const Nest batch = nest_from_python(data, Leaves::values);
      return nest_to_python(without_gil([&] { return step(self, batch); }));
    };
    type.def(name, bound, "data"_a, doc);
  };
  def_step(
      "train_step", [](Model& self, const Nest& data) { return self.Model::train_step(data); },
      "Updates the weights and the metrics from one batch, and returns the logs as a dict.");
  def_step(
      "test_step", [](Model& self, const Nest& data) { return self.Model::test_step(data); },
      "Updates the metrics from one batch, and returns the logs as a dict.");
  def_step(
      "predict_step", [](Model& self, const Nest& data) { return self.Model::predict_step(data); },
      "The outputs for one batch.");
  type.def(
          "compute_loss",
          [](Model& self, nb::handle x, nb::handle y, nb::handle y_pred, nb::handle sample_weight,
             Like<bool> training) {
            const Batch batch = hook_batch(x, y, sample_weight);
            const Nest outputs = hook_argument(y_pred);
            const bool trains = *training;
            return without_gil([&] { return self.Model::compute_loss(batch, outputs, trains); });
          },
          "x"_a = nb::none(), "y"_a = nb::none(), "y_pred"_a = nb::none(),
          "sample_weight"_a = nb::none(), "training"_a = true,
          "The weighted sum of the outputs' losses, plus `losses`.")
      .def(
          "compute_metrics",
          [](Model& self, nb::handle x, nb::handle y, nb::handle y_pred,
             nb::handle sample_weight) -> Any {
            const Batch batch = hook_batch(x, y, sample_weight);
            const Nest outputs = hook_argument(y_pred);
            return nest_to_python(
                without_gil([&] { return self.Model::compute_metrics(batch, outputs); }));
          },
          "x"_a.none(), "y"_a.none(), "y_pred"_a, "sample_weight"_a = nb::none(),
          "Updates the metrics that `compile` was given, and returns `get_metrics_result()`.")
      .def(
          "get_metrics_result",
          [](const Model& self) -> Any {
            return nest_to_python(without_gil([&] { return self.Model::get_metrics_result(); }));
          },
          "A dict of the results of `metrics`.")
      .def(
          "reset_metrics", [](Model& self) { self.Model::reset_metrics(); }, kReleaseGil,
          "Runs before each epoch and each evaluation.")
      .def_prop_ro(
          "metrics", [](const Model& self) { return metrics_to_python(self.Model::metrics()); },
          "The mean loss, those of `compile` as one, each output's loss, and those in attributes.")
      .def_prop_ro("metrics_names", [](const Model& self) {
        std::vector<std::string> names;
        for (const Ref<Metric>& metric : self.metrics()) names.push_back(metric->name());
        return names;
      });
}

void def_older_hooks(ModelClass& type) {
  type.def(
          "compiled_loss",
          [](Model& self, nb::handle y, nb::handle y_pred, nb::handle sample_weight,
             nb::handle /*regularization_losses*/) {
            const Batch batch = hook_batch(nb::none(), y, sample_weight);
            const Nest outputs = hook_argument(y_pred);
            return without_gil([&] {
              Tensor loss = self.Model::compute_loss(batch, outputs, true);
              self.track_loss(loss, outputs);
              return loss;
            });
          },
          "y"_a.none(), "y_pred"_a, "sample_weight"_a = nb::none(),
          "regularization_losses"_a = nb::none(),
          "Keras 2's `compute_loss`, which also updates the metric \"loss\". As in Keras 3, it "
          "adds the model's `losses`, and not those that it is given.")
      .def_prop_ro("compiled_metrics", [](nb::handle self) -> Any {
        return training_helper("OlderCompiledMetrics")(self);
      });
}

void bind_compiled_metrics(nb::module_& m) {
  nb::class_<CompiledMetrics, Metric>(m, "CompiledMetrics", module_slots(true),
                                      "The metrics that `compile` was given, as one.")
      .def(
          "update_state",
          [](CompiledMetrics& self, nb::handle y_true, nb::handle y_pred,
             nb::handle sample_weight) {
            const Batch batch = hook_batch(nb::none(), y_true, sample_weight);
            const Nest outputs = hook_argument(y_pred);
            without_gil([&] { self.update(batch.y, outputs, batch.sample_weight); });
          },
          "y_true"_a, "y_pred"_a, "sample_weight"_a = nb::none())
      .def_prop_ro("metrics",
                   [](const CompiledMetrics& self) { return metrics_to_python(self.metrics()); });
}

}  // namespace

Ref<Optimizer> optimizer_from_python(nb::handle identifier) {
  if (identifier.is_none()) return {};
  const nb::object found =
      nb::module_::import_("tideflow.keras.optimizers").attr("get")(identifier);
  return nb::cast<Optimizer&>(found);
}

void bind_models(nb::module_ m) {
  bind_compiled_metrics(m);
  ModelClass type(m, "Model", module_slots(true),
                  "A network that can train itself: `Model(inputs, outputs)`, or a subclass that "
                  "defines `call`.");
  def_network_constructors<Model, Overridable<ModelOverrides<Model>>>(type);
  type.def("compile", compile_model, "optimizer"_a.none() = "rmsprop", "loss"_a = nb::none(),
           "loss_weights"_a = nb::none(), "metrics"_a = nb::none(),
           "weighted_metrics"_a = nb::none(), "run_eagerly"_a.none() = false,
           "steps_per_execution"_a = 1, "jit_compile"_a.none() = "auto", "auto_scale_loss"_a = true,
           "kwargs"_a,
           "Sets the optimizer, the losses and the metrics. The last three arguments are hints "
           "with no effect.")
      .def_prop_ro("compiled", &Model::compiled)
      .def_prop_ro("steps_trained", &Model::steps_trained, "By `fit`, in all its calls.")
      .def_prop_rw("optimizer", optimizer_of, assign_optimizer, nb::for_setter(nb::arg().none()))
      .def_prop_rw("loss", loss_of, assign_loss, nb::for_setter(nb::arg().none()),
                   "What `compile` was given.")
      .def_prop_rw("run_eagerly", &Model::run_eagerly, &Model::set_run_eagerly,
                   "Whether the steps run op by op, for debugging.")
      .def_prop_ro(
          "distribute_strategy",
          [](const Model& self) -> Any {
            return nb::module_::import_("tideflow.distribute._strategy")
                .attr("strategy_for")(self.distribute_strategy());
          },
          "What `fit` and its kin run under.")
      .def("forget_traces", &Model::forget_traces, kReleaseGil,
           "Has the steps traced again, after a change to a Python value that they read.");
  for (const auto& [name, phase] :
       {std::pair("stop_training", Phase::train), std::pair("stop_evaluating", Phase::test),
        std::pair("stop_predicting", Phase::predict)}) {
    type.def_prop_rw(
        name, [phase = phase](const Model& self) { return self.is_stopping(phase); },
        [phase = phase](Model& self, nb::handle stops) {
          self.set_stopping(phase, nb::cast<bool>(nb::bool_(stops)));
        },
        "A callback sets it to end the run after this batch.");
  }
  def_model_hooks(type);
  def_older_hooks(type);
  def_model_runs(type);
}

}  // namespace tideflow::python
