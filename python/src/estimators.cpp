// `tf.estimators`.

#include "stock_layers.h"
#include "tideflow/estimators/elm.h"
#include "tideflow/estimators/kmeans.h"

namespace tideflow::python {
namespace {

/// A method whose parameters are all tensors.
template <class Class, class Result, class... Parameters>
auto on_tensors(Result (Class::*method)(Parameters...)) {
  return [method](Class& self, Like<std::decay_t<Parameters>>... arguments) {
    return [&](Parameters... values) {
      return without_gil([&] { return (self.*method)(values...); });
    }(*arguments...);
  };
}

}  // namespace

void bind_estimators(nb::module_ m) {
  using estimators::KMeans;
  def_stock_layer<KMeans>(
      m, "KMeans", "Clusters points. Called as a layer, it gives their distances from the centres.")
      .def("fit", on_tensors(&KMeans::fit), "points"_a, "Starts afresh, and returns the loss.")
      .def("partial_fit", on_tensors(&KMeans::partial_fit), "points"_a,
           "One mini-batch step. The first chooses the centres.")
      .def("predict", on_tensors(&KMeans::predict), "points"_a, "Each point's nearest centre.")
      .def("loss", on_tensors(&KMeans::loss), "points"_a,
           "The sum of the distances from the nearest centres.")
      .def_prop_ro("centers", &KMeans::centers, kReleaseGil, "[num_clusters, features]");

  using Machine = estimators::ExtremeLearningMachine;
  def_stock_layer<Machine>(
      m, "ExtremeLearningMachine",
      "A random hidden layer under a linear one that least squares solves for.")
      .def("fit", on_tensors(&Machine::fit), "features"_a, "targets"_a, "Forgets earlier examples.")
      .def("partial_fit", on_tensors(&Machine::partial_fit), "features"_a, "targets"_a,
           "Adds examples, and solves for all so far.")
      .def("predict", on_tensors(&Machine::predict), "features"_a,
           "The classes, or without `num_classes` the outputs.");
}

}  // namespace tideflow::python
