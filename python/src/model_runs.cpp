// A model's `fit`, `evaluate` and `predict`, and its calls on one batch.

#include <nanobind/stl/string.h>

#include <utility>

#include "callbacks.h"
#include "configs.h"
#include "model_data.h"
#include "models.h"

namespace tideflow::python {
namespace {

using Count = Like<OptionalInt>;

/// A dict in the order of its keys, or the values; one alone is not in a list.
Any results_to_python(const Logs& logs, bool as_dict) {
  const nb::dict results = logs_to_python(logs);
  if (as_dict) return training_helper("sorted_by_key")(results);
  const nb::list values = results.values();
  return values.size() == 1 ? nb::object(values[0]) : nb::object(values);
}

std::variant<std::int64_t, Ints> validation_freq_from_python(nb::handle value) {
  if (PyIndex_Check(value.ptr()) != 0) return from_python<std::int64_t>(value);
  return from_python<Ints>(nb::list(value));
}

bool shuffle_from_python(nb::handle shuffle) {
  if (PyUnicode_Check(shuffle.ptr())) throw ValueError("fit: `shuffle` must be True or False.");
  return nb::cast<bool>(nb::bool_(shuffle));
}

Any fit_model(Self<Model> self, nb::handle x, nb::handle y, Count batch_size,
              Like<std::int64_t> epochs, nb::handle verbose, nb::handle callbacks,
              Like<std::optional<double>> validation_split, nb::handle validation_data,
              nb::handle shuffle, nb::handle class_weight, nb::handle sample_weight,
              Like<std::int64_t> initial_epoch, Count steps_per_epoch, Count validation_steps,
              Count validation_batch_size, nb::handle validation_freq, const nb::kwargs& others) {
  refuse_keywords(self.h, others);
  const DType floats = self.p->dtype();
  const PythonExamples training = PythonExamples::of(x, y, floats);
  const PythonExamples validation = PythonExamples::packed(validation_data, floats);
  FitOptions options{.batch_size = *batch_size,
                     .epochs = *epochs,
                     .verbose = verbose_from_python(verbose),
                     .callbacks = callbacks_from_python(callbacks),
                     .validation_split = (*validation_split).value_or(0.0),
                     .validation_data = validation.examples,
                     .shuffle = shuffle_from_python(shuffle),
                     .class_weight = class_weights_from_python(class_weight),
                     .sample_weight = arrays_from_python(sample_weight, floats),
                     .initial_epoch = *initial_epoch,
                     .steps_per_epoch = *steps_per_epoch,
                     .validation_steps = *validation_steps,
                     .validation_batch_size = *validation_batch_size,
                     .validation_freq = validation_freq_from_python(validation_freq),
                     .console = python_stdout};
  // Callbacks may read it during the run.
  nb::inst_dict(self.h)["history"] = ensure_history(options.callbacks);
  const Ref<History> history = without_gil([&] { return self.p->fit(training.examples, options); });
  return history_to_python(*history, self.h);
}

Any evaluate_model(Self<Model> self, nb::handle x, nb::handle y, Count batch_size,
                   nb::handle verbose, nb::handle sample_weight, Count steps, nb::handle callbacks,
                   bool return_dict, const nb::kwargs& others) {
  refuse_keywords(self.h, others);
  const PythonExamples data = PythonExamples::of(x, y, self.p->dtype());
  const EvaluateOptions options{.batch_size = *batch_size,
                                .verbose = verbose_from_python(verbose),
                                .sample_weight = arrays_from_python(sample_weight, self.p->dtype()),
                                .steps = *steps,
                                .callbacks = callbacks_from_python(callbacks),
                                .console = python_stdout};
  return results_to_python(without_gil([&] { return self.p->evaluate(data.examples, options); }),
                           return_dict);
}

Any predict_with_model(Self<Model> self, nb::handle x, Count batch_size, nb::handle verbose,
                       Count steps, nb::handle callbacks, const nb::kwargs& others) {
  refuse_keywords(self.h, others);
  const PythonExamples data = PythonExamples::of(x, nb::none(), self.p->dtype());
  const PredictOptions options{.batch_size = *batch_size,
                               .verbose = verbose_from_python(verbose),
                               .steps = *steps,
                               .callbacks = callbacks_from_python(callbacks),
                               .console = python_stdout};
  return arrays_to_python(without_gil([&] { return self.p->predict(data.examples, options); }));
}

Batch batch_for(const Model& model, nb::handle x, nb::handle y, nb::handle sample_weight) {
  return {arrays_from_python(x, model.dtype()), arrays_from_python(y, model.dtype()),
          arrays_from_python(sample_weight, model.dtype())};
}

Any train_model_on_batch(Model& self, nb::handle x, nb::handle y, nb::handle sample_weight,
                         nb::handle class_weight, bool return_dict) {
  const Batch batch = batch_for(self, x, y, sample_weight);
  const ClassWeights weights = class_weights_from_python(class_weight);
  return results_to_python(without_gil([&] { return self.train_on_batch(batch, weights); }),
                           return_dict);
}

Any test_model_on_batch(Model& self, nb::handle x, nb::handle y, nb::handle sample_weight,
                        bool return_dict) {
  const Batch batch = batch_for(self, x, y, sample_weight);
  return results_to_python(without_gil([&] { return self.test_on_batch(batch); }), return_dict);
}

Any predict_model_on_batch(Model& self, nb::handle x) {
  const Nest inputs = arrays_from_python(x, self.dtype());
  return arrays_to_python(without_gil([&] { return self.predict_on_batch(inputs); }));
}

}  // namespace

void def_model_runs(nb::handle type) {
  const auto def = [&](const char* name, auto method, const auto&... extras) {
    nb::cpp_function_def(method, nb::scope(type), nb::name(name), nb::is_method(), extras...);
  };
  def("fit", fit_model, "x"_a = nb::none(), "y"_a = nb::none(), "batch_size"_a = nb::none(),
      "epochs"_a = 1, "verbose"_a = "auto", "callbacks"_a = nb::none(),
      "validation_split"_a.none() = 0.0, "validation_data"_a = nb::none(), "shuffle"_a = true,
      "class_weight"_a = nb::none(), "sample_weight"_a = nb::none(), "initial_epoch"_a = 0,
      "steps_per_epoch"_a = nb::none(), "validation_steps"_a = nb::none(),
      "validation_batch_size"_a = nb::none(), "validation_freq"_a = 1, "kwargs"_a,
      "Trains on arrays, a `Dataset`, a `PyDataset` or a generator, and returns the `History`.");
  def("evaluate", evaluate_model, "x"_a = nb::none(), "y"_a = nb::none(),
      "batch_size"_a = nb::none(), "verbose"_a = "auto", "sample_weight"_a = nb::none(),
      "steps"_a = nb::none(), "callbacks"_a = nb::none(), "return_dict"_a = false, "kwargs"_a,
      "The loss, or a list of it and the metrics.");
  def("predict", predict_with_model, "x"_a, "batch_size"_a = nb::none(), "verbose"_a = "auto",
      "steps"_a = nb::none(), "callbacks"_a = nb::none(), "kwargs"_a,
      "The outputs for all examples, as NumPy arrays.");
  def("train_on_batch", train_model_on_batch, "x"_a, "y"_a = nb::none(),
      "sample_weight"_a = nb::none(), "class_weight"_a = nb::none(), "return_dict"_a = false,
      "Takes one step, and returns that batch's results as `evaluate` does.");
  def("test_on_batch", test_model_on_batch, "x"_a, "y"_a = nb::none(),
      "sample_weight"_a = nb::none(), "return_dict"_a = false, "`evaluate` on one batch.");
  def("predict_on_batch", predict_model_on_batch, "x"_a, "`predict` on one batch.");
}

}  // namespace tideflow::python
