// The module `tideflow._core`.

#include "bindings.h"
#include "keras_files.h"
#include "onnx.h"
#include "spatial.h"
#include "tideflow/core/error.h"

namespace tideflow::python {

void require_default(bool is_default, const char* argument) {
  if (is_default) return;
  throw ValueError("Tideflow supports only the default value of `" + std::string(argument) + "`.");
}

OpCall::OpCall(const OptionalName& name) {
  if (name) scope_.emplace(*name);
}

OpCall::~OpCall() = default;

}  // namespace tideflow::python

NB_MODULE(_core, m) {
  using namespace tideflow::python;

  // Any program may leave objects alive at exit, so they are listed only under `python -X dev`.
  nb::set_leak_warnings(nb::cast<bool>(nb::module_::import_("sys").attr("flags").attr("dev_mode")));
  m.attr("version") = TIDEFLOW_VERSION;

  bind_errors();
  bind_context(m);
  bind_tensor(m);
  bind_variable(m);
  bind_function(m);
  bind_autodiff(m);
  bind_module(m);
  bind_layer(m);
  bind_checkpoint(m);

  bind_control(m.def_submodule("control"));
  bind_math(m.def_submodule("math"));
  bind_reductions(m.def_submodule("reductions"));
  bind_measures(m.def_submodule("measures"));
  bind_numpy_ops(m.def_submodule("numpy_ops"));
  bind_linalg(m.def_submodule("linalg"));
  bind_arrays(m.def_submodule("arrays"));
  bind_indexing(m.def_submodule("indexing"));
  bind_nn(m.def_submodule("nn"));
  bind_activations(m.def_submodule("activations"));
  bind_random(m.def_submodule("random"));
  bind_weight_options(m.def_submodule("weight_options"));
  bind_layers(m.def_submodule("layers"));
  bind_spatial_ops(m);
  bind_composed_ops(m);
  bind_random_colors(m.def_submodule("image"));
  bind_recurrent(m.def_submodule("recurrent"));
  bind_seq2seq(m.def_submodule("seq2seq"));
  bind_optimizers(m.def_submodule("optimizers"));
  bind_summary(m.def_submodule("summary"));
  bind_io(m.def_submodule("io"));
  bind_general_layers(m.def_submodule("layers"));
  bind_losses(m.def_submodule("losses"));
  bind_metrics(m.def_submodule("metrics"));
  bind_schedules(m.def_submodule("schedules"));
  bind_datasets(m.def_submodule("data"));
  bind_file_datasets(m.def_submodule("data"));
  bind_strings(m.def_submodule("strings"));
  bind_lookup(m.def_submodule("lookup"));
  bind_text_layers(m.def_submodule("layers"));
  bind_distribute(m.def_submodule("distribute"));
  bind_callbacks(m.def_submodule("callbacks"));
  bind_networks(m.def_submodule("models"));
  bind_models(m.def_submodule("models"));
  bind_sequential(m.def_submodule("models"));
  bind_onnx(m.def_submodule("onnx"));
  bind_factorizations(m.def_submodule("factorizations"));
  bind_estimators(m.def_submodule("estimators"));
  bind_saved_model(m.def_submodule("saved_model"));
  bind_layer_copies(m.def_submodule("copies"));
  bind_federated(m.def_submodule("federated"));
  bind_agents(m.def_submodule("agents"));
  bind_v1(m.def_submodule("v1"));
}
