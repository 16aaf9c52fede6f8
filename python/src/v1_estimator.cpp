#include "datasets.h"
#include "tideflow/compat/estimator.h"
#include "v1_hooks.h"

namespace tideflow::python {

/// It takes the mode's number, and gives an element.
TIDEFLOW_ARGUMENT(estimator::InputFunction, "typing.Any");

estimator::InputFunction From<estimator::InputFunction>::python(nb::handle object) {
  return [callee = from_python<Callee>(object)](estimator::Mode mode) {
    return callee.with(element_from_python, static_cast<int>(mode));
  };
}

namespace {

using estimator::Estimator;
using estimator::InputFunction;
using MaybeTimer = const std::optional<v1::train::Timer>&;
using MaybePath = const std::optional<io::Path>&;
using v1::train::Hooks;
using v1::train::Listeners;

/// From (predictions, loss, train_op, metrics, scaffold, hooks).
estimator::EstimatorSpec estimator_spec_from(const nb::object& parts) {
  estimator::EstimatorSpec spec{
      .predictions = from_python<Nest>(parts[0]),
      .loss = from_python<OptionalTensor>(parts[1]).value_or(Tensor()),
      .train_op = from_python<OptionalTensor>(parts[2]).value_or(Tensor()),
      .scaffold = nb::cast<std::shared_ptr<v1::train::Scaffold>>(parts[4]),
      .hooks = from_python<Hooks>(parts[5])};
  for (const auto [key, given] : nb::borrow<nb::dict>(parts[3])) {
    const auto pair = from_python<Tensors>(given);
    if (pair.size() != 2) throw_expected("a metric as (value, update_op)", given);
    spec.eval_metric_ops[from_python<std::string>(key)] = {pair[0], pair[1]};
  }
  return spec;
}

Estimator make_estimator(const Callee& model_fn, const io::Path& folder, OptionalInt seed,
                         MaybeTimer checkpoints, MaybeTimer summaries, MaybeTimer counts,
                         const v1::train::SaverOptions& saving, MaybePath warm_start,
                         const v1::train::Log& log) {
  const auto build = [model_fn](const Nest& features, const Nest& labels, estimator::Mode mode) {
    const HeldGil gil;
    return estimator_spec_from(model_fn.function->object()(
        element_to_python(features), element_to_python(labels), static_cast<int>(mode)));
  };
  return Estimator(build, {folder, seed, checkpoints, summaries, counts, saving, warm_start, log});
}

Nest evaluation_as_nest(const estimator::Evaluation& evaluation) {
  return Nest::dict({evaluation.begin(), evaluation.end()});
}

}  // namespace

void bind_v1_estimator(nb::module_& m) {
  nb::class_<estimator::Predictions>(m, "Predictions")
      .def("next", [](estimator::Predictions& self) -> Any {
        return fetched_to_python(without_gil([&] { return self.next().value_or(Nest()); }));
      });
  def_opaque<estimator::EvaluateOptions>(m, "EvaluateOptions");
  def_call(
      m, "evaluate_options",
      +[](OptionalInt steps, const Hooks& hooks, MaybePath checkpoint, const OptionalName& name) {
        return estimator::EvaluateOptions{steps, hooks, checkpoint, name.value_or("")};
      });

  nb::class_<Estimator> type(m, "Estimator");
  def_call(m, "estimator", make_estimator);
  def_call(type, "model_dir", +[](const Estimator& self) { return self.model_dir().string(); });
  def_call(
      type, "eval_dir", +[](const Estimator& self, const OptionalName& name) {
        return self.eval_dir(name.value_or("")).string();
      });
  def_call(
      type, "train",
      +[](const Estimator& self, const InputFunction& input, OptionalInt steps,
          OptionalInt max_steps, const Hooks& hooks,
          const Listeners& listeners) { self.train(input, {steps, max_steps, hooks, listeners}); });
  def_call(
      type, "evaluate",
      +[](const Estimator& self, const InputFunction& input,
          const estimator::EvaluateOptions& options) {
        return evaluation_as_nest(self.evaluate(input, options));
      });
  def_call(
      type, "predict",
      +[](const Estimator& self, const InputFunction& input, const Texts& keys, const Hooks& hooks,
          MaybePath checkpoint,
          bool by_example) { return self.predict(input, {keys, hooks, checkpoint, by_example}); });
  def_call(
      type, "train_and_evaluate",
      +[](const Estimator& self, const InputFunction& train, OptionalInt max_steps,
          const Hooks& hooks, const Listeners& listeners, const InputFunction& eval,
          const estimator::EvaluateOptions& options, double throttle_secs) {
        const auto last = estimator::train_and_evaluate(self, {train, max_steps, hooks, listeners},
                                                        {eval, options, throttle_secs});
        return last ? evaluation_as_nest(*last) : Nest();
      });
}

}  // namespace tideflow::python
