// From a tree of modules to a file.
#include <cstring>
#include <unordered_map>

#include "checkpoint/checkpoint_file.h"
#include "checkpoint/folder.h"
#include "nn/layer_state.h"
#include "runtime/apply.h"
#include "runtime/variable_state.h"
#include "saved_model/archive.h"
#include "saved_model/contents.h"
#include "saved_model/probing.h"
#include "saved_model/tracing.h"
#include "tideflow/nn/optimizer.h"
#include "tideflow/runtime/context.h"
#include "tideflow/saved_model/saved_model.h"
#include "tideflow/train/compiled_metrics.h"
#include "train/model_training.h"

namespace tideflow::saved_model {
namespace {

/// With each module among the arguments, such as a schedule, as its class and its config.
Config plain_config(const Config& config) {
  const auto object = object_of(config);
  if (const Module* module = object ? object->module() : nullptr) {
    return to_option(ClassConfig{module->class_name(), plain_config(module->config())});
  }
  if (config.kind() != Nest::Kind::dict) return config;
  std::vector<std::pair<std::string, Nest>> entries;
  for (const std::string& key : config.keys())
    entries.emplace_back(key, plain_config(config.at(key)));
  return Nest::dict(std::move(entries));
}

SavedFunction traces_of(const NamedFunction& named) {
  for (const Nest& example : named.examples) FunctionAccess::trace_for(named.function, example);
  const auto& signature = FunctionAccess::options(named.function).input_signature;
  if (FunctionAccess::traces(named.function).empty() && signature) {
    Tensors blanks;
    for (const TensorSpec& spec : *signature) blanks.push_back(blank_of(spec));
    FunctionAccess::trace_for(named.function, blanks);
  }
  SavedFunction function(named.name, FunctionAccess::traces(named.function), named.notes);
  composed(fmt::format("Saving \"{}\"", named.name), [&] {
    if (function.traces().empty()) {
      throw StateError("it has no trace yet. Call it first, or give it an input_signature.");
    }
    require_savable(function);
  });
  return function;
}

}  // namespace

class Exporter {
 public:
  Exporter(Module& root, const std::vector<NamedFunction>& functions) : root_(root) {
    for (const NamedFunction& named : functions) {
      functions_[named.owner != nullptr ? named.owner : &root].emplace(named.name,
                                                                       traces_of(named));
    }
    // Tracing may build layers, metrics and slots, so it comes before any key is taken.
    methods_[&root] = trace_methods(root, /*is_root=*/true);
    for (const Ref<Module>& part : root.submodules()) {
      if (part.get() != &root) methods_[part.get()] = trace_methods(*part, /*is_root=*/false);
    }
    if (const Methods& own = methods_[&root];
        dynamic_cast<Layer*>(&root) != nullptr && own.traced.empty() && functions.empty()) {
      fail<StateError>("save", "the inputs of \"{}\" are not known yet. Build or call it first.",
                       root.name());
    }
  }

  CheckpointFile contents() {
    ArchiveWriter writer(root_.named_variables());
    Json modules = Json::array();
    number_of(root_);
    while (modules.size() < modules_.size()) {
      const Ref<Module> next = modules_[modules.size()];
      modules.push_back(describe(*next, writer));
    }
    for (const auto& [owner, functions] : functions_) {
      if (numbers_.contains(owner)) continue;
      fail<ValueError>("save", "the owner of \"{}\" is not in the tree.", functions.begin()->first);
    }
    const Json constraints = describe_constraints(writer);

    CheckpointFile file{.state = writer.constants(), .is_model = true};
    Json variables = Json::object();
    for (const auto& [key, variable] : writer.variables()) {
      file.state.emplace(key, variable.value().array());
      variables[key] = {{"name", variable.name()},
                        {"trainable", variable.trainable()},
                        {"may_train", variable.state()->was_made_trainable}};
    }
    const Json whole = {
        {"modules", modules}, {"variables", variables}, {"constraints", constraints}};
    file.state.emplace(kModelKey, as_bytes(whole));
    return file;
  }

 private:
  static Array as_bytes(const Json& json) {
    std::string text;
    try {
      text = json.dump();
    } catch (const Json::type_error&) {
      fail<ValueError>("save", "names, tags and patterns must be UTF-8.");
    }
    Array bytes({{std::ssize(text)}, uint8});
    std::memcpy(bytes.mutable_data(), text.data(), text.size());
    return bytes;
  }

  std::size_t number_of(Module& module) {
    const auto [entry, is_new] = numbers_.try_emplace(&module, modules_.size());
    if (is_new) modules_.emplace_back(module);
    return entry->second;
  }

