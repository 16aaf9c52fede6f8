// From a file of any format to a model.
#include "interop/keras_load.h"

#include <fmt/format.h>

#include <algorithm>

#include "checkpoint/folder.h"
#include "interop/keras_config.h"
#include "interop/keras_masks.h"
#include "interop/keras_weights.h"
#include "io/bytes.h"
#include "nn/weight_source.h"
#include "runtime/apply.h"
#include "runtime/thread_state.h"
#include "saved_model/contents.h"
#include "tideflow/interop/keras_host.h"
#include "tideflow/runtime/context.h"

namespace tideflow::keras {
namespace {

class LibraryHost : public KerasHost {
 public:
  explicit LibraryHost(CustomLayers custom_layers) : custom_layers_(std::move(custom_layers)) {}

  const KerasHost& unless(const KerasHost* given) const {
    return given != nullptr ? *given : *this;
  }

  bool knows(const std::string& name) const override { return custom_layers_ && name != kUnnamed; }
  Ref<Model> make_model(const Config& described) const override {
    const ClassConfig wanted = class_config_of(described);
    const Ref<Layer> own = custom_layers_ ? custom_layers_(wanted) : Ref<Layer>();
    auto* model = dynamic_cast<Model*>(own.get());
    return model != nullptr ? Ref<Model>(*model) : model_from_config(wanted, custom_layers_);
  }
  void compile(Model& model, const Config& arguments) const override {
    compile_from(model, arguments);
  }

 private:
  CustomLayers custom_layers_;
};

std::vector<std::string> unknown_names(const Json& json, const KerasHost& host) {
  std::vector<std::string> unknown;
  for (const std::vector<std::string>& names : custom_names(json)) {
    if (!host.knows(names[0]) && !host.knows(names[1])) unknown.push_back(names[0]);
  }
  return unknown;
}

/// The size of a layer's output may depend on its vocabulary, so it must have that from the start.
void add_vocabularies(const Archive& archive, const std::string& prefix, Json& entry) {
  if (archive.assets.empty() || !is_entry(entry)) return;
  Json& config = entry["config"];
  if (config.contains("vocabulary") && config["vocabulary"].is_null()) {
    const Config saved = saved_vocabulary(archive, prefix, class_of(entry));
    if (!saved.is_none()) config.update(config_as_json(saved));
  }
  if (config.contains("layer")) add_vocabularies(archive, prefix + "layer/", config["layer"]);
  if (!lists_layers(entry)) return;
  std::map<std::string, int> turns;
  for (Json& layer : config["layers"]) {
    add_vocabularies(archive,
                     fmt::format("{}layers/{}/", prefix, next_list_name(class_of(layer), turns)),
                     layer);
  }
}

void note_order(const Json& entry, const Layer& layer, LayerOrder& order) {
  const auto* model = dynamic_cast<const Network*>(&layer);
  if (model == nullptr || !lists_layers(entry)) return;
  std::vector<Ref<Layer>> layers = model->layers();
  std::vector<const Json*> entries;
  for (const Json& part : entry["config"]["layers"]) {
    const bool is_listed =
        class_of(part) != "Operation" && (model->is_functional() || class_of(part) != "InputLayer");
    if (is_listed) entries.push_back(&part);
  }
  if (entries.size() != layers.size()) return;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (model->is_functional())
      layers[i] = model->get_layer((*entries[i])["config"].value("name", layers[i]->name()));
    const bool was_trainable = (*entries[i])["config"].value("trainable", false);
    if (was_trainable && !layers[i]->trainable() && !lists_layers(*entries[i]))
      order.thawed.push_back(layers[i]);
    note_order(*entries[i], *layers[i], order);
  }
  if (model->is_functional()) order.listed[model] = layers;
}

Nest specs_from(const Json& shapes, const Json& dtypes, std::vector<TensorSpec>& specs) {
  const auto part = [&](const auto& key) {
    return specs_from(shapes[key], dtypes.is_structured() ? dtypes.at(key) : dtypes, specs);
  };
  if (shapes.is_object()) {
    std::vector<std::pair<std::string, Nest>> entries;
    for (const auto& item : shapes.items()) entries.emplace_back(item.key(), part(item.key()));
    return Nest::dict(std::move(entries));
  }
  if (shapes.is_array() && !shapes.empty() && shapes[0].is_structured()) {
    std::vector<Nest> items;
    while (items.size() < shapes.size()) items.push_back(part(items.size()));
    return Nest::list(std::move(items));
  }
  TensorSpec& spec = specs.emplace_back();
  read_option(config_from_json(shapes), spec.shape);
  spec.dtype = dtype_named(dtypes.get<std::string>());
  return Tensor(0);
}

/// A subclass has no `Input`s that would have built it.
void build_as_saved(const Json& entry, Model& model) {
  const Json build = entry.value("build_config", Json());
  if (!build.contains("input_shape") || build["input_shape"].is_null() || model.wiring()) return;
  std::vector<TensorSpec> specs;
  const Nest structure =
      specs_from(build["input_shape"], build.value("input_dtype", Json("float32")), specs);
  model.build({structure, specs});
}

Ref<Model> model_of_graphs(const CheckpointFile& graphs, const io::Path& path, bool compile) {
  const Ref<Module> root = saved_model::from_contents(graphs, path, {compile});
  if (auto* model = dynamic_cast<Model*>(root.get())) return *model;
  throw ValueError(fmt::format("\"{}\" holds a {}, which is no model. Use `saved_model.load`.",
                               path.string(), root->class_name()));
}

/// Legacy files do not mark the user's classes, so the host is asked too.
bool names_own_class(const Json& json, const KerasHost& host) {
  if (is_entry(json) && (is_custom(json) || host.knows(class_of(json)))) return true;
  const auto in_part = [&](const Json& part) { return names_own_class(part, host); };
  return json.is_structured() && std::any_of(json.begin(), json.end(), in_part);
}

/// What a file says of a model, in the form that a host takes.
struct Recipe {
  Recipe(const Archive& archive, bool compile) : entry(parse_json(archive.config)) {
    const Json saved = archive.training_config.empty() ? entry.value("compile_config", Json())
                                                       : parse_json(archive.training_config);
    if (compile) arguments = upgraded_compile_arguments(saved, entry);
    upgrade_model(entry, archive.version);
    add_vocabularies(archive, "", entry);
  }

