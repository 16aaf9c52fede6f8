// TensorFlow 1's cells, and the loops over them. Every cell reaches C++ as a Python object.

#include "tideflow/compat/rnn.h"
#include "v1_calls.h"

namespace tideflow::python {

namespace cells = v1::rnn_cell;
using CellList = std::vector<cells::CellPointer>;

TIDEFLOW_ARGUMENT(cells::CellPointer, "typing.Any");
TIDEFLOW_ARGUMENT(CellList, "typing.Any");
TIDEFLOW_ARGUMENT(v1::nn::ScopeChoice, "object");
TIDEFLOW_ARGUMENT(ActivationFunction, "object");

namespace {

class PythonGraphCell final : public cells::RNNCell {
 public:
  explicit PythonGraphCell(nb::handle cell) : cell_{PythonValue::strong(cell)} {}

  CellResult operator()(const Nest& inputs, const Nest& state) override {
    const auto convert = [&](const nb::object& result) -> CellResult {
      if (!nb::isinstance<nb::sequence>(result) || nb::len(result) != 2) {
        throw_expected("a cell to return (output, state)", result);
      }
      return {from_python<Nest>(result[0]), nest_like(state, result[1])};
    };
    return cell_.with(convert, inputs, state);
  }
  Nest state_size() const override { return sizes("state_size"); }
  Nest output_size() const override { return sizes("output_size"); }
  Nest zero_state(const Dim& batch, DType dtype) const override {
    const HeldGil gil;
    const nb::object size = batch.is_known() ? nb::cast(batch.value()) : nb::cast(batch.tensor());
    return from_python<Nest>(cell_.function->object().attr("zero_state")(size, dtype));
  }

 private:
  Nest sizes(const char* name) const {
    const HeldGil gil;
    return nest_from_python(cell_.function->object().attr(name), Leaves::values);
  }

