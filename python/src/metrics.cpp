// `keras.metrics`.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <type_traits>

#include "nests.h"
#include "objective_classes.h"
#include "objectives.h"
#include "tideflow/compat/operations.h"
#include "tideflow/nn/confusion_metrics.h"
#include "tideflow/nn/initializers.h"
#include "tideflow/runtime/example_matching.h"

namespace tideflow::python {
namespace {

/// Sends a metric's methods to a Python subclass, and `super()` calls back.
class MetricOverrides {
 public:
  virtual ~MetricOverrides() = default;
  virtual void inherited_update(const Tensor& y_true, const Tensor& y_pred,
                                const Tensor& weights) = 0;
  virtual Nest inherited_result() const = 0;

 protected:
  /// The Python class of the C++ base. It needs the interpreter lock.
  virtual nb::handle base_type() const = 0;

  void dispatch_update(const Metric& metric, const Tensor& y_true, const Tensor& y_pred,
                       const Tensor& weights) {
    const HeldGil gil;
    if (const nb::object own = override_of(metric, base_type(), "update_state")) {
      own(y_true, y_pred, "sample_weight"_a = weights);
    } else {
      without_gil([&] { inherited_update(y_true, y_pred, weights); });
    }
  }
  bool overrides_update(const Metric& metric) const {
    const HeldGil gil;
    return override_of(metric, base_type(), "update_state").is_valid();
  }
  Nest dispatch_result(const Metric& metric) const {
    const HeldGil gil;
    const nb::object own = override_of(metric, base_type(), "result");
    return own ? nest_from_python(own(), Leaves::tensors)
               : without_gil([&] { return inherited_result(); });
  }
  static void dispatch_reset(Metric& metric) {
    const HeldGil gil;
    module_to_python(metric).attr("reset_state")();
  }
  static Ref<Metric> clone_from_config(const Metric& metric) {
    const HeldGil gil;
    const nb::object self = module_to_python(const_cast<Metric&>(metric));
    const nb::object copy = self.attr("from_config")(self.attr("get_config")());
    return nb::cast<Metric&>(copy);
  }
};

template <class Base>
class OverridableMetric final : public Tracking<Base>, public MetricOverrides {
 public:
  using Tracking<Base>::Tracking;

  void update_state(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight) override {
    dispatch_update(*this, y_true, y_pred, sample_weight);
  }
  Nest result() const override { return dispatch_result(*this); }
  void reset_state() override { dispatch_reset(*this); }
  Ref<Metric> clone() const override { return clone_from_config(*this); }
  bool adds_up() const override { return Base::adds_up() && !overrides_update(*this); }

  void inherited_update(const Tensor& y_true, const Tensor& y_pred,
                        const Tensor& weights) override {
    if constexpr (std::is_abstract_v<Base>) {
      throw StateError("the metric \"" + this->name() + "\" must define `update_state`.");
    } else {
      Base::update_state(y_true, y_pred, weights);
    }
  }
  Nest inherited_result() const override {
    if constexpr (std::is_abstract_v<Base>) {
      throw StateError("the metric \"" + this->name() + "\" must define `result`.");
    } else {
      return Base::result();
    }
  }