  /// Generous, since a small misfit gets a better error later. There is none for the user's own
  /// classes, which may make weights that are never saved.
  std::optional<std::int64_t> allowance(const StateDict& stored, const KerasHost& host) const {
    if (names_own_class(entry, host) || names_own_class(arguments, host)) return std::nullopt;
    std::int64_t elements = std::int64_t{1} << 20U;
    for (const auto& [key, array] : stored) elements += 4 * array.size();
    return elements;
  }

  Ref<Model> make(const Archive& archive, const KerasHost& host) const {
    if (const auto unknown = unknown_names(Json::array({entry, arguments}), host);
        !unknown.empty()) {
      throw DTypeError(
          fmt::format("it names \"{}\", which is unknown. Pass it in `custom_objects`{}.",
                      fmt::join(unknown, "\" and \""),
                      unknown_names(entry, host).empty()
                          ? ", or turn `compile` off"
                          : ", or decorate it with `register_keras_serializable`"));
    }
    Ref<Model> model = host.make_model(config_from_json(entry));
    read_vocabularies(archive, *model);
    build_as_saved(entry, *model);
    if (!arguments.is_null()) host.compile(*model, config_from_json(arguments));
    return model;
  }

  Json entry;
  Json arguments;
};

/// Leads an error with the file's name.
template <class Work>
auto while_loading(const io::Path& path, const Work& work) {
  const auto explained = [&](std::string_view cause) {
    return fmt::format("Cannot load the model \"{}\": {}", path.string(), cause);
  };
  try {
    return work();
  } catch (const DTypeError& error) {
    throw DTypeError(explained(error.what()));
  } catch (const DataLossError& error) {
    throw DataLossError(explained(error.what()));
  } catch (const AllocationError& error) {
    throw AllocationError(explained(error.what()));
  } catch (const Error& error) {
    throw ValueError(explained(error.what()));
  } catch (const Json::exception& error) {
    throw DataLossError(explained(fmt::format("its config is damaged ({}).", error.what())));
  } catch (const std::logic_error& error) {
    throw DataLossError(explained(fmt::format("it is damaged ({}).", error.what())));
  }
}

Ref<Model> load_native(const io::Path& path, const LoadModelOptions& options) {
  CheckpointFile file = read_checkpoint_file(path);
  if (!options.prefer_config || !file.state.contains(kConfigKey))
    return model_of_graphs(file, path, options.compile);
  return while_loading(path, [&] {
    const Archive archive{.config = std::string(io::bytes_of(file.state.at(kConfigKey)))};
    const Recipe recipe(archive, options.compile);
    const LibraryHost library(options.custom_layers);
    const KerasHost& host = library.unless(options.host);
    const Override limited(weight_allowance(), recipe.allowance(file.state, host));
    Ref<Model> model = recipe.make(archive, host);
    std::erase_if(file.state,
                  [](const auto& entry) { return entry.first.starts_with(kModelPrefix); });
    model->set_state(file.state, {.allow_missing = options.compile, .allow_unused = true});
    return model;
  });
}

}  // namespace

