// `keras.losses`. The package adds the functions.

#include <nanobind/stl/string.h>

#include <type_traits>

#include "objective_classes.h"
#include "objectives.h"
#include "tideflow/nn/crossentropies.h"

namespace tideflow::python {
namespace {

/// Lets `super().call` reach the C++ class.
class LossOverrides {
 public:
  virtual ~LossOverrides() = default;
  virtual Tensor inherited_call(const Tensor& y_true, const Tensor& y_pred) const = 0;
};

/// What a Python subclass's method returns, or nothing if it has none.
Tensor ask_loss_subclass(const Loss& loss, nb::handle (*base)(), const char* method,
                         const Tensors& arguments) {
  const HeldGil gil;
  const nb::object function = override_of(loss, base(), method);
  return function ? from_python<Tensor>(function(*option_to_python(arguments))) : Tensor();
}

template <class Base>
class OverridableLoss final : public Tracking<Base>, public LossOverrides {
 public:
  using Tracking<Base>::Tracking;

  Tensor operator()(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight) const override {
    const Tensor own =
        ask_loss_subclass(*this, nb::type<Base>, "__call__", {y_true, y_pred, sample_weight});
    return own.defined() ? own : Base::operator()(y_true, y_pred, sample_weight);
  }
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    const Tensor own = ask_loss_subclass(*this, nb::type<Base>, "call", {y_true, y_pred});
    return own.defined() ? own : inherited_call(y_true, y_pred);
  }
  Tensor inherited_call(const Tensor& y_true, const Tensor& y_pred) const override {
    if constexpr (std::is_abstract_v<Base>) {
      throw StateError("the loss \"" + this->name() + "\" must define `call(y_true, y_pred)`.");
    } else {
      return Base::call(y_true, y_pred);
    }
  }
};

/// A dict, or a list with a tensor among its items, as opposed to a nested list of numbers.
bool is_structure(nb::handle value) {
  if (PyDict_Check(value.ptr())) return true;
  if (!is_list_or_tuple(value)) return false;
  return nb::len(value) > 0 && as_tensor(value[0]) != nullptr && as_tensor(value[0])->rank() > 0;
}

Tensor compute_loss_of(const Loss& self, Like<Tensor> y_true, Like<Tensor> y_pred,
                       Like<OptionalTensor> sample_weight) {
  const Tensor weights = (*sample_weight).value_or(Tensor());
  const nb::object own_call = override_of(self, nb::type<Loss>(), "call");
  if (own_call && (is_structure(y_true.object) || is_structure(y_pred.object))) {
    const auto losses = from_python<Tensor>(own_call(y_true.object, y_pred.object));
    return without_gil([&] { return self.reduce(losses, weights, {}); });
  }
  const Tensor labels = *y_true;
  const Tensor predictions = *y_pred;
  return without_gil([&] { return self.Loss::operator()(labels, predictions, weights); });
}

Tensor losses_of_examples(const Loss& self, Like<Tensor> y_true, Like<Tensor> y_pred) {
  const Tensor labels = *y_true;
  const Tensor predictions = *y_pred;
  const auto* subclass = dynamic_cast<const LossOverrides*>(&self);
  return without_gil([&] {
    return subclass != nullptr ? subclass->inherited_call(labels, predictions)
                               : self.call(labels, predictions);
  });
}

LossOptions loss_options(nb::handle self, Like<OptionalName> name, nb::handle reduction,
                         Like<OptionalDType> dtype) {
  return {read_from_python<LossReduction>(reduction), (*name).value_or(name_from_class(self)),
          *dtype};
}

void bind_loss_bases(nb::module_& m) {
  nb::class_<Loss, Module, OverridableLoss<Loss>> loss(
      m, "Loss", module_slots(), "Weighs, masks and reduces what a subclass's `call` returns.");
  loss.def(
          "__init__",
          [](Self<Loss> self, Like<OptionalName> name, Like<OptionalName> reduction,
             Like<OptionalDType> dtype) {
            new (self.p) OverridableLoss<Loss>(loss_options(self.h, name, reduction.object, dtype));
            show_objective(self.h, self.p->config());
          },
          "name"_a = nb::none(), "reduction"_a.none() = "sum_over_batch_size",
          "dtype"_a = nb::none())
      .def("__call__", compute_loss_of, "y_true"_a.none(), "y_pred"_a,
           "sample_weight"_a = nb::none())
      .def("call", losses_of_examples, "y_true"_a, "y_pred"_a, "The loss of each example.",
           nb::sig("def call(self, y_true: typing.Any, y_pred: typing.Any) -> tideflow.Tensor"))
      .def_prop_ro(
          "reduction",
          [](const Loss& self) -> Any { return option_to_python(to_option(self.reduction())); })
      .def_prop_ro("dtype", [](const Loss& self) { return std::string(name_of(self.dtype())); });
  def_objective_base(loss);

  using Wrapper = OverridableLoss<LossFunctionWrapper>;
  nb::class_<LossFunctionWrapper, Loss, Wrapper>(m, "LossFunctionWrapper", module_slots(),
                                                 "The loss whose `call` is `fn`, with `kwargs`.")
      .def(
          "__init__",
          [](Self<LossFunctionWrapper> self, const nb::callable& fn, Like<OptionalName> reduction,
             Like<OptionalName> name, Like<OptionalDType> dtype, const nb::kwargs& keywords) {
            new (self.p) Wrapper(pair_function(fn, keywords, self.h),
                                 loss_options(self.h, name, reduction.object, dtype));
          },
          "fn"_a, "reduction"_a.none() = "sum_over_batch_size", "name"_a = nb::none(),
          "dtype"_a = nb::none(), "kwargs"_a);
}

template <class T>
void def_stock_loss(nb::module_& m, const char* name, const char* doc) {
  def_objective<T, Loss, OverridableLoss<T>>(m, name, doc);
}

}  // namespace

