#include <nanobind/stl/string.h>

#include "bindings.h"
#include "numpy.h"
#include "subscripts.h"
#include "tideflow/compat/operations.h"
#include "tideflow/core/error.h"
#include "tideflow/nn/input.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/mask.h"

namespace tideflow::python {
namespace {

nb::str describe(const Tensor& tensor, const char* pattern) {
  const nb::object shape = to_python(tensor.shape());
  const std::string dtype(name_of(tensor.dtype()));
  if (comes_from_input(tensor)) {
    return nb::str("<tf.Tensor: shape={}, dtype={}, from an Input>").format(shape, dtype);
  }
  if (v1::graph_of(tensor)) {
    return nb::str(v1::is_operation(tensor) ? "<tf.Operation '{}'>"
                                            : "<tf.Tensor '{}' shape={} dtype={}>")
        .format(v1::name_of(tensor), shape, dtype);
  }
  if (tensor.is_symbolic()) {
    return nb::str("<tf.Tensor: shape={}, dtype={}, traced>").format(shape, dtype);
  }
  const nb::object value = to_numpy(tensor);
  return nb::str(pattern).format(value, shape, dtype,
                                 tensor.rank() == 0 ? element(tensor.array(), 0) : value);
}

SparseRows sparse_rows(const Tensor& tensor) {
  if (std::optional<SparseRows> rows = tensor.sparse_rows()) return *rows;
  throw nb::attribute_error("only the sparse gradient of a gather has `indices` and `values`");
}

Tensor constant_from_python(Like<Tensor> value, Like<OptionalDType> dtype,
                            Like<std::optional<Dims>> shape, Like<OptionalName> name) {
  Tensor tensor = convert_to_tensor(value.object, *dtype);
  const std::optional<Dims> sizes = *shape;
  if (!sizes && !v1::is_building_graph()) return tensor;
  const OptionalName given = *name;
  return without_gil([&] {
    if (sizes) {
      tensor =
          tensor.shape().size() == 1 ? fill(*sizes, reshape(tensor, {})) : reshape(tensor, *sizes);
    }
    return v1::named(tensor, given.value_or("Const"));
  });
}

/// The hint, if the value can take that dtype and keep its meaning.
OptionalDType usable_hint(Like<Tensor> value, OptionalDType hint) {
  try {
    return hint && (*value).adapted_to(*hint).dtype() == *hint ? hint : std::nullopt;
  } catch (const ValueError&) {
    return std::nullopt;
  }
}

/// The object comes to stand for a tensor whose unknown sizes are filled in.
void apply_shape_hint(Tensor& self, nb::handle hint) {
  if (nb::getattr(hint, "rank", hint).is_none()) return;
  const auto wanted = from_python<Shape>(hint);
  if (v1::has_open_rank(self)) {
    self = without_gil([&] { return v1::with_shape(self, wanted); });
    return;
  }
  if (!self.shape().is_compatible_with(wanted)) {
    throw ShapeError("set_shape: the tensor is " + to_string(self.spec()) +
                     ", which cannot have the shape " + to_string(wanted) + ".");
  }
  const Tensor given = self;
  if (TensorSpec{wanted, given.dtype()}.covers(given.spec())) return;
  self = without_gil([&] { return ensure_shape(given, wanted.sizes()); });
}

nb::typed<nb::object, Shape> tensor_shape(const Tensor& self) {
  nb::object shape = to_python(self.shape());
  if (!v1::is_inside_graph() && !v1::graph_of(self)) return shape;
  const bool is_unknown = self.rank() == 0 && v1::has_open_rank(self);
  return v1_helper("GraphShape")(is_unknown ? nb::none() : shape);
}

Tensors subscript_objects(const nb::tuple& objects) {
  const auto x = from_python<Tensor>(objects[0]);
  const auto indices = from_python<Indices>(objects[1]);
  return {without_gil([&] { return subscript(x, indices); })};
}

}  // namespace

void bind_tensor(nb::module_& m) {
  static const PyType_Slot buffer_slots[] = {
      {Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)},
      {Py_bf_releasebuffer, reinterpret_cast<void*>(release_buffer)},
      {0, nullptr}};

