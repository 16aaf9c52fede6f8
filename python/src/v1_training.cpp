// TensorFlow 1's optimizers, decays, moving averages and saver.

#include <nanobind/stl/map.h>

#include "tideflow/compat/decays.h"
#include "tideflow/compat/moving_average.h"
#include "tideflow/compat/saver.h"
#include "v1_calls.h"

namespace tideflow::python {

TIDEFLOW_ARGUMENT(v1::train::Setting, "object");

v1::train::Setting From<v1::train::Setting>::python(nb::handle object) {
  if (const Variable* variable = as_variable(object)) return *variable;
  if (PyCallable_Check(object.ptr()) == 0) return from_python<Tensor>(object);
  return [callee = from_python<Callee>(object)] { return callee.call<Tensor>(); };
}

namespace {

namespace train1 = v1::train;
using Tunable = const train1::Setting&;

Texts path_texts(const std::vector<io::Path>& paths) { return {paths.begin(), paths.end()}; }

void bind_graph_optimizers(nb::module_& m) {
  using Name = const std::string&;
  nb::class_<train1::Optimizer> type(m, "Optimizer");
  type.def_prop_ro("name", &train1::Optimizer::name)
      .def("slot_names", &train1::Optimizer::slot_names)
      .def("variables", &train1::Optimizer::variables);
  def_call(
      type, "slot", +[](const train1::Optimizer& self, const Variable& variable, Name name) {
        return self.slot(variable, name);
      });
  def_call(
      type, "apply_gradients",
      +[](const train1::Optimizer& self, const Tensors& gradients, const Variables& variables,
          const std::optional<Variable>& step, Name name) {
        train1::GradientsAndVariables pairs;
        for (const Variable& x : variables) pairs.emplace_back(gradients.at(pairs.size()), x);
        return self.apply_gradients(pairs, step.value_or(Variable()), name);
      });
  def_call(
      m, "compute_gradients",
      +[](const Tensor& loss, const std::optional<Variables>& variables,
          const OptionalTensor& grad_loss) {
        return train1::Optimizer::compute_gradients(loss, variables, grad_loss.value_or(Tensor()));
      });

  def_call(m, "gradient_descent", train1::gradient_descent);
  def_call(
      m, "momentum", +[](Tunable rate, Tunable momentum, bool use_nesterov, Name name) {
        return train1::momentum(rate, momentum, {use_nesterov, name});
      });
  def_call(
      m, "adam", +[](Tunable rate, Tunable beta1, Tunable beta2, Tunable epsilon, Name name) {
        return train1::adam(rate, {beta1, beta2, epsilon, name});
      });
  def_call(
      m, "rmsprop",
      +[](Tunable rate, Tunable decay, Tunable momentum, Tunable epsilon, bool centered,
          Name name) { return train1::rmsprop(rate, {decay, momentum, epsilon, centered, name}); });
  def_call(
      m, "adagrad", +[](Tunable rate, double initial, Name name) {
        return train1::adagrad(rate, {initial, name});
      });
  def_call(
      m, "adadelta", +[](Tunable rate, Tunable rho, Tunable epsilon, Name name) {
        return train1::adadelta(rate, {rho, epsilon, name});
      });
  def_call(
      m, "ftrl",
      +[](Tunable rate, Tunable power, double initial, Tunable l1, Tunable l2, Name name) {
        return train1::ftrl(rate, {power, initial, l1, l2, name});
      });
}

void bind_graph_decays(nb::module_& m) {
  def_call(m, "exponential_decay", train1::exponential_decay);
  def_call(m, "natural_exp_decay", train1::natural_exp_decay);
  def_call(m, "inverse_time_decay", train1::inverse_time_decay);
  def_call(m, "polynomial_decay", train1::polynomial_decay);
  def_call(m, "cosine_decay", train1::cosine_decay);
  def_call(m, "cosine_decay_restarts", train1::cosine_decay_restarts);
  def_call(m, "piecewise_constant", train1::piecewise_constant);
}

void bind_moving_average(nb::module_& m) {
  using Average = train1::ExponentialMovingAverage;
  nb::class_<Average> type(m, "ExponentialMovingAverage");
  def_call(
      m, "moving_average",
      +[](Tunable decay, const std::optional<train1::Setting>& count, const std::string& name) {
        return Average(decay, count, name);
      });
  def_call(
      type, "apply", +[](Average& self, const std::vector<Average::Source>& sources) {
        return self.apply(sources);
      });
  def_call(
      type, "average",
      +[](const Average& self, const Average::Source& x) { return self.average(x); });
  def_call(
      type, "average_name",
      +[](const Average& self, const Variable& x) { return self.average_name(x); });
  def_call(
      type, "variables_to_restore",
      +[](const Average& self, const std::optional<Variables>& averaged) {
        return self.variables_to_restore(averaged);
      });
}

void bind_graph_saver(nb::module_& m) {
  using train1::Saver;
  nb::class_<train1::SaverOptions>(m, "SaverOptions").def(nb::init<std::int64_t, double, bool>());
  nb::class_<Saver> type(m, "Saver");
  type.def(nb::init<std::map<std::string, Variable>, const train1::SaverOptions&>())
      .def(nb::init<const Variables&, const train1::SaverOptions&>());
  def_call(
      type, "save",
      +[](const Saver& self, const v1::Session& session, const io::Path& prefix, OptionalInt step,
          bool with_graph, bool with_state) {
        return self.save(session, prefix, {step, with_graph, with_state}).string();
      });
  def_call(
      type, "restore", +[](const Saver& self, const v1::Session& session, const io::Path& prefix) {
        self.restore(session, prefix);
      });
  def_call(
      type, "last_checkpoints",
      +[](const Saver& self) { return path_texts(self.last_checkpoints()); });
  def_call(
      type, "recover_last_checkpoints", +[](const Saver& self, const Texts& prefixes) {
        self.recover_last_checkpoints({prefixes.begin(), prefixes.end()});
      });
  def_call(
      m, "init_from_checkpoint",
      +[](const io::Path& path, const std::vector<std::pair<std::string, std::string>>& pairs) {
        train1::init_from_checkpoint(path, pairs);
      });
  def_call(
      m, "all_checkpoint_prefixes",
      +[](const io::Path& folder) { return path_texts(train1::all_checkpoint_prefixes(folder)); });
  def_call(
      m, "import_meta_graph",
      +[](const io::Path& file, const std::string& scope, const Texts& replaced,
          const Tensors& replacements) {
        return train1::import_meta_graph(file, {scope, input_map_of(replaced, replacements)});
      });
}

}  // namespace

void bind_v1_training(nb::module_& m) {
  bind_graph_optimizers(m);
  bind_graph_decays(m);
  bind_moving_average(m);
  bind_graph_saver(m);
}

}  // namespace tideflow::python
