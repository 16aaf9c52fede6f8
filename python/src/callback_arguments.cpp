// Callbacks, logs and models on their way between Python and a run.

#include "callbacks.h"
#include "nests.h"

namespace tideflow::python {
namespace {

constexpr const char* kKeptModel = "_kept_model";

void collect_callbacks(nb::handle value, Callbacks& found) {
  if (is_list_or_tuple(value)) {
    const RecursionGuard guard;
    for (const nb::handle item : value) collect_callbacks(item, found);
  } else if (!nb::isinstance<Callback>(value)) {
    throw_expected("an instance of `keras.callbacks.Callback`", value);
  } else if (!nb::inst_ready(value)) {
    throw StateError(std::string(nb::inst_name(value).c_str()) +
                     " must call `super().__init__()`.");
  } else {
    found.emplace_back(*nb::inst_ptr<Callback>(value));
  }
}

}  // namespace

Callbacks callbacks_from_python(nb::handle callbacks) {
  Callbacks found;
  if (!callbacks.is_none()) collect_callbacks(callbacks, found);
  return found;
}

nb::dict logs_to_python(const Logs& logs) {
  nb::dict dict;
  for (const auto& [name, value] : logs)
    dict[nb::str(name.data(), name.size())] = nest_to_python(value);
  return dict;
}

nb::object history_to_python(History& history, nb::handle model) {
  nb::object object = module_to_python(history);
  keep_model(object, model);
  return object;
}

nb::object stateless_list() { return nb::module_::import_("collections").attr("deque")(); }

void keep_model(nb::handle callback, nb::handle model) {
  const nb::object holder = stateless_list();
  holder.attr("append")(model);
  nb::inst_dict(callback)[kKeptModel] = holder;
}

nb::object kept_model(nb::handle callback) {
  const nb::object holder = nb::inst_dict(callback).attr("get")(kKeptModel);
  return holder.is_none() ? holder : nb::object(holder[0]);
}

}  // namespace tideflow::python
