// `tf.data.Dataset`.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include <string>
#include <utility>
#include <vector>

#include "dataset_methods.h"
#include "modules.h"

namespace tideflow::python {
namespace {

using data::Dataset;

/// `make` is given `function` as the library takes it.
template <class Make>
PythonDataset dataset_calling(Pipeline self, const nb::callable& function, const Make& make) {
  const nb::object callback = pipeline_helper("ElementCallback")(function);
  const data::ElementFunction weak = element_function(PythonValue::key(callback));
  Dataset made = without_gil([&] { return make(weak); });
  if (nb::cast<bool>(callback.attr("has_learned_ranks")))
    made = without_gil([&] { return make(weak); });
  return PythonDataset(std::move(made), both_callbacks(self.callbacks, callback));
}

auto by_function(Dataset (Dataset::*method)(const data::ElementFunction&) const) {
  return [method](Pipeline self, const nb::callable& function, Hint /*name*/) {
    return dataset_calling(self, function,
                           [&](const auto& f) { return (self.dataset.*method)(f); });
  };
}

auto by_count(Dataset (Dataset::*method)(std::int64_t) const) {
  return [method](Pipeline self, Like<OptionalInt> given, Hint /*name*/) {
    return self.with((self.dataset.*method)((*given).value_or(-1)));
  };
}

auto by_element(Dataset (*make)(const Nest&)) {
  return [make](nb::handle tensors, Hint /*name*/) {
    return PythonDataset(make(element_from_python(tensors)));
  };
}

PythonDataset range_dataset(const nb::args& args, Like<DType> output_type, Hint /*name*/) {
  Ints bounds = from_python<Ints>(args);
  if (bounds.empty() || bounds.size() > 3) {
    throw ValueError("range takes 1 to 3 numbers, not " + std::to_string(bounds.size()) + ".");
  }
  if (bounds.size() == 1) bounds.insert(bounds.begin(), 0);
  bounds.resize(3, 1);
  return PythonDataset(Dataset::range(bounds[0], bounds[1], bounds[2], *output_type));
}

PythonDataset zip_datasets(const nb::args& args, nb::handle datasets, Hint /*name*/) {
  const nb::object parts = pipeline_helper("zip_argument")(args, datasets);
  PythonDataset zipped(Dataset::zip_nest(datasets_from_python(parts)));
  for (const nb::handle part : nb::module_::import_("tideflow.nest").attr("flatten")(parts)) {
    zipped.callbacks = both_callbacks(zipped.callbacks, as_python_dataset(part).callbacks);
  }
  return zipped;
}

PythonDataset matching_files(nb::handle file_pattern, Like<std::optional<bool>> shuffle,
                             Like<OptionalInt> seed, Hint /*name*/) {
  const Tensor patterns = convert_to_tensor(pipeline_helper("paths")(file_pattern), DType::string);
  const bool shuffles = (*shuffle).value_or(true);
  const data::ShuffleOptions options{.seed = *seed};
  return PythonDataset(without_gil([&] {
    const Dataset files = Dataset::list_files(patterns.to_vector<std::string>());
    return shuffles ? files.shuffle(files.cardinality(), options) : files;
  }));
}

void def_dataset_sources(DatasetClass& type) {
  type.def_static("from_tensor_slices", by_element(Dataset::from_tensor_slices), "tensors"_a,
                  name_hint(), "The rows of a tensor, or of tuples and dicts of tensors.")
      .def_static("from_tensors", by_element(Dataset::from_tensors), "tensors"_a, name_hint(),
                  "A dataset of one element.")
      .def_static(
          "from_generator",
          [](nb::handle generator, nb::handle types, nb::handle shapes, nb::handle args,
             nb::handle signature, Hint /*name*/) {
            const nb::object runs =
                pipeline_helper("GeneratorRuns")(generator, types, shapes, args, signature);
            return PythonDataset(generator_dataset(runs), runs);
          },
          "generator"_a, "output_types"_a = nb::none(), "output_shapes"_a = nb::none(),
          "args"_a = nb::none(), "output_signature"_a = nb::none(), name_hint(),
          "What `generator(*args)` yields. To restore an iterator, it must be deterministic.")
      .def_static("range", range_dataset, "args"_a, "output_type"_a = "int64", name_hint(),
                  "The numbers of Python's `range`.")
      .def_static(
          "counter",
          [](Count start, Count step, Like<DType> dtype, Hint /*name*/) {
            return PythonDataset(Dataset::counter(*start, *step, *dtype));
          },
          "start"_a = 0, "step"_a = 1, "dtype"_a = "int64", name_hint(), "A range without end.")
      .def_static(
          "random",
          [](Like<OptionalInt> seed, Like<std::optional<bool>> varies, Hint /*name*/) {
            return PythonDataset(Dataset::random(*seed, (*varies).value_or(false)));
          },
          "seed"_a = nb::none(), "rerandomize_each_iteration"_a = nb::none(), name_hint(),
          "Endless int64 scalars in [0, 2^32).")
      .def_static(
          "zip", zip_datasets, "args"_a, "datasets"_a = nb::none(), name_hint(),
          "One element of each dataset, in their tuples and dicts, until the shortest ends.")
      .def_static("list_files", matching_files, "file_pattern"_a, "shuffle"_a = nb::none(),
                  "seed"_a = nb::none(), name_hint(),
                  "The paths that match: shuffled, or with `shuffle=False` sorted.");
}

void def_dataset_mappings(DatasetClass& type) {
  type.def(
          "map",
          [](Pipeline self, const nb::callable& function, Hint /*calls*/, Hint /*deterministic*/,
             Hint name) { return by_function(&Dataset::map)(self, function, name); },
          "map_func"_a, "num_parallel_calls"_a = nb::none(), "deterministic"_a = nb::none(),
          nb::kw_only(), name_hint(),
          "The function is traced once and runs compiled. One that cannot be traced is called for "
          "each element. `num_parallel_calls` and `deterministic` are hints with no effect.")
      .def("filter", by_function(&Dataset::filter), "predicate"_a, name_hint(),
           "The elements for which the predicate holds.")
      .def("take_while", by_function(&Dataset::take_while), "predicate"_a, name_hint(),
           "The elements before the first for which the predicate fails.")
      .def("flat_map", by_function(&Dataset::flat_map), "map_func"_a, name_hint(),
           "The elements of the datasets that the function returns.")
      .def(
          "interleave",
          [](Pipeline self, const nb::callable& function, Like<OptionalInt> cycle_length,
             Like<OptionalInt> block_length, Hint /*calls*/, Hint /*deterministic*/,
             Hint /*name*/) {
            const data::InterleaveOptions options{(*cycle_length).value_or(data::kAutotune),
                                                  (*block_length).value_or(1)};
            return dataset_calling(
                self, function, [&](const auto& f) { return self.dataset.interleave(f, options); });
          },
          "map_func"_a, "cycle_length"_a = nb::none(), "block_length"_a = nb::none(),
          "num_parallel_calls"_a = nb::none(), "deterministic"_a = nb::none(), name_hint(),
          "Like `flat_map`, but `cycle_length` datasets take turns of `block_length` elements.")
      .def(
          "with_options",
          [](Pipeline self, nb::handle options, Hint /*name*/) {
            if (!nb::isinstance(options, pipeline_helper("Options"))) {
              throw_expected("a tf.data.Options", options);
            }
            options.attr("experimental_distribute").attr("check")();
            return self.with(self.dataset);
          },
          "options"_a, name_hint(), "The same elements: every option is a hint with no effect.")
      .def(
          "apply",
          [](nb::handle self,
             const nb::callable& function) -> nb::typed<nb::object, PythonDataset> {
            nb::object result = function(self);
            as_python_dataset(result);
            return result;
          },
          "transformation_func"_a, "`transformation_func(self)`, which must be a dataset.");
}

PythonDataset padded_batches(Pipeline self, Count batch_size, nb::handle shapes, nb::handle values,
                             Like<bool> drop_remainder, Hint /*name*/) {
  return self.with(self.dataset.padded_batch(
      *batch_size, padding_for(self.dataset, shapes, values, *drop_remainder)));
}

void def_dataset_groupings(DatasetClass& type) {
  type.def(
          "batch",
          [](Pipeline self, Count size, Like<bool> drop_remainder, Hint /*calls*/,
             Hint /*deterministic*/,
             Hint /*name*/) { return self.with(self.dataset.batch(*size, {*drop_remainder})); },
          "batch_size"_a, "drop_remainder"_a = false, "num_parallel_calls"_a = nb::none(),
          "deterministic"_a = nb::none(), name_hint(), "Stacks elements of equal shapes.")
      .def("padded_batch", padded_batches, "batch_size"_a, "padded_shapes"_a = nb::none(),
           "padding_values"_a = nb::none(), "drop_remainder"_a = false, name_hint(),
           "Pads each axis at its end, by default to the batch's largest size, and stacks.")
      .def(
          "unbatch", [](Pipeline self, Hint /*name*/) { return self.with(self.dataset.unbatch()); },
          name_hint(), "The rows of each element.")
      .def(
          "window",
          [](Pipeline self, Count size, Like<OptionalInt> shift, Count stride,
             Like<bool> drop_remainder, Hint /*name*/) {
            return self.with(self.dataset.window(*size, {*shift, *stride, *drop_remainder}));
          },
          "size"_a, "shift"_a = nb::none(), "stride"_a = 1, "drop_remainder"_a = false, name_hint(),
          "Elements in which each tensor has become a dataset of `size` of its values.");
}

void def_dataset_orderings(DatasetClass& type) {
  type.def(
          "shuffle",
          [](Pipeline self, Count buffer_size, Like<OptionalInt> seed,
             Like<std::optional<bool>> reshuffles, Hint /*name*/) {
            return self.with(
                self.dataset.shuffle(*buffer_size, {*seed, (*reshuffles).value_or(true)}));
          },
          "buffer_size"_a, "seed"_a = nb::none(), "reshuffle_each_iteration"_a.none() = true,
          name_hint(), "Draws each element from a buffer of the next `buffer_size`.")
      .def("repeat", by_count(&Dataset::repeat), "count"_a = nb::none(), name_hint(),
           "`count` passes, or by default passes without end.")
      .def("take", by_count(&Dataset::take), "count"_a, name_hint(), "The first `count` elements.")
      .def("skip", by_count(&Dataset::skip), "count"_a, name_hint(),
           "All but the first `count` elements.")
      .def("enumerate", by_count(&Dataset::enumerate), "start"_a = 0, name_hint(),
           "Pairs of an int64 count and an element.")
      .def("prefetch", by_count(&Dataset::prefetch), "buffer_size"_a.none(), name_hint(),
           "Makes up to `buffer_size` elements ahead, on a thread of its own.")
      .def(
          "shard",
          [](Pipeline self, Count num_shards, Count index, Hint /*name*/) {
            return self.with(self.dataset.shard(*num_shards, *index));
          },
          "num_shards"_a, "index"_a, name_hint(), "Every `num_shards`-th element, from `index` on.")
      .def(
          "concatenate",
          [](Pipeline self, nb::handle dataset, Hint /*name*/) {
            Pipeline other = as_python_dataset(dataset);
            return PythonDataset(self.dataset.concatenate(other.dataset),
                                 both_callbacks(self.callbacks, other.callbacks));
          },
          "dataset"_a, name_hint(), "These elements, and then those of `dataset`.")
      .def(
          "cache",
          [](Pipeline self, const std::filesystem::path& filename, Hint /*name*/) {
            return self.with(self.dataset.cache(filename.string()));
          },
          "filename"_a = "", name_hint(),
          "Keeps the first complete pass: in memory, or in a file that later runs reuse.");
}

nb::typed<nb::object, data::Iterator> iterate_dataset(nb::handle self) {
  const Ref<data::Iterator> iterator = make_ref<data::Iterator>(as_python_dataset(self).dataset);
  nb::object object = module_to_python(*iterator);
  object.attr("_dataset") = self;
  return object;
}

std::int64_t dataset_length(Pipeline self) {
  const std::int64_t count = self.dataset.cardinality();
  if (count >= 0) return count;
  throw DTypeError(count == data::kInfiniteCardinality ? "The dataset is infinite."
                                                       : "The dataset's length is unknown.");
}

Any reduce_dataset(nb::handle self, nb::handle initial_state, const nb::callable& function,
                   Hint /*name*/) {
  const Dataset dataset = dataset_from_python(self);
  const Nest start = element_from_python(initial_state);
  const data::ElementFunction reducer =
      element_function(PythonValue::strong(pipeline_helper("ElementCallback")(function)));
  return element_to_python(without_gil([&] { return dataset.reduce(start, reducer); }));
}

void def_dataset_readers(DatasetClass& type) {
  type.def("__iter__", iterate_dataset)
      .def("__len__", dataset_length)
      .def("__bool__", [](Pipeline /*self*/) { return true; })
      .def("__repr__",
           [](Pipeline self) {
             return nb::str("<Dataset element_spec={}>")
                 .format(element_spec_to_python(self.dataset.element_spec()));
           })
      .def_prop_ro(
          "element_spec",
          [](Pipeline self) -> Any { return element_spec_to_python(self.dataset.element_spec()); },
          "Shaped like an element, with a `TensorSpec` for each tensor.")
      .def(
          "cardinality",
          [](Pipeline self) { return Tensor(scalar_array(self.dataset.cardinality())); },
          "The number of elements, `INFINITE_CARDINALITY` or `UNKNOWN_CARDINALITY`.")
      .def(
          "as_numpy_iterator",
          [](nb::handle self) -> Any { return pipeline_helper("NumpyIterator")(self); },
          "An iterator whose elements hold NumPy arrays.")
      .def("reduce", reduce_dataset, "initial_state"_a.none(), "reduce_func"_a, name_hint(),
           "Folds one pass into the state, with `reduce_func(state, element)` compiled.")
      .def(
          "get_single_element",
          [](nb::handle self, Hint /*name*/) -> Any {
            const Dataset dataset = dataset_from_python(self);
            return element_to_python(without_gil([&] { return dataset.get_single_element(); }));
          },
          name_hint(), "The element of a dataset that has exactly one.");
}

}  // namespace

void bind_datasets(nb::module_ m) {
  m.attr("AUTOTUNE") = data::kAutotune;
  m.attr("INFINITE_CARDINALITY") = data::kInfiniteCardinality;
  m.attr("UNKNOWN_CARDINALITY") = data::kUnknownCardinality;
  adopt_prefetch_threads();
  bind_host_function(m);
  bind_iterator(m);
  DatasetClass type(m, "Dataset", collector_slots<PythonDataset>(), nb::is_weak_referenceable(),
                    "A sequence of elements, each a tensor or tuples and dicts of tensors, that is "
                    "computed as it is read.");
  def_dataset_sources(type);
  def_dataset_mappings(type);
  def_dataset_groupings(type);
  def_dataset_orderings(type);
  def_dataset_regroupings(type);
  def_dataset_readers(type);
}

}  // namespace tideflow::python
