#include "casters.h"

#include <cstddef>
#include <new>
#include <unordered_map>

namespace tideflow::python {
namespace {

/// The living `tf.Variable` of each variable. The interpreter lock guards it. It is never
/// destroyed, because Python may drop variables after the statics are gone.
std::unordered_map<const Variable::State*, nb::handle>& living_variables() {
  static auto* const variables = new std::unordered_map<const Variable::State*, nb::handle>();
  return *variables;
}

template <class T>
const T* instance_of(nb::handle object) {
  static auto* const type = reinterpret_cast<PyTypeObject*>(nb::type<T>().ptr());
  const bool matches = PyObject_TypeCheck(object.ptr(), type) && nb::inst_ready(object);
  return matches ? nb::inst_ptr<T>(object) : nullptr;
}

}  // namespace

PythonVariable::PythonVariable(Variable variable, nb::handle self)
    : variable_(std::move(variable)), self_(self) {
  living_variables()[variable_.state().get()] = self;
}

PythonVariable::~PythonVariable() {
  const auto found = living_variables().find(variable_.state().get());
  if (found != living_variables().end() && found->second.is(self_)) living_variables().erase(found);
}

nb::object to_python(const Variable& variable) {
  if (!variable.defined()) return nb::none();
  const auto found = living_variables().find(variable.state().get());
  // The callbacks of weak references run while a dying object is still listed.
  if (found != living_variables().end() && Py_REFCNT(found->second.ptr()) > 0) {
    return nb::borrow(found->second);
  }
  nb::object self = nb::inst_alloc(nb::type<PythonVariable>());
  new (nb::inst_ptr<PythonVariable>(self)) PythonVariable(variable, self);
  nb::inst_mark_ready(self);
  return self;
}

nb::object to_python(DType dtype) {
  static constinit nb::handle by_name;
  if (!by_name)
    by_name = nb::getattr(nb::module_::import_("tideflow.dtypes"), "_BY_NAME").release();
  const std::string_view name = name_of(dtype);
  return by_name[nb::str(name.data(), name.size())];
}

nb::object to_python(const Shape& shape) {
  static constinit nb::handle type;
  if (!type) type = nb::getattr(nb::module_::import_("tideflow._shapes"), "TensorShape").release();
  nb::list sizes;
  for (const std::int64_t size : shape) {
    sizes.append(size == kUnknown ? nb::object(nb::none()) : nb::int_(size));
  }
  return type(sizes);
}

const Tensor* as_tensor(nb::handle object) { return instance_of<Tensor>(object); }

const Variable* as_variable(nb::handle object) {
  const auto* holder = instance_of<PythonVariable>(object);
  return holder == nullptr ? nullptr : &holder->get();
}

}  // namespace tideflow::python
