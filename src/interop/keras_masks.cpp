#include "interop/keras_masks.h"

#include <fmt/core.h>

#include <set>

#include "interop/keras_weights.h"
#include "nn/stock_classes.h"
#include "tideflow/nn/bidirectional.h"

namespace tideflow::keras {
namespace {

/// Null unless the layer is recurrent.
const RNN* recurrence_of(const Layer& layer) {
  const auto* both = dynamic_cast<const Bidirectional*>(&layer);
  return both != nullptr ? &both->forward_layer() : dynamic_cast<const RNN*>(&layer);
}

bool has_flag_set(const Layer& layer, const char* name) {
  if (!is_stock_layer(layer)) return false;
  const Config config = layer.config();
  bool is_set = false;
  if (const Nest* flag = config.find(name)) read_option(*flag, is_set);
  return is_set;
}

/// Takes the layers as one chain, in their order, so on parallel branches it errs towards a loss.
class LostMaskSearch {
 public:
  explicit LostMaskSearch(const std::string& version)
      : drops_recurrent_(drops_recurrent_masks(version)) {}

  void visit(const Module& module) {
    if (reader != nullptr || !seen_.insert(&module).second) return;
    if (const auto* model = dynamic_cast<const Network*>(&module)) {
      for (const Ref<Layer>& layer : model->layers()) visit(*layer);
      return;
    }
    const auto* layer = dynamic_cast<const Layer*>(&module);
    if (layer != nullptr && (is_stock_layer(*layer) || recurrence_of(*layer) != nullptr))
      return follow_mask(*layer);
    for (const auto& [name, part] : weighted_parts(module)) visit(*part);
  }

  const Layer* loser = nullptr;
  const Layer* reader = nullptr;

 private:
  void follow_mask(const Layer& layer) {
    const std::string kind = layer.class_name();
    if (kind == "Masking" || (kind == "Embedding" && has_flag_set(layer, "mask_zero"))) {
      is_masked_ = true;
      loser = nullptr;
    }
    if (!is_masked_) return;
    const bool is_attention = kind == "MultiHeadAttention";
    const bool is_per_step = kind == "TimeDistributed";
    const bool predicts_alike = is_per_step || kind == "BatchNormalization" || kind == "Lambda";
    if (loser != nullptr && (is_attention || (layer.takes_mask() && !predicts_alike))) {
      reader = &layer;
      return;
    }
    const RNN* rnn = recurrence_of(layer);
    const bool is_recurrent = rnn != nullptr || is_per_step;
    if ((rnn != nullptr && !rnn->options().return_sequences) ||
        (is_recurrent && has_flag_set(layer, "drops_mask"))) {
      is_masked_ = false;
    } else if (loser == nullptr && (is_attention || (is_recurrent && drops_recurrent_))) {
      loser = &layer;
    }
  }

  bool drops_recurrent_;
  bool is_masked_ = false;
  std::set<const Module*> seen_;
};

}  // namespace

bool drops_recurrent_masks(const std::string& version) { return version.starts_with("3.16."); }

void warn_of_lost_mask(const Model& model, const std::string& version, const io::Path& path) {
  if (!version.starts_with("3.")) return;
  LostMaskSearch search(version);
  search.visit(model);
  if (search.reader == nullptr) return;
  const std::string cause =
      search.loser->class_name() == "MultiHeadAttention"
          ? fmt::format("Keras 3 takes the mask off the inputs of \"{}\", and so off their sums",
                        search.loser->name())
          : fmt::format(
                "Keras 3.16 drops the mask after \"{}\", unless that has `supports_masking = True` "
                "there. Or pass it `drops_mask=True` here",
                search.loser->name());
  warn(fmt::format(
      "With \"{}\", Keras and Tideflow may predict differently for padded inputs, which \"{}\" "
      "masks here. {}.",
      path.string(), search.reader->name(), cause));
}

}  // namespace tideflow::keras