Ref<Model> model_in(const Archive& archive, const io::Path& path, const LoadModelOptions& options) {
  const LibraryHost library(options.custom_layers);
  const KerasHost& host = library.unless(options.host);
  if (archive.config.empty()) {
    throw ValueError(fmt::format(
        "\"{}\" holds only weights. Build the model, and call `load_weights`.", path.string()));
  }
  const Recipe recipe = while_loading(path, [&] { return Recipe(archive, options.compile); });
  if (archive.graphs &&
      !unknown_names(Json::array({recipe.entry, recipe.arguments}), host).empty()) {
    return model_of_graphs(*archive.graphs, path, options.compile);
  }
  WeightsAssignment assignment(path);
  Ref<Model> model = while_loading(path, [&] {
    const Override limited(weight_allowance(), recipe.allowance(archive.tree.arrays, host));
    Ref<Model> made = recipe.make(archive, host);
    LayerOrder order = LayerOrder::of(archive);
    note_order(recipe.entry, *made, order);
    if (!archive.is_legacy()) {
      read_by_path(archive, *made, order, /*builds_optimizer=*/true, assignment);
    } else {
      // The order of the weights depends on which were trainable.
      for (const Ref<Layer>& layer : order.thawed) layer->set_trainable(true);
      read_by_layer(archive, *made, order, /*by_name=*/false, assignment);
      for (const Ref<Layer>& layer : order.thawed) layer->set_trainable(false);
      read_legacy_optimizer(archive, *made, order, assignment);
    }
    return made;
  });
  if (!archive.is_from_tideflow) warn_of_lost_mask(*model, archive.version, path);
  assignment.commit(/*skip_mismatch=*/false);
  return model;
}

}  // namespace tideflow::keras

namespace tideflow {

Ref<Model> load_model(const std::filesystem::path& path, const LoadModelOptions& options) {
  const EagerScope eager;
  const Override unscoped(thread_state().scope, {});
  const io::Path file = with_implied_suffix(path);
  const std::optional<keras::Archive> archive = keras::read_archive(file);
  return archive ? keras::model_in(*archive, path, options) : keras::load_native(file, options);
}

Ref<saved_model::LoadedModel> load_model_graphs(const std::filesystem::path& path,
                                                const LoadModelOptions& options) {
  Ref<Model> model = load_model(path, options);
  if (dynamic_cast<saved_model::LoadedModel*>(model.get()) == nullptr) {
    model = keras::model_of_graphs(saved_model::contents_of(*model), path, options.compile);
  }
  return dynamic_cast<saved_model::LoadedModel&>(*model);
}

}  // namespace tideflow