  nb::class_<Tensor> tensor(m, "Tensor", nb::type_slots(buffer_slots),
                            "An immutable n-dimensional value. While a function is traced it "
                            "stands for a value of the graph, and has no data.");
  bind_operators(tensor);
  tensor.def_prop_ro("shape", tensor_shape, "The size of each axis, or None if it is unknown.")
      .def("get_shape", tensor_shape, "The older way to write `shape`.")
      .def("set_shape", apply_shape_hint, "shape"_a.none(),
           "Checks the shape, and fills in the sizes that are unknown while tracing.")
      .def_prop_ro("dtype", &Tensor::dtype, "The type of its elements.")
      .def_prop_ro("ndim", &Tensor::rank, "The number of axes.")
      .def_prop_ro(
          "name",
          [](const Tensor& self) {
            if (const Layer* layer = layer_behind(self)) return layer->name();
            if (v1::graph_of(self)) return v1::name_of(self);
            throw nb::attribute_error("only an `Input` and what a layer makes of it have a name");
          },
          "In a functional model, that of the layer that returned it. In a graph, its own.")
      .def_prop_ro(
          "type",
          [](const Tensor& self) {
            if (v1::graph_of(self)) return v1::type_of(self);
            throw nb::attribute_error("only an operation of a graph has a `type`");
          },
          "Of an operation, what kind it is.")
      .def_prop_ro(
          "run",
          [](nb::handle_t<Tensor> self) -> Any {
            if (v1::is_operation(*as_tensor(self))) return self.attr("eval");
            throw nb::attribute_error("only an operation of a graph has `run`");
          },
          "Of an operation, its `eval`.")
      .def_prop_ro(
          "indices", [](const Tensor& self) { return sparse_rows(self).indices; },
          "Of a sparse gradient: the rows that are not zero.")
      .def_prop_ro(
          "values", [](const Tensor& self) { return sparse_rows(self).values; },
          "Of a sparse gradient. Where an index repeats, its first entry holds the sum.")
      .def_prop_ro(
          "dense_shape", [](const Tensor& self) { return shape(self); },
          "Of a sparse gradient: its shape, as a tensor.")
      .def_prop_rw(
          "_keras_mask", [](const Tensor& self) { return mask_of(self); },
          [](Tensor& self, Like<OptionalTensor> mask) {
            self = with_mask(self, (*mask).value_or(Tensor()));
          },
          nb::for_setter("mask"_a.none()), "False where a layer marked padding, or else None.")
      .def(
          "__getitem__",
          [](const Tensor& self, Like<Indices> key) {
            if (may_build_graph()) {
              return add_to_graph(subscript_objects, nb::make_tuple(self, key.object), {})[0];
            }
            const Indices indices = *key;
            return without_gil([&] { return subscript(self, indices); });
          },
          "key"_a.none())
      .def("__copy__", [](const Tensor& self) { return self; })
      .def("__reduce__",
           [](const Tensor& self) {
             const nb::object rebuild = nb::module_::import_("tideflow.types").attr("_rebuild");
             return nb::make_tuple(rebuild, nb::make_tuple(to_numpy(self)));
           })
      .def("__str__",
           [](const Tensor& self) {
             return describe(self, "tf.Tensor({0!s}, shape={1}, dtype={2})");
           })
      .def("__repr__", [](const Tensor& self) {
        return describe(self, "<tf.Tensor: shape={1}, dtype={2}, numpy={3!r}>");
      });

  m.def("constant", constant_from_python, "value"_a, "dtype"_a = nb::none(), "shape"_a = nb::none(),
        "name"_a = nb::none(),
        "A tensor with these values. With a `shape` they are reshaped, or a single one fills it.");
  m.def(
      "convert_to_tensor",
      [](Like<Tensor> value, Like<OptionalDType> dtype, Like<OptionalDType> hint,
         Like<OptionalName> /*name*/) {
        const OptionalDType required = *dtype;
        return convert_to_tensor(value.object, required ? required : usable_hint(value, *hint));
      },
      "value"_a, "dtype"_a = nb::none(), "dtype_hint"_a = nb::none(), "name"_a = nb::none(),
      "A tensor as it is, a variable's value, or a constant. `dtype_hint` applies if it can.");
  m.def(
      "from_dlpack", [](nb::handle source) { return Tensor(import_dlpack(source)); }, "source"_a,
      "A tensor that shares the memory of `source`, which must not change while the tensor lives.");
  m.def("is_tensor", is_tensor_or_variable, "x"_a.none(), "Whether `x` is a tensor or a variable.");
  m.def(
      "is_deferred",
      [](nb::handle x) { return as_tensor(x) != nullptr && comes_from_input(*as_tensor(x)); },
      "x"_a.none(), "Whether it is a `keras.Input`, or was computed from one.");
  m.def(
      "is_symbolic_tensor",
      [](nb::handle x) { return as_tensor(x) != nullptr && as_tensor(x)->is_symbolic(); },
      "tensor"_a.none(), "Whether it stands for a value of a graph that is being traced.");
}

}  // namespace tideflow::python
