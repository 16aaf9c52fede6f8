// Makes stock layers from their configs.
#include <algorithm>
#include <array>

#include "nn/stock_classes.h"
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
    fields.insert(
        fields.end(),
        {{"name", name}, {"dtype", policy}, {"trainable", trainable}, {"drops_mask", drops_mask}});
    read_config(wanted.class_name, wanted.config, fields);
    read_option(without_policy(policy), dtype);
  }

  Ref<Layer> applied_to(Ref<Layer> layer) const {
    if (activity_regularizer) layer->set_activity_regularizer(activity_regularizer);
    if (!trainable) layer->set_trainable(false);
    layer->set_drops_mask(drops_mask);
    return layer;
  }

  bool trainable = true;
  bool drops_mask = false;
  Regularizer activity_regularizer;
};

template <class T>
Ref<Layer> layer_from(const ClassConfig& wanted) {
  typename T::Options options;
  CommonLayerArguments common;
  common.read(wanted, options.fields(), options.name, options.dtype);
  return common.applied_to(make_ref<T>(std::move(options)));
}

struct StockLayerEntry {
  std::string_view class_name;
  Ref<Layer> (*make)(const ClassConfig& wanted);
  /// A user's class may have the same name.
  bool (*is_class_of)(const Layer& layer);
};

template <class T>
constexpr StockLayerEntry stock_entry(std::string_view class_name) {
  return {class_name, layer_from<T>,
          [](const Layer& layer) { return dynamic_cast<const T*>(&layer) != nullptr; }};
}

constexpr auto kStockLayers = std::to_array({
    stock_entry<Activation>("Activation"),
    stock_entry<ActivityRegularization>("ActivityRegularization"),
    stock_entry<Add>("Add"),
    stock_entry<AdditiveAttention>("AdditiveAttention"),
    stock_entry<Attention>("Attention"),
    stock_entry<Average>("Average"),
    stock_entry<AveragePooling1D>("AveragePooling1D"),
    stock_entry<AveragePooling2D>("AveragePooling2D"),
    stock_entry<BatchNormalization>("BatchNormalization"),
    stock_entry<Bidirectional>("Bidirectional"),
    stock_entry<CategoryEncoding>("CategoryEncoding"),
    stock_entry<Concatenate>("Concatenate"),
    stock_entry<Conv1D>("Conv1D"),
    stock_entry<Conv1DCell>("Conv1DCell"),
    stock_entry<Conv1DTranspose>("Conv1DTranspose"),
    stock_entry<Conv2D>("Conv2D"),
    stock_entry<Conv2DTranspose>("Conv2DTranspose"),
    stock_entry<Cropping1D>("Cropping1D"),
    stock_entry<Cropping2D>("Cropping2D"),
    stock_entry<Dense>("Dense"),
    stock_entry<DepthwiseConv1D>("DepthwiseConv1D"),
    stock_entry<DepthwiseConv2D>("DepthwiseConv2D"),
    stock_entry<Dot>("Dot"),
    stock_entry<Dropout>("Dropout"),
    stock_entry<DropoutWrapper>("DropoutWrapper"),
    stock_entry<EinsumDense>("EinsumDense"),
    stock_entry<ELU>("ELU"),
    stock_entry<Embedding>("Embedding"),
    stock_entry<Flatten>("Flatten"),
    stock_entry<GaussianDropout>("GaussianDropout"),
    stock_entry<GaussianNoise>("GaussianNoise"),
    stock_entry<GlobalAveragePooling1D>("GlobalAveragePooling1D"),
    stock_entry<GlobalAveragePooling2D>("GlobalAveragePooling2D"),
    stock_entry<GlobalMaxPooling1D>("GlobalMaxPooling1D"),
    stock_entry<GlobalMaxPooling2D>("GlobalMaxPooling2D"),
    stock_entry<GroupNormalization>("GroupNormalization"),
    stock_entry<GRU>("GRU"),
    stock_entry<GRUCell>("GRUCell"),
    stock_entry<Identity>("Identity"),
    stock_entry<IntegerLookup>("IntegerLookup"),
    stock_entry<Lambda>("Lambda"),
    stock_entry<LayerNormalization>("LayerNormalization"),
    stock_entry<LeakyReLU>("LeakyReLU"),
    stock_entry<LSTM>("LSTM"),
    stock_entry<LSTMCell>("LSTMCell"),
    stock_entry<Masking>("Masking"),
    stock_entry<Maximum>("Maximum"),
    stock_entry<MaxPooling1D>("MaxPooling1D"),
    stock_entry<MaxPooling2D>("MaxPooling2D"),
    stock_entry<MDLSTM>("MDLSTM"),
    stock_entry<Minimum>("Minimum"),
    stock_entry<MultiHeadAttention>("MultiHeadAttention"),
    stock_entry<Multiply>("Multiply"),
    stock_entry<Normalization>("Normalization"),
    stock_entry<Permute>("Permute"),
    stock_entry<PReLU>("PReLU"),
    stock_entry<RandomBrightness>("RandomBrightness"),
    stock_entry<RandomContrast>("RandomContrast"),
    stock_entry<RandomFlip>("RandomFlip"),
    stock_entry<RandomRotation>("RandomRotation"),
    stock_entry<RandomTranslation>("RandomTranslation"),
    stock_entry<RandomZoom>("RandomZoom"),
    stock_entry<ReLU>("ReLU"),
    stock_entry<RepeatVector>("RepeatVector"),
    stock_entry<Rescaling>("Rescaling"),
    stock_entry<Reshape>("Reshape"),
    stock_entry<Resizing>("Resizing"),
    stock_entry<RNN>("RNN"),
    stock_entry<SeparableConv1D>("SeparableConv1D"),
    stock_entry<SeparableConv2D>("SeparableConv2D"),
    stock_entry<SimpleRNN>("SimpleRNN"),
    stock_entry<SimpleRNNCell>("SimpleRNNCell"),
    stock_entry<Softmax>("Softmax"),
    stock_entry<SpatialDropout1D>("SpatialDropout1D"),
    stock_entry<SpatialDropout2D>("SpatialDropout2D"),
    stock_entry<StackedRNNCells>("StackedRNNCells"),
    stock_entry<StringLookup>("StringLookup"),
    stock_entry<Subtract>("Subtract"),
    stock_entry<TextVectorization>("TextVectorization"),
    stock_entry<TimeDistributed>("TimeDistributed"),
    stock_entry<UnitNormalization>("UnitNormalization"),
    stock_entry<UpSampling1D>("UpSampling1D"),
    stock_entry<UpSampling2D>("UpSampling2D"),
    stock_entry<ZeroPadding1D>("ZeroPadding1D"),
    stock_entry<ZeroPadding2D>("ZeroPadding2D"),
});

const StockLayerEntry* stock_layer_named(std::string_view class_name) {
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

bool is_stock_layer(const Layer& layer) {
  const StockLayerEntry* entry = stock_layer_named(layer.class_name());
  return entry != nullptr && entry->is_class_of(layer);
}

Ref<Layer> Layer::clone() const {
  if (!is_stock_layer(*this)) {
    fail<StateError>("clone", "{} must override `clone` to be copied.", class_name());
  }
  return make_layer({class_name(), with_layers(config(), cloned_if_layer)});
}

}  // namespace tideflow
