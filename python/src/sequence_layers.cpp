// The layers for sequences that are not recurrent.

#include "stock_layers.h"
#include "tideflow/nn/attention.h"
#include "tideflow/nn/embedding.h"
#include "tideflow/nn/normalization.h"
#include "tideflow/nn/weightless.h"

namespace tideflow::python {
namespace {

void build_attention(nb::handle self, nb::handle query, nb::handle value, nb::handle key) {
  const nb::object build = nb::type<Layer>().attr("build");
  if (value.is_none()) {
    build(self, query);
  } else {
    build(self, nb::make_tuple(query, value, key));
  }
}

void bind_multi_head_attention(nb::module_& m) {
  const nb::class_<Projection, AffineLayer> projection(
      m, "Projection", module_slots(), "A part of `MultiHeadAttention`, with a kernel and a bias.");
  auto type = def_stock_layer<MultiHeadAttention>(
      m, "MultiHeadAttention",
      "Maps queries and values, both [batch, time, features], to what each query attends to. The "
      "output is 0 for a query that may attend to nothing.");
  name_call_parameters(
      type, {"query", "value", "key", "query_mask", "value_mask", "key_mask", "attention_mask",
             "return_attention_scores", "training", "use_causal_mask"});
  type.def("build", build_attention, "query_shape"_a, "value_shape"_a = nb::none(),
           "key_shape"_a = nb::none(), "Creates the weights, unless they exist.");
  using Part = std::pair<const char*, Projection& (MultiHeadAttention::*)() const>;
  for (const auto& [name, part] : {Part{"query_dense", &MultiHeadAttention::query_dense},
                                   Part{"key_dense", &MultiHeadAttention::key_dense},
                                   Part{"value_dense", &MultiHeadAttention::value_dense},
                                   Part{"output_dense", &MultiHeadAttention::output_dense}}) {
    type.def_prop_ro(name,
                     [part](const MultiHeadAttention& self) -> nb::typed<nb::object, Projection> {
                       return module_to_python((self.*part)());
                     });
  }
}

}  // namespace

void bind_sequence_layers(nb::module_& m) {
  def_stock_layer<Embedding>(m, "Embedding",
                             "Maps ids [...] to their rows of a table, [..., output_dim].")
      .def_prop_ro("embeddings", &Embedding::embeddings, "None until the layer is built.");
  def_stock_layer<Masking>(
      m, "Masking", "Marks as padding the steps at which every feature equals `mask_value`.");
  def_stock_layer<LayerNormalization>(
      m, "LayerNormalization",
      "Gives each example mean 0 and variance 1 along `axis`, then scales and shifts it.")
      .def_prop_ro("gamma", &LayerNormalization::gamma, "None until built, and without `scale`.")
      .def_prop_ro("beta", &LayerNormalization::beta, "None until built, and without `center`.");
  bind_multi_head_attention(m);
}

}  // namespace tideflow::python
