#include "callback_hooks.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <array>
#include <string_view>
#include <utility>

#include "nests.h"
#include "tideflow/train/model.h"

namespace tideflow::python {
namespace {

struct HookMethod {
  const char* name;
  void (Callback::*plain)(Logs&) = nullptr;
  void (Callback::*numbered)(std::int64_t, Logs&) = nullptr;
  /// Keras's older name, which the hook calls unless it is overridden.
  const char* alias = nullptr;
};

/// In the order of `Hook`.
constexpr std::array<HookMethod, kHookCount> kHookMethods{{
    {.name = "on_train_begin", .plain = &Callback::on_train_begin},
    {.name = "on_train_end", .plain = &Callback::on_train_end},
    {.name = "on_test_begin", .plain = &Callback::on_test_begin},
    {.name = "on_test_end", .plain = &Callback::on_test_end},
    {.name = "on_predict_begin", .plain = &Callback::on_predict_begin},
    {.name = "on_predict_end", .plain = &Callback::on_predict_end},
    {.name = "on_epoch_begin", .numbered = &Callback::on_epoch_begin},
    {.name = "on_epoch_end", .numbered = &Callback::on_epoch_end},
    {.name = "on_train_batch_begin",
     .numbered = &Callback::on_train_batch_begin,
     .alias = "on_batch_begin"},
    {.name = "on_train_batch_end",
     .numbered = &Callback::on_train_batch_end,
     .alias = "on_batch_end"},
    {.name = "on_test_batch_begin", .numbered = &Callback::on_test_batch_begin},
    {.name = "on_test_batch_end", .numbered = &Callback::on_test_batch_end},
    {.name = "on_predict_batch_begin", .numbered = &Callback::on_predict_batch_begin},
    {.name = "on_predict_batch_end", .numbered = &Callback::on_predict_batch_end},
}};

bool has_own(nb::handle callback, const char* method) {
  if (method == nullptr) return false;
  if (nb::inst_dict(callback).contains(method)) return true;
  const nb::object native = nb::getattr(nb::type<Callback>(), method);
  return !nb::getattr(callback.type(), method).is(native);
}

Logs logs_from_python(nb::handle dict) {
  Logs logs;
  if (dict.is_none()) return logs;
  for (const nb::handle entry : dict.attr("items")()) {
    logs.set(from_python<std::string>(entry[0]), nest_from_python(entry[1], Leaves::values));
  }
  return logs;
}

/// The library's own hook, for `super()` and for loops that call callbacks themselves.
void run_inherited(Callback& self, const HookMethod& hook, std::int64_t index, nb::handle dict) {
  const Logs given = logs_from_python(dict);
  Logs logs = given;
  if (auto* overrides = dynamic_cast<CallbackOverrides*>(&self)) overrides->inherit_next();
  without_gil([&] { hook.plain ? (self.*hook.plain)(logs) : (self.*hook.numbered)(index, logs); });
  if (dict.is_none()) return;
  for (const auto& [name, value] : logs) {
    const Nest* before = given.find(name);
    if (before == nullptr || !before->has_structure_of(value)) {
      dict[nest_to_python(Nest::of(name))] = nest_to_python(value);
    }
  }
}

Any model_of(Callback& self) {
  if (self.has_model()) return module_to_python(self.model());
  return kept_model(module_to_python(self));
}

void set_model(Callback& self, nb::handle model) {
  Model* native = model_from_python(model);
  const nb::object object = module_to_python(self);
  keep_model(object, model);
  if (self.is_in_list() && self.has_model() && &self.model() == native) return;
  // A list that ends gives the callback back the model that it had, which must then be alive.
  const nb::object given =
      nb::inst_dict(object).attr("setdefault")("_given_models", stateless_list());
  if (!self.is_in_list()) given.attr("clear")();
  given.attr("append")(model);
  if (auto* overrides = dynamic_cast<CallbackOverrides*>(&self)) overrides->inherit_next();
  self.set_model(native);
  if (const auto* list = dynamic_cast<CallbackList*>(&self)) {
    for (const Ref<Callback>& member : list->callbacks())
      keep_model(module_to_python(*member), model);
  }
}

nb::dict params_to_python(const CallbackParams& params) {
  nb::dict entries;
  entries["verbose"] = params.verbose;
  entries["epochs"] = params.epochs;
  entries["steps"] = params.steps;
  return entries;
}

/// Entries that the library does not know, which a loop of the user's own may add.
constexpr const char* kOtherParams = "_other_params";

nb::dict params_of(Callback& self) {
  const nb::dict attributes = nb::inst_dict(module_to_python(self));
  auto params = nb::cast<nb::dict>(attributes.attr("setdefault")(kOtherParams, nb::dict()));
  params.update(params_to_python(self.params()));
  return params;
}

void set_params(Callback& self, const nb::dict& params) {
  const CallbackParams native = params_from_python(params);
  nb::inst_dict(module_to_python(self))[kOtherParams] = params.attr("copy")();
  if (auto* overrides = dynamic_cast<CallbackOverrides*>(&self)) overrides->inherit_next();
  self.set_params(native);
}

}  // namespace

Model* model_from_python(nb::handle model) {
  Module* module = nullptr;
  return nb::try_cast(model, module) ? dynamic_cast<Model*>(module) : nullptr;
}

CallbackParams params_from_python(const nb::dict& params) {
  const nb::object get = params.attr("get");
  return {.verbose = verbose_from_python(get("verbose", 0)),
          .epochs = from_python<OptionalInt>(get("epochs")).value_or(1),
          .steps = from_python<OptionalInt>(get("steps"))};
}

bool CallbackOverrides::dispatch(Callback& callback, Hook hook, std::int64_t index, Logs& logs) {
  const auto position = static_cast<std::size_t>(hook);
  if (std::exchange(inherits_next_, false) || !overridden_[position]) return false;
  const HookMethod& method = kHookMethods.at(position);
  const HeldGil gil;
  const nb::dict dict = logs_to_python(logs);
  const nb::object override = module_to_python(callback).attr(method.name);
  method.plain ? call_python(override, dict) : call_python(override, index, dict);
  logs = logs_from_python(dict);
  return true;
}

void CallbackOverrides::dispatch_model(Callback& callback, Model* model) {
  if (std::exchange(inherits_next_, false) || model == nullptr) return;
  const HeldGil gil;
  const nb::object self = module_to_python(callback);
  keep_model(self, module_to_python(*model));
  if (has_own(self, "set_model")) self.attr("set_model")(module_to_python(*model));
}

void CallbackOverrides::dispatch_params(Callback& callback, const CallbackParams& params) {
  if (std::exchange(inherits_next_, false)) return;
  const HeldGil gil;
  const nb::object self = module_to_python(callback);
  if (has_own(self, "set_params")) self.attr("set_params")(params_to_python(params));
  for (std::size_t i = 0; i < kHookCount; ++i) {
    overridden_[i] =
        has_own(self, kHookMethods.at(i).name) || has_own(self, kHookMethods.at(i).alias);
  }
}

bool CallbackOverrides::overrides_batch_end(Phase phase) const {
  constexpr std::array kEnds{Hook::train_batch_end, Hook::test_batch_end, Hook::predict_batch_end};
  return overridden_[static_cast<std::size_t>(kEnds.at(static_cast<std::size_t>(phase)))];
}

void def_callback_hooks(nb::class_<Callback, Module, PythonCallback<Callback>>& type) {
  for (const HookMethod& hook : kHookMethods) {
    const auto logs = "logs"_a = nb::none();
    if (hook.plain != nullptr) {
      type.def(
          hook.name,
          [&hook](Callback& self, const Any& dict) { run_inherited(self, hook, 0, dict); }, logs);
      continue;
    }
    const nb::arg index(std::string_view(hook.name).starts_with("on_epoch") ? "epoch" : "batch");
    type.def(
        hook.alias != nullptr ? hook.alias : hook.name,
        [&hook](Callback& self, Like<std::int64_t> number, const Any& dict) {
          run_inherited(self, hook, *number, dict);
        },
        index, logs);
    if (hook.alias == nullptr) continue;
    type.def(
        hook.name,
        [&hook](nb::handle self, Like<std::int64_t> number, const Any& dict) {
          call_python(self.attr(hook.alias), number.object, dict);
        },
        index, logs);
  }
  type.def("set_model", set_model, "model"_a.none())
      .def("set_params", set_params, "params"_a)
      .def_prop_rw("model", model_of, set_model, nb::for_setter("model"_a.none()),
                   "That of the present run, or else of the last.")
      .def_prop_rw("params", params_of, set_params, "`verbose`, `epochs` and `steps`.");
}

}  // namespace tideflow::python
