// From a file to a tree of modules.
#include <fmt/format.h>

#include <algorithm>

#include "checkpoint/checkpoint_file.h"
#include "checkpoint/folder.h"
#include "io/bytes.h"
#include "io/limits.h"
#include "nn/layer_state.h"
#include "runtime/apply.h"
#include "runtime/variable_state.h"
#include "saved_model/archive.h"
#include "saved_model/contents.h"
#include "tideflow/nn/optimizer.h"
#include "tideflow/runtime/context.h"
#include "tideflow/saved_model/saved_model.h"
#include "train/model_training.h"

namespace tideflow::saved_model {

class Importer {
 public:
  Importer(const StateDict& tensors, const LoadOptions& options)
      : tensors_(tensors),
        options_(options),
        json_(description_in(tensors)),
        reader_(tensors, [this](const std::string& key) { return variable(key); }) {}

  Ref<Module> tree() {
    const Json& entries = json_.at("modules");
    for (const Json& entry : entries) modules_.push_back(make_module(entry));
    for (std::size_t i = 0; i < modules_.size(); ++i) connect(entries.at(i), *modules_[i]);
    const Ref<Module> root = modules_.at(0);

    // What `compile` and the optimizers have made gets its values, and graphs find it by its key.
    StateDict state = tensors_;
    std::erase_if(state, [](const auto& entry) { return entry.first.starts_with(kModelPrefix); });
    root->set_state(state, {.allow_missing = true, .allow_unused = true});
    variables_.merge(root->named_variables());

    for (std::size_t i = 0; i < modules_.size(); ++i) {
      const bool trainable = entries.at(i).at("trainable").get<bool>();
      if (trainable != modules_[i]->trainable()) modules_[i]->set_trainable(trainable);
    }
    for (const auto& [key, variable] : variables_) {
      if (!json_.at("variables").contains(key)) continue;
      variable.set_trainable(json_.at("variables").at(key).at("trainable").get<bool>());
    }
    for (const auto& [key, function] : json_.at("constraints").items()) {
      variable(key).state()->constraint = rule_from(key, function);
    }
    for (std::size_t i = 0; i < modules_.size(); ++i) add_graphs(entries.at(i), *modules_[i]);
    return root;
  }

 private:
  static Json description_in(const StateDict& tensors) {
    const std::string_view text = io::bytes_of(tensors.at(std::string(kModelKey)));
    if (io::is_too_deep(text)) throw ValueError("it is nested too deeply.");
    return Json::parse(text);
  }

  Variable variable(const std::string& key) {
    if (const auto found = variables_.find(key); found != variables_.end()) return found->second;
    const auto value = tensors_.find(key);
    if (value == tensors_.end())
      throw ValueError(fmt::format("it lacks the variable \"{}\".", key));
    const Json& entry = json_.at("variables").at(key);
    return variables_[key] = Variable(Tensor(value->second), {entry.at("name").get<std::string>(),
                                                              entry.at("may_train").get<bool>()});
  }

  TensorFunction::Body rule_from(const std::string& key, const Json& function) const {
    return [rule = reader_.function(key, function)](const Tensor& x) { return rule({x}).tensor(); };
  }

  const Ref<Module>& module_at(const Json& number) const {
    return modules_.at(number.get<std::size_t>());
  }

  Ref<Module> make_module(const Json& json) const {
    const auto kind = json.at("kind").get<std::string>();
    const auto name = json.at("name").get<std::string>();
    if (kind == "optimizer") {
      return make_optimizer(json.at("class").get<std::string>(), reader_.nest(json.at("config")));
    }
    if (kind == "module") return make_ref<LoadedModule>(name);
    if (kind == "metric") {
      const int way = std::clamp(json.at("improvement").get<int>(), 0, 2);
      return make_ref<LoadedMetric>(MetricOptions{name}, static_cast<Improvement>(way));
    }
    if (kind != "layer" && kind != "model") {
      throw ValueError(fmt::format("it holds a \"{}\", which only a newer Tideflow has.", kind));
    }
    const Ref<Layer> layer = kind == "model"
                                 ? Ref<Layer>(make_ref<LoadedModel>(LayerOptions{name}))
                                 : Ref<Layer>(make_ref<LoadedLayer>(LayerOptions{name}));
    layer->build_own_weights(TensorSpec{{}, dtype_named(json.at("dtype").get<std::string>())});
    return layer;
  }

  std::vector<Member> members_from(const Json& list) {
    std::vector<Member> members;
    for (const Json& entry : list) {
      const auto name = entry.at("name").get<std::string>();
      const auto variable_at = [&](const char* field) {
        return variable(entry.at(field).get<std::string>());
      };
      if (entry.contains("module")) {
        members.emplace_back(name, module_at(entry.at("module")));
      } else if (entry.contains("owner")) {
        members.emplace_back(name, Slot{variable_at("owner"), variable_at("variable")});
      } else {
        members.emplace_back(name, variable_at("variable"));
      }
    }
    return members;
  }

