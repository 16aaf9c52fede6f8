#include "tideflow/saved_model/loaded.h"

#include <algorithm>

#include "ops/logits.h"
#include "runtime/apply.h"
#include "runtime/thread_state.h"
#include "tideflow/runtime/mask.h"
#include "train/model_training.h"

namespace tideflow::saved_model {
namespace {

/// A functional model takes a list, or a dict by these names, but a trace has only one of the two.
Nest in_form_of(const Nest& saved, const Nest& given, const std::vector<std::string>& names) {
  const auto has_all = [&](const Nest& nest) {
    return std::ranges::all_of(names,
                               [&](const std::string& name) { return nest.find(name) != nullptr; });
  };
  if (names.empty() || given.kind() == saved.kind()) return given;
  if (saved.kind() != Nest::Kind::dict && has_all(given)) {
    std::vector<Nest> items;
    items.reserve(names.size());
    for (const std::string& name : names) items.push_back(given.at(name));
    return Nest::list(std::move(items));
  }
  const bool is_whole = given.kind() == Nest::Kind::list
                            ? given.items().size() == names.size()
                            : given.kind() == Nest::Kind::tensor && names.size() == 1;
  if (!is_whole || !has_all(saved)) return given;
  std::vector<std::pair<std::string, Nest>> entries;
  entries.reserve(names.size());
  for (const std::string& name : names) {
    entries.emplace_back(name, given.kind() == Nest::Kind::list ? given.at(entries.size()) : given);
  }
  return Nest::dict(std::move(entries));
}

/// Whether its rate is still the variable or the schedule that it was.
bool has_rate_among(const Optimizer* optimizer, const std::vector<Member>& earlier) {
  const auto rate_in = [](const std::vector<Member>& members) -> const void* {
    const auto rate = std::ranges::find(members, "learning_rate", &Member::name);
    if (rate == members.end()) return nullptr;
    if (const auto* variable = std::get_if<Variable>(&rate->value)) return variable->state().get();
    return std::get<Ref<Module>>(rate->value).get();
  };
  return optimizer == nullptr || rate_in(optimizer->members()) == rate_in(earlier);
}

}  // namespace

const SavedFunction& SavedParts::method(const std::string& name) const {
  if (const auto found = methods_.find(name); found != methods_.end()) return found->second;
  const auto excuse = excuses_.find(name);
  throw StateError(
      fmt::format("The `{}` of this {} was not saved. {}", name, saved_class_,
                  excuse != excuses_.end() ? excuse->second : "It had not been used."));
}

bool SavedParts::was_saved_with_mask() const {
  const auto call = methods_.find("call");
  const auto has_mask = [](const Nest& arguments) { return !masks_of(arguments).is_none(); };
  return call != methods_.end() && std::ranges::any_of(call->second.signatures(), has_mask);
}

std::vector<std::string> SavedParts::argument_names() const {
  const auto call = methods_.find("call");
  return call != methods_.end() ? call->second.signatures().at(0).at(1).keys()
                                : std::vector<std::string>();
}

const SavedFunction& SavedParts::call_for(const Layer& layer, std::optional<bool> training) const {
  const auto first_of = [&](const char* special, const char* usual) -> const SavedFunction& {
    return method(methods_.contains(special) ? special : methods_.contains(usual) ? usual : "call");
  };
  // Some layers take "not told" for training.
  if (!training) return first_of("call_untold", "call");
  if (!*training) return method("call");
  std::optional<bool> trainable = thread_state().assumes_trainable;
  const auto is_alike = [&](const Ref<Module>& part) {
    return dynamic_cast<const Layer*>(part.get()) == nullptr ||
           part->trainable() == layer.trainable();
  };
  if (!trainable && std::ranges::all_of(layer.submodules(), is_alike))
    trainable = layer.trainable();
  return first_of(!trainable   ? "call_training"
                  : *trainable ? "call_thawed"
                               : "call_frozen",
                  "call_training");
}

Nest SavedParts::call_saved_layer(Layer& layer, const Nest& inputs,
                                  const CallArguments& arguments) const {
  const Nest* mask = arguments.find("mask");
  auto named = arguments.named;
  std::erase_if(named, [](const auto& argument) { return argument.first == "mask"; });
  const SavedFunction& call = call_for(layer, arguments.training);
  if (thread_state().replication.count > 1 && arguments.training.value_or(false) &&
      layer.trainable()) {
    warn_once(
        fmt::format("\"{}\" was loaded as graphs, which know nothing of replicas. Any batch "
                    "normalization in it "
                    "sees one replica's rows, and any dropout repeats its masks.",
                    layer.name()));
  }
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

Nest LoadedModel::call(const Nest& inputs, const CallArguments& arguments) {
  return call_saved_layer(*this, in_form_of(input_signature(), inputs, input_names_), arguments);
}

Nest LoadedModel::run_step(const std::string& name, const Nest& data) const {
  const SavedFunction& step = method(name);
  const Batch saved = Batch::unpack(step.signatures().at(0).at(0));
  const Batch given = Batch::unpack(data);
  return step({Batch{in_form_of(saved.x, given.x, input_names_),
                     in_form_of(saved.y, given.y, output_names_),
                     in_form_of(saved.y, given.sample_weight, output_names_)}
                   .pack()});
}

Nest LoadedModel::train_step(const Nest& data) {
  if (!has_saved_steps()) return Model::train_step(data);
  if (optimizer() != optimizer_.get() || !has_rate_among(optimizer(), optimizer_members_) ||
      !std::ranges::equal(trainable_weights(), trained_, &Variable::is)) {
    fail<StateError>("train_step",
                     "\"{}\" was saved with another optimizer, schedule or trainable weights. Call "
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
