// What `tf.distribute` is made of.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <utility>
#include <vector>

#include "datasets.h"
#include "modules.h"
#include "nests.h"
#include "tideflow/distribute/strategy.h"

namespace tideflow::python {
namespace {

using distribute::PerReplica;
using distribute::ReduceOp;
using distribute::Strategy;

ReduceOp reduce_op(bool is_mean) { return is_mean ? ReduceOp::mean : ReduceOp::sum; }

/// Calls `work` on the nest of `value`, without the interpreter lock.
template <class Work>
Any on_nest(nb::handle value, Leaves leaves, const Work& work) {
  const Nest nest = nest_from_python(value, leaves);
  return nest_to_python(without_gil([&] { return work(nest); }));
}

nb::tuple tuple_of_nests(const std::vector<Nest>& nests) {
  return nb::tuple(nest_to_python(Nest::list(nests)));
}

Any run_replicas(const Strategy& self, const nb::callable& body, nb::handle arguments) {
  const auto call = [&](const Nest& own) {
    const HeldGil gil;
    return nest_from_python(body(nest_to_python(own)), Leaves::values);
  };
  return on_nest(arguments, Leaves::values, [&](const Nest& all) { return self.run(call, all); });
}

nb::object datasets_from_function(const Strategy& self, const nb::callable& make) {
  const auto call = [&](const distribute::InputContext& context) {
    const HeldGil gil;
    return dataset_from_python(make(nb::cast(context, nb::rv_policy::copy)));
  };
  return dataset_to_python(
      without_gil([&] { return self.distribute_datasets_from_function(call); }));
}

void bind_per_replica(nb::module_& m) {
  nb::class_<PerReplica>(m, "PerReplica", "One value for each replica of this process.")
      .def(
          "__init__",
          [](PerReplica* self, const nb::iterable& values) {
            new (self) PerReplica(nest_from_python(nb::list(values), Leaves::values).items());
          },
          "values"_a)
      .def_prop_ro("values",
                   [](const PerReplica& self) -> Any { return tuple_of_nests(self.values()); })
      .def("__repr__", [](const PerReplica& self) {
        return nb::str("PerReplica({!r})").format(tuple_of_nests(self.values()));
      });

  using distribute::InputContext;
  nb::class_<InputContext>(m, "InputContext",
                           "Tells a function that makes a worker's dataset which worker that is.")
      .def(nb::init<int, int, int>(), "num_input_pipelines"_a = 1, "input_pipeline_id"_a = 0,
           "num_replicas_in_sync"_a = 1)
      .def_ro("num_input_pipelines", &InputContext::num_input_pipelines)
      .def_ro("input_pipeline_id", &InputContext::input_pipeline_id)
      .def_ro("num_replicas_in_sync", &InputContext::num_replicas_in_sync)
      .def("get_per_replica_batch_size", &InputContext::get_per_replica_batch_size,
           "global_batch_size"_a);
}

void bind_strategy(nb::module_& m) {
  nb::class_<Strategy>(m, "Strategy")
      .def(nb::init<>())
      .def_static("current", &Strategy::current)
      .def_static(
          "mirrored",
          [](const std::vector<std::string>& devices) -> Strategy {
            return distribute::MirroredStrategy(devices);
          },
          "devices"_a)
      .def_static(
          "multi_worker", []() -> Strategy { return distribute::MultiWorkerMirroredStrategy(); },
          kReleaseGil)
      .def_prop_ro("id", &Strategy::id)
      .def_prop_ro("num_replicas_in_sync", &Strategy::num_replicas_in_sync)
      .def_prop_ro("num_workers", &Strategy::num_workers)
      .def_prop_ro("worker_index", &Strategy::worker_index)
      .def_prop_ro("bytes_sent", &Strategy::bytes_sent)
      .def(
          "scope",
          [](const Strategy& self, nb::handle shown) {
            Scope scope = Scope::of<distribute::StrategyScope>(self);
            scope.result = PythonValue::strong(shown);
            return scope;
          },
          "shown"_a)
      .def("run", run_replicas, "body"_a, "arguments"_a)
      .def(
          "reduce",
          [](const Strategy& self, bool is_mean, nb::handle value, Like<OptionalInt> axis) {
            return on_nest(value, Leaves::values, [&, along = *axis](const Nest& x) {
              return self.reduce(reduce_op(is_mean), x, along);
            });
          },
          "is_mean"_a, "value"_a.none(), "axis"_a.none())
      .def(
          "gather",
          [](const Strategy& self, nb::handle value, Like<std::int64_t> axis) {
            return on_nest(value, Leaves::values,
                           [&, along = *axis](const Nest& x) { return self.gather(x, along); });
          },
          "value"_a, "axis"_a)
      .def(
          "local_results",
          [](const Strategy& self, nb::handle value) -> Any {
            return tuple_of_nests(self.local_results(nest_from_python(value, Leaves::values)));
          },
          "value"_a.none())
      .def(
          "distribute_dataset",
          [](const Strategy& self, nb::handle batches) -> Any {
            const data::Dataset whole = dataset_from_python(batches);
            return dataset_to_python(without_gil([&] { return self.distribute_dataset(whole); }));
          },
          "batches"_a)
      .def(
          "distribute_datasets_from_function",
          [](const Strategy& self, const nb::callable& make) -> Any {
            return datasets_from_function(self, make);
          },
          "make"_a)
      .def(
          "distribute_values_from_function",
          [](const Strategy& self, const nb::callable& make) -> Any {
            return nest_to_python(self.distribute_values_from_function(
                [&](int replica) { return nest_from_python(make(replica), Leaves::values); }));
          },
          "make"_a)
      .def("broadcast", &Strategy::broadcast, "module"_a, kReleaseGil)
      .def("barrier", &Strategy::barrier, kReleaseGil);
}

void bind_replica_calls(nb::module_& m) {
  m.def("in_replica", distribute::in_replica);
  m.def("combine_variables", distribute::combine_variables, kReleaseGil);
  m.def("replica_id", distribute::replica_id, kReleaseGil);
  m.def(
      "all_reduce",
      [](bool is_mean, nb::handle value) {
        return on_nest(value, Leaves::tensors, [&](const Nest& x) {
          return distribute::all_reduce(reduce_op(is_mean), x);
        });
      },
      "is_mean"_a, "value"_a);
  m.def(
      "all_gather",
      [](nb::handle value, Like<std::int64_t> axis) {
        return on_nest(value, Leaves::tensors,
                       [along = *axis](const Nest& x) { return distribute::all_gather(x, along); });
      },
      "value"_a, "axis"_a);
  def_op(
      m, "compute_average_loss",
      +[](const Tensor& losses, const OptionalTensor& weights, const OptionalTensor& size) {
        return compute_average_loss(losses, weights.value_or(Tensor()), size.value_or(Tensor()));
      },
      "This replica's share of the mean loss: its sum over the size of the whole batch.",
      "per_example_loss"_a, "sample_weight"_a = nb::none(), "global_batch_size"_a = nb::none());
  def_op(m, "scale_regularization_loss", scale_regularization_loss,
         "This replica's share of a loss that every replica computes alike.",
         "regularization_loss"_a);
}

}  // namespace

void bind_distribute(nb::module_ m) {
  bind_per_replica(m);
  bind_strategy(m);
  bind_replica_calls(m);
}

}  // namespace tideflow::python