 private:
  nb::handle base_type() const override { return nb::type<Base>(); }
};

/// In a graph it gives an operation, which an estimator finds in a collection.
Any run_update(Metric& metric, const Tensor& input, const std::function<void()>& update) {
  const Tensor operation = without_gil([&] {
    std::optional<v1::ImplicitGraph> implicit;
    if (input.is_symbolic() && v1::graph_of(input)) implicit.emplace(input);
    if (v1::is_building_graph()) return v1::effects_of(update, "update_state");
    update();
    return Tensor();
  });
  if (operation.defined()) {
    const auto entry = PythonValue::strong(nb::make_tuple(module_to_python(metric), operation));
    without_gil(
        [&] { v1::graph_of(operation)->add_to_collection("metric_updates", Nest::of(entry)); });
  }
  return nb::cast(operation);
}

Any update_with_pair(Metric& self, Like<Tensor> y_true, Like<Tensor> y_pred,
                     Like<OptionalTensor> sample_weight) {
  const Tensor labels = *y_true;
  const Tensor predictions = *y_pred;
  const Tensor weights = (*sample_weight).value_or(Tensor());
  auto* subclass = dynamic_cast<MetricOverrides*>(&self);
  return run_update(self, predictions, [&] {
    if (subclass == nullptr) return self.update_state(labels, predictions, weights);
    subclass->inherited_update(labels, predictions, weights);
  });
}

template <class T>
Any update_with_values(T& self, Like<Tensor> values, Like<OptionalTensor> sample_weight) {
  const Tensor given = *values;
  const Tensor weights = (*sample_weight).value_or(Tensor());
  return run_update(self, given, [&] { self.accumulate(given, weights); });
}

/// Runs a subclass's `update_state`, whose arguments may be anything.
Any update_matched(const nb::callable& update, nb::handle y_true, nb::handle y_pred,
                   nb::handle sample_weight) {
  const auto tensor = [](nb::handle value) {
    return as_tensor(value) != nullptr ? *as_tensor(value) : Tensor();
  };
  const ExampleMatching matching(tensor(y_true), tensor(y_pred), tensor(sample_weight));
  return update();
}

Any metric_result(const Metric& self) {
  const auto* subclass = dynamic_cast<const MetricOverrides*>(&self);
  return nest_to_python(without_gil(
      [&] { return subclass != nullptr ? subclass->inherited_result() : self.result(); }));
}

void reset_metric(Metric& self) {
  if (dynamic_cast<MetricOverrides*>(&self) == nullptr) return self.reset_state();
  self.Metric::reset_state();
}

/// Null unless the metric was given a variable under this name.
Variable added_variable(const Metric& self, const std::string& name) {
  for (const Member& member : added_members(self)) {
    const auto* variable = std::get_if<Variable>(&member.value);
    if (variable != nullptr && member.name == name) return *variable;
  }
  return {};
}

Variable add_metric_variable(Metric& self, Like<Shape> shape, nb::handle initializer,
                             Like<OptionalDType> dtype, Like<OptionalName> name) {
  const nb::object chosen =
      initializer.is_none() ? nb::str("zeros") : objective_from("initializers", initializer);
  const auto initialize = read_from_python<Initializer>(chosen);
  const TensorSpec spec{*shape, (*dtype).value_or(float32)};
  const std::string key = free_member_name(self, (*name).value_or("variable"));
  const std::function<Tensor()> initial = [&] { return initialize(spec); };
  const bool is_number = is_floating(spec.dtype) || is_integer(spec.dtype);
  const VariableOptions options{key, false,
                                is_number ? Aggregation::sum : Aggregation::first_replica};
  return self.add(key, without_gil([&] { return Variable(initial, options); }));
}

// Subclasses choose their own parameters, so the stubs promise none.
constexpr const char* kUpdateSignature =
    "def update_state(self, *args: typing.Any, **kwargs: typing.Any) -> typing.Any";

void bind_metric_base(nb::module_& m) {
  nb::class_<Metric, Module, OverridableMetric<Metric>> metric(
      m, "Metric", module_slots(),
      "A figure gathered over batches. A subclass defines `update_state` and `result`.");
  metric
      .def(
          "__init__",
          [](Self<Metric> self, Like<OptionalDType> dtype, Like<OptionalName> name) {
            new (self.p) OverridableMetric<Metric>(
                MetricOptions{(*name).value_or(name_from_class(self.h)), *dtype});
            show_objective(self.h, self.p->config());
          },
          "dtype"_a = nb::none(), "name"_a = nb::none())
      .def("update_state", update_with_pair, "y_true"_a, "y_pred"_a, "sample_weight"_a = nb::none(),
           nb::sig(kUpdateSignature), "Takes `y_true`, `y_pred` and `sample_weight=None`.")
      .def("result", metric_result, "The figure so far. Reading it changes nothing.")
      .def("reset_state", reset_metric, kReleaseGil, "Zeroes `variables`.")
      .def("reset_states", reset_metric, kReleaseGil, "The older name for that.")
      .def("__call__",
           [](nb::handle self, const nb::args& positional, const nb::kwargs& keywords) -> Any {
             self.attr("update_state")(*positional, **keywords);
             return self.attr("result")();
           })
      .def("add_weight", add_metric_variable, "shape"_a = nb::tuple(), "initializer"_a = nb::none(),
           "dtype"_a = nb::none(), "name"_a = nb::none(),
           "Creates a variable, by default of zeros.")
      .def("add_variable", add_metric_variable, "shape"_a = nb::tuple(),
           "initializer"_a = nb::none(), "dtype"_a = nb::none(), nb::kw_only(),
           "name"_a = nb::none(), "The same.")
      .def("__getattr__",
           [](nb::handle self, const std::string& name) -> Any {
             if (nb::inst_ready(self)) {
               const Variable total = added_variable(nb::cast<const Metric&>(self), name);
               if (total.defined()) return to_python(total);
             }
             return nb::handle(reinterpret_cast<PyObject*>(&PyBaseObject_Type))
                 .attr("__getattribute__")(self, name);
           })
      .def_prop_ro("variables", &Metric::state_variables)
      .def_prop_ro("dtype", [](const Metric& self) { return std::string(name_of(self.dtype())); });
  def_objective_base(metric);
}

template <class T, class Base>
auto def_stock_metric(nb::module_& m, const char* name, const char* doc,
                      Naming naming = Naming::fixed) {
  return def_objective<T, Base, OverridableMetric<T>>(m, name, doc, naming);
}

template <class T>
void def_accumulator(nb::module_& m, const char* name, const char* doc) {
  def_stock_metric<T, Metric>(m, name, doc)
      .def("update_state", update_with_values<T>, "values"_a, "sample_weight"_a = nb::none(),
           nb::sig(kUpdateSignature), "Takes `values` and `sample_weight=None`.");
}

void bind_means(nb::module_& m) {
  using namespace metrics;
  def_accumulator<Mean>(m, "Mean", "The weighted mean of the values that it is given.");
  def_accumulator<Sum>(m, "Sum", "Their weighted sum.");
  using Wrapper = MeanMetricWrapper;
  nb::class_<Wrapper, Mean, OverridableMetric<Wrapper>>(
      m, "MeanMetricWrapper", module_slots(), "The mean of `fn(y_true, y_pred, **kwargs)`.")
      .def(
          "__init__",
          [](Self<Wrapper> self, const nb::callable& fn, Like<OptionalName> name,
             Like<OptionalDType> dtype, const nb::kwargs& keywords) {
            new (self.p) OverridableMetric<Wrapper>(
                pair_function(fn, keywords, self.h),
                MetricOptions{(*name).value_or(name_from_class(self.h)), *dtype});
          },
          "fn"_a, "name"_a = nb::none(), "dtype"_a = nb::none(), "kwargs"_a)
      .def("update_state", update_with_pair, "y_true"_a, "y_pred"_a, "sample_weight"_a = nb::none(),
           nb::sig(kUpdateSignature), "Takes `y_true`, `y_pred` and `sample_weight=None`.");
  def_stock_metric<Accuracy, Wrapper>(m, "Accuracy", "How often predictions equal labels.");
  def_stock_metric<BinaryAccuracy, Wrapper>(
      m, "BinaryAccuracy", "How often scores are on their label's side of `threshold`.");
  def_stock_metric<CategoricalAccuracy, Wrapper>(m, "CategoricalAccuracy",
                                                 "How often the one-hot class scores highest.");
  def_stock_metric<SparseCategoricalAccuracy, Wrapper>(m, "SparseCategoricalAccuracy",
                                                       "The same for class numbers.");
  def_stock_metric<TopKCategoricalAccuracy, Wrapper>(
      m, "TopKCategoricalAccuracy", "How often the one-hot class is among the `k` highest.");
  def_stock_metric<SparseTopKCategoricalAccuracy, Wrapper>(m, "SparseTopKCategoricalAccuracy",
                                                           "The same for class numbers.");
  def_stock_metric<CosineSimilarity, Wrapper>(m, "CosineSimilarity",
                                              "The mean cosine between the two.");
  def_stock_metric<RootMeanSquaredError, Wrapper>(m, "RootMeanSquaredError",
                                                  "The root of the mean over all batches.");

  const char* doc = "The mean of the loss with this name.";
  def_stock_metric<MeanSquaredError, Wrapper>(m, "MeanSquaredError", doc);
  def_stock_metric<MeanAbsoluteError, Wrapper>(m, "MeanAbsoluteError", doc);
  def_stock_metric<MeanAbsolutePercentageError, Wrapper>(m, "MeanAbsolutePercentageError", doc);
  def_stock_metric<MeanSquaredLogarithmicError, Wrapper>(m, "MeanSquaredLogarithmicError", doc);
  def_stock_metric<LogCoshError, Wrapper>(m, "LogCoshError", doc);
  def_stock_metric<Poisson, Wrapper>(m, "Poisson", doc);
  def_stock_metric<KLDivergence, Wrapper>(m, "KLDivergence", doc);
  def_stock_metric<Hinge, Wrapper>(m, "Hinge", doc);
  def_stock_metric<SquaredHinge, Wrapper>(m, "SquaredHinge", doc);
  def_stock_metric<CategoricalHinge, Wrapper>(m, "CategoricalHinge", doc);
  def_stock_metric<BinaryCrossentropy, Wrapper>(m, "BinaryCrossentropy", doc);
  def_stock_metric<CategoricalCrossentropy, Wrapper>(m, "CategoricalCrossentropy", doc);
  def_stock_metric<SparseCategoricalCrossentropy, Wrapper>(m, "SparseCategoricalCrossentropy", doc);
}

void bind_counts(nb::module_& m) {
  using namespace metrics;
  constexpr Naming kOwn = Naming::after_class;
  const char* doc = "A weighted count, for each threshold.";
  def_stock_metric<TruePositives, Metric>(m, "TruePositives", doc, kOwn);
  def_stock_metric<FalsePositives, Metric>(m, "FalsePositives", doc, kOwn);
  def_stock_metric<TrueNegatives, Metric>(m, "TrueNegatives", doc, kOwn);
  def_stock_metric<FalseNegatives, Metric>(m, "FalseNegatives", doc, kOwn);
  def_stock_metric<Precision, Metric>(m, "Precision",
                                      "The share of positive predictions that are right.", kOwn);
  def_stock_metric<Recall, Metric>(m, "Recall", "The share of positive labels that are found.",
                                   kOwn);
  def_stock_metric<AUC, Metric>(m, "AUC", "The area under the ROC or precision-recall curve.", kOwn)
      .def_prop_ro("thresholds", [](const AUC& self) { return self.thresholds(); });
  def_stock_metric<FBetaScore, Metric>(m, "FBetaScore", "A harmonic mean of precision and recall.");
  def_stock_metric<F1Score, FBetaScore>(m, "F1Score", "The one that weighs both alike.");
  def_stock_metric<R2Score, Metric>(m, "R2Score", "The share of the variance that is explained.");
  def_stock_metric<ConfusionMatrix, Metric>(m, "ConfusionMatrix",
                                            "Labels in rows, predictions in columns.");
  def_stock_metric<PerClassRecall, Metric>(m, "PerClassRecall", "The recall of each class.");
  def_stock_metric<UnweightedAverageRecall, Metric>(
      m, "UnweightedAverageRecall", "The mean recall of the classes that have occurred.");
}

void bind_accuracy_functions(nb::module_& m) {
  using namespace metrics;
  def_op(m, "binary_accuracy", binary_accuracy,
         "1 where a label says if its score exceeds `threshold`.", "y_true"_a, "y_pred"_a,
         "threshold"_a = 0.5);
  def_op(m, "categorical_accuracy", categorical_accuracy,
         "1 where the one-hot class scores highest.", "y_true"_a, "y_pred"_a);
  def_op(m, "sparse_categorical_accuracy", sparse_categorical_accuracy,
         "The same for class numbers.", "y_true"_a, "y_pred"_a);
  def_op(m, "top_k_categorical_accuracy", top_k_categorical_accuracy,
         "1 where the one-hot class is among the `k` highest.", "y_true"_a, "y_pred"_a, "k"_a = 5);
  def_op(m, "sparse_top_k_categorical_accuracy", sparse_top_k_categorical_accuracy,
         "The same for class numbers.", "y_true"_a, "y_pred"_a, "k"_a = 5,
         "from_sorted_ids"_a = false);
}

}  // namespace

MetricChoice metric_from_python(nb::handle identifier, nb::handle owner) {
  if (PyUnicode_Check(identifier.ptr())) return from_python<std::string>(identifier);
  if (identifier.is_none()) throw_expected("a metric", identifier);
  const nb::object found = objective_from("metrics", identifier);
  if (nb::isinstance<Metric>(found)) return Ref<Metric>(nb::cast<Metric&>(found));
  return {pair_function(found, nb::dict(), owner), callable_name(found)};
}

void bind_metrics(nb::module_ m) {
  bind_metric_base(m);
  bind_means(m);
  bind_counts(m);
  bind_accuracy_functions(m);
  m.def("_update_matched", update_matched, "update"_a, "y_true"_a.none(), "y_pred"_a.none(),
        "sample_weight"_a.none());
  m.def("_class_named",
        [](const std::string& name) { return MetricChoice(name).resolve({}, {})->class_name(); });
}

}  // namespace tideflow::python
