#include "configs.h"

#include <nanobind/stl/string.h>

#include <memory>
#include <vector>

#include "autograph.h"
#include "modules.h"
#include "nests.h"
#include "numpy.h"

namespace tideflow::python {
namespace {

nb::object config_helper(const char* function) {
  return nb::module_::import_("tideflow._config").attr(function);
}

class PythonObject final : public Object {
 public:
  explicit PythonObject(PythonValue::Pointer value) : value_(std::move(value)) {}

  /// Needs the interpreter lock.
  nb::object get() const {
    // A part of a layer may outlive the layer that keeps the object.
    if (value_->expired()) throw StateError("a part of a layer is used, but that layer is gone.");
    return value_->object();
  }

  Nest call(const std::vector<Nest>& arguments, const Config& named) const override {
    const HeldGil gil;
    const nb::object result =
        converted(get())(*option_to_python(Nest::list(arguments)), **option_to_python(named));
    return nest_from_python(result, Leaves::values);
  }

  Module* module() const override {
    const HeldGil gil;
    Module* module = nullptr;
    return nb::try_cast(get(), module) ? module : nullptr;
  }

  std::string describe() const override { return value_->describe(); }

 private:
  PythonValue::Pointer value_;
};

Nest object_from_python(nb::handle value, nb::handle owner) {
  if (!owner || Py_TYPE(value.ptr())->tp_weaklistoffset == 0) {
    return Nest::of(std::make_shared<const PythonObject>(PythonValue::strong(value)));
  }
  config_helper("keep")(owner, value);
  auto weak = std::make_shared<const PythonValue>(nb::weakref(value), /*is_weak=*/true);
  return Nest::of(std::make_shared<const PythonObject>(std::move(weak)));
}

/// `value` has passed through `_config.as_option`.
Nest plain_from_python(nb::handle value, nb::handle owner) {
  if (PyList_Check(value.ptr())) {
    std::vector<Nest> items;
    for (const nb::handle item : value) items.push_back(plain_from_python(item, owner));
    return Nest::list(std::move(items));
  }
  if (PyDict_Check(value.ptr())) {
    std::vector<std::pair<std::string, Nest>> entries;
    for (const auto [key, item] : nb::borrow<nb::dict>(value)) {
      entries.emplace_back(from_python<std::string>(key), plain_from_python(item, owner));
    }
    return Nest::dict(std::move(entries));
  }
  if (PyBytes_Check(value.ptr())) return Nest::of(from_python<std::string>(value));
  if (as_variable(value) != nullptr) return nest_from_python(value, Leaves::keys);
  Nest leaf = nest_from_python(value, Leaves::values);
  const bool is_plain = !std::holds_alternative<Nest::Host>(leaf.static_value());
  return is_plain ? leaf : object_from_python(value, owner);
}

const char* annotation_for(const Nest& fallback) {
  if (std::holds_alternative<bool>(fallback.static_value())) return "bool";
  if (std::holds_alternative<std::int64_t>(fallback.static_value())) return "int";
  return std::holds_alternative<double>(fallback.static_value()) ? "float" : "typing.Any";
}

}  // namespace

Nest option_from_python(nb::handle value, nb::handle owner) {
  return plain_from_python(config_helper("as_option")(value), owner);
}

nb::object option_to_python(const Nest& option) {
  if (option.kind() == Nest::Kind::list) {
    nb::list items;
    for (const Nest& item : option.items()) items.append(option_to_python(item));
    return nb::tuple(items);
  }
  if (option.kind() == Nest::Kind::dict) {
    nb::dict entries;
    for (const std::string& key : option.keys()) {
      entries[key.c_str()] = option_to_python(option.at(key));
    }
    return entries;
  }
  const auto object = object_of(option);
  if (!object) return nest_to_python(option);
  if (const auto* own = dynamic_cast<const PythonObject*>(object.get())) return own->get();
  if (Module* module = object->module()) return module_to_python(*module);
  throw ValueError(object->describe() + " cannot be shown in Python.");
}

nb::object as_argument(const std::string& parameter, nb::handle value) {
  return config_helper("as_argument")(parameter, value);
}

void read_arguments(nb::handle self, const Fields& fields, const nb::args& positional,
                    const nb::kwargs& keywords) {
  const std::string owner = class_name_of(self);
  if (positional.size() > fields.size()) {
    throw DTypeError(owner + " takes at most " + std::to_string(fields.size()) +
                     " positional arguments, but was given " + std::to_string(positional.size()) +
                     ".");
  }
  std::vector<std::pair<std::string, Nest>> entries;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const std::string name(fields[i].name);
    const bool is_keyword = keywords.contains(name);
    if (is_keyword && i < positional.size()) {
      throw DTypeError(std::string(owner).append(" was given the argument `" + name + "` twice."));
    }
    if (!is_keyword && i >= positional.size()) continue;
    const nb::object value = is_keyword ? keywords.attr("pop")(name) : nb::object(positional[i]);
    entries.emplace_back(name, option_from_python(as_argument(name, value), self));
  }
  read_config(owner, Nest::dict(std::move(entries)), fields);
}

void show_options(nb::handle self, const Config& config) {
  fix_options(self,
              nb::borrow<nb::dict>(config_helper("attributes")(self, option_to_python(config))));
}

std::string constructor_signature(const Fields& fields, const char* keywords) {
  std::string text = "def __init__(self";
  for (const Field& field : fields) {
    const Nest fallback = field.get();
    text += ", " + std::string(field.name) + ": " + annotation_for(fallback);
    if (field.is_required) continue;
    const Nest* class_name = fallback.find("class_name");
    const Nest shown = class_name != nullptr ? *class_name : fallback;
    const bool is_literal = shown.flatten().empty() && !object_of(shown);
    text += " = " + std::string(is_literal ? nb::repr(option_to_python(shown)).c_str() : "...");
  }
  return text + keywords + ") -> None";
}

void def_config(nb::handle type) {
  nb::cpp_function_def(
      [](const Module& self) {
        const nb::object object = module_to_python(const_cast<Module&>(self));
        return config_helper("config_of")(object, option_to_python(self.config()));
      },
      nb::scope(type), nb::name("get_config"), nb::is_method(),
      nb::sig("def get_config(self) -> dict[str, typing.Any]"),
      "The constructor's arguments as plain data, for `from_config`.");
  const nb::object make = nb::cpp_function(
      [](nb::handle cls, nb::handle config) { return config_helper("from_config")(cls, config); },
      nb::sig("def from_config(cls, config: dict[str, typing.Any], /) -> typing.Self"));
  type.attr("from_config") = nb::steal(PyClassMethod_New(make.ptr()));
}

}  // namespace tideflow::python