LossChoice loss_from_python(nb::handle identifier, nb::handle owner) {
  if (identifier.is_none()) return {};
  if (PyUnicode_Check(identifier.ptr())) return from_python<std::string>(identifier);
  const nb::object found = objective_from("losses", identifier);
  if (nb::isinstance<Loss>(found)) return Ref<Loss>(nb::cast<Loss&>(found));
  return {pair_function(found, nb::dict(), owner), callable_name(found)};
}

void bind_losses(nb::module_ m) {
  using namespace losses;
  bind_loss_bases(m);
  def_op(
      m, "_binary_terms",
      +[](const Tensor& target, const Tensor& output, bool from_logits) {
        return BinaryCrossentropy({.from_logits = from_logits}).terms(target, output);
      },
      "The binary cross-entropy of each element.", "target"_a, "output"_a, "from_logits"_a = false);
  m.def("_class_named",
        [](const std::string& name) { return LossChoice(name).resolve({}, {})->class_name(); });
  def_stock_loss<MeanSquaredError>(m, "MeanSquaredError", "(y_true - y_pred) ** 2");
  def_stock_loss<MeanAbsoluteError>(m, "MeanAbsoluteError", "|y_true - y_pred|");
  def_stock_loss<MeanAbsolutePercentageError>(m, "MeanAbsolutePercentageError",
                                              "100 * |1 - y_pred / y_true|");
  def_stock_loss<MeanSquaredLogarithmicError>(m, "MeanSquaredLogarithmicError",
                                              "Of log(1 + each).");
  def_stock_loss<Huber>(m, "Huber", "Half the squared error up to `delta`, and linear beyond.");
  def_stock_loss<LogCosh>(m, "LogCosh", "log(cosh(y_true - y_pred))");
  def_stock_loss<CosineSimilarity>(m, "CosineSimilarity", "Minus the cosine between the two.");
  def_stock_loss<Poisson>(m, "Poisson", "y_pred - y_true * log(y_pred)");
  def_stock_loss<KLDivergence>(m, "KLDivergence", "The sum of y_true * log(y_true / y_pred).");
  def_stock_loss<Hinge>(m, "Hinge", "max(1 - y_true * y_pred, 0)");
  def_stock_loss<SquaredHinge>(m, "SquaredHinge", "The square of that.");
  def_stock_loss<CategoricalHinge>(m, "CategoricalHinge", "The hinge for one-hot labels.");
  def_stock_loss<BinaryCrossentropy>(m, "BinaryCrossentropy",
                                     "For a label in [0, 1] per prediction.");
  def_stock_loss<CategoricalCrossentropy>(m, "CategoricalCrossentropy", "For one-hot labels.");
  def_stock_loss<SparseCategoricalCrossentropy>(m, "SparseCategoricalCrossentropy",
                                                "For class numbers.");
  def_stock_loss<BinaryFocalCrossentropy>(m, "BinaryFocalCrossentropy", "Discounts easy examples.");
  def_stock_loss<CategoricalFocalCrossentropy>(m, "CategoricalFocalCrossentropy",
                                               "The same for one-hot labels.");
  def_stock_loss<SparseCategoricalFocalCrossentropy>(m, "SparseCategoricalFocalCrossentropy",
                                                     "The same for class numbers.");
}

}  // namespace tideflow::python
