#include <nanobind/stl/string.h>

#include <initializer_list>
#include <new>

#include "bindings.h"
#include "configs.h"
#include "numpy.h"
#include "subscripts.h"
#include "tideflow/compat/variables.h"
#include "tideflow/core/error.h"
#include "tideflow/nn/constraints.h"
#include "tideflow/ops/variables.h"

namespace tideflow::python {
namespace {

using Class = nb::class_<PythonVariable>;

/// TensorFlow ends a variable's name in ":0", and Keras does not. This attribute has the ending.
constexpr const char* kNameEnding = "_name_ending";

/// The value of `variable[indices]`, which remembers where it came from.
struct VariableSlice : Tensor {
  Variable variable;
  Indices indices;
};

nb::object aggregation_helper(const char* name) {
  return nb::module_::import_("tideflow._aggregation").attr(name);
}

void construct_variable(nb::pointer_and_handle<PythonVariable> self, nb::handle initial_value,
                        Like<std::optional<bool>> trainable, Like<OptionalName> name,
                        Like<OptionalDType> dtype, nb::handle constraint,
                        Like<std::optional<Shape>> shape, nb::handle synchronization,
                        nb::handle aggregation) {
  const auto rule = read_from_python<Constraint>(constraint);
  const bool is_on_read = nb::cast<bool>(aggregation_helper("is_on_read")(synchronization));
  Aggregation combined = aggregation_from_python(aggregation);
  if (is_on_read && combined == Aggregation::sum) combined = Aggregation::sum_on_read;
  const VariableOptions options{.name = (*name).value_or("Variable"),
                                .trainable = (*trainable).value_or(!is_on_read),
                                .aggregation = combined};
  const auto convert = [dtype = *dtype, shape = *shape](nb::handle value) {
    Tensor tensor = convert_to_tensor(value, dtype);
    if (shape && *shape != tensor.shape()) {
      throw ShapeError("a variable keeps the shape of its initial value, " +
                       to_string(tensor.shape()) + ", but `shape` is " + to_string(*shape) + ".");
    }
    return tensor;
  };
  Variable variable;
  if (PyCallable_Check(initial_value.ptr()) != 0) {
    const std::function<Tensor()> initializer = [&] {
      const HeldGil gil;
      return convert(initial_value());
    };
    variable = without_gil([&] {
      return v1::is_building_graph()
                 ? v1::variable_made_by(initializer, {options.name, options.trainable})
                 : Variable(initializer, options);
    });
  } else {
    const Tensor value = convert(initial_value);
    variable = without_gil([&] {
      const bool is_of_graph =
          v1::is_building_graph() || (value.is_symbolic() && v1::graph_of(value));
      return is_of_graph ? v1::variable(value, {options.name, options.trainable})
                         : Variable(value, options);
    });
  }
  set_constraint(variable, rule);
  new (self.p) PythonVariable(variable, self.h);
  self.h.attr(kNameEnding) = ":0";
  if (rule) self.h.attr("_constraint") = constraint;  // For copies.
}

bool is_in_graph(const PythonVariable& self) {
  return v1::graph_of(self.get()) || v1::is_building_graph();
}

std::string shown_name(nb::pointer_and_handle<PythonVariable> self) {
  if (is_in_graph(*self.p)) return self.p->get().name() + ":0";
  return self.p->get().name() +
         from_python<std::string>(nb::getattr(self.h, kNameEnding, nb::str("")));
}

Any constraint_to_python(const PythonVariable& self) {
  const Constraint constraint = constraint_of(self.get());
  if (!constraint) return nb::none();
  return nb::cpp_function([constraint](Like<Tensor> value) {
    const Tensor x = *value;
    return without_gil([&] { return constraint(x); });
  });
}

Tensor value_of(const PythonVariable& self) {
  return without_gil([&] { return self.get().value(); });
}

nb::typed<nb::object, Shape> shape_of(const PythonVariable& self) {
  const nb::object shape = to_python(self.get().shape());
  return is_in_graph(self) ? v1_helper("GraphShape")(shape) : shape;
}

/// Gives the variable or, in a graph, a tensor that has its value after the change.
using Updated = nb::typed<nb::object, PythonVariable>;
Updated updated(const Variable& variable, const Tensors& operands, const OptionalName& name,
                const std::function<void(const Tensors&)>& change) {
  if (!v1::is_building_graph() && !v1::graph_of(variable)) {
    {
      const OpCall call(name);
      change(operands);
    }
    return to_python(variable);
  }
  return nb::cast(without_gil(
      [&] { return v1::after_update(variable, operands, change, name.value_or("Assign")); }));
}

nb::str describe_variable(nb::pointer_and_handle<PythonVariable> self) {
  const Variable& variable = self.p->get();
  const nb::str head =
      nb::str("<tf.Variable {!r} shape={} dtype={}")
          .format(shown_name(self), variable.shape(), std::string(name_of(variable.dtype())));
  if (!executing_eagerly() || v1::graph_of(variable)) return nb::str("{}>").format(head);
  const Tensor value = value_of(*self.p);
  return nb::str("{}, numpy={!r}>")
      .format(head, value.rank() == 0 ? element(value.array(), 0) : to_numpy(value));
}

void def_assign(Class& type, const char* name, void (*op)(const Variable&, const Tensor&),
                const char* parameter, const char* doc) {
  const auto method = [op](const PythonVariable& self, Like<Tensor> value, Like<bool> use_locking,
                           Like<OptionalName> name, bool read_value) -> Updated {
    // A compiled update reads and assigns in two steps, so no lock could be promised.
    require_default(!*use_locking, "use_locking");
    nb::object result =
        updated(self.get(), {*value}, *name,
                [op, variable = self.get()](const Tensors& x) { op(variable, x[0]); });
    if (read_value) return result;
    return compares_by_identity(result) ? result.attr("op") : nb::object(nb::none());
  };
  type.def(name, method, nb::arg(parameter), "use_locking"_a = nb::none(), "name"_a = nb::none(),
           "read_value"_a = true, doc);
}

using Scatter = void (*)(const Variable&, const Tensor&, const Tensor&);

Updated scatter(Scatter op, const PythonVariable& self, nb::handle indices, nb::handle updates,
                const OptionalName& name) {
  return updated(self.get(), {from_python<Tensor>(indices), from_python<Tensor>(updates)}, name,
                 [op, variable = self.get()](const Tensors& x) { op(variable, x[0], x[1]); });
}

void bind_updates(Class& type) {
  def_assign(
      type, "assign", [](const Variable& self, const Tensor& value) { self.assign(value); },
      "value", "Replaces the value by one of the same shape and dtype.");
  def_assign(type, "assign_add", assign_add, "delta", "Adds a tensor of its shape, or a scalar.");
  def_assign(type, "assign_sub", assign_sub, "delta", "Subtracts likewise.");

  using Row = std::pair<const char*, Scatter>;
  for (const Row& row : {Row{"scatter_update", scatter_update}, Row{"scatter_add", scatter_add},
                         Row{"scatter_sub", scatter_sub}}) {
    const auto method = [op = row.second](const PythonVariable& self, nb::handle delta,
                                          Like<OptionalName> name) {
      return scatter(op, self, delta.attr("indices"), delta.attr("values"), *name);
    };
    type.def(row.first, method, "sparse_delta"_a, nb::kw_only(), "name"_a = nb::none(),
             "Changes the rows that a `tf.IndexedSlices` or a sparse gradient names.");
  }
  for (const Row& row :
       {Row{"scatter_nd_update", scatter_nd_update}, Row{"scatter_nd_add", scatter_nd_add},
        Row{"scatter_nd_sub", scatter_nd_sub}}) {
    const auto method = [op = row.second](const PythonVariable& self, Like<Tensor> indices,
                                          Like<Tensor> updates, Like<OptionalName> name) {
      return scatter(op, self, indices.object, updates.object, *name);
    };
    type.def(row.first, method, "indices"_a, "updates"_a, "name"_a = nb::none(),
             "Changes the parts that `tf.gather_nd(self, indices)` reads.");
  }
}

}  // namespace

Aggregation aggregation_from_python(nb::handle choice) {
  return static_cast<Aggregation>(nb::cast<int>(aggregation_helper("library_number")(choice)));
}

void bind_variable(nb::module_& m) {
  Class type(m, "Variable", nb::is_weak_referenceable(), nb::dynamic_attr(),
             "A tensor that can be replaced by another of the same shape and dtype.");

  nb::class_<VariableSlice, Tensor>(m, "VariableSlice", "The value of a part of a variable.")
      .def(
          "assign",
          [](const VariableSlice& self, Like<Tensor> value, Like<OptionalName> name) {
            return updated(self.variable, {*value}, *name,
                           [variable = self.variable, indices = self.indices](const Tensors& x) {
                             assign_at(variable, indices, x[0]);
                           });
          },
          "value"_a, "name"_a = nb::none(), "Sets that part of the variable; `value` broadcasts.");

  bind_operators(type);
  bind_updates(type);
  type.def("__init__", construct_variable, "initial_value"_a, "trainable"_a = nb::none(),
           nb::kw_only(), "name"_a = nb::none(), "dtype"_a = nb::none(),
           "constraint"_a = nb::none(), "shape"_a = nb::none(), "synchronization"_a = nb::none(),
           "aggregation"_a = nb::none(),
           "`initial_value` may be a function, which runs once, outside any trace or tape.")
      .def_prop_ro(
          "name", shown_name,
          "After the name scope in which it was made. That of a `tf.Variable` ends in \":0\".")
      .def_prop_ro("constraint", constraint_to_python,
                   "What optimizers apply after each update, or None.")
      .def_prop_ro(
          "path", [](const PythonVariable& self) { return self.get().name(); },
          "`name`, without any \":0\".")
      .def_prop_ro(
          "aggregation",
          [](const PythonVariable& self) -> Any {
            return aggregation_helper(
                "IN_LIBRARY_ORDER")[static_cast<int>(self.get().aggregation())];
          },
          "What becomes of the changes that several replicas make to it.")
      .def_prop_ro("_is_summed_on_read",
                   [](const PythonVariable& self) {
                     return self.get().aggregation() == Aggregation::sum_on_read;
                   })
      .def_prop_ro("shape", shape_of, "It never changes.")
      .def("get_shape", shape_of, "The older way to write `shape`.")
      .def("__reduce__",
           [](nb::handle self) {
             return nb::module_::import_("tideflow._pickling").attr("reduce_variable")(self);
           })
      .def_prop_ro(
          "dtype", [](const PythonVariable& self) { return self.get().dtype(); },
          "The type of its elements.")
      .def_prop_ro(
          "ndim", [](const PythonVariable& self) { return self.get().shape().rank(); },
          "The number of axes.")
      .def_prop_rw(
          "trainable", [](const PythonVariable& self) { return self.get().trainable(); },
          [](const PythonVariable& self, bool trainable) { self.get().set_trainable(trainable); },
          "Whether tapes watch it unasked.")
      .def("value", value_of, "The value at this point of the program. It never changes.")
      .def("read_value", value_of, "The same as `value`.")
      .def("initialized_value", value_of, "The same, for the initial value of another variable.")
      .def_prop_ro(
          "initializer",
          [](const PythonVariable& self) {
            return without_gil(
                [&] { return is_in_graph(self) ? v1::initializer_of(self.get()) : Tensor(); });
          },
          "In a graph, the operation that gives it its first value. Otherwise None.")
      .def_prop_ro(
          "initial_value",
          [](const PythonVariable& self) {
            if (!v1::graph_of(self.get())) {
              throw nb::attribute_error("only a graph's variable keeps its `initial_value`");
            }
            return without_gil([&] { return v1::initial_value_of(self.get()); });
          },
          "What its initializer assigns.")
      .def(
          "load",
          [](nb::handle_t<PythonVariable> self, nb::handle value, nb::handle session) {
            v1_helper("load")(self, value, session);
          },
          "value"_a, "session"_a = nb::none(), "Sets its value in a session of `compat.v1`.")
      .def(
          "__getitem__",
          [](const PythonVariable& self, Like<Indices> key) {
            const Indices indices = *key;
            const Variable& variable = self.get();
            return without_gil([&] {
              return VariableSlice{subscript(variable.value(), indices), variable, indices};
            });
          },
          "key"_a.none())
      .def("__repr__", describe_variable);

  // Python would otherwise rebind the name to a tensor, and leave the variable as it was.
  const auto refuse = [](const PythonVariable& /*self*/, nb::handle /*other*/) {
    raise_error("FailedPreconditionError",
                "`variable += x` and its kin do not change a variable. Use assign_add or assign.");
  };
  for (const char* name : {"__iadd__", "__isub__", "__imul__", "__itruediv__"}) {
    type.def(name, refuse);
  }
}

}  // namespace tideflow::python
