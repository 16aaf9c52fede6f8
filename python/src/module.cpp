// `tf.Module`: attribute tracking, and ownership by Python's collector.

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <new>
#include <typeinfo>

#include "module_contents.h"
#include "modules.h"
#include "options.h"
#include "tideflow/checkpoint/checkpoint.h"

namespace tideflow::python {
namespace {

constexpr Counted::Host kPython = {
    .retain =
        [](void* object) noexcept {
          const HeldGil gil;
          Py_INCREF(static_cast<PyObject*>(object));
        },
    .release = [](void* object) noexcept { drop_reference(static_cast<PyObject*>(object)); },
};

void hand_to_python(Module* module, PyObject* object) noexcept { module->hand_to(kPython, object); }

PyObject*& attributes_of(PyObject* self) {
  return *reinterpret_cast<PyObject**>(reinterpret_cast<char*>(self) +
                                       Py_TYPE(self)->tp_dictoffset);
}

template <bool kWithRefs>
int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(attributes_of(self));
  if (!kWithRefs || !nb::inst_ready(self)) return 0;
  int stop = 0;
  nb::inst_ptr<Module>(self)->visit_refs([&](const Module& child) {
    if (stop == 0 && existing_object(child)) stop = visit(existing_object(child).ptr(), arg);
  });
  return stop;
}

int clear(PyObject* self) {
  Py_CLEAR(attributes_of(self));
  if (nb::inst_ready(self)) nb::inst_ptr<Module>(self)->clear_refs();
  return 0;
}

/// Finds the variables and modules in a value, through lists, tuples and dicts.
class Finder {
 public:
  explicit Finder(bool sorts_keys = false) : sorts_keys_(sorts_keys) {}

  void search(const std::string& path, nb::handle value) {
    if (const Variable* variable = as_variable(value)) {
      found.emplace_back(path, *variable);
    } else if (nb::isinstance<Module>(value)) {
      // One whose `__init__` has not got far enough has no state yet.
      if (nb::inst_ready(value)) found.emplace_back(path, Ref(*nb::inst_ptr<Module>(value)));
    } else if (is_container(value) && !is_open(value)) {
      const RecursionGuard guard;
      open_.push_back(value);
      search_inside(path + "/", value);
      open_.pop_back();
    }
  }

  void search_inside(const std::string& prefix, nb::handle container) {
    if (PyDict_Check(container.ptr())) {
      using Entry = std::pair<std::string, nb::object>;
      std::vector<Entry> entries;
      for (const auto [key, value] : nb::borrow<nb::dict>(container)) {
        if (may_hold_state(value)) entries.emplace_back(nb::str(key).c_str(), nb::borrow(value));
      }
      const auto by_key = [](const Entry& a, const Entry& b) { return a.first < b.first; };
      if (sorts_keys_) std::stable_sort(entries.begin(), entries.end(), by_key);
      for (const auto& [key, value] : entries) search(prefix + key, value);
      return;
    }
    std::size_t index = 0;
    for (const nb::handle item : container) {
      if (may_hold_state(item)) search(prefix + std::to_string(index), item);
      ++index;
    }
  }

  std::vector<Member> found;

 private:
  static bool may_hold_state(nb::handle value) {
    return is_container(value) || nb::inst_check(value);
  }
  bool is_open(nb::handle container) const {
    return std::any_of(open_.begin(), open_.end(),
                       [&](nb::handle open) { return open.is(container); });
  }

