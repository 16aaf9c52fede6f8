// Makes stock layers from their configs.
#include <algorithm>
#include <array>

#include "nn/class_table.h"
#include "runtime/apply.h"
#include "runtime/nest_items.h"
#include "tideflow/nn/activation_layers.h"
#include "tideflow/nn/attention.h"
#include "tideflow/nn/augmentation.h"
#include "tideflow/nn/batch_normalization.h"
#include "tideflow/nn/bidirectional.h"
#include "tideflow/nn/cell_wrappers.h"
#include "tideflow/nn/conv1d_cell.h"
#include "tideflow/nn/convolutions.h"
#include "tideflow/nn/dense.h"
#include "tideflow/nn/einsum_dense.h"
#include "tideflow/nn/embedding.h"
#include "tideflow/nn/encoding.h"
#include "tideflow/nn/group_normalization.h"
#include "tideflow/nn/lambda.h"
#include "tideflow/nn/layer.h"
#include "tideflow/nn/margins.h"
#include "tideflow/nn/mdlstm.h"
#include "tideflow/nn/merging.h"
#include "tideflow/nn/noise.h"
#include "tideflow/nn/normalization.h"
#include "tideflow/nn/pooling.h"
#include "tideflow/nn/preprocessing.h"
#include "tideflow/nn/resampling.h"
#include "tideflow/nn/reshaping.h"
#include "tideflow/nn/rnn.h"
#include "tideflow/nn/single_head_attention.h"
#include "tideflow/nn/text_vectorization.h"
#include "tideflow/nn/time_distributed.h"
#include "tideflow/nn/weightless.h"

namespace tideflow {
namespace {

/// Keras writes a dtype as a policy.
Nest without_policy(const Nest& dtype) {
  return dtype.kind() == Nest::Kind::dict ? dtype.at("config").at("name") : dtype;
}

/// What every layer takes, but not every options struct has.
struct CommonLayerArguments {
  /// Reads a config into `fields`, `name`, `dtype` and this.
  void read(const ClassConfig& wanted, Fields fields, std::string& name,
            std::optional<DType>& dtype) {
    const auto is_penalty = [](const Field& field) { return field.name == "activity_regularizer"; };
    if (std::none_of(fields.begin(), fields.end(), is_penalty)) {
      fields.emplace_back("activity_regularizer", activity_regularizer);
    }
    Nest policy;
    fields.insert(fields.end(), {{"name", name}, {"dtype", policy}, {"trainable", trainable}});
    read_config(wanted.class_name, wanted.config, fields);
    read_option(without_policy(policy), dtype);
  }

  Ref<Layer> applied_to(Ref<Layer> layer) const {
    if (activity_regularizer) layer->set_activity_regularizer(activity_regularizer);
    if (!trainable) layer->set_trainable(false);
    return layer;
  }

