// The methods of `tf.data.Dataset` that keep state between elements, or mix datasets.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <utility>
#include <vector>

#include "dataset_methods.h"
#include "tideflow/data/mixing.h"
#include "tideflow/data/regrouping.h"
#include "tideflow/data/subsets.h"
#include "tideflow/ops/math.h"

namespace tideflow::python {
namespace {

/// What a new dataset is made from, and must keep alive.
class Ingredients {
 public:
  data::Dataset dataset(nb::handle object) {
    Pipeline given = as_python_dataset(object);
    callbacks_ = both_callbacks(callbacks_, given.callbacks);
    return given.dataset;
  }
  std::vector<data::Dataset> datasets(nb::handle objects) {
    std::vector<data::Dataset> all;
    for (const nb::handle object : objects) all.push_back(dataset(object));
    return all;
  }
  data::ElementFunction function(const nb::callable& function) {
    const nb::object callback = pipeline_helper("ElementCallback")(function);
    callbacks_ = both_callbacks(callbacks_, callback);
    return element_function(PythonValue::key(callback));
  }

  template <class Make>
  PythonDataset made(const Make& make) const {
    return PythonDataset(without_gil(make), callbacks_);
  }

 private:
  nb::object callbacks_;
};

PythonDataset scanned(nb::handle self, nb::handle initial_state, const nb::callable& scan_func,
                      Hint /*name*/) {
  Ingredients parts;
  const data::Dataset input = parts.dataset(self);
  const data::ElementFunction step = parts.function(scan_func);
  const Nest start = element_from_python(initial_state);
  return parts.made([&] { return data::scan(input, start, step); });
}

PythonDataset grouped(nb::handle self, const nb::callable& key_func,
                      const nb::callable& reduce_func, Count window_size, Hint /*name*/) {
  Ingredients parts;
  const data::Dataset input = parts.dataset(self);
  const data::ElementFunction key = parts.function(key_func);
  const data::ElementFunction reduce = parts.function(reduce_func);
  return parts.made(
      [&, size = *window_size] { return data::group_by_window(input, key, reduce, size); });
}

PythonDataset bucketed(nb::handle self, const nb::callable& length_func, Like<Ints> boundaries,
                       Like<Ints> batch_sizes, nb::handle shapes, nb::handle values,
                       Like<bool> drop_remainder, Hint /*name*/) {
  Ingredients parts;
  const data::Dataset input = parts.dataset(self);
  const data::ElementFunction length = parts.function(length_func);
  const data::PaddedBatchOptions options = padding_for(input, shapes, values, *drop_remainder);
  return parts.made([&, ends = *boundaries, sizes = *batch_sizes] {
    return data::bucket_by_sequence_length(input, length, ends, sizes, options);
  });
}

PythonDataset chosen(nb::handle datasets, nb::handle choice_dataset, bool stop_on_empty) {
  Ingredients parts;
  const std::vector<data::Dataset> inputs = parts.datasets(datasets);
  const data::Dataset choices = parts.dataset(choice_dataset);
  return parts.made([&] { return data::choose_from_datasets(inputs, choices, stop_on_empty); });
}

PythonDataset sampled(nb::handle datasets, Like<OptionalTensor> weights, Like<OptionalInt> seed,
                      bool stop_on_empty, std::optional<bool> rerandomize) {
  Ingredients parts;
  const std::vector<data::Dataset> inputs = parts.datasets(datasets);
  const OptionalTensor shares = *weights;
  const data::SamplingOptions options{shares ? shares->to_vector<double>() : std::vector<double>(),
                                      *seed, stop_on_empty, rerandomize.value_or(false)};
  return parts.made([&] { return data::sample_from_datasets(inputs, options); });
}

PythonDataset windows_of(Like<Tensor> series, Like<OptionalTensor> targets, Count length,
                         Count stride, Count rate, Like<OptionalInt> batch_size, bool shuffle,
                         Like<OptionalInt> seed, Like<OptionalInt> start, Like<OptionalInt> end) {
  const data::TimeseriesOptions options{
      *length, *stride, *rate, *batch_size, shuffle, *seed, (*start).value_or(0), *end};
  return Ingredients().made([&, rows = *series, labels = (*targets).value_or(Tensor())] {
    return data::timeseries_dataset_from_array(rows, labels, options);
  });
}

using SplitSize = std::optional<data::SplitOptions::Size>;

std::pair<PythonDataset, PythonDataset> halves_of(Pipeline self, SplitSize left_size,
                                                  SplitSize right_size, bool shuffle,
                                                  Like<OptionalInt> seed) {
  const data::SplitOptions options{left_size, right_size, shuffle, *seed};
  const auto [left, right] =
      without_gil([&] { return data::split_dataset(self.dataset, options); });
  return {self.with(left), self.with(right)};
}

}  // namespace

data::PaddedBatchOptions padding_for(const data::Dataset& dataset, nb::handle shapes,
                                     nb::handle values, bool drop_remainder) {
  const nb::object spec = element_spec_to_python(dataset.element_spec());
  data::PaddedBatchOptions options{.drop_remainder = drop_remainder};
  if (!shapes.is_none()) {
    options.padded_shapes.emplace();
    for (const nb::handle shape : pipeline_helper("per_tensor")(spec, shapes, "padded_shapes")) {
      options.padded_shapes->push_back(from_python<Shape>(shape));
    }
  }
  options.padding_values = from_python<Tensors>(pipeline_helper("padding_values")(spec, values));
  return options;
}

void def_dataset_regroupings(DatasetClass& type) {
  type.def("scan", scanned, "initial_state"_a.none(), "scan_func"_a, name_hint(),
           "The outputs of `state, output = scan_func(state, element)`.")
      .def(
          "unique",
          [](Pipeline self, Hint /*name*/) { return self.with(data::unique(self.dataset)); },
          name_hint(), "The first of each value, among scalar integers or strings.")
      .def(
          "ignore_errors",
          [](Pipeline self, bool log_warning, Hint /*name*/) {
            require_default(!log_warning, "log_warning");
            return self.with(data::ignore_errors(self.dataset));
          },
          "log_warning"_a = false, name_hint(), "Leaves out the elements for which an op fails.")
      .def(
          "rebatch",
          [](Pipeline self, Count size, bool drop_remainder, Hint /*name*/) {
            return self.with(self.dataset.unbatch().batch(*size, {drop_remainder}));
          },
          "batch_size"_a, "drop_remainder"_a = false, name_hint(), "Batches of another size.")
      .def("group_by_window", grouped, "key_func"_a, "reduce_func"_a, "window_size"_a, name_hint(),
           "The elements of `reduce_func(key, window)`, for windows of elements of one key.")
      .def("bucket_by_sequence_length", bucketed, "element_length_func"_a, "bucket_boundaries"_a,
           "bucket_batch_sizes"_a, "padded_shapes"_a = nb::none(), "padding_values"_a = nb::none(),
           nb::kw_only(), "drop_remainder"_a = false, name_hint(),
           "Padded batches of elements of similar length.")
      .def("_split", halves_of, "left_size"_a.none(), "right_size"_a.none(), "shuffle"_a,
           "seed"_a.none())
      .def_static("_timeseries", windows_of, "data"_a, "targets"_a.none(), "sequence_length"_a,
                  "sequence_stride"_a, "sampling_rate"_a, "batch_size"_a.none(), "shuffle"_a,
                  "seed"_a.none(), "start_index"_a.none(), "end_index"_a.none())
      .def_static("choose_from_datasets", chosen, "datasets"_a, "choice_dataset"_a,
                  "stop_on_empty_dataset"_a = true,
                  "For each integer of `choice_dataset`, the next element of that dataset.")
      .def_static("sample_from_datasets", sampled, "datasets"_a, "weights"_a = nb::none(),
                  "seed"_a = nb::none(), "stop_on_empty_dataset"_a = false,
                  "rerandomize_each_iteration"_a = nb::none(),
                  "The next element of a dataset that is drawn at random each time.");
}

}  // namespace tideflow::python