  bool sorts_keys_;
  std::vector<nb::handle> open_;
};

/// As in TensorFlow, a subclass of `tf.Module` need not call `super().__init__()`.
Module& constructed(nb::handle self) {
  if (!nb::isinstance<Module>(self)) throw_expected("a tf.Module", self);
  auto* module = nb::inst_ptr<Module>(self);
  if (nb::inst_ready(self)) return *module;
  if (nb::type_info(self.type()) != typeid(Module)) {
    throw StateError(std::string(nb::inst_name(self).c_str()) +
                     " must call `super().__init__()` first.");
  }
  new (module) Tracking<Module>();
  finish_construction(self);
  return *module;
}

/// A checkpoint, or a part that refers back to its model, must not rename that model's scopes.
bool may_name(const Module& holder, const Module& child) {
  if (&holder == &child || dynamic_cast<const Checkpoint*>(&holder) != nullptr) return false;
  const std::vector<Ref<Module>> parts = child.submodules();
  return std::none_of(parts.begin(), parts.end(),
                      [&](const Ref<Module>& part) { return part.get() == &holder; });
}

/// Names the modules in an attribute, freezes what a frozen module gains, and restores what was
/// saved for it.
void adopt(Module& module, const nb::str& name, nb::handle value) {
  Finder finder;
  finder.search(name.c_str(), value);
  for (const Member& member : finder.found) {
    const auto* child = std::get_if<Ref<Module>>(&member.value);
    if (child != nullptr && may_name(module, **child)) {
      // As in TensorFlow, a plain module is named after its class, whatever holds it.
      (*child)->suggest_name(is_plain_module(**child) ? (*child)->name() : member.name);
    }
  }
  if (finder.found.empty()) return;
  if (!module.trainable()) module.set_trainable(false);
  if (const nb::handle self = existing_object(module);
      self && nb::inst_dict(self).contains("_awaited_values")) {
    nb::module_::import_("tideflow._deferred").attr("deliver")(self);
  }
}

/// Lists the attributes that a layer set before it called `super().__init__()`.
constexpr const char* kEarlyAttributes = "_early_attributes";

/// A layer's own properties, such as `trainable`, have nowhere to go that early.
bool is_early_attribute(nb::handle self, const nb::str& name) {
  return nb::isinstance<Layer>(self) && !nb::inst_ready(self) &&
         !nb::hasattr(nb::type<Layer>(), name);
}

void set_attribute(nb::handle self, const nb::str& name, nb::handle value) {
  Module* module = is_early_attribute(self, name) ? nullptr : &constructed(self);
  if (restates_option(self, name, value)) return;
  if (PyObject_GenericSetAttr(self.ptr(), name.ptr(), value.ptr()) != 0) {
    // Python's own message does not name a property that has no setter.
    if (PyErr_ExceptionMatches(PyExc_AttributeError) != 0) {
      nb::chain_error(PyExc_AttributeError, "`%U` cannot be assigned to.", name.ptr());
    }
    nb::raise_python_error();
  }
  if (module != nullptr) return adopt(*module, name, value);
  nb::inst_dict(self).attr("setdefault")(kEarlyAttributes, nb::list()).attr("append")(name);
}

void adopt_early_attributes(nb::handle self) {
  Module& module = constructed(self);
  const nb::dict attributes = nb::inst_dict(self);
  const nb::object names = attributes.attr("pop")(kEarlyAttributes, nb::tuple());
  for (const nb::handle name : names) adopt(module, nb::str(name), attributes.attr("get")(name));
}

Variables variables_of(const Module& self) {
  return is_plain_module(self) ? ModuleContents(self).variables() : self.variables();
}

template <bool kTrainable>
Variables variables_if(const Module& self) {
  Variables all = variables_of(self);
  std::erase_if(all, [](const Variable& variable) { return variable.trainable() != kTrainable; });
  return all;
}

nb::typed<nb::list, Module> submodules(const Module& self) {
  nb::list objects;
  const ModuleContents contents(self);
  for (const Ref<Module>& module : contents.submodules()) objects.append(module_to_python(*module));
  return objects;
}

std::map<std::string, Tensor> state_dict(const Module& self) {
  std::map<std::string, Tensor> tensors;
  for (const auto& [key, array] : self.state()) tensors.emplace(key, Tensor(array));
  return tensors;
}

void load_state_dict(Module& self, const nb::dict& state, bool allow_missing, bool allow_unused) {
  StateDict arrays;
  for (const auto [key, value] : state) {
    arrays.emplace(from_python<std::string>(key), from_python<Tensor>(value).array());
  }
  without_gil([&] { self.set_state(arrays, {allow_missing, allow_unused}); });
}

}  // namespace

nb::object module_to_python(Module& module) {
  if (const nb::handle object = existing_object(module)) return nb::borrow(object);
  // One whose class is not bound appears as the class that it is cast from.
  if (auto* layer = dynamic_cast<Layer*>(&module))
    return nb::cast(layer, nb::rv_policy::take_ownership);
  return nb::cast(&module, nb::rv_policy::take_ownership);
}

void finish_construction(nb::handle self) {
  nb::inst_mark_ready(self);
  hand_to_python(nb::inst_ptr<Module>(self), self.ptr());
}

