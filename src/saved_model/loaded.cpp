#include "tideflow/saved_model/loaded.h"

#include <algorithm>

#include "ops/logits.h"
#include "runtime/apply.h"
#include "tideflow/runtime/mask.h"
#include "train/model_training.h"

namespace tideflow::saved_model {

const SavedFunction& SavedParts::method(const std::string& name) const {
  if (const auto found = methods_.find(name); found != methods_.end()) return found->second;
  const auto excuse = excuses_.find(name);
  throw StateError(
      fmt::format("The `{}` of this {} was not saved. {}", name, saved_class_,
                  excuse != excuses_.end() ? excuse->second : "It had not been used."));
}

bool SavedParts::was_saved_with_mask() const {
  const auto call = methods_.find("call");
  return call != methods_.end() && !masks_of(call->second.signatures().at(0)).is_none();
}

Nest SavedParts::call_saved_layer(Layer& layer, const Nest& inputs,
                                  const CallArguments& arguments) const {
  const Nest* mask = arguments.find("mask");
  auto named = arguments.named;
  std::erase_if(named, [](const auto& argument) { return argument.first == "mask"; });
  const bool trains = layer.trainable() && arguments.training.value_or(false);
  // Some layers take "not told" for training.
  const bool is_untold = !arguments.training && methods_.contains("call_untold");
  const SavedFunction& call = method(trains ? "call_training" : is_untold ? "call_untold" : "call");
  const Nest x = mask != nullptr ? with_masks(inputs, *mask) : inputs;
  const Nest results = call({x, Nest::dict(std::move(named))});

  for (const Tensor& loss : results.at("losses").flatten()) layer.add_loss(loss);
  std::size_t position = 0;
  return results.at("outputs").map([&](const Tensor& output) {
    const Nest& logits = results.at("logits").at(position++);
    return logits.is_none() ? output : with_logits(output, logits);
  });
}

void LoadedMetric::update_state(const Tensor& /*y_true*/, const Tensor& /*y_pred*/,
                                const Tensor& /*sample_weight*/) {
  fail<StateError>(name(), "only the saved steps of its model can update a loaded metric.");
}

Nest LoadedModel::input_signature() const { return method("call").signatures().at(0).at(0); }

Batch LoadedModel::batch_signature() const {
  return Batch::unpack(method("train_step").signatures().at(0).at(0));
}

bool LoadedModel::has_saved_steps() const {
  return mean_loss_ && ModelAccess::training(*this).mean_loss.get() == mean_loss_.get();
}

Nest LoadedModel::in_saved_order(const Nest& inputs) const {
  const auto is_given = [&](const std::string& name) { return inputs.find(name) != nullptr; };
  if (input_names_.empty() || !std::ranges::all_of(input_names_, is_given) ||
      input_signature().kind() == Nest::Kind::dict) {
    return inputs;
  }
  std::vector<Nest> ordered;
  ordered.reserve(input_names_.size());
  for (const std::string& name : input_names_) ordered.push_back(inputs.at(name));
  return Nest::list(std::move(ordered));
}

Nest LoadedModel::call(const Nest& inputs, const CallArguments& arguments) {
  return call_saved_layer(*this, in_saved_order(inputs), arguments);
}

Nest LoadedModel::run_step(const std::string& name, const Nest& data) const {
  const SavedFunction& step = method(name);
  Batch batch = Batch::unpack(data);
  if (Batch::unpack(step.signatures().at(0).at(0)).x.kind() != Nest::Kind::dict) {
    batch.x = in_saved_order(batch.x);
  }
  return step({batch.pack()});
}

Nest LoadedModel::train_step(const Nest& data) {
  if (!has_saved_steps()) return Model::train_step(data);
  if (optimizer() != optimizer_.get() ||
      !std::ranges::equal(trainable_weights(), trained_, &Variable::is)) {
    fail<StateError>("train_step",
                     "\"{}\" was saved with another optimizer or other trainable weights. Call "
                     "`compile` to train it as it is now.",
                     name());
  }
  return run_step("train_step", data);
}

Nest LoadedModel::test_step(const Nest& data) {
  return has_saved_steps() ? run_step("test_step", data) : Model::test_step(data);
}

Nest LoadedModel::predict_step(const Nest& data) {
  return methods_.contains("predict_step") ? run_step("predict_step", Batch::unpack(data).x)
                                           : Model::predict_step(data);
}

Nest LoadedModel::get_metrics_result() const {
  return has_saved_steps() ? method("get_metrics_result")({}) : Model::get_metrics_result();
}

std::vector<Ref<Metric>> LoadedModel::metrics() const {
  return has_saved_steps() ? metrics_ : Model::metrics();
}

void LoadedModel::reset_metrics() {
  if (!has_saved_steps()) return Model::reset_metrics();
  method("reset_metrics")({});
}

std::vector<Member> LoadedModel::members() const {
  std::vector<Member> all = Loaded::members();
  if (!has_saved_steps() || optimizer() != optimizer_.get()) return all;
  all.insert(all.end(), training_members_.begin(), training_members_.end());
  return all;
}

}  // namespace tideflow::saved_model