  Callee cell_;
};

/// What the package's stock cells hold.
struct NativeCell {
  cells::CellPointer cell;
};

Nest pair_of(const v1::nn::RnnResult& result) { return Nest::list({result.outputs, result.state}); }

Nest pairs_of(const v1::nn::BothWays& both) {
  return Nest::list({pair_of(both.forward), pair_of(both.backward)});
}

void bind_graph_cells(nb::module_& m) {
  nb::class_<NativeCell> type(m, "Cell");
  type.def(
      "scope",
      [](const NativeCell& self) -> v1::Template& {
        return dynamic_cast<cells::ScopedCell&>(*self.cell).scope();
      },
      nb::rv_policy::reference_internal);
  def_call(
      type, "step", +[](const NativeCell& self, const Nest& inputs, const Nest& state) {
        const CellResult result = (*self.cell)(inputs, state);
        return Nest::list({result.output, result.state});
      });

  def_opaque<cells::CellOptions>(m, "CellOptions");
  def_call(
      m, "cell_options",
      +[](const ActivationFunction& activation, const std::optional<Initializer>& kernel,
          const std::optional<Initializer>& bias, const std::string& name,
          v1::Reuse reuse) { return cells::CellOptions{activation, kernel, bias, name, reuse}; });
  def_call(
      m, "basic_rnn_cell", +[](std::int64_t units, const cells::CellOptions& options) {
        return NativeCell{cells::basic_rnn_cell(units, options)};
      });
  def_call(
      m, "gru_cell", +[](std::int64_t units, const cells::CellOptions& options) {
        return NativeCell{cells::gru_cell(units, options)};
      });
  def_call(
      m, "lstm_cell",
      +[](std::int64_t units, const cells::CellOptions& options, double forget_bias, bool is_tuple,
          bool peeps, std::optional<double> cell_clip, OptionalInt num_proj,
          std::optional<double> proj_clip) {
        return NativeCell{cells::lstm_cell(
            units, {forget_bias, is_tuple, peeps, cell_clip, num_proj, proj_clip}, options)};
      });
  def_call(
      m, "multi_rnn_cell",
      +[](const CellList& inner) { return NativeCell{cells::multi_rnn_cell(inner)}; });
  def_call(
      m, "dropout_wrapper",
      +[](const cells::CellPointer& inner, const Tensor& input, const Tensor& output,
          const Tensor& state, OptionalInt seed) {
        return NativeCell{cells::dropout_wrapper(inner, {input, output, state, seed})};
      });
  def_call(
      m, "residual_wrapper",
      +[](const cells::CellPointer& inner) { return NativeCell{cells::residual_wrapper(inner)}; });
  m.def("zeros_of_size", [](nb::handle sizes, Like<Dim> batch, Like<DType> dtype) -> Any {
    const Nest nest = nest_from_python(sizes, Leaves::values);
    const Dim rows = *batch;
    const DType type = *dtype;
    return nest_to_python(without_gil([&] { return cells::zeros_of_size(nest, rows, type); }));
  });
}

Nest run_raw_rnn(const cells::CellPointer& cell, const Callee& loop_fn,
                 const v1::nn::ScopeChoice& scope) {
  const auto convert = [](const nb::object& result) -> v1::nn::RawStep {
    const auto parts = from_python<Nest>(result);
    if (parts.items().size() != 5) throw_expected("loop_fn to return five values", result);
    return {parts.at(0), parts.at(1), parts.at(2), parts.at(3), parts.at(4)};
  };
  const auto decide = [&](const auto&... arguments) { return loop_fn.with(convert, arguments...); };
  const v1::nn::RawResult result = v1::nn::raw_rnn(*cell, decide, scope);
  return Nest::list({result.emitted, result.state, result.loop_state});
}

}  // namespace

cells::CellPointer From<cells::CellPointer>::python(nb::handle object) {
  if (!nb::hasattr(object, "zero_state")) throw_expected("an RNNCell", object);
  return std::make_shared<PythonGraphCell>(object);
}

CellList From<CellList>::python(nb::handle object) {
  return all_from_python<cells::CellPointer>(object);
}

v1::nn::ScopeChoice From<v1::nn::ScopeChoice>::python(nb::handle object) {
  if (object.is_none()) return {};
  if (!nb::hasattr(object, "_native")) return from_python<std::string>(object);
  return nb::cast<v1::VariableScope>(object.attr("_native"));
}

ActivationFunction From<ActivationFunction>::python(nb::handle object) {
  return read_from_python<ActivationFunction>(object);
}

void bind_v1_recurrent(nb::module_& m) {
  namespace nn = v1::nn;
  using Given = const cells::CellPointer&;
  bind_graph_cells(m);
  def_opaque<nn::RnnOptions>(m, "RnnOptions");
  def_call(
      m, "rnn_options",
      +[](const OptionalTensor& lengths, const Nest& state, OptionalDType dtype, bool time_major,
          const nn::ScopeChoice& scope) {
        return nn::RnnOptions{lengths.value_or(Tensor()), state, dtype, time_major, scope};
      });
  def_call(
      m, "dynamic_rnn", +[](Given cell, const Nest& inputs, const nn::RnnOptions& options) {
        return pair_of(nn::dynamic_rnn(*cell, inputs, options));
      });
  def_call(
      m, "static_rnn", +[](Given cell, const Nest& inputs, const nn::RnnOptions& options) {
        return pair_of(nn::static_rnn(*cell, inputs.items(), options));
      });
  def_call(
      m, "bidirectional_dynamic_rnn",
      +[](Given forward, Given backward, const Nest& inputs, const nn::RnnOptions& options,
          const Nest& state) {
        return pairs_of(nn::bidirectional_dynamic_rnn(*forward, *backward, inputs, options, state));
      });
  def_call(
      m, "static_bidirectional_rnn",
      +[](Given forward, Given backward, const Nest& inputs, const nn::RnnOptions& options,
          const Nest& state) {
        return pairs_of(
            nn::static_bidirectional_rnn(*forward, *backward, inputs.items(), options, state));
      });
  def_call(m, "raw_rnn", run_raw_rnn);
  def_call(
      m, "rnn_decoder",
      +[](const Nest& inputs, const Nest& state, Given cell, const Callee& loop_function,
          const nn::ScopeChoice& scope) {
        std::function<Nest(const Nest&, std::int64_t)> feed;
        if (loop_function) {
          feed = [&](const Nest& previous, std::int64_t step) {
            return loop_function.call<Nest>(previous, step);
          };
        }
        return pair_of(nn::rnn_decoder(inputs.items(), state, *cell, feed, scope));
      });
}

}  // namespace tideflow::python