std::vector<Member> with_attributes(const Module& module, std::vector<Member> added) {
  const HeldGil gil;
  const nb::handle self = existing_object(module);
  if (!self || attributes_of(self.ptr()) == nullptr) return added;
  // Keras lists attributes as they were set, but `tf.Module` lists them by name.
  Finder finder(/*sorts_keys=*/dynamic_cast<const Layer*>(&module) == nullptr);
  finder.search_inside("", attributes_of(self.ptr()));

  // After `self.w = self.add_weight()` the attribute names the weight, which keeps its place.
  std::vector<Member>& found = finder.found;
  for (Member& member : added) {
    const auto* weight = std::get_if<Variable>(&member.value);
    const auto twin = std::find_if(found.begin(), found.end(), [&](const Member& attribute) {
      const auto* variable = std::get_if<Variable>(&attribute.value);
      return weight != nullptr && variable != nullptr && variable->is(*weight);
    });
    if (twin == found.end()) continue;
    member.name = twin->name;
    found.erase(twin);
  }
  added.insert(added.end(), found.begin(), found.end());
  return added;
}

std::string python_class_name(const Module& module) {
  const HeldGil gil;
  const nb::handle self = existing_object(module);
  return self ? class_name_of(self) : "Module";
}

std::vector<Member> added_members(const Module& module) {
  return module.Module::members();  // NOLINT(bugprone-parent-virtual-call)
}

std::string free_member_name(const Module& module, const std::string& wanted) {
  const std::vector<Member> members = added_members(module);
  std::string name = wanted;
  const auto has_name = [&](const Member& member) { return member.name == name; };
  for (int turn = 1; std::any_of(members.begin(), members.end(), has_name); ++turn) {
    name = wanted + "_" + std::to_string(turn);
  }
  return name;
}

nb::type_slots module_slots(bool with_refs) {
  static const PyType_Slot slots[2][3] = {
      {{Py_tp_traverse, reinterpret_cast<void*>(traverse<false>)},
       {Py_tp_clear, reinterpret_cast<void*>(clear)}},
      {{Py_tp_traverse, reinterpret_cast<void*>(traverse<true>)},
       {Py_tp_clear, reinterpret_cast<void*>(clear)}}};
  return slots[with_refs ? 1 : 0];
}

void bind_module(nb::module_& m) {
  nb::class_<Module, Tracking<Module>>(
      m, "Module", nb::intrusive_ptr<Module>(hand_to_python), nb::dynamic_attr(),
      nb::is_weak_referenceable(), module_slots(),
      "Owns the variables and modules in its attributes, also within lists, tuples and dicts.")
      .def(
          "__init__",
          [](nb::handle self, Like<OptionalName> name) {
            Module& module = constructed(self);
            if (const OptionalName given = *name) module.suggest_name(*given);
          },
          "name"_a = nb::none())
      .def("__setattr__", set_attribute, "name"_a, "value"_a.none())
      .def(
          "__reduce__",
          [](nb::handle self) {
            const bool is_plain = is_plain_module(constructed(self));
            return nb::module_::import_("tideflow._pickling").attr("reduce_module")(self, is_plain);
          })
      .def("_adopt_early_attributes", adopt_early_attributes)
      .def_prop_ro("name", &Module::name, "For messages and name scopes; no part of any key.")
      .def_prop_ro(
          "name_scope", [](const Module& self) { return Scope::of<NameScope>(self.name()); },
          "For a `with` block in which its name leads those of new variables.")
      .def_static(
          "with_name_scope",
          [](const nb::callable& method) -> Any {
            return nb::module_::import_("tideflow._subclassing").attr("with_name_scope")(method);
          },
          "method"_a, "Decorates a method, so that it runs in its module's name scope.")
      .def_prop_ro("variables", variables_of, "Each variable of the tree once.")
      .def_prop_ro("trainable_variables", variables_if<true>, "Those of `variables` that train.")
      .def_prop_ro("non_trainable_variables", variables_if<false>, "The rest of `variables`.")
      .def_prop_ro("submodules", submodules, "Each module below this one once.")
      .def("named_variables", &Module::named_variables,
           "Each variable of the tree under its attribute path, which is its checkpoint key.")
      .def("state_dict", state_dict, kReleaseGil,
           "The present values of `named_variables()`. Nothing is copied.")
      .def("load_state_dict", load_state_dict, "state"_a, nb::kw_only(), "allow_missing"_a = false,
           "allow_unused"_a = false,
           "The inverse of `state_dict`. If anything does not fit, nothing changes.");
}

}  // namespace tideflow::python