  void connect(const Json& json, Module& module) {
    auto* parts = dynamic_cast<SavedParts*>(&module);
    if (parts == nullptr) return;
    parts->saved_class_ = json.at("class").get<std::string>();
    parts->is_part_ = json.at("is_part").get<bool>();
    parts->saved_members_ = members_from(json.at("members"));
    parts->excuses_ = json.at("excuses").get<std::map<std::string, std::string>>();
    auto* model = dynamic_cast<LoadedModel*>(&module);
    if (model == nullptr) return;
    model->input_names_ = json.at("input_names").get<std::vector<std::string>>();
    model->output_names_ = json.at("output_names").get<std::vector<std::string>>();
    if (!options_.compile || !json.contains("training")) return;

    const Json& training = json.at("training");
    if (const Json& number = training.at("optimizer"); !number.is_null()) {
      model->optimizer_ = dynamic_cast<Optimizer&>(*module_at(number));
    }
    model->compile({.optimizer = model->optimizer_});
    model->mean_loss_ = ModelAccess::training(*model).mean_loss;
    model->training_members_ = members_from(training.at("members"));
    for (const Json& number : training.at("metrics")) {
      model->metrics_.push_back(number.is_null() ? model->mean_loss_
                                                 : Ref(dynamic_cast<Metric&>(*module_at(number))));
    }
  }

  void add_graphs(const Json& json, Module& module) {
    auto* parts = dynamic_cast<SavedParts*>(&module);
    if (parts == nullptr) return;
    for (const auto& [name, function] : json.at("functions").items()) {
      parts->functions_.emplace(name, reader_.function(name, function));
    }
    for (const auto& [name, method] : json.at("methods").items()) {
      parts->methods_.emplace(name, reader_.function(module.name(), method));
    }
    // So that it can be summarised, and saved again.
    if (const auto* layer = dynamic_cast<const Layer*>(&module)) {
      if (const auto call = parts->methods_.find("call"); call != parts->methods_.end()) {
        const Concrete& trace = *call->second.traces().at(0);
        LayerAccess::state(*layer).note_first_call(trace.parameters.at(0), {},
                                                   trace.results.at("outputs"));
        LayerAccess::state(*layer).first_arguments = trace.parameters;
      }
      for (const auto& [key, function] : json.at("regularizers").items()) {
        LayerAccess::state(*layer).regularized.emplace_back(variable(key),
                                                            rule_from(key, function));
      }
    }
    auto* model = dynamic_cast<LoadedModel*>(&module);
    if (model == nullptr || !model->mean_loss_) return;
    model->trained_ = model->trainable_weights();
    if (model->optimizer_) model->optimizer_members_ = model->optimizer_->members();
    ModelAccess::training(*model).last_batch(Phase::train) = model->batch_signature().pack();
  }

  const StateDict& tensors_;
  LoadOptions options_;
  Json json_;
  ArchiveReader reader_;
  std::vector<Ref<Module>> modules_;
  std::map<std::string, Variable> variables_;
};

Ref<Module> load(const std::filesystem::path& path, const LoadOptions& options) {
  const OutsideGraph outside;
  require_native_name("load", path);
  return from_contents(read_checkpoint_file(with_implied_suffix(path)), path, options);
}

Ref<Module> from_contents(const CheckpointFile& file, const std::filesystem::path& path,
                          const LoadOptions& options) {
  const auto reject = [&](std::string_view cause) {
    return DataLossError(fmt::format("Cannot load the model \"{}\": {}", path.string(), cause));
  };
  if (!file.is_model) {
    throw reject(
        "it is a checkpoint, which has no graphs. Restore it into a model that you build.");
  }
  const EagerScope eager;
  const Override unscoped(thread_state().scope, {});
  try {
    return Importer(file.state, options).tree();
  } catch (const AllocationError& error) {
    throw AllocationError(reject(error.what()).what());
  } catch (const Error& error) {
    throw reject(error.what());
  } catch (const std::exception& error) {
    throw reject(fmt::format("its description is damaged ({}).", error.what()));
  }
}

const SavedFunction& function_of(const Module& loaded, const std::string& name) {
  std::vector<std::string> names;
  if (const auto* parts = dynamic_cast<const SavedParts*>(&loaded)) {
    for (const auto& [key, function] : parts->functions()) {
      if (key == name) return function;
      names.push_back(key);
    }
  }
  throw ValueError(fmt::format("\"{}\" has no saved function \"{}\". It has: [{}].", loaded.name(),
                               name, fmt::join(names, ", ")));
}

Module& child_of(const Module& module, const std::string& name) {
  std::vector<std::string> names;
  for (const Member& member : module.members()) {
    const auto* child = std::get_if<Ref<Module>>(&member.value);
    if (child != nullptr && member.name == name) return **child;
    if (child != nullptr) names.push_back(member.name);
  }
  throw ValueError(fmt::format("\"{}\" has no child \"{}\". It has: [{}].", module.name(), name,
                               fmt::join(names, ", ")));
}

}  // namespace tideflow::saved_model
