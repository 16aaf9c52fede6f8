#include "spaces.h"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <new>
#include <string_view>
#include <utility>
#include <vector>

#include "configs.h"
#include "nests.h"
#include "numpy.h"

namespace tideflow::python {
namespace {

using agents::Space;
using SpaceKind = Space::Kind;

/// Gives each kind a class of its own in Python.
template <SpaceKind kKind>
struct SpaceOf : Space {
  explicit SpaceOf(Space space) : Space(std::move(space)) {}
};

nb::object space_helper(const char* function) {
  return nb::module_::import_("tideflow._environments").attr(function);
}

/// Undefined unless it has numbers.
Tensor numbers_from_python(nb::handle value) {
  const nb::object array = numpy().attr("asarray")(value);
  const char code = nb::cast<char>(array.attr("dtype").attr("char"));
  const auto is_among = [&](std::string_view codes) { return codes.find(code) != codes.npos; };
  if (is_among("fdilB?")) return Tensor(*import_array(array));
  return is_among("eghbqHILQ") ? Tensor(*import_array(array.attr("astype")("float64"))) : Tensor();
}

Tensor required_numbers(nb::handle value) {
  Tensor numbers = numbers_from_python(value);
  if (!numbers.defined()) throw_expected("numbers", value);
  return numbers;
}

nb::object parts_to_python(const Space& space, const std::function<nb::object(std::size_t)>& part) {
  nb::list parts;
  for (std::size_t i = 0; i < space.parts().size(); ++i) parts.append(part(i));
  if (space.kind() == SpaceKind::tuple) return nb::tuple(parts);
  nb::dict entries;
  for (std::size_t i = 0; i < parts.size(); ++i) entries[nb::cast(space.keys()[i])] = parts[i];
  return entries;
}

Any subspaces(const Space& self) {
  return parts_to_python(self, [&](std::size_t i) { return space_to_python(self.parts()[i]); });
}

Any choice_counts(const Space& self) {
  return to_numpy(self.high()) - to_numpy(self.low()) + nb::int_(1);
}

template <SpaceKind kKind, class... Parameters, class... Names>
auto def_space(nb::module_& m, const char* name, const char* doc, Space (*make)(Parameters...),
               const Names&... names) {
  return nb::class_<SpaceOf<kKind>, Space>(m, name, doc)
      .def(
          "__init__",
          [make](SpaceOf<kKind>* self, Parameters... arguments) {
            new (self) SpaceOf<kKind>(make(arguments...));
          },
          names...);
}

void bind_space_base(nb::module_& m) {
  nb::class_<Space>(m, "Space", "A set of observations or actions.")
      .def_prop_ro("shape",
                   [](const Space& self) -> Any {
                     if (!self.parts().empty()) return nb::none();
                     return nb::tuple(to_python(self.spec().shape));
                   })
      .def_prop_ro("flat_size", &Space::flat_size, "The length of a flat value.")
      .def(
          "flatten",
          [](const Space& self, nb::handle value) -> Any {
            return to_numpy(self.flatten(value_from_python(self, value)));
          },
          "value"_a, "A float32 vector, in which discrete elements are one-hot.")
      .def(
          "unflatten",
          [](const Space& self, nb::handle flat) {
            return value_to_python(self, self.unflatten(required_numbers(flat)));
          },
          "flat"_a, "The inverse of `flatten`. Any finite vector gives a value of the space.")
      .def(
          "from_outputs",
          [](const Space& self, nb::handle outputs) {
            return value_to_python(self, self.from_outputs(required_numbers(outputs)));
          },
          "outputs"_a, "The same, where -1 and 1 stand for the bounds of a box.")
      .def(
          "contains",
          [](const Space& self, nb::handle value) {
            return self.contains(value_from_python(self, value));
          },
          "value"_a.none())
      .def(
          "__contains__",
          [](nb::handle self, nb::handle value) -> Any { return self.attr("contains")(value); },
          "value"_a.none())
      .def(
          "sample", [](const Space& self) { return value_to_python(self, self.sample()); },
          "A random value, from the stream that `tf.random.set_seed` starts.")
      .def(
          "__eq__",
          [](const Space& self, nb::handle other) {
            return nb::isinstance<Space>(other) && self == nb::cast<const Space&>(other);
          },
          "other"_a.none())
      .def("__repr__", [](const Space& self) { return to_string(self); })
      .def("__reduce__", [](const Space& self) {
        return nb::make_tuple(space_helper("from_config"),
                              nb::make_tuple(option_to_python(self.config())));
      });
  m.def("_space_from_config", [](nb::handle config) {
    return space_to_python(Space::from_config(option_from_python(config)));
  });
  m.def(
      "as_space", [](nb::handle space) { return space_to_python(space_from_python(space)); },
      "space"_a, "Tideflow's form of one of Gymnasium's or Gym's.");
}

/// Remembers a dtype of NumPy's that is not the space's own.
Space with_numpy_dtype(const Space& space, nb::handle dtype) {
  const auto name = from_python<std::string>(space_helper("dtype_name")(dtype));
  return name == name_of(space.spec().dtype) ? space : space.with_host_dtype(name);
}

Any array_of_space(const Space& space, const Tensor& value) {
  nb::object array = to_numpy(value);
  if (value.rank() == 0) array = numpy().attr("asarray")(array);
  return space.host_dtype().empty() ? array : array.attr("astype")(space.host_dtype());
}

Space make_box(nb::handle low, nb::handle high, Like<std::optional<Shape>> shape,
               nb::handle dtype) {
  const auto wide = from_python<DType>(space_helper("widened")(dtype));
  const Tensor least = required_numbers(low);
  const Tensor most = required_numbers(high);
  return with_numpy_dtype(
      *shape ? agents::Box(least, most, **shape, wide) : agents::Box(least, most, wide), dtype);
}

Space make_tuple_space(const nb::iterable& spaces) {
  std::vector<Space> parts;
  for (const nb::handle part : spaces) parts.push_back(space_from_python(part));
  return agents::Tuple(std::move(parts));
}

Space make_dict_space(nb::handle spaces) {
  std::vector<std::pair<std::string, Space>> entries;
  for (const nb::handle entry : nb::builtins()["dict"](spaces).attr("items")()) {
    if (!nb::isinstance<nb::str>(entry[0]))
      throw_expected("a string as the key of a Dict space", entry[0]);
    entries.emplace_back(from_python<std::string>(entry[0]), space_from_python(entry[1]));
  }
  return agents::Dict(entries);
}

}  // namespace

Space space_from_python(nb::handle space) {
  return nb::cast<Space>(nb::isinstance<Space>(space) ? nb::borrow(space)
                                                      : space_helper("translated_space")(space));
}

Any space_to_python(const Space& space) {
  switch (space.kind()) {
    case SpaceKind::box: return nb::cast(SpaceOf<SpaceKind::box>(space));
    case SpaceKind::discrete: return nb::cast(SpaceOf<SpaceKind::discrete>(space));
    case SpaceKind::multi_binary: return nb::cast(SpaceOf<SpaceKind::multi_binary>(space));
    case SpaceKind::multi_discrete: return nb::cast(SpaceOf<SpaceKind::multi_discrete>(space));
    case SpaceKind::tuple: return nb::cast(SpaceOf<SpaceKind::tuple>(space));
    case SpaceKind::dict: break;
  }
  return nb::cast(SpaceOf<SpaceKind::dict>(space));
}

Nest value_from_python(const Space& space, nb::handle value) {
  const std::vector<Space>& parts = space.parts();
  const auto has_key = [&](const std::string& key) {
    return nb::borrow<nb::dict>(value).contains(key);
  };
  if (parts.empty()) {
    try {
      if (Tensor numbers = numbers_from_python(value); numbers.defined()) return numbers;
    } catch (nb::python_error& error) {
      if (!error.matches(PyExc_ValueError)) throw;  // NumPy's, for a ragged sequence.
    }
  } else if (space.kind() == SpaceKind::tuple) {
    if (is_array(value) && nb::getattr(value, "ndim", nb::int_(0)) > nb::int_(0)) {
      return value_from_python(space, nb::list(value));
    }
    if (is_list_or_tuple(value) && nb::len(value) == parts.size()) {
      std::vector<Nest> items;
      items.reserve(parts.size());
      for (const Space& part : parts) items.push_back(value_from_python(part, value[items.size()]));
      return Nest::list(std::move(items));
    }
  } else if (PyDict_Check(value.ptr()) && nb::len(value) == parts.size() &&
             std::ranges::all_of(space.keys(), has_key)) {
    std::vector<std::pair<std::string, Nest>> entries;
    for (const std::string& key : space.keys()) {
      entries.emplace_back(key, value_from_python(parts[entries.size()], value[nb::cast(key)]));
    }
    return Nest::dict(std::move(entries));
  }
  return nest_from_python(value, Leaves::values);
}

Any value_to_python(const Space& space, const Nest& value) {
  if (!space.parts().empty()) {
    return parts_to_python(
        space, [&](std::size_t i) { return value_to_python(space.parts()[i], value.items()[i]); });
  }
  if (space.kind() == SpaceKind::discrete) return nb::int_(value.tensor().item<std::int64_t>());
  const nb::object array = array_of_space(space, value);
  return space.kind() == SpaceKind::multi_binary ? array.attr("astype")("int8") : array;
}

void bind_spaces(nb::module_& m) {
  bind_space_base(m);
  def_space<SpaceKind::box>(m, "Box", "Numbers between bounds, which may be infinite.", make_box,
                            "low"_a, "high"_a, "shape"_a = nb::none(), "dtype"_a = "float32")
      .def_prop_ro("low", [](const Space& self) { return array_of_space(self, self.low()); })
      .def_prop_ro("high", [](const Space& self) { return array_of_space(self, self.high()); })
      .def_prop_ro("dtype", [](const Space& self) -> Any {
        return array_of_space(self, self.low()).attr("dtype");
      });
  def_space<SpaceKind::discrete>(
      m, "Discrete", "One of the `n` integers from `start` on.",
      +[](Like<std::int64_t> n, Like<std::int64_t> start) -> Space {
        return agents::Discrete(*n, *start);
      },
      "n"_a, "start"_a = 0)
      .def_prop_ro("n", &Space::flat_size)
      .def_prop_ro("start", [](const Space& self) { return self.low().item<std::int64_t>(); });
  def_space<SpaceKind::multi_binary>(
      m, "MultiBinary", "So many bits, or bits in this shape.",
      +[](Like<Ints> n) -> Space { return agents::MultiBinary(Shape(*n)); }, "n"_a)
      .def_prop_ro("n", [](nb::handle self) -> Any {
        const nb::object shape = self.attr("shape");
        return nb::len(shape) == 1 ? nb::object(shape[0]) : shape;
      });
  def_space<SpaceKind::multi_discrete>(
      m, "MultiDiscrete", "Several `Discrete`s, in the shape of `nvec`.",
      +[](Like<Tensor> nvec, Like<Tensor> start, nb::handle dtype) {
        return with_numpy_dtype(agents::MultiDiscrete(*nvec, *start), dtype);
      },
      "nvec"_a, nb::kw_only(), "start"_a = 0, "dtype"_a = "int64")
      .def_prop_ro("nvec", choice_counts)
      .def_prop_ro("start", [](const Space& self) -> Any { return to_numpy(self.low()); });
  const auto item = [](const Space& self, nb::handle key) -> Any { return subspaces(self)[key]; };
  def_space<SpaceKind::tuple>(m, "Tuple", "One value of each of some spaces.", make_tuple_space,
                              "spaces"_a)
      .def_prop_ro("spaces", subspaces)
      .def("__getitem__", item, "index"_a);
  def_space<SpaceKind::dict>(m, "Dict", "The same by name, in the order that is given.",
                             make_dict_space, "spaces"_a)
      .def_prop_ro("spaces", subspaces)
      .def("__getitem__", item, "key"_a);
}

}  // namespace tideflow::python