  Json describe(Module& module, ArchiveWriter& writer) {
    Json json = {{"kind", "module"},
                 {"class", module.class_name()},
                 {"name", module.name()},
                 {"trainable", module.trainable()},
                 {"is_part", module.is_part_of_parent()}};
    if (const Json config = stock_optimizer_config(module, writer); !config.is_null()) {
      json.update({{"kind", "optimizer"}, {"config", config}});
      return json;
    }
    if (const auto* layer = dynamic_cast<const Layer*>(&module)) {
      json.update({{"kind", "layer"},
                   {"dtype", name_of(layer->dtype())},
                   {"regularizers", Json::object()}});
      for (const auto& [weight, regularizer] : LayerAccess::state(*layer).regularized) {
        json["regularizers"][writer.variable(weight)] = describe_rule(weight, regularizer, writer);
      }
    } else if (const auto* metric = dynamic_cast<const Metric*>(&module)) {
      json.update({{"kind", "metric"}, {"improvement", static_cast<int>(metric->improvement())}});
    }
    std::vector<Member> members = module.members();
    if (auto* model = dynamic_cast<Model*>(&module)) describe_model(*model, members, writer, json);
    json["members"] = describe_members(members, writer);

    auto functions = functions_.contains(&module) ? functions_[&module] : Functions();
    functions.merge(methods_[&module].functions);
    if (const auto* loaded = dynamic_cast<const SavedParts*>(&module)) {
      functions.insert(loaded->functions_.begin(), loaded->functions_.end());
    }
    json["functions"] = json["methods"] = Json::object();
    for (const auto& [name, function] : functions)
      json["functions"][name] = writer.function(function);
    const Methods& methods = methods_[&module];
    for (const auto& [name, method] : methods.traced)
      json["methods"][name] = writer.function(method);
    json["excuses"] = methods.excuses;
    return json;
  }

  /// Takes what `compile` made out of `members`.
  void describe_model(Model& model, std::vector<Member>& members, ArchiveWriter& writer,
                      Json& json) {
    json.update({{"kind", "model"},
                 {"input_names", model.input_names()},
                 {"output_names", model.output_names()}});
    const ModelAccess::Training& training = ModelAccess::training(model);
    std::vector<Member> others;
    std::erase_if(members, [&](const Member& member) {
      if (member.name != "optimizer" && !member.name.starts_with("training/")) return false;
      const auto* child = std::get_if<Ref<Module>>(&member.value);
      if (child == nullptr || (!model.compiled() && member.name == "optimizer")) return false;
      const bool is_remade = child->get() == training.progress.get() ||
                             child->get() == training.mean_loss.get() ||
                             (child->get() == model.optimizer() && is_stock(**child, writer));
      if (!is_remade) others.push_back(member);
      return true;
    });
    if (!methods_[&model].traced.contains("train_step")) return;

    Json metrics = Json::array();
    for (const Ref<Metric>& metric : model.metrics()) {
      const auto* compiled = dynamic_cast<const CompiledMetrics*>(metric.get());
      for (const Ref<Metric>& part :
           compiled != nullptr ? compiled->metrics() : std::vector{metric}) {
        metrics.push_back(part.get() == training.mean_loss.get() ? Json() : Json(number_of(*part)));
      }
    }
    Optimizer* optimizer = model.optimizer();
    const bool has_stock = optimizer != nullptr && is_stock(*optimizer, writer);
    json["training"] = {{"optimizer", has_stock ? Json(number_of(*optimizer)) : Json()},
                        {"members", describe_members(others, writer)},
                        {"metrics", metrics}};
  }

  Json describe_members(const std::vector<Member>& members, ArchiveWriter& writer) {
    Json list = Json::array();
    for (const Member& member : members) {
      Json entry = {{"name", member.name}};
      if (const auto* child = std::get_if<Ref<Module>>(&member.value)) {
        entry["module"] = number_of(**child);
      } else if (const auto* slot = std::get_if<Slot>(&member.value)) {
        entry.update(
            {{"variable", writer.variable(slot->value)}, {"owner", writer.variable(slot->owner)}});
      } else {
        entry["variable"] = writer.variable(std::get<Variable>(member.value));
      }
      list.push_back(std::move(entry));
    }
    return list;
  }

  static bool is_stock(const Module& module, ArchiveWriter& writer) {
    return !stock_optimizer_config(module, writer).is_null();
  }

  /// Null unless a loader can make it from that. Any other optimizer loads as plain state.
  static Json stock_optimizer_config(const Module& module, ArchiveWriter& writer) {
    if (dynamic_cast<const Optimizer*>(&module) == nullptr) return nullptr;
    try {
      const Config config = plain_config(module.config());
      make_optimizer(module.class_name(), config);
      return config.flatten().empty() ? writer.nest(config) : Json();
    } catch (const Error&) {
      return nullptr;
    }
  }

  static Json describe_rule(const Variable& variable, const TensorFunction::Body& rule,
                            ArchiveWriter& writer) {
    const auto body = [&](const Nest& arguments) { return Nest(rule(arguments.at(0))); };
    return writer.function({variable.name(), {trace_body(body, {blank_of(variable.spec())})}});
  }

  static Json describe_constraints(ArchiveWriter& writer) {
    Json constraints = Json::object();
    for (const auto& [key, variable] : std::map(writer.variables())) {
      const auto& constraint = variable.state()->constraint;
      if (!constraint) continue;
      constraints[key] = describe_rule(variable, constraint, writer);
    }
    return constraints;
  }

  using Functions = std::map<std::string, SavedFunction>;

  Module& root_;
  std::unordered_map<const Module*, Functions> functions_;
  std::unordered_map<const Module*, Methods> methods_;
  std::vector<Ref<Module>> modules_;
  std::unordered_map<const Module*, std::size_t> numbers_;
};

Tensor placeholder(TensorSpec spec) { return blank_of(std::move(spec)); }

CheckpointFile contents_of(Module& root, const std::vector<NamedFunction>& functions) {
  const EagerScope unrecorded;
  return Exporter(root, functions).contents();
}

void save(Module& root, const std::filesystem::path& path,
          const std::vector<NamedFunction>& functions) {
  const EagerWork now("save");
  require_native_name("save", path);
  write_checkpoint_file(saved_model_file(path), contents_of(root, functions));
}

}  // namespace tideflow::saved_model
