#include "model_data.h"

#include <nanobind/stl/string.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bindings.h"
#include "datasets.h"
#include "nests.h"
#include "numpy.h"

namespace tideflow::python {
namespace {

/// Whether this is a number, a text or nested lists of those, rather than a list of arrays.
bool spells_an_array(nb::handle object) {
  const RecursionGuard guard;
  if (is_list_or_tuple(object)) return nb::len(object) == 0 || spells_an_array(object[0]);
  return nb::cast<bool>(numpy().attr("isscalar")(object));
}

/// NumPy's letter for the dtype, or nothing for another object than an array.
char dtype_letter(nb::handle object) {
  if (!object.type().is(numpy().attr("ndarray"))) return '\0';
  return nb::cast<char>(object.attr("dtype").attr("char"));
}

Tensor model_input_from_python(nb::handle object, DType floats) {
  nb::object array = nb::borrow(object);
  char letter = dtype_letter(array);
  if (std::string_view("fdilB?").find(letter) == std::string_view::npos) {
    if (!is_array(object) && !spells_an_array(object)) {
      throw_expected("arrays, a Dataset, a PyDataset or a generator", object);
    }
    array = training_helper("as_array")(object);
    letter = dtype_letter(array);
  }
  const bool is_cast = std::string_view("deg").find(letter) != std::string_view::npos;
  return convert_to_tensor(array, is_cast ? std::optional(floats) : std::nullopt);
}

/// A run only reads batches out of its examples, so a large array need not be copied first.
Nest lent_examples(nb::handle object, DType floats) {
  constexpr std::size_t kLeastBytes = std::size_t{16} << 20U;
  const bool is_lent =
      std::string_view("filB").find(dtype_letter(object)) != std::string_view::npos &&
      nb::cast<std::size_t>(object.attr("nbytes")) >= kLeastBytes &&
      nb::cast<bool>(object.attr("dtype").attr("isnative")) &&
      nb::cast<bool>(object.attr("flags").attr("carray"));
  return is_lent ? Nest(Tensor(import_dlpack(object))) : arrays_from_python(object, floats);
}

Nest each_from_python(nb::handle sequence, DType floats) {
  std::vector<Nest> items;
  for (const nb::handle item : sequence) items.push_back(arrays_from_python(item, floats));
  return Nest::list(std::move(items));
}

/// The outermost tuple or list is (x, y, sample_weight), whatever it holds.
Nest batch_from_python(nb::handle batch, DType floats) {
  return is_list_or_tuple(batch) ? each_from_python(batch, floats)
                                 : arrays_from_python(batch, floats);
}

class PyDatasetBatches final : public BatchSequence {
 public:
  PyDatasetBatches(nb::handle dataset, DType floats)
      : dataset_(nb::borrow(dataset)), floats_(floats) {}

  std::optional<std::int64_t> size() const override {
    const HeldGil gil;
    return from_python<OptionalInt>(dataset_.attr("num_batches"));
  }
  std::optional<Nest> batch(std::int64_t index) override {
    const HeldGil gil;
    return batch_from_python(call_python(dataset_.attr("__getitem__"), index), floats_);
  }
  void on_epoch_begin() override { notify("on_epoch_begin"); }
  void on_epoch_end() override { notify("on_epoch_end"); }

 private:
  void notify(const char* method) const {
    const HeldGil gil;
    call_python(dataset_.attr(method));
  }

  nb::object dataset_;
  DType floats_;
};

class GeneratedBatches final : public BatchSequence {
 public:
  GeneratedBatches(nb::handle iterator, DType floats)
      : iterator_(nb::borrow(iterator)), floats_(floats) {}

  std::optional<std::int64_t> size() const override { return std::nullopt; }
  std::optional<Nest> batch(std::int64_t /*index*/) override {
    const HeldGil gil;
    const nb::object next =
        nb::steal(or_wait_for_exit([&] { return PyIter_Next(iterator_.ptr()); }));
    if (next.is_valid()) return batch_from_python(next, floats_);
    if (PyErr_Occurred() != nullptr) nb::raise_python_error();
    return std::nullopt;
  }

 private:
  nb::object iterator_;
  DType floats_;
};

/// Null for anything but a `PyDataset` or an iterator.
std::unique_ptr<BatchSequence> sequence_from_python(nb::handle object, DType floats) {
  if (as_tensor(object) != nullptr || PyObject_CheckBuffer(object.ptr()) != 0) return nullptr;
  if (nb::isinstance(object, training_helper("PyDataset"))) {
    return std::make_unique<PyDatasetBatches>(object, floats);
  }
  if (PyIter_Check(object.ptr()) == 0) return nullptr;
  return std::make_unique<GeneratedBatches>(object, floats);
}

}  // namespace

nb::object training_helper(const char* name) {
  return nb::module_::import_("tideflow.keras._training").attr(name);
}

Nest arrays_from_python(nb::handle object, DType floats) {
  if (object.is_none()) return {};
  if (is_tensor_or_variable(object)) {
    return from_python<Tensor>(object);
  }
  const RecursionGuard guard;
  if (is_list_or_tuple(object) && !spells_an_array(object)) return each_from_python(object, floats);
  if (!PyDict_Check(object.ptr())) return model_input_from_python(object, floats);
  std::vector<std::pair<std::string, Nest>> entries;
  for (const auto [key, value] : nb::borrow<nb::dict>(object)) {
    entries.emplace_back(from_python<std::string>(key), arrays_from_python(value, floats));
  }
  return Nest::dict(std::move(entries));
}

nb::object arrays_to_python(const Nest& nest) {
  if (nest.kind() == Nest::Kind::tensor) return to_numpy(nest.tensor());
  return training_helper("as_numpy")(nest_to_python(nest));
}

ClassWeights class_weights_from_python(nb::handle weights) {
  ClassWeights by_class;
  if (weights.is_none()) return by_class;
  if (!nb::hasattr(weights, "items")) {
    throw ValueError("`class_weight` must be a dict from class numbers to weights.");
  }
  for (const nb::handle item : weights.attr("items")()) {
    const nb::object key = item[0];
    by_class[from_python<std::int64_t>(nb::int_(key))] = from_python<double>(item[1]);
  }
  return by_class;
}

PythonExamples PythonExamples::of(nb::handle x, nb::handle y, DType floats) {
  PythonExamples found;
  if (is_dataset(x)) {
    found.examples = dataset_from_python(x);
  } else if (found.sequence = sequence_from_python(x, floats); found.sequence) {
    found.examples = *found.sequence;
  } else {
    return {Examples(lent_examples(x, floats), lent_examples(y, floats))};
  }
  if (y.is_none()) return found;
  throw ValueError(
      "`y` must be None when `x` is a dataset or a generator, which gives the targets.");
}

PythonExamples PythonExamples::packed(nb::handle data, DType floats) {
  if (data.is_none()) return {};
  if (!is_list_or_tuple(data)) return of(data, nb::none(), floats);
  const nb::object parts = training_helper("unpack_x_y_sample_weight")(data);
  if (nb::object(parts[2]).is_none()) return of(parts[0], parts[1], floats);
  const Batch batch = Batch::unpack(each_from_python(data, floats));
  return {Examples(batch.x, batch.y, batch.sample_weight)};
}

}  // namespace tideflow::python