  bool trainable = true;
  Regularizer activity_regularizer;
};

template <class T>
Ref<Layer> layer_from(const ClassConfig& wanted) {
  typename T::Options options;
  CommonLayerArguments common;
  common.read(wanted, options.fields(), options.name, options.dtype);
  return common.applied_to(make_ref<T>(std::move(options)));
}

constexpr auto kStockLayers = std::to_array<ClassEntry<Ref<Layer>>>({
    {"Activation", layer_from<Activation>},
    {"ActivityRegularization", layer_from<ActivityRegularization>},
    {"Add", layer_from<Add>},
    {"AdditiveAttention", layer_from<AdditiveAttention>},
    {"Attention", layer_from<Attention>},
    {"Average", layer_from<Average>},
    {"AveragePooling1D", layer_from<AveragePooling1D>},
    {"AveragePooling2D", layer_from<AveragePooling2D>},
    {"BatchNormalization", layer_from<BatchNormalization>},
    {"Bidirectional", layer_from<Bidirectional>},
    {"CategoryEncoding", layer_from<CategoryEncoding>},
    {"Concatenate", layer_from<Concatenate>},
    {"Conv1D", layer_from<Conv1D>},
    {"Conv1DCell", layer_from<Conv1DCell>},
    {"Conv1DTranspose", layer_from<Conv1DTranspose>},
    {"Conv2D", layer_from<Conv2D>},
    {"Conv2DTranspose", layer_from<Conv2DTranspose>},
    {"Cropping1D", layer_from<Cropping1D>},
    {"Cropping2D", layer_from<Cropping2D>},
    {"Dense", layer_from<Dense>},
    {"DepthwiseConv1D", layer_from<DepthwiseConv1D>},
    {"DepthwiseConv2D", layer_from<DepthwiseConv2D>},
    {"Dot", layer_from<Dot>},
    {"Dropout", layer_from<Dropout>},
    {"DropoutWrapper", layer_from<DropoutWrapper>},
    {"EinsumDense", layer_from<EinsumDense>},
    {"ELU", layer_from<ELU>},
    {"Embedding", layer_from<Embedding>},
    {"Flatten", layer_from<Flatten>},
    {"GaussianDropout", layer_from<GaussianDropout>},
    {"GaussianNoise", layer_from<GaussianNoise>},
    {"GlobalAveragePooling1D", layer_from<GlobalAveragePooling1D>},
    {"GlobalAveragePooling2D", layer_from<GlobalAveragePooling2D>},
    {"GlobalMaxPooling1D", layer_from<GlobalMaxPooling1D>},
    {"GlobalMaxPooling2D", layer_from<GlobalMaxPooling2D>},
    {"GroupNormalization", layer_from<GroupNormalization>},
    {"GRU", layer_from<GRU>},
    {"GRUCell", layer_from<GRUCell>},
    {"Identity", layer_from<Identity>},
    {"IntegerLookup", layer_from<IntegerLookup>},
    {"Lambda", layer_from<Lambda>},
    {"LayerNormalization", layer_from<LayerNormalization>},
    {"LeakyReLU", layer_from<LeakyReLU>},
    {"LSTM", layer_from<LSTM>},
    {"LSTMCell", layer_from<LSTMCell>},
    {"Masking", layer_from<Masking>},
    {"Maximum", layer_from<Maximum>},
    {"MaxPooling1D", layer_from<MaxPooling1D>},
    {"MaxPooling2D", layer_from<MaxPooling2D>},
    {"MDLSTM", layer_from<MDLSTM>},
    {"Minimum", layer_from<Minimum>},
    {"MultiHeadAttention", layer_from<MultiHeadAttention>},
    {"Multiply", layer_from<Multiply>},
    {"Normalization", layer_from<Normalization>},
    {"Permute", layer_from<Permute>},
    {"PReLU", layer_from<PReLU>},
    {"RandomBrightness", layer_from<RandomBrightness>},
    {"RandomContrast", layer_from<RandomContrast>},
    {"RandomFlip", layer_from<RandomFlip>},
    {"RandomRotation", layer_from<RandomRotation>},
    {"RandomTranslation", layer_from<RandomTranslation>},
    {"RandomZoom", layer_from<RandomZoom>},
    {"ReLU", layer_from<ReLU>},
    {"RepeatVector", layer_from<RepeatVector>},
    {"Rescaling", layer_from<Rescaling>},
    {"Reshape", layer_from<Reshape>},
    {"Resizing", layer_from<Resizing>},
    {"RNN", layer_from<RNN>},
    {"SeparableConv1D", layer_from<SeparableConv1D>},
    {"SeparableConv2D", layer_from<SeparableConv2D>},
    {"SimpleRNN", layer_from<SimpleRNN>},
    {"SimpleRNNCell", layer_from<SimpleRNNCell>},
    {"Softmax", layer_from<Softmax>},
    {"SpatialDropout1D", layer_from<SpatialDropout1D>},
    {"SpatialDropout2D", layer_from<SpatialDropout2D>},
    {"StackedRNNCells", layer_from<StackedRNNCells>},
    {"StringLookup", layer_from<StringLookup>},
    {"Subtract", layer_from<Subtract>},
    {"TextVectorization", layer_from<TextVectorization>},
    {"TimeDistributed", layer_from<TimeDistributed>},
    {"UnitNormalization", layer_from<UnitNormalization>},
    {"UpSampling1D", layer_from<UpSampling1D>},
    {"UpSampling2D", layer_from<UpSampling2D>},
    {"ZeroPadding1D", layer_from<ZeroPadding1D>},
    {"ZeroPadding2D", layer_from<ZeroPadding2D>},
});

const ClassEntry<Ref<Layer>>* stock_layer_named(std::string_view class_name) {
  const auto* found =
      std::find_if(kStockLayers.begin(), kStockLayers.end(),
                   [&](const auto& entry) { return entry.class_name == class_name; });
  return found != kStockLayers.end() ? found : nullptr;
}

/// `option`, with each leaf for which `layer_for` gives a layer replaced by that.
Nest with_layers(const Nest& option, Ref<Layer> (*layer_for)(const Nest&)) {
  if (const Ref<Layer> layer = layer_for(option)) return to_option(layer);
  if (option.items().empty()) return option;
  std::vector<Nest> items;
  for (const Nest& item : option.items()) items.push_back(with_layers(item, layer_for));
  return with_items(option, std::move(items));
}

Ref<Layer> made_if_layer(const Nest& option) {
  if (option.find("class_name") == nullptr) return {};
  const ClassConfig inner = class_config_of(option);
  return stock_layer_named(inner.class_name) != nullptr ? make_layer(inner) : Ref<Layer>();
}

Ref<Layer> cloned_if_layer(const Nest& option) {
  const auto object = object_of(option);
  const auto* layer = object ? dynamic_cast<const Layer*>(object->module()) : nullptr;
  return layer != nullptr ? layer->clone() : Ref<Layer>();
}

}  // namespace

Ref<Layer> make_layer(const ClassConfig& wanted) {
  const auto* entry = stock_layer_named(wanted.class_name);
  if (entry == nullptr) {
    fail<ValueError>("make_layer", "there is no stock layer \"{}\".", wanted.class_name);
  }
  return entry->make({wanted.class_name, with_layers(wanted.config, made_if_layer)});
}

Ref<Layer> Layer::clone() const {
  if (stock_layer_named(class_name()) == nullptr) {
    fail<StateError>("clone", "{} must override `clone` to be copied.", class_name());
  }
  return make_layer({class_name(), with_layers(config(), cloned_if_layer)});
}

}  // namespace tideflow
