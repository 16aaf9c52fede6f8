// The layers that look tokens up.

#include "datasets.h"
#include "stock_layers.h"
#include "tideflow/nn/lookup.h"
#include "tideflow/nn/text_vectorization.h"

namespace tideflow::python {
namespace {

template <class T>
void adapt_vocabulary(T& self, nb::handle data, Like<OptionalInt> batch_size,
                      Like<OptionalInt> steps) {
  const OptionalInt size = *batch_size;
  const OptionalInt limit = *steps;
  if (!is_dataset(data) && !size) {
    require_default(!limit, "steps");
    const auto all = read_from_python<Tensor>(data);
    return without_gil([&] { self.adapt(all); });
  }
  require_default(!is_dataset(data) || !size, "batch_size");
  const data::Dataset batches =
      size ? data::Dataset::from_tensor_slices(read_from_python<Tensor>(data)).batch(*size)
           : dataset_from_python(data);
  without_gil([&] { self.adapt(limit ? batches.take(*limit) : batches); });
}

template <class T, class Class>
void def_vocabulary(Class type) {
  type.def("adapt", adapt_vocabulary<T>, "data"_a, "batch_size"_a = nb::none(),
           "steps"_a = nb::none(),
           "Learns the vocabulary from an array or a dataset, most frequent first.")
      .def(
          "set_vocabulary",
          [](T& self, nb::handle vocabulary, nb::handle idf_weights) {
            const auto tokens = read_from_python<Tensor>(vocabulary);
            const auto weights = read_from_python<Tensor>(idf_weights);
            without_gil([&] { self.set_vocabulary(tokens, weights); });
          },
          "vocabulary"_a, "idf_weights"_a = nb::none(),
          "Takes the tokens, or the path of a file with one on each line.")
      .def(
          "get_vocabulary",
          [](const T& self, bool include_special_tokens) -> nb::typed<nb::list, nb::any> {
            return nb::list(
                option_to_python(plain_option(self.get_vocabulary(include_special_tokens))));
          },
          "include_special_tokens"_a = true)
      .def("vocabulary_size", &T::vocabulary_size, "With the mask and the unknown tokens.");
}

}  // namespace

void bind_text_layers(nb::module_ m) {
  def_vocabulary<IndexLookup>(nb::class_<IndexLookup, Layer>(
      m, "IndexLookup", module_slots(), "What `StringLookup` and `IntegerLookup` share."));
  def_stock_layer<StringLookup, IndexLookup>(m, "StringLookup",
                                             "Maps strings to their places in a vocabulary.");
  def_stock_layer<IntegerLookup, IndexLookup>(m, "IntegerLookup",
                                              "Maps integers to their places in a vocabulary.");
  def_vocabulary<TextVectorization>(def_stock_layer<TextVectorization>(
      m, "TextVectorization", "Standardises texts, splits them and looks the tokens up."));
}

}  // namespace tideflow::python
